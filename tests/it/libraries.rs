//! Libraries are not roots, and a subdirectory is not the whole repository.

use crate::support::{LOCK, REMOTE_BACKEND, Sandbox, calls, lock, needs, registry::Registry, requires, state, uses};

fn demo(version: &str) -> String {
    needs("acme/demo", version)
}

fn published(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "1.2.0", "2.0.0", "2.3.0"]);
    registry
}

fn paths(sandbox: &Sandbox, key: &str) -> Vec<String> {
    let listed = sandbox.run("scan --offline --format json").exits(0).list(key);
    listed.iter().map(|root| root["path"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_library_is_named_in_the_settings_or_lies_under_modules_with_no_sign_of_being_run() {
    let code = demo("");
    let sandbox = Sandbox::with(&[
        ("provup.toml", "libraries = [\"components/*\"]\n"),
        ("app/main.tf", &code),
        ("components/net/main.tf", &(code.clone() + "provider \"demo\" {}\n")),
        ("modules/backend/main.tf", REMOTE_BACKEND),
        ("modules/deep/down/main.tf", &code),
        ("modules/locked/main.tf", &code),
        ("modules/locked/.terraform.lock.hcl", &lock(&[("acme/demo", "1.0.0")])),
        ("modules/provider/main.tf", &(code.clone() + "provider \"demo\" {}\n")),
        ("modules/state/main.tf", &code),
        ("modules/state/terraform.tfstate", &state(&[])),
    ]);
    assert_eq!(paths(&sandbox, "libraries"), ["components/net", "modules/deep/down"]);
    assert_eq!(
        paths(&sandbox, "roots"),
        ["app", "modules/backend", "modules/locked", "modules/provider", "modules/state"]
    );
}

#[test]
fn a_library_is_upgraded_and_checked_and_gets_a_lock_file_only_by_name() {
    let sandbox = Sandbox::with(&[("app/main.tf", &demo("~> 1.0")), ("modules/net/main.tf", &uses("demo"))]);
    let _registry = published(&sandbox);
    let findings = sandbox.run("check --format json").exits(1).findings();
    assert!(findings.contains(&"undeclared-provider modules/net/main.tf:1".to_owned()), "{findings:?}");
    sandbox.upgrade("--pin").exits(0);
    let versions = sandbox.read("modules/net/versions.tf");
    assert!(versions.contains("acme/demo") && !versions.contains("~>"), "{versions}");
    assert!(!sandbox.run("check --format json").exits(0).rules().contains(&"unconstrained".to_owned()));

    assert_eq!(sandbox.run("lock --format json").exits(0).list("changed"), [format!("app/{LOCK}")]);
    assert!(sandbox.run("lock modules --format json").exits(0).list("changed").is_empty());
    sandbox.run("lock modules/net").exits(0);
    assert_eq!(sandbox.locked("modules/net"), ["acme/demo 2.3.0"]);
}

#[test]
fn a_library_is_bumped_as_a_child_is() {
    let sandbox = Sandbox::with(&[
        ("modules/floor/main.tf", &demo(">= 1.0")),
        ("modules/pin/main.tf", &demo("1.0.0")),
        ("modules/range/main.tf", &demo(">= 1.0, < 2.0")),
    ]);
    let _registry = published(&sandbox);
    let constraints = || ["floor", "pin", "range"].map(|name| sandbox.read(&format!("modules/{name}/main.tf")));
    sandbox.run("bump").exits(0);
    assert_eq!(constraints(), [">= 1.0", "1.2.0", ">= 1.0, < 2.0"].map(demo));
    sandbox.run("bump --major").exits(0);
    assert_eq!(constraints(), [">= 1.0", "2.3.0", ">= 1.0, < 3.0"].map(demo));
}

#[test]
fn an_open_floor_crosses_a_major_version_only_when_asked_or_when_the_lock_file_is_there() {
    for (floor, locked, flags, expected) in [
        (">= 1.0", None, "", ">= 1.0"),
        (">= 2.0", None, "", ">= 2.3"),
        (">= 1.0", Some("1.0.0"), "", ">= 1.2"),
        (">= 1.0", Some("2.0.0"), "", ">= 2.3"),
        (">= 1.0", None, "--major", ">= 2.3"),
        (">= 1.0", None, "--to 2.3.0", ">= 2.3"),
    ] {
        let sandbox = Sandbox::with(&[("main.tf", &demo(floor))]);
        locked.iter().for_each(|version| sandbox.write(LOCK, lock(&[("acme/demo", version)])));
        let _registry = published(&sandbox);
        sandbox.run(&format!("bump {flags}")).exits(0);
        assert_eq!(sandbox.read("main.tf"), demo(expected), "{floor} {locked:?} {flags}");
    }
}

#[test]
fn upgrade_of_a_subdirectory_takes_the_callers_elsewhere_as_evidence_and_writes_none_of_them() {
    let caller = requires("random = { source = \"acme/random\" }\nnull = \"2.1.2\"") + &calls("../../modules/names");
    let sandbox = Sandbox::with(&[
        ("envs/prod/main.tf", &caller),
        ("envs/broken/main.tf", "{"),
        ("modules/names/main.tf", &uses("random")),
    ]);
    let outside_git = sandbox.run("upgrade --offline --dry-run --format json modules/names").exits(0);
    assert_eq!(outside_git.source("modules/names", "random"), "hashicorp/random catalogue");

    sandbox.git_init();
    let run = sandbox.upgrade("modules/names").exits(0);
    assert_eq!(run.source("modules/names", "random"), "acme/random caller");
    assert_eq!(run.list("changed"), ["modules/names/versions.tf"]);
    assert_eq!(sandbox.read("envs/prod/main.tf"), caller);
}
