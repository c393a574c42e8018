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

/// Clicks each number that can be seen. Returns how many it tried, and those that opened another number of rows.
fn wrong_numbers(page: &Browser) -> (u64, serde_json::Value) {
    let script = r##"(() => {
      const all = (selector) => [...document.querySelectorAll(selector)];
      const buttons = all("button[data-pick]:has(b), button[data-filter]").filter((it) => it.checkVisibility());
      const address = location.hash || "#";
      const outcomes = buttons.map((button) => {
        const said = Number(button.querySelector("b").textContent);
        button.click();
        const rows = button.dataset.pick ? "#root-list > tr" : "#finding-list > details:not([hidden]) li";
        const outcome = [location.hash, said, all(`${rows}:not([hidden])`).length];
        history.replaceState(null, "", address);
        dispatchEvent(new Event("popstate"));
        return outcome;
      });
      return [buttons.length, outcomes.filter(([, said, opened]) => said !== opened)];
    })()"##;
    let result = page.eval(script);
    (result[0].as_u64().unwrap(), result[1].clone())
}

/// `estate`, with a second provider that only `b` is behind with, and an older release of the first in `a`.
fn mixed_estate() -> (Sandbox, Registry) {
    let (sandbox, registry) = estate();
    registry.publish_all("acme/other", &["1.0.0", "2.0.0"]);
    sandbox.write("b/fresh/lib/main.tf", needs("acme/other", "~> 1.0"));
    sandbox.write("b/fresh/calls.tf", calls("./lib"));
    sandbox.write("b/old/main.tf", needs("acme/demo", "~> 1.0"));
    sandbox.write(&format!("b/old/{LOCK}"), lock(&[("acme/demo", "1.5.0")]));
    sandbox.write("a/unread/main.tf", module("m", "acme/gone/aws", "1.0.0"));
    registry.publish_all("acme/demo", &["1.5.0"]);
    sandbox.write("a/lib/main.tf", needs("acme/demo", "< 1.5"));
    (sandbox, registry)
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn each_number_equals_the_rows_that_it_opens_under_any_filter() {
    let (sandbox, _registry) = mixed_estate();
    let page = open(&sandbox, "check a b", 0);
    for (filter, value) in [("lag", ""), ("checkout", "b"), ("provider", "acme/demo"), ("path", "lib")] {
        page.go("refresh");
        page.choose(filter, value);
        let (tried, wrong) = wrong_numbers(&page);
        assert_eq!((tried > 3, wrong), (true, json!([])), "{filter}");
    }
    // A second number narrows what the first has left.
    page.go("refresh");
    page.press(ESCAPE);
    page.click("#checkout-list li:last-child p button");
    assert_eq!(page.texts("#provider-list .bands button")[0], "1 major behind 1.5.0");
    page.click("#provider-list .bands button");
    assert_eq!(page.texts(ROOTS), ["b/old"]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn every_figure_is_of_the_chosen_roots() {
    let (sandbox, _registry) = mixed_estate();
    let page = open(&sandbox, "check a b", 0);
    assert_eq!(page.texts("#provider-list .bands button")[0], "3 major behind 1.0.0 – 1.5.0");
    assert_eq!(page.texts(".tiles button"), ["4 major behind", "1 minor behind", "2 not known", "2 incomplete"]);
    page.choose("provider", "acme/demo");
    assert_eq!(page.texts(".tiles button"), ["3 major behind", "1 minor behind", "1 up to date"]);
    page.choose("provider", "");
    page.choose("checkout", "a");
    assert_eq!(page.texts("#provider-list .bands button"), ["2 major behind 1.0.0"]);
    assert!(page.texts("header .figures")[0].starts_with(&format!("{} of ", page.texts(ROOTS).len())));
    assert_eq!(page.texts("#gap-list .few"), ["a/unread/main.tf:2", "a/unread"]);
    assert_eq!(
        page.eval("document.querySelector('[data-name=module-not-downloaded]').text"),
        "module-not-downloaded (1)"
    );
    page.press(ESCAPE);
    page.choose("path", "./a/lib/");
    assert_eq!(page.texts(ROOTS), ["a/prod", "a/stage"]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_address_keeps_the_view() {
    let (sandbox, _registry) = mixed_estate();
    let page = open(&sandbox, "check a b", 0);
    page.choose("checkout", "b");
    page.click(".tiles button:not([hidden])");
    page.click("nav a");
    page.go("refresh");
    assert_eq!(
        (page.texts(ROOTS), page.texts("#picked button")),
        (vec!["b/fresh".into(), "b/old".into()], vec!["Roots: major behind ✕".into()])
    );
    page.go("back");
    assert_eq!(page.texts(ROOTS).len(), 4);
    page.go("back");
    assert_eq!((page.texts(ROOTS).len(), page.log()), (7, json!([])));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_of_impact_has_its_target_its_groups_and_one_count_of_places() {
    let eip = "resource \"aws_eip\" \"a\" {\n  vpc = true\n}\n";
    let gone = "resource \"aws_simpledb_domain\" \"a\" {\n  name = \"a\"\n}\n";
    let deprecated = "resource \"aws_s3_bucket\" \"a\" {\n  acl = \"private\"\n}\n";
    let sandbox = Sandbox::with(&[
        ("easy/main.tf", &(needs("hashicorp/aws", "4.67.0") + eip + deprecated)),
        ("hard/main.tf", &(needs("hashicorp/aws", "4.67.0") + gone)),
        ("there/main.tf", &needs("hashicorp/aws", "6.46.0")),
        ("broken/main.tf", &(needs("hashicorp/aws", "6.46.0") + gone)),
        ("none/main.tf", "output \"a\" {\n  value = 1\n}\n"),
    ]);
    sandbox.cache_schemas(&["aws-4.67.0", "aws-6.46.0"]);
    let page = open(&sandbox, "impact --offline --provider aws --to 6.46.0", 1);
    assert!(page.eval("document.title").as_str().unwrap().contains("hashicorp/aws 6.46.0"));
    let tiles = ["2 major behind", "1 on target, with faults", "1 up to date", "1 not concerned"];
    assert_eq!(page.texts(".tiles button"), tiles);
    assert!(page.texts("#step-list code")[0].starts_with("provup bump --provider hashicorp/aws --to 6.46.0 --fix"));
    assert_eq!(page.texts("[data-filter^=fix]"), ["1 with a safe fix", "0 with an unsafe one", "2 for a person"]);
    page.click("#person");
    assert_eq!(page.texts(ROOTS), ["broken", "hard"]);
    page.press(ESCAPE);
    assert_eq!(wrong_numbers(&page).1, json!([]));

    sandbox.append("there/main.tf", "module \"m\" {\n  source = \"acme/unread/aws\"\n}\n");
    let page = open(&sandbox, "impact --offline --provider aws --to 6.46.0", 1);
    page.click("#person");
    assert_eq!(page.texts(ROOTS), ["broken", "hard", "there"]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_phone_has_room_for_paths_print_has_every_row_and_the_reader_keeps_the_place() {
    let sandbox = Sandbox::new();
    (0..60)
        .for_each(|number| sandbox.write(&format!("environments/r{number:02}/main.tf"), uses(&format!("p{number}"))));
    let page = open(&sandbox, "check --offline", 1);
    page.choose("path", "r5");
    page.eval("document.getElementById('findings').scrollIntoView()");
    let top = || page.eval("Math.round(document.getElementById('findings').getBoundingClientRect().top)");
    let before = top();
    page.click("#clear");
    assert_eq!((page.texts(ROOTS).len() >= 25, top()), (true, before));

    // The grid scrolls by itself, and gets 50 rows above this one.
    page.choose("path", "r5");
    page.eval("document.getElementById('roots').scrollIntoView(), scrollBy(0, 50)");
    let row = "Math.round(document.querySelector('[data-path$=r52]').getBoundingClientRect().top)";
    let (before, seen) =
        (page.eval(row), format!("document.elementFromPoint(100, {row} + 5).closest('tr').dataset.path"));
    page.click("#clear");
    assert_eq!((page.eval(row), page.eval(&seen)), (before, json!("environments/r52")));

    page.devtools(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": true}),
    );
    assert_eq!(page.eval("document.documentElement.scrollWidth"), 390);
    assert!(page.eval("document.querySelector('#root-list th').offsetWidth").as_u64() > Some(300));
    page.devtools("Emulation.setEmulatedMedia", json!({"media": "print"}));
    assert_eq!(page.texts(ROOTS).len(), 60);
    assert_eq!(page.eval("document.documentElement.scrollWidth"), 390);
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
