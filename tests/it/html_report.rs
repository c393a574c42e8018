//! `--format html`, in a real browser.

use serde_json::json;

use crate::support::{
    LOCK, Sandbox,
    browser::{Browser, ENTER, ESCAPE, TAB},
    calls, lock, module, needs,
    registry::Registry,
    uses,
};

const ROOTS: &str = "#root-list > tr > th > button";

/// Two checkouts. `lib` holds two roots a major version back, and `b/unread` calls a module that is not there.
fn estate() -> (Sandbox, Registry) {
    let sandbox = Sandbox::with(&[
        ("a/lib/main.tf", &needs("acme/demo", "< 2.0")),
        ("a/prod/main.tf", &(needs("acme/demo", ">= 1.0") + &calls("../lib"))),
        ("a/stage/main.tf", &(needs("acme/demo", ">= 1.0") + &calls("../lib"))),
        ("b/fresh/main.tf", &needs("acme/demo", "~> 2.0")),
        ("b/locked/main.tf", &needs("acme/demo", "~> 2.0")),
        (&format!("b/locked/{LOCK}"), &lock(&[("acme/demo", "2.0.0")])),
        ("b/unread/main.tf", &module("m", "acme/gone/aws", "1.0.0")),
    ]);
    let registry = Registry::public(&sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "2.0.0", "2.1.0"]);
    (sandbox, registry)
}

#[track_caller]
fn open(sandbox: &Sandbox, args: &str, status: i32) -> Browser {
    sandbox.write("../page.html", sandbox.run(&format!("{args} --format html")).exits(status).out);
    Browser::open(sandbox, "../page.html")
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_says_in_words_where_each_root_stands_and_what_holds_it() {
    let (sandbox, _registry) = estate();
    let page = open(&sandbox, "check a b", 0);
    assert_eq!(page.texts(ROOTS), ["a/prod", "a/stage", "b/fresh", "b/locked", "b/unread"]);
    let cells = page.texts(".cell");
    assert_eq!(cells[1..], ["1.0.0 major >= 1.0.0, < 2.0.0", "2.1.0 current ~> 2.0", "2.0.0 minor locked, ~> 2.0"]);
    assert_eq!(
        page.texts("#provider-list .bands button"),
        ["2 major behind 1.0.0", "1 minor behind 2.0.0", "1 up to date 2.1.0"]
    );
    assert_eq!(page.texts("#cap-list > tr"), ["a/lib acme/demo < 2.0 main.tf:3 2 2"]);
    assert_eq!(page.texts("#checkout-list h3"), ["a", "b"]);
    assert!(page.texts("#gap-list > tr")[0].contains("b/unread"));
    assert_eq!(page.texts("#finding-list mark")[0], "\">= 1.0\"");
    assert_eq!((page.eval("performance.getEntriesByType('resource')"), page.log()), (json!([]), json!([])));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_keyboard_searches_filters_and_clears() {
    let (sandbox, _registry) = estate();
    let page = open(&sandbox, "check a b", 0);
    page.press("/LOCK");
    assert_eq!(page.texts(ROOTS), ["b/locked"]);
    assert_eq!(page.texts("#status"), ["Roots: 1 of 5. Findings: 1."]);
    assert!(page.texts("#cap-list > tr").is_empty());
    page.press(ESCAPE);
    assert_eq!(page.texts(ROOTS).len(), 5);

    // Past the search come the checkout, the provider and the lag.
    page.press(&format!("/{TAB}{TAB}{TAB}maj"));
    assert_eq!(page.texts(ROOTS), ["a/prod", "a/stage"]);
    page.press(ESCAPE);
    let has_reached = |_| {
        page.press(TAB);
        page.eval("document.activeElement.title") == "Incomplete roots"
    };
    assert!((0..30).any(has_reached));
    page.press(ENTER);
    assert_eq!(page.texts(ROOTS), ["b/unread"]);
    assert_eq!(page.log(), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_of_impact_has_each_fix_keeps_text_as_text_and_shows_no_value() {
    let dir = "<img src=x onerror=\"document.title=1\">'&amp;{{ 1 }}";
    let code = "resource \"aws_eip\" \"a\" {\n  vpc = true\n}\n\
                resource \"aws_db_instance\" \"a\" {\n  instance_class = \"a\"\n  name = \"hunter2\" # </pre></script>\n}\n";
    let sandbox = Sandbox::with(&[(&format!("{dir}/main.tf"), &(needs("hashicorp/aws", "4.67.0") + code))]);
    sandbox.cache_schemas(&["aws-4.67.0", "aws-6.46.0"]);
    let page = open(&sandbox, "impact --offline --provider aws --to 6.46.0", 1);
    assert_eq!(page.texts(ROOTS), [dir]);
    assert_eq!(page.eval("[document.images.length, document.scripts.length]"), json!([0, 2]));
    assert_eq!(page.texts("#finding-list summary .fix-safe"), ["safe fix"; 2]);
    assert!(page.eval("document.body.textContent").as_str().unwrap().contains("provup bump --fix fixes it"));
    assert!(!sandbox.read("../page.html").contains("hunter2"));
    assert_eq!(page.log(), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn of_two_thousand_roots_only_a_screenful_is_laid_out_and_all_can_be_found() {
    let sandbox = Sandbox::new();
    (0..2000).for_each(|number| sandbox.write(&format!("r{number:04}/main.tf"), uses("aws")));
    let page = open(&sandbox, "check --offline", 1);
    assert_eq!(page.texts(ROOTS).len(), 25);
    page.press("/r1999");
    assert_eq!(page.texts(ROOTS), ["r1999"]);
    assert_eq!(page.texts("#finding-list details[open] li p").len(), 1);
}
