//! `provup bump`.

use crate::support::{Sandbox, calls, engines, needs, registry::Registry, requires, server::Response};

const LOCK: &str = ".terraform.lock.hcl";

fn demo(version: &str) -> String {
    needs("acme/demo", version)
}

fn published(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    ["4.2.0", "4.67.1", "5.31.0", "6.0.0-rc1"].iter().for_each(|version| registry.publish("acme/demo", version));
    registry
}

#[test]
fn it_stays_in_the_major_version_unless_told_and_takes_a_prerelease_only_by_name() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &(demo("~> 4.2") + &calls("./open") + &calls("./pin"))),
        ("open/m.tf", &demo(">= 1.0")),
        ("pin/m.tf", &demo("~> 4.2.0")),
    ]);
    let _registry = published(&sandbox);
    let is = |root: &str, pin: &str| {
        assert!(
            sandbox.read("m.tf").starts_with(&demo(root))
                && sandbox.read("pin/m.tf") == demo(pin)
                && sandbox.read("open/m.tf") == demo(">= 1.0")
        )
    };
    sandbox
        .run("bump --dry-run")
        .exits(0)
        .says("+    demo = { source = \"acme/demo\", version = \"~> 4.67\" }")
        .says("5.31.0 needs --major");
    is("~> 4.2", "~> 4.2.0");
    sandbox.run("bump").exits(0);
    is("~> 4.67", "~> 4.67.1");
    assert!(sandbox.run("bump --format json").exits(0).list("changed").is_empty());
    sandbox.run("bump --major").exits(0);
    is("~> 5.31", "~> 5.31.0");
    sandbox.run("bump --to 9.9.9").exits(1).says("9.9.9 is not published");
    sandbox.run("bump --to 4.2.0").exits(0).says("never lowers");
    sandbox.run("bump --to 6.0.0-rc1").exits(0);
    is("6.0.0-rc1", "6.0.0-rc1");
}

#[test]
fn provider_matches_the_address_whatever_the_local_name() {
    let code = |version: &str| {
        requires(&format!(
            "x = {{ source = \"acme/demo\", version = \"{version}\" }}\nother = {{ source = \"acme/other\", version = \"1.0.0\" }}"
        ))
    };
    let sandbox = Sandbox::with(&[("a/m.tf", &code("4.2.0")), ("b/m.tf", &demo("4.2.0"))]);
    let registry = published(&sandbox);
    registry.list("acme/other", &["1.0.0", "1.1.0"]);
    sandbox.run("bump --to 4.67.1").exits(2).says("--to needs one provider");
    sandbox.run("bump --provider nothing").exits(2);
    sandbox.run("bump --provider x").exits(0);
    assert_eq!([sandbox.read("a/m.tf"), sandbox.read("b/m.tf")], [code("4.67.1"), demo("4.67.1")]);
    drop(registry);
    sandbox.run("bump --major").exits(2).says("nothing was changed");
}

#[test]
fn a_capped_root_holds_back_those_that_share_a_pin_with_it_and_each_gets_its_reason() {
    let sandbox = Sandbox::with(&[
        ("capped/m.tf", &(calls("../lib") + "module \"r\" {\n  source = \"acme/r/aws\"\n}\n")),
        (
            "capped/.terraform/modules/modules.json",
            r#"{"Modules": [{"Key": "r", "Source": "registry.terraform.io/acme/r/aws", "Version": "1.0.0", "Dir": ".terraform/modules/r"}]}"#,
        ),
        ("capped/.terraform/modules/r/m.tf", &demo("< 5.0")),
        ("sharing/m.tf", &calls("../lib")),
        ("lib/m.tf", &demo("4.2.0")),
        ("free/m.tf", &demo("4.2.0")),
    ]);
    let _registry = published(&sandbox);
    sandbox
        .run("bump --major")
        .exits(0)
        .says("the downloaded module capped/.terraform/modules/r caps it")
        .says("it shares `4.2.0` (lib/m.tf:3) with capped");
    assert_eq!([sandbox.read("lib/m.tf"), sandbox.read("free/m.tf")], [demo("4.67.1"), demo("5.31.0")]);
    sandbox.run("check").exits(0);
}

#[test]
fn roots_outside_path_stay_satisfiable() {
    for (other, expected) in [("~> 4.2", "~> 4.67"), (">= 1.0", "~> 5.31")] {
        let sandbox = Sandbox::with(&[
            (".git/HEAD", ""),
            ("a/m.tf", &(demo("~> 4.2") + &calls("../lib"))),
            ("b/m.tf", &(demo(other) + &calls("../lib"))),
            ("lib/m.tf", &demo("~> 4.2")),
        ]);
        let _registry = published(&sandbox);
        sandbox.run("bump a --major").exits(0);
        assert!(
            sandbox.read("a/m.tf").starts_with(&demo(expected)) && sandbox.read("b/m.tf").starts_with(&demo(other))
        );
        sandbox.run("check").exits(0);
    }
}

#[test]
fn a_lock_file_keeps_every_platform_or_its_root_stays() {
    let sandbox = Sandbox::with(&[("m.tf", &demo("4.2.0"))]);
    let registry = published(&sandbox);
    sandbox.run("lock --platform darwin_arm64,windows_amd64 --cache-dir ../other").exits(0);
    sandbox.run("bump --platform linux_arm64").exits(0);
    assert!(sandbox.read(LOCK).contains("\"4.67.1\""));
    assert!(
        sandbox.run("lock --format json --platform darwin_arm64,windows_amd64,linux_arm64").list("changed").is_empty()
    );

    let before = sandbox.snapshot();
    registry.respond("/v1/providers/acme/demo/5.31.0/download/windows/amd64", [Response::status(404)]);
    sandbox.run("bump --major").exits(0).says("stays at 4.67.1").says("windows_amd64");
    assert!(sandbox.snapshot() == before);

    registry.publish("acme/demo", "4.68.0");
    sandbox.write(LOCK, sandbox.read(LOCK).replace("hashes = [", "hashes = [\"h1:mystery\","));
    sandbox.run("bump").exits(0).says("a platform may be lost");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn init_accepts_the_lock_file_as_it_is_after_a_bump() {
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let mut sandbox = Sandbox::with(&[("m.tf", &(demo("~> 4.2") + &calls("./pin"))), ("pin/m.tf", &demo("4.2.0"))]);
        sandbox.use_engine(engine);
        let _registry = published(&sandbox);
        sandbox
            .shell("$ENGINE init; $PROVUP bump --major; rm -r .terraform; $ENGINE init -no-color -lockfile=readonly")
            .exits(0)
            .says("Installed acme/demo v5.31.0");
    }
}

#[test]
fn test_modules_and_excluded_roots_stay_satisfiable() {
    let sandbox = Sandbox::with(&[
        ("a/m.tf", &demo("~> 4.2")),
        ("a/tests/x.tftest.hcl", "run \"x\" {\n  module {\n    source = \"./tests/setup\"\n  }\n}\n"),
        ("a/tests/setup/m.tf", &demo(">= 1.0")),
        ("b/m.tf", &calls("../lib")),
        ("archive/m.tf", &(demo("< 4.3") + &calls("../lib"))),
        ("lib/m.tf", &demo("4.2.0")),
    ]);
    let _registry = published(&sandbox);
    sandbox.run("bump --exclude 'archive/**'").exits(0).says("with archive");
    assert_eq!(
        ["a", "a/tests/setup", "lib"].map(|dir| sandbox.read(&format!("{dir}/m.tf"))),
        ["~> 4.67", ">= 1.0", "4.2.0"].map(demo)
    );
    sandbox.write("a/tests/setup/m.tf", demo(">= 5.0"));
    sandbox.run("check --offline a").exits(1).says("conflicting-constraints");
}

#[test]
fn a_shared_upper_bound_is_widened_for_the_highest_root_and_a_stale_lock_entry_goes() {
    let root = |version| demo(version) + &calls("../lib");
    let sandbox = Sandbox::with(&[
        ("a/m.tf", &root("4.2.0")),
        ("b/m.tf", &root("5.31.0")),
        ("lib/m.tf", &demo(">= 1.0, < 5.32")),
    ]);
    sandbox.write(&format!("a/{LOCK}"), crate::support::lock(&[("acme/demo", "4.2.0"), ("acme/unused", "1.0.0")]));
    let registry = published(&sandbox);
    registry.publish("acme/demo", "5.40.0");
    sandbox.run("bump").exits(0);
    assert_eq!([sandbox.read("b/m.tf"), sandbox.read("lib/m.tf")], [root("5.40.0"), demo(">= 1.0, < 5.41")]);
    assert!(!sandbox.read(&format!("a/{LOCK}")).contains("unused"));
}
