//! Which release a call gets, and how that is written.

use super::{NET, bump, estate, release, steps};
use crate::support::{Sandbox, calls, module, repository::Repository, server::Response};

const RELEASES: &str = "1.0.0 1.2.0 1.4.1 2.0.0 2.3.0 3.0.0 3.1.0-rc1";

#[test]
fn a_constraint_rises_within_its_major_version_and_keeps_its_style() {
    let file = |versions: [&str; 5]| {
        let blocks = (0..).zip(versions).map(|(number, version)| module(&format!("m{number}"), NET, version));
        format!("\u{feff}# é\n{}", blocks.collect::<String>()).replace("\"\n}", "\" # pinned\n}").replace('\n', "\r\n")
    };
    let (sandbox, registry) =
        estate(&[("main.tf", &file(["1.0.0", "~> 1.0", "~>1.2.0", ">= 1.0, < 1.3, != 1.4.1", ""]))]);
    release(&registry, NET, RELEASES, "");
    let run = bump(&sandbox, "--modules").exits(0).says("3.0.0 needs --major");
    assert_eq!(sandbox.read("main.tf"), file(["1.4.1", "~> 1.4", "~>1.4.1", ">= 1.2, < 1.3, != 1.4.1", ""]));
    assert_eq!(steps(&run), ["1.0.0 1.4.1", "1.4.1 1.4.1", "1.2.0 1.4.1", "1.2.0 1.2.0", "3.0.0 3.0.0"]);
}

#[test]
fn major_and_to_work_as_for_providers() {
    for (args, version, code) in [
        ("--modules --major", "3.0.0", 0),
        ("--module registry.terraform.io/Acme/net/aws --to 2.x", "2.3.0", 0),
        ("--modules --to 2.0.0", "2.0.0", 0),
        ("--modules --to 3.1.0-rc1", "3.1.0-rc1", 0),
        ("--modules --to 1.0.0", "1.2.0", 0),
        ("--modules --to 2.2.0", "1.2.0", 1),
        ("--modules --to 9.x", "1.2.0", 1),
    ] {
        let (sandbox, registry) = estate(&[("main.tf", &module("m", NET, "1.2.0"))]);
        release(&registry, NET, RELEASES, "");
        let run = bump(&sandbox, args).exits(code);
        assert_eq!(sandbox.read("main.tf"), module("m", NET, version), "{args}");
        assert_eq!(run.rules(), if version == "1.2.0" { &["left-behind"][..] } else { &[] }, "{args}");
    }
}

#[test]
fn next_is_one_major_version_further_each_time() {
    let (sandbox, registry) = estate(&[("main.tf", &module("m", NET, "1.2.0"))]);
    release(&registry, NET, RELEASES, "");
    for version in ["2.3.0", "3.0.0", "3.0.0"] {
        sandbox.run("bump --module acme/net/aws --to next").exits(0);
        assert_eq!(sandbox.read("main.tf"), module("m", NET, version));
    }
}

#[test]
fn only_the_named_module_rises_and_options_that_mean_nothing_are_refused() {
    let file = |net, dns| module("a", &format!("{NET}//sub"), net) + &module("b", "acme/dns/aws", dns);
    let (sandbox, registry) = estate(&[("main.tf", &file("1.0.0", "1.0.0"))]);
    ["1.0.0", "1.1.0"].iter().for_each(|version| registry.publish_module(NET, version, &[("sub/main.tf", "")]));
    release(&registry, "acme/dns/aws", "1.0.0 1.1.0", "");
    sandbox.run("bump --modules --to 1.1.0").exits(2).says("--to needs one module");
    sandbox.run("bump --module acme/other/aws").exits(2).says("nothing under PATH calls acme/other/aws");
    sandbox.run("bump --module ./local").exits(2).says("expected a registry address");
    sandbox.run("bump --modules --fix --deprecated").exits(2).says("--provider");
    sandbox.run("bump --force").exits(2).says("--modules");
    sandbox.run("bump").exits(0).says("Nothing to change");
    sandbox.run("bump --module acme/net/aws --dry-run").exits(0).says("+  version = \"1.1.0\"");
    bump(&sandbox, "--module acme/net/aws").exits(0);
    assert_eq!(sandbox.read("main.tf"), file("1.1.0", "1.0.0"));
}

#[test]
fn a_git_ref_rises_along_its_own_tags_and_a_branch_stays() {
    let sandbox = Sandbox::new();
    let repository = Repository::new(&sandbox, "net");
    for tag in "v1.0.0 dns/v1.0.0 v1.9.0 v1.10.0 dns/v1.2.0 v1.11.0-rc1 v1 v2.0.0".split(' ') {
        repository.release(&sandbox, tag, &[("main.tf", ""), ("dns/main.tf", "")]);
    }
    sandbox.shell("git -C ../repositories/net branch 1.0.5").exits(0);
    repository.stand_in(&sandbox, "https://github.com/acme/net.git");
    let file = |top: &str, dns: &str| {
        module("a", &format!("github.com/acme/net?ref={top}&depth=1"), "")
            + &module("b", &format!("{}//dns?ref={dns}", repository.source()), "")
            + &module("c", "github.com/acme/net?ref=main", "")
            + &module("d", "github.com/acme/net?ref=1.0.5", "")
    };
    sandbox.write("main.tf", file("v1.0.0", "dns/v1.0.0"));
    assert_eq!(steps(&bump(&sandbox, "--modules").exits(0)), ["1.0.0 1.10.0", "1.0.0 1.2.0"]);
    assert_eq!(sandbox.read("main.tf"), file("v1.10.0", "dns/v1.2.0"));
    bump(&sandbox, "--module git@github.com:acme/net.git --major").exits(0);
    assert_eq!(sandbox.read("main.tf"), file("v2.0.0", "dns/v1.2.0"));
}

#[test]
fn the_version_in_effect_rises_wherever_it_is_written_and_a_computed_one_is_named() {
    let json = |version| format!(r#"{{"module": {{"m": {{"source": "{NET}", "version": "{version}"}}}}}}"#);
    let over = |version| format!("module \"m\" {{\n  version = \"{version}\"\n}}\n");
    let computed =
        format!("locals {{\n  v = \"1.0.0\"\n}}\nmodule \"m\" {{\n  source = \"{NET}\"\n  version = local.v\n}}\n");
    let (sandbox, registry) = estate(&[
        ("a/main.tf", &calls("../lib")),
        ("lib/main.tf.json", &json("1.0.0")),
        ("b/main.tf", &module("m", NET, "0.1.0")),
        ("b/override.tf", &over("1.2.0")),
        ("c/main.tf", &computed),
    ]);
    release(&registry, NET, RELEASES, "");
    let run = bump(&sandbox, "--modules")
        .exits(0)
        .says("1.4.1 was not written, since its release is computed, at c/main.tf:6");
    assert_eq!(run.findings(), ["left-behind c/main.tf:5"]);
    assert_eq!(run.list("changed"), ["b/override.tf", "lib/main.tf.json"]);
    assert_eq!([sandbox.read("lib/main.tf.json"), sandbox.read("b/override.tf")], [json("1.4.1"), over("1.4.1")]);
}

#[test]
fn a_range_that_would_take_more_than_was_asked_for_becomes_a_pin() {
    let (sandbox, registry) = estate(&[("main.tf", &module("m", NET, "~> 1.0"))]);
    release(&registry, NET, "1.0.0 2.0.0", "");
    release(&registry, NET, "2.1.0", "variable \"new\" {}\n");
    bump(&sandbox, "--modules --to 2.0.0").exits(0);
    assert_eq!(sandbox.read("main.tf"), module("m", NET, "2.0.0"));
}

#[test]
fn a_registry_that_fails_changes_nothing_and_offline_only_the_cache_counts() {
    let file = module("a", NET, "1.0.0") + &module("b", "acme/dns/aws", "1.0.0");
    let (sandbox, registry) = estate(&[("main.tf", &file)]);
    release(&registry, NET, "1.0.0 1.1.0", "");
    release(&registry, "acme/dns/aws", "1.0.0 1.1.0", "");
    sandbox.run("scan").exits(0);
    bump(&sandbox, "--modules --offline").exits(0).says("1.1.0 cannot be read: it is not in the cache");
    registry.respond("/v1/modules/acme/dns/aws/1.1.0/download", [Response::status(503)]);
    sandbox.run("bump --modules").exits(2).says("nothing was changed");
    registry.respond("/v1/modules/acme/dns/aws/versions", [Response::bytes(&b"<html>"[..])]);
    sandbox.run("bump --modules").exits(2).says("nothing was changed");
    assert_eq!(sandbox.read("main.tf"), file);
}
