//! Remote modules, in every command.

use serde_json::json;

use crate::support::{
    LOCK, Sandbox, calls, engines, module, needs, registry::Registry, repository::Repository, requires, uses,
};

/// `app` calls a registry module, which calls a local one, which calls a git module that caps `acme/demo`.
/// The last value is that module's commit.
fn estate() -> (Sandbox, Registry, String) {
    let code = module("net", "acme/net/demo", "~> 1.0") + &needs("acme/demo", "~> 1.0");
    let sandbox = Sandbox::with(&[("app/main.tf", &code)]);
    let repository = Repository::new(&sandbox, "dns");
    let commit = repository.release(&sandbox, "v1", &[("zone/main.tf", &needs("acme/demo", "< 1.2"))]);
    repository.stand_in(&sandbox, "https://github.com/acme/dns.git");
    let registry = Registry::public(&sandbox);
    let top = calls("./inner") + &needs("acme/extra", ">= 1.0");
    let inner = module("dns", "github.com/acme/dns//zone?ref=v1", "");
    registry.publish_module("acme/net/demo", "1.0.0", &[("main.tf", "")]);
    registry.publish_module("acme/net/demo", "1.4.0", &[("main.tf", &top), ("inner/main.tf", &inner)]);
    registry.publish_module("acme/net/demo", "2.0.0", &[("main.tf", "")]);
    registry.publish_all("acme/demo", &["1.0.0", "1.1.0", "1.2.0"]);
    registry.publish("acme/extra", "1.0.0");
    (sandbox, registry, commit)
}

const NEEDED: [&str; 2] = ["acme/demo 1.1.0", "acme/extra 1.0.0"];

#[test]
fn lock_mirror_and_bump_count_modules_at_any_depth_and_write_no_data_directory() {
    let (sandbox, _registry, _) = estate();
    sandbox.run("mirror build ../mirror").exits(0);
    sandbox.run("mirror verify ../mirror . --fail-on warning").exits(0);
    sandbox.run("lock --fail-on warning").exits(0);
    assert_eq!([sandbox.mirrored("../mirror"), sandbox.locked("app")], [NEEDED; 2]);
    let run = sandbox.run("bump --format json").exits(0).says("`< 1.2`");
    assert_eq!(run.rules(), ["left-behind"]);
    assert!(sandbox.read("app/main.tf").contains("\"~> 1.1\""));
    assert_eq!(sandbox.files_in("app"), [LOCK, "main.tf"]);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_lock_file_is_the_one_that_init_writes() {
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let (mut sandbox, registry, _) = estate();
        sandbox.use_engine(engine);
        registry.publish_module("acme/setup/demo", "1.0.0", &[("main.tf", &needs("acme/extra", "!= 0.9.0"))]);
        sandbox.write("app/tests/a.tftest.hcl", test_of("acme/setup/demo"));
        sandbox.run("lock").exits(0);
        let ours = sandbox.read(&format!("app/{LOCK}"));
        sandbox.shell(&format!("cd app; rm {LOCK}; $ENGINE init")).exits(0);
        assert_eq!(ours, sandbox.read(&format!("app/{LOCK}")), "{engine}");
        assert_eq!(sandbox.run("lock --fetch-modules=false --format json").exits(0).json()["changed"], json!([]));
    }
}

#[test]
fn scan_lists_each_call_with_its_version_or_commit() {
    let (sandbox, _registry, commit) = estate();
    let run = sandbox.run("scan --format json").exits(0);
    let root = &run.list("roots")[0];
    assert_eq!(json!([root["engine"], root["runner"], root["complete"]]), json!(["terraform", "terraform", true]));
    let calls = run.list("calls");
    let call = |name: &str| {
        let call = calls.iter().find(|call| call["name"] == name).unwrap();
        json!(["path", "line", "source", "constraint", "version", "commit"].map(|key| &call[key]))
    };
    assert_eq!(call("net"), json!(["app/main.tf", 2, "registry.terraform.io/acme/net/demo", "~> 1.0", "1.4.0", null]));
    let source = "git::https://github.com/acme/dns.git//zone?ref=v1";
    assert_eq!(call("dns"), json!(["acme/net/demo@1.4.0//inner/main.tf", 2, source, null, null, commit]));
    assert_eq!(calls.len(), 3);
}

#[test]
fn scan_for_a_provider_shows_only_the_chain_of_calls_that_leads_to_it() {
    let (sandbox, _registry, _) = estate();
    let chain = |provider: &str| {
        let run = sandbox.run(&format!("scan --provider {provider}")).exits(0).never_says(".cache");
        let steps = run.out.lines().filter_map(|line| Some(line.split_once(" -> ")?.0.to_owned()));
        steps.collect::<Vec<_>>()
    };
    assert_eq!(chain("acme/demo"), ["  module.net", "    module.minner", "      module.dns"]);
    assert_eq!(chain("extra"), ["  module.net"]);
}

#[test]
fn a_finding_inside_a_remote_module_is_at_the_users_own_call_and_names_the_line_within() {
    let (sandbox, registry, _) = estate();
    registry.publish_module("acme/old/demo", "1.0.0", &[("versions.tf", &needs("acme/extra", "0.1.0"))]);
    sandbox.write("app/main.tf", calls("../shared"));
    sandbox.write("shared/main.tf", format!("\n{}", module("old", "acme/old/demo", "")));
    for command in ["check", "lock", "mirror build ../mirror"] {
        let run = sandbox.run(&format!("{command} --format json")).exits(1).says("acme/old/demo@1.0.0/versions.tf:3");
        assert_eq!(run.findings(), ["no-matching-release shared/main.tf:3"], "{command}");
    }
    sandbox.run("check").exits(1).says("source = \"acme/old/demo\"").never_says(".cache");
    sandbox.write(
        "shared/main.tf",
        format!("# provup:ignore no-matching-release\n{}", module("old", "acme/old/demo", "")),
    );
    sandbox.run("check").exits(0);
}

#[test]
fn a_conflict_with_a_remote_module_is_shown_without_an_excerpt_from_the_cache() {
    let (sandbox, _registry, _) = estate();
    sandbox.write("app/main.tf", module("net", "acme/net/demo", "~> 1.0") + &needs("acme/demo", "1.2.0"));
    let run = sandbox.run("check").exits(1).says("conflicting-constraints").says("zone/main.tf:3");
    run.never_says(".cache");
}

#[test]
fn upgrade_takes_a_remote_modules_source_as_evidence_and_never_writes_to_the_cache() {
    let code = module("net", "acme/net/demo", "") + &uses("demo") + &module("old", "acme/old/demo", "");
    let sandbox = Sandbox::with(&[("main.tf", &code)]);
    let registry = Registry::public(&sandbox);
    registry.publish("acme/demo", "1.0.0");
    registry.publish_module("acme/net/demo", "1.0.0", &[("main.tf", &needs("acme/demo", ""))]);
    registry.publish_module("acme/old/demo", "1.0.0", &[("main.tf", &requires("demo = \">= 1.0\""))]);
    sandbox.run("scan").exits(0);
    let packages = "../home/.cache/provup/v1/_modules/packages";
    let before = sandbox.snapshot_of(packages);
    assert!(before.keys().all(|file| sandbox.mode(&format!("{packages}/{file}")) & 0o222 == 0));

    let run = sandbox.run("upgrade --format json").exits(1).says("acme/old/demo@1.0.0");
    assert_eq!(run.source(".", "demo"), "acme/demo callee");
    assert_eq!(run.findings(), ["unknown-provider main.tf:6", "read-only-module main.tf:6"]);
    assert!(sandbox.snapshot_of(packages) == before);
}

fn test_of(source: &str) -> String {
    format!("run \"setup\" {{\n  module {{\n    source = \"{source}\"\n  }}\n}}\n")
}

#[test]
fn the_modules_of_tests_count_from_the_directory_that_is_named() {
    let (sandbox, registry, _) = estate();
    registry.publish_module("acme/setup/demo", "1.0.0", &[("main.tf", &needs("acme/extra", ""))]);
    sandbox.write("app/main.tf", needs("acme/demo", "1.1.0"));
    sandbox.write("app/spec/a.tftest.hcl", test_of("acme/setup/demo"));
    let locked = |args: &str| {
        sandbox.run(&format!("lock {args}")).exits(0);
        sandbox.locked("app")
    };
    assert_eq!(locked(""), NEEDED[..1]);
    assert_eq!(locked("--test-directory spec"), NEEDED);
    assert_eq!(locked("--test-directory ./spec/"), NEEDED);
    sandbox.write("provup.toml", "test-directory = \"spec\"\n");
    assert_eq!(locked(""), NEEDED);
    assert_eq!(locked("--test-directory tests"), NEEDED[..1]);
}

#[test]
fn a_test_file_for_tofu_hides_its_twin() {
    let (sandbox, registry, _) = estate();
    sandbox.write("app/main.tf", "");
    for (kind, version) in [("tftest", "1.0.0"), ("tofutest", "1.1.0")] {
        let source = format!("acme/{kind}/demo");
        registry.publish_module(&source, "1.0.0", &[("main.tf", &needs("acme/demo", version))]);
        sandbox.write(&format!("app/tests/a.{kind}.hcl"), test_of(&source));
    }
    for (engine, entry) in [("terraform", "acme/demo 1.0.0"), ("tofu", "registry.opentofu.org/acme/demo 1.1.0")] {
        sandbox.run(&format!("lock --upgrade --engine {engine}")).exits(0);
        assert_eq!(sandbox.locked("app"), [entry]);
    }
}
