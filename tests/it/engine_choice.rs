//! Each root has its own engine.

use crate::support::{
    LOCK, REMOTE_BACKEND, Sandbox, calls, engines, lock, needs, registry::Registry, requires, tofu_lock,
};

const DEMO: [(&str, &str); 1] = [("acme/demo", "1.0.0")];

fn demo(version: &str) -> String {
    needs("acme/demo", version)
}

fn published(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "1.2.0"]);
    registry
}

/// `path engine` for each root.
fn chosen(sandbox: &Sandbox, args: &str) -> Vec<String> {
    let roots = sandbox.run(&format!("scan --offline --format json {args}")).exits(0).list("roots");
    roots.iter().map(|root| ["path", "engine"].map(|key| root[key].as_str().unwrap()).join(" ")).collect()
}

#[test]
fn a_named_engine_wins_then_the_lock_file_then_the_files_then_the_rest_of_the_tree() {
    let sandbox = Sandbox::with(&[
        ("files/main.tofu", &demo("")),
        ("language/main.tf", "language {\n  compatible_with {\n    opentofu = \">= 1.12\"\n  }\n}\n"),
        ("locked/main.tf", &demo("")),
        ("locked/extra.tofu", ""),
        ("locked/.terraform.lock.hcl", &lock(&DEMO)),
        ("plain/main.tf", &demo("")),
    ]);
    assert_eq!(chosen(&sandbox, ""), ["files tofu", "language tofu", "locked terraform", "plain tofu"]);
    assert_eq!(chosen(&sandbox, "locked plain"), ["locked terraform", "plain terraform"]);
    assert_eq!(chosen(&sandbox, "locked --engine tofu"), ["locked tofu"]);
    sandbox.write("provup.toml", "engine = \"terraform\"\n");
    assert_eq!(chosen(&sandbox, "language plain"), ["language terraform", "plain terraform"]);
}

#[test]
fn roots_of_both_engines_share_a_child_and_each_keeps_its_registry() {
    let root = demo("~> 1.0") + &calls("../child");
    let sandbox = Sandbox::with(&[
        ("a/main.tf", &root),
        ("a/.terraform.lock.hcl", &lock(&DEMO)),
        ("b/main.tf", &root),
        ("b/.terraform.lock.hcl", &tofu_lock(&DEMO)),
        ("child/main.tf", &demo("1.0.0")),
    ]);
    let _registry = published(&sandbox);
    for (command, version) in [("lock", "1.0.0"), ("bump", "1.2.0")] {
        sandbox.run(command).exits(0);
        sandbox.run("mirror build ../mirror --prune").exits(0);
        let expected = [format!("registry.opentofu.org/acme/demo {version}"), format!("acme/demo {version}")];
        assert_eq!([sandbox.locked("b"), sandbox.locked("a")].concat(), expected);
        assert_eq!(sandbox.mirrored("../mirror"), expected);
    }
    assert_eq!(sandbox.read("child/main.tf"), demo("1.2.0"));
    sandbox.run("check --fail-on warning").exits(0);
    sandbox.run("mirror verify ../mirror .").exits(0);
}

#[test]
fn twins_are_no_clue_and_are_edited_together_whichever_engine_runs_them() {
    for engine in ["", "--engine tofu"] {
        let shorthand = requires("demo = \"1.0.0\"");
        let sandbox = Sandbox::with(&[("versions.tf", &shorthand), ("versions.tofu", &shorthand)]);
        let _registry = published(&sandbox);
        assert_eq!(chosen(&sandbox, ""), [". terraform"]);
        sandbox.upgrade(&format!("--map demo=acme/demo {engine}")).exits(0);
        sandbox.run(&format!("bump {engine}")).exits(0);
        let text = sandbox.read("versions.tf");
        assert!(text.contains("\"acme/demo\"") && text.contains("\"1.2.0\""), "{engine}: {text}");
        assert_eq!(sandbox.read("versions.tofu"), text, "{engine}");
    }
}

#[test]
fn only_a_named_engine_converts_a_lock_file_and_the_versions_carry_over() {
    let entries = [("acme/demo", "1.0.0"), ("acme/orphan", "1.0.0")];
    let sandbox = Sandbox::with(&[
        ("ours/main.tf", &(demo("~> 1.0") + REMOTE_BACKEND)),
        ("ours/.terraform.lock.hcl", &lock(&entries)),
        ("a/main.tofu", ""),
        ("b/main.tofu", ""),
    ]);
    let registry = published(&sandbox);
    registry.publish_all("acme/orphan", &["1.0.0", "1.2.0"]);
    sandbox.run("lock").exits(0);
    assert_eq!(sandbox.locked("ours"), ["acme/demo 1.0.0", "acme/orphan 1.0.0"]);
    let terraforms = sandbox.read(&format!("ours/{LOCK}"));

    sandbox.run("mirror build ../mirror ours --engine tofu").exits(0);
    sandbox.run("lock ours --engine tofu").exits(0);
    let converted = ["registry.opentofu.org/acme/demo 1.0.0", "registry.opentofu.org/acme/orphan 1.0.0"];
    assert_eq!([sandbox.locked("ours"), sandbox.mirrored("../mirror")], [converted; 2]);
    sandbox.run("lock ours").exits(0);
    assert_eq!(sandbox.locked("ours"), converted);

    sandbox.run("lock ours --engine terraform").exits(0);
    assert_eq!(sandbox.read(&format!("ours/{LOCK}")), terraforms);
}

#[test]
fn a_bump_that_converts_a_lock_file_keeps_the_versions_that_it_does_not_raise() {
    let entries = "demo = { source = \"acme/demo\", version = \"1.0.0\" }\nother = { source = \"acme/other\" }";
    let sandbox = Sandbox::with(&[
        ("main.tf", &requires(entries)),
        (LOCK, &lock(&[("acme/demo", "1.0.0"), ("acme/other", "1.0.0")])),
    ]);
    let registry = published(&sandbox);
    registry.publish_all("acme/other", &["1.0.0", "1.2.0"]);
    sandbox.run("bump --engine tofu --provider demo").exits(0);
    let expected = ["registry.opentofu.org/acme/demo 1.2.0", "registry.opentofu.org/acme/other 1.0.0"];
    assert_eq!(sandbox.locked("."), expected);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn verify_with_the_other_engine_plans_with_the_locked_version() {
    let code = needs("acme/null", "~> 2.1") + "resource \"null_resource\" \"x\" {}\n";
    let mut sandbox = Sandbox::with(&[("main.tf", &code)]);
    let registry = Registry::public(&sandbox);
    registry.publish_plugin("acme/null", "2.1.2", &engines::null_plugin());
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.shell("terraform init; terraform apply -auto-approve").exits(0);
    registry.publish_plugin("acme/null", "2.2.0", b"no program");
    registry.take_paths();
    sandbox.use_engine(engines::TOFU);
    sandbox.run("verify --engine tofu").exits(0);
    assert!(!registry.take_paths().iter().any(|path| path.contains("2.2.0")));
    assert!(sandbox.locked(".").iter().all(|entry| entry.ends_with(" 2.1.2")));
}
