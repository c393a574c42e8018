//! What each command says and keeps when a remote module cannot be read.

use crate::support::{
    LOCK, Sandbox, calls, module, needs,
    registry::{Registry, zip},
    requires,
    server::Response,
};

const COMMANDS: [&str; 6] = ["check", "upgrade", "lock", "bump", "mirror build ../mirror", "mirror verify ../mirror ."];

/// A root whose module caps `acme/demo` and alone needs `acme/extra`.
fn project() -> (Sandbox, Registry) {
    let sandbox = Sandbox::with(&[("main.tf", &(module("net", "acme/net/demo", "") + &needs("acme/demo", ">= 1.0")))]);
    let registry = Registry::public(&sandbox);
    let entries = "demo = { source = \"acme/demo\", version = \"< 1.2\" }\nextra = { source = \"acme/extra\" }";
    registry.publish_module("acme/net/demo", "1.0.0", &[("main.tf", &requires(entries))]);
    registry.publish("acme/demo", "1.0.0");
    registry.publish("acme/extra", "1.0.0");
    (sandbox, registry)
}

fn refuse_login(registry: &Registry) {
    registry.respond("/v1/modules/acme/net/demo/versions", [Response::status(401)]);
}

#[test]
fn each_cause_is_named_at_the_call_and_is_a_warning() {
    let (sandbox, registry) = project();
    registry.respond("/v1/modules/acme/private/demo/versions", [Response::status(401)]);
    registry.respond("/leaves.zip", [Response::bytes(zip(&[("../main.tf", b"")]))]);
    registry.publish_module_at("acme/leaves/demo", "1.0.0", "/leaves.zip");
    registry.publish_module("acme/climbs/demo", "1.0.0", &[("main.tf", &calls("../.."))]);
    for (source, version, args, cause) in [
        ("acme/net/demo", "", "--offline", "not in the cache"),
        ("acme/net/demo", "", "--fetch-modules=false", "fetching is turned off"),
        ("acme/net/demo", "2.0.0", "", "the newest release is 1.0.0"),
        ("acme/net/demo//absent", "", "", "no such directory"),
        ("acme/absent/demo", "", "", "does not have it"),
        ("acme/private/demo", "", "", "wants a login"),
        ("acme/leaves/demo", "", "", "leads out of the package"),
        ("acme/climbs/demo", "", "", "not in the package"),
        ("s3::https://example.com/net.zip", "", "", "`s3`"),
        ("gcs::https://example.com/net.zip", "", "", "`gcs`"),
        ("hg::https://example.com/net", "", "", "`hg`"),
        ("oci://example.com/net", "", "", "`oci`"),
        ("${var.absent}", "", "", "cannot be worked out"),
    ] {
        sandbox.write("main.tf", module("net", source, version));
        let run = sandbox.run(&format!("check --format json {args}")).exits(0).says(cause);
        assert_eq!(run.findings(), ["module-not-downloaded main.tf:2"], "{source}");
    }
}

#[test]
fn every_command_counts_the_incomplete_roots_and_fails_only_when_told_to() {
    let (sandbox, registry) = project();
    refuse_login(&registry);
    sandbox.write("whole/main.tf", needs("acme/demo", "1.0.0"));
    assert_eq!(sandbox.run("scan --format json").exits(0).list("roots")[0]["complete"], false);
    for command in COMMANDS {
        sandbox.run(command).exits(0).says("module-not-downloaded").says("1 root is incomplete");
        sandbox.run(&format!("{command} --fail-on warning")).exits(1);
    }
    for (level, status, count) in [("error", 1, 1), ("off", 0, 0)] {
        sandbox.write("provup.toml", format!("[rules]\nmodule-not-downloaded = \"{level}\"\n"));
        for command in COMMANDS {
            let run = sandbox.run(command).exits(status).says("1 root is incomplete");
            assert_eq!(run.out.matches("[module-not-downloaded]").count(), count, "{command}: {}", run.out);
        }
    }
}

#[test]
fn the_lock_file_of_an_incomplete_root_is_evidence() {
    let (sandbox, registry) = project();
    sandbox.run("lock").exits(0);
    let whole = sandbox.read(LOCK);
    refuse_login(&registry);
    registry.publish_all("acme/demo", &["1.1.0", "1.2.0"]);
    registry.publish("acme/extra", "1.1.0");

    sandbox.run("lock --prune").exits(0);
    assert_eq!(sandbox.read(LOCK), whole);
    sandbox.run("mirror build ../mirror").exits(0);
    assert_eq!(sandbox.mirrored("../mirror"), ["acme/demo 1.0.0", "acme/extra 1.0.0"]);
    for command in ["lock --upgrade", "bump --major"] {
        sandbox.write(LOCK, &whole);
        // The cap has to outlast the first run.
        for _ in 0..2 {
            sandbox.run(command).exits(0);
            assert_eq!(sandbox.locked("."), ["acme/demo 1.1.0", "acme/extra 1.0.0"], "{command}");
        }
    }
}

#[test]
fn with_no_lock_file_nothing_is_raised_in_an_incomplete_root() {
    let (sandbox, registry) = project();
    refuse_login(&registry);
    registry.publish("acme/demo", "1.2.0");
    let before = sandbox.snapshot();
    let rules = sandbox.run("bump --format json").exits(0).rules();
    assert!(rules.contains(&"left-behind".to_owned()), "{rules:?}");
    assert!(sandbox.snapshot() == before);
    sandbox.write("main.tf", module("net", "acme/net/demo", "") + &needs("acme/demo", "~> 1.2"));
    assert_eq!(sandbox.run("bump --format json").exits(0).rules(), ["module-not-downloaded"]);
}

#[test]
fn fetching_is_turned_off_by_the_setting_or_the_variable_and_on_again_by_the_flag() {
    let (mut sandbox, registry) = project();
    let is_fetched = |sandbox: &Sandbox, args: &str| {
        let is_complete = sandbox.run(&format!("scan --format json {args}")).list("roots")[0]["complete"] == true;
        assert_eq!(registry.take_paths().iter().any(|path| path.contains("modules")), is_complete);
        is_complete
    };
    sandbox.write("provup.toml", "fetch-modules = false\n");
    assert!(!is_fetched(&sandbox, "") && is_fetched(&sandbox, "--fetch-modules"));
    sandbox.remove("provup.toml");
    sandbox.set("PROVUP_FETCH_MODULES", "false");
    assert!(!is_fetched(&sandbox, "") && is_fetched(&sandbox, "--fetch-modules=true"));
}

#[test]
fn remote_modules_that_call_each_other_are_a_finding_at_the_users_call() {
    let (sandbox, registry) = project();
    registry.publish_module("acme/a/demo", "1.0.0", &[("main.tf", &calls("acme/b/demo"))]);
    registry.publish_module("acme/b/demo", "1.0.0", &[("main.tf", &calls("acme/a/demo"))]);
    sandbox.write("main.tf", calls("acme/a/demo"));
    assert_eq!(sandbox.run("check --format json").exits(1).findings(), ["module-cycle main.tf:2"]);
}
