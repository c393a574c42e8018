//! Modules that hold a provider back.

use super::{NET, bump, estate, release, steps};
use crate::support::{Sandbox, browser::Browser, calls, module, needs, registry::Registry};

const AWS: &str = "hashicorp/aws";
const OLD_EIP: &str = "resource \"aws_eip\" \"a\" {\n  vpc = true\n}\n";
const NEW_EIP: &str = "resource \"aws_eip\" \"a\" {\n  domain = \"vpc\"\n}\n";
const TO_6: &str = "--modules --provider aws --to 6.x";

fn root(provider: &str, version: &str) -> String {
    module("net", NET, version) + &needs(AWS, provider)
}

/// Releases 3 and 4 have no cap and fail on aws 6, as does the start of 5. 6 needs a later aws than there is.
fn silent(files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let (sandbox, registry) = estate(files);
    sandbox.cache_schemas(&["aws-4.67.0", "aws-6.46.0"]);
    registry.publish_all(AWS, &["4.67.0", "6.46.0"]);
    for (major, minor) in (3..7).flat_map(|major| (0..20).map(move |minor| (major, minor))) {
        let code = match (major, minor) {
            (3 | 4, _) | (5, 0..7) => needs(AWS, ">= 3.0") + OLD_EIP,
            (5, _) => needs(AWS, ">= 5.0") + NEW_EIP,
            _ => needs(AWS, ">= 6.50") + NEW_EIP,
        };
        release(&registry, NET, &format!("{major}.{minor}.0"), &code);
    }
    (sandbox, registry)
}

#[test]
fn impact_names_the_first_release_that_works_and_fetches_few() {
    let (sandbox, registry) = silent(&[("main.tf", &root("~> 4.0", "3.2.0"))]);
    let run = sandbox.run("impact --provider aws --to 6.x --format json").exits(1);
    assert!(run.findings().contains(&"module-blocks-upgrade main.tf:2".to_owned()), "{run:?}");
    run.says("hashicorp/aws 6.46.0 is blocked by acme/net/aws 3.2.0, which has code that it rejects")
        .says("5.7.0 is the first release that works with it");
    assert!(registry.take_downloads() <= 12);
    sandbox.run("impact --provider aws --to 4.x").exits(0).never_says("module-blocks-upgrade");
}

#[test]
fn only_what_blocks_rises_with_the_provider_and_only_as_far_as_it_must() {
    let file = |provider, net, eip| root(provider, net) + &module("dns", "acme/dns/aws", "1.0.0") + eip;
    let (sandbox, registry) = silent(&[("main.tf", &file("~> 4.0", "3.2.0", OLD_EIP))]);
    release(&registry, "acme/dns/aws", "1.0.0 1.1.0", &needs(AWS, ">= 3.0"));
    sandbox.run("lock --platform linux_amd64,darwin_arm64").exits(0);
    let run = bump(&sandbox, &format!("{TO_6} --fix")).exits(0);
    assert_eq!((steps(&run), &run.json()["providers"][0]["from"]), (vec!["3.2.0 5.7.0".to_owned()], &"4.67.0".into()));
    assert_eq!(sandbox.read("main.tf"), file("~> 6.46", "5.7.0", NEW_EIP));
    assert_eq!(sandbox.locked("."), ["hashicorp/aws 6.46.0"]);
    sandbox.run("lock --platform linux_amd64,darwin_arm64 --dry-run").exits(0).never_says("@@");
}

#[test]
fn a_range_stays_one_where_all_that_it_admits_works() {
    for (old, new) in [("~> 3.0", "~> 5.7"), (">= 3.0, < 4.0", ">= 5.7, < 6.0")] {
        let (sandbox, _registry) = silent(&[("main.tf", &root("~> 4.0", old))]);
        let run = bump(&sandbox, TO_6).exits(0);
        assert_eq!(
            (steps(&run), &run.json()["providers"][0]["from"]),
            (vec!["3.19.0 5.19.0".to_owned()], &"4.67.0".into())
        );
        assert_eq!(sandbox.read("main.tf"), root("~> 6.46", new));
    }
}

/// 20 caps aws below 6 in a module that it calls, and 21 lifts that and renames an input.
fn capped(files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let (sandbox, registry) = silent(files);
    for (version, aws, input) in [("20.37.0", "< 6.0", "cluster_name"), ("21.0.0", ">= 6.0", "name")] {
        let main = format!("variable \"{input}\" {{\n  default = \"\"\n}}\n{}", calls("./inner"));
        registry.publish_module("acme/eks/aws", version, &[("main.tf", &main), ("inner/main.tf", &needs(AWS, aws))]);
    }
    (sandbox, registry)
}

const EKS: &str = "module \"eks\" {\n  source = \"acme/eks/aws\"\n  version = \"~> 20.0\"\n  cluster_name = \"a\"\n}\n";

#[test]
fn a_call_that_does_not_fit_holds_the_provider_and_the_modules_that_rose_for_it() {
    let file = EKS.to_owned() + &root("~> 4.67", "3.2.0");
    let (sandbox, _registry) = capped(&[("main.tf", &file)]);
    sandbox.run("impact --provider aws").exits(1).says("caps it with `< 6.0`").says("21.0.0 is the first");
    let run = bump(&sandbox, TO_6).exits(1).says("acme/eks/aws 21.0.0 has no input `cluster_name`");
    assert_eq!(
        run.findings(),
        ["module-blocks-upgrade main.tf:2", "module-interface main.tf:4", "left-behind main.tf:12"]
    );
    assert_eq!(sandbox.read("main.tf"), file);

    assert_eq!(bump(&sandbox, &format!("{TO_6} --force")).exits(1).findings(), ["module-interface main.tf:4"]);
    assert_eq!(sandbox.read("main.tf"), EKS.replace("20.0", "21.0") + &root("~> 6.46", "5.7.0"));
}

#[test]
fn a_module_that_would_break_and_cannot_rise_holds_its_root_alone() {
    let stuck = module("old", "acme/old/aws", "1.0.0") + &needs(AWS, "~> 4.67");
    let (sandbox, registry) = silent(&[("a/main.tf", &root("~> 4.67", "3.2.0")), ("b/main.tf", &stuck)]);
    release(&registry, "acme/old/aws", "1.0.0 1.1.0", OLD_EIP);
    let run = bump(&sandbox, TO_6).exits(1).says("no later release of it works").says("stays at 4.67.0");
    assert_eq!(run.findings(), ["module-blocks-upgrade b/main.tf:2", "left-behind b/main.tf:7"]);
    assert_eq!([sandbox.read("a/main.tf"), sandbox.read("b/main.tf")], [root("~> 6.46", "5.7.0"), stuck]);
}

#[test]
fn a_call_that_a_root_outside_path_shares_rises_only_if_that_root_keeps_working() {
    let top = calls("../lib") + &needs(AWS, "~> 4.67");
    let (sandbox, _registry) =
        silent(&[("a/main.tf", &top), ("b/main.tf", &top), ("lib/main.tf", &module("net", NET, "3.2.0"))]);
    sandbox.git_init();
    let run = bump(&sandbox, &format!("a {TO_6}")).exits(1).says("the root b has `~> 4.67`");
    assert!(run.list("changed").is_empty());
    assert_eq!(bump(&sandbox, TO_6).exits(0).list("changed"), ["a/main.tf", "b/main.tf", "lib/main.tf"]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_charges_the_module_and_not_its_caller_and_a_bump_points_to_modules() {
    let (sandbox, _registry) = silent(&[("main.tf", &root("~> 4.0", "3.2.0"))]);
    sandbox.write("../page.html", sandbox.run("impact --provider aws --to 6.x --format html").exits(1).out);
    let page = Browser::open(&sandbox, "../page.html");
    let row =
        "acme/net/aws@3.2.0 remote hashicorp/aws rejects its code 5.7.0 is the first release that works with it 1 1";
    assert_eq!((page.texts("#cap-list > tr"), page.texts("#work-list > tr")), (vec![row.to_owned()], vec![]));
    sandbox.run("bump --provider aws --to 6.x --fix").exits(1).says("with --modules").never_says("write `domain`");
}
