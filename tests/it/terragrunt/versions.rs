//! Each unit's own lock file, in `check`, `lock`, `bump` and `mirror`.

use super::{CURRENT, INCLUDE, OLD, estate, generate, unit, use_terragrunt};
use crate::support::{LOCK, Sandbox, engines, lock, needs, registry::Registry, tofu_lock, uses};

fn published(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "1.1.0", "1.2.0", "2.0.0"]);
    registry
}

#[test]
fn units_of_one_module_are_locked_checked_and_mirrored_each_by_itself() {
    let sandbox = estate("", &needs("acme/demo", "~> 1.0"));
    let _registry = published(&sandbox);
    sandbox.write(&format!("live/prod/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
    sandbox.run("lock").exits(0);
    assert_eq!(
        [sandbox.locked("live/dev"), sandbox.locked("live/prod")].concat(),
        ["acme/demo 1.2.0", "acme/demo 1.0.0"]
    );
    assert!(!sandbox.exists(&format!("app/{LOCK}")));
    sandbox.run("mirror build ../mirror --prune").exits(0);
    assert_eq!(sandbox.mirrored("../mirror"), ["acme/demo 1.0.0", "acme/demo 1.2.0"]);
    sandbox.write("app/main.tf", needs("acme/demo", "~> 1.1"));
    let findings = sandbox.run("check --format json").exits(1).findings();
    let stale: Vec<_> = findings.iter().filter(|finding| finding.starts_with("lock-stale")).collect();
    assert_eq!(stale, [&format!("lock-stale live/prod/{LOCK}:4")]);
}

#[test]
fn a_unit_with_no_lock_file_starts_from_its_modules() {
    let sandbox = estate("", &needs("acme/demo", "~> 1.0"));
    let _registry = published(&sandbox);
    let inherited = lock(&[("acme/demo", "1.1.0")]);
    sandbox.write(&format!("app/{LOCK}"), &inherited);
    sandbox.run("lock").exits(0);
    assert_eq!([sandbox.locked("live/dev"), sandbox.locked("live/prod")].concat(), ["acme/demo 1.1.0"; 2]);
    assert_eq!(sandbox.read(&format!("app/{LOCK}")), inherited);
}

#[test]
fn each_unit_has_its_own_engine() {
    let sandbox = estate("", &needs("acme/demo", "1.0.0"));
    let _registry = published(&sandbox);
    sandbox.append("live/dev/terragrunt.hcl", "terraform_binary = \"/opt/bin/tofu\"\n");
    sandbox.write(&format!("live/prod/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
    sandbox.write("live/test/terragrunt.hcl", unit("../../app"));
    sandbox.write(&format!("live/test/{LOCK}"), tofu_lock(&[("acme/demo", "1.0.0")]));
    sandbox.run("lock").exits(0);
    let hosts = ["dev", "prod", "test"].map(|name| sandbox.locked(&format!("live/{name}"))[0].contains("opentofu"));
    assert_eq!(hosts, [true, false, true]);
}

#[test]
fn bump_raises_a_generated_constraint_once_and_only_as_far_as_units_elsewhere_follow() {
    let sandbox = estate(&generate("p.tf", &needs("acme/demo", "~> 1.0")), &uses("demo"));
    let _registry = published(&sandbox);
    sandbox.git_init();
    for name in ["dev", "prod"] {
        sandbox.write(&format!("live/{name}/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
    }
    sandbox.run("lock").exits(0);
    sandbox.run("bump live/dev").exits(0);
    assert_eq!(
        [sandbox.locked("live/dev"), sandbox.locked("live/prod")].concat(),
        ["acme/demo 1.2.0", "acme/demo 1.0.0"]
    );
    assert!(sandbox.read("live/root.hcl").contains("\"~> 1.0\""));
    sandbox.run("bump --major").exits(0);
    assert_eq!(sandbox.read("live/root.hcl"), generate("p.tf", &needs("acme/demo", "~> 2.0")));
    assert_eq!([sandbox.locked("live/dev"), sandbox.locked("live/prod")].concat(), ["acme/demo 2.0.0"; 2]);
}

#[test]
fn bump_says_where_a_computed_constraint_has_to_change() {
    let root = "locals {\n  v = \"1.0.0\"\n}\n".to_owned() + &generate("p.tf", &needs("acme/demo", "${local.v}"));
    let sandbox = estate(&root, &uses("demo"));
    let _registry = published(&sandbox);
    let run = sandbox.run("bump --format json").says("`1.0.0`, which has to change to admit 1.2.0 at live/root.hcl:2");
    assert_eq!(run.findings(), ["left-behind live/root.hcl:2"]);
    assert_eq!(sandbox.read("live/root.hcl"), root);
}

#[test]
fn an_incomplete_unit_keeps_its_lock_file_and_gets_no_new_one() {
    let sandbox = estate(&generate("p.tf", &needs("acme/demo", "${run_cmd(\"pick\")}")), &uses("demo"));
    let _registry = published(&sandbox);
    sandbox.write(&format!("live/prod/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
    for command in ["lock --upgrade --prune", "bump --major", "mirror build ../mirror"] {
        sandbox.run(command).exits(0).says("unit-not-read");
        assert_eq!(sandbox.locked("live/prod"), ["acme/demo 1.0.0"], "{command}");
        assert!(!sandbox.exists(&format!("live/dev/{LOCK}")), "{command}");
    }
    assert!(sandbox.mirrored("../mirror").contains(&"acme/demo 1.0.0".to_owned()));
}

#[test]
fn the_lock_file_of_a_stacks_units_goes_beside_the_configuration_that_it_copies() {
    let member = |name: &str| format!("unit \"{name}\" {{\n  source = \"../units/app\"\n  path = \"{name}\"\n}}\n");
    let sandbox =
        Sandbox::with(&[("units/app/terragrunt.hcl", ""), ("units/app/main.tf", &needs("acme/demo", "1.0.0"))]);
    sandbox.write("live/terragrunt.stack.hcl", member("a") + &member("b"));
    let _registry = published(&sandbox);
    sandbox.run("lock").exits(0);
    assert_eq!(sandbox.locked("units/app"), ["acme/demo 1.0.0"]);
    sandbox.run("bump").exits(0);
    assert_eq!(sandbox.locked("units/app"), ["acme/demo 1.2.0"]);
    assert!(!sandbox.exists("live/.terragrunt-stack"));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn terragrunt_accepts_what_upgrade_lock_and_bump_wrote() {
    for release in [CURRENT, OLD] {
        let root = generate("p.tf", "terraform {\n  required_providers {\n    null = \"2.1.2\"\n  }\n}\n");
        let mut sandbox = estate(&root, "resource \"null_resource\" \"a\" {}\n");
        sandbox.write("live/own/terragrunt.hcl", INCLUDE);
        sandbox.write("live/own/main.tf", "resource \"null_resource\" \"a\" {}\n");
        use_terragrunt(&mut sandbox, release);
        let registry = Registry::public(&sandbox);
        for version in ["2.1.2", "2.2.0"] {
            registry.publish_plugin("acme/null", version, &engines::null_plugin());
        }
        for command in ["upgrade --map null=acme/null", "lock", "bump"] {
            sandbox.run(command).exits(0);
        }
        assert_eq!(sandbox.locked("live/own"), ["acme/null 2.2.0"]);
        sandbox
            .shell("for u in dev own; do (cd live/$u; terragrunt init -lockfile=readonly; terragrunt validate); done")
            .exits(0);
    }
}

#[test]
fn the_directory_of_a_parent_is_no_root_and_its_lock_file_is_left_alone() {
    let stray = lock(&[("acme/demo", "1.0.0")]);
    let sandbox = Sandbox::with(&[
        ("terragrunt.hcl", "locals {}\n"),
        ("variables.tf", "variable \"x\" {}\n"),
        (LOCK, &stray),
        ("unit/terragrunt.hcl", "include {\n  path = find_in_parent_folders()\n}\n"),
        ("unit/main.tf", "locals {}\n"),
    ]);
    let roots = sandbox.run("scan --offline --format json").list("roots");
    assert_eq!(roots.iter().map(|root| &root["path"]).collect::<Vec<_>>(), ["unit"]);
    sandbox.run("lock --offline").exits(0);
    assert_eq!(sandbox.read(LOCK), stray);
}

const NO_COPY: &str = "terraform {\n  copy_terraform_lock_file = false\n}\n";

#[test]
fn units_that_do_not_copy_the_lock_file_share_their_modules() {
    let sandbox = estate(NO_COPY, &needs("acme/demo", "~> 1.0"));
    let _registry = published(&sandbox);
    sandbox.git_init();
    let lock_files = || Vec::from_iter(sandbox.files_in("").into_iter().filter(|file| file.ends_with(LOCK)));
    sandbox.run("lock").exits(0);
    assert_eq!(lock_files(), [format!("app/{LOCK}")]);

    sandbox.write(&format!("app/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
    sandbox.run("lock live/dev --upgrade").exits(1).says("live/dev, live/prod share this lock file");
    sandbox.run("bump live/dev").says("live/prod");
    assert_eq!(sandbox.locked("app"), ["acme/demo 1.0.0"]);
    sandbox.run("bump --major").exits(0);
    assert_eq!(sandbox.locked("app"), ["acme/demo 2.0.0"]);
    sandbox.run("lock --check").exits(0);
    assert_eq!(lock_files(), [format!("app/{LOCK}")]);

    // A unit's own lock file is still laid over the module's.
    sandbox.write(&format!("live/dev/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
    let findings = sandbox.run("check --format json").exits(1).findings();
    assert!(findings.contains(&format!("lock-stale live/dev/{LOCK}:1")), "{findings:?}");
}

#[test]
fn the_lock_file_in_a_remote_module_is_read_and_not_hidden() {
    let sandbox = Sandbox::with(&[("live/root.hcl", NO_COPY)]);
    sandbox.write("live/a/terragrunt.hcl", unit("tfr:///acme/net/demo?version=1.0.0") + INCLUDE);
    let registry = published(&sandbox);
    let files = [("main.tf", &*needs("acme/demo", "")), (LOCK, &lock(&[("acme/demo", "1.1.0")]))];
    registry.publish_module("acme/net/demo", "1.0.0", &files);
    sandbox.run("lock --upgrade").exits(0).says("`copy_terraform_lock_file = false` keeps it in a module");
    sandbox.run("bump").says("its lock file is kept in a module");
    assert!(!sandbox.exists(&format!("live/a/{LOCK}")));
    sandbox.run("mirror build ../mirror").exits(0);
    assert_eq!(sandbox.mirrored("../mirror"), ["acme/demo 1.1.0"]);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_new_lock_file_in_the_module_is_the_one_that_is_verified() {
    for release in [CURRENT, OLD] {
        let mut sandbox = estate(NO_COPY, &(needs("acme/null", "") + "resource \"null_resource\" \"a\" {}\n"));
        sandbox.remove("live/prod");
        use_terragrunt(&mut sandbox, release);
        let registry = Registry::public(&sandbox);
        registry.publish_plugin("acme/null", "2.1.2", &engines::null_plugin());
        sandbox.run("lock").exits(0);
        sandbox.shell("cd live/dev; terragrunt init -lockfile=readonly").exits(0);
        registry.publish_plugin("acme/null", "2.2.0", b"no program");
        sandbox.run("bump --verify").exits(1);
        assert_eq!(sandbox.locked("app"), ["acme/null 2.1.2"]);
        sandbox.shell("cd live/dev; terragrunt init -lockfile=readonly; terragrunt validate").exits(0);
        assert!(!sandbox.exists(&format!("live/dev/{LOCK}")));
    }
}

#[test]
fn a_unit_that_names_no_engine_gets_the_tofu_on_path() {
    let mut sandbox = estate("", &needs("acme/demo", "1.0.0"));
    sandbox.append("live/dev/terragrunt.hcl", "terraform_binary = \"terraform\"\n");
    sandbox.write("live/locked/terragrunt.hcl", unit("../../app"));
    sandbox.write(&format!("live/locked/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
    sandbox.write("plain/main.tf", needs("acme/demo", "1.0.0"));
    let engines = |sandbox: &Sandbox| {
        let roots = sandbox.run("scan --offline --format json").list("roots");
        let engine = |root: &serde_json::Value| root["engine"].as_str().unwrap().to_owned();
        roots.iter().map(engine).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(engines(&sandbox), "terraform terraform terraform terraform");
    sandbox.write_program("../bin/tofu", "#!/bin/sh\n");
    sandbox.set("PATH", sandbox.path("../bin"));
    assert_eq!(engines(&sandbox), "terraform terraform tofu terraform");
    sandbox.run("scan --offline").says("Terragrunt prefers the one on PATH");
    sandbox.set("TG_TF_PATH", "terraform");
    assert_eq!(engines(&sandbox), "terraform terraform terraform terraform");
}

#[test]
fn a_generated_file_may_be_assumed_to_hold_no_requirements() {
    let sandbox = estate(&generate("login.tf", "${run_cmd(\"login\")}\n"), &needs("acme/demo", "~> 1.0"));
    let _registry = published(&sandbox);
    let unread = || {
        let findings = sandbox.run("check --format json").findings().into_iter();
        findings.filter(|finding| finding.starts_with("unit-not-read")).count()
    };
    sandbox.run("check").says("`assume-no-requirements = [\"login.tf\"]`");
    for (patterns, expected) in
        [("'other.tf'", 2), ("'live/dev/*.tf'", 1), ("'login.tf', '!live/dev/*'", 1), ("'log*'", 0)]
    {
        sandbox.write("provup.toml", format!("assume-no-requirements = [{patterns}]"));
        assert_eq!(unread(), expected, "{patterns}");
    }
    sandbox.run("bump --major").exits(0);
    assert_eq!(sandbox.read("app/main.tf"), needs("acme/demo", "~> 2.0"));

    // The file may still hold the backend, and that state may need a provider.
    sandbox.write(&format!("live/dev/{LOCK}"), lock(&[("acme/demo", "2.0.0"), ("acme/old", "1.0.0")]));
    sandbox.run("lock").exits(0);
    assert_eq!(sandbox.locked("live/dev"), ["acme/demo 2.0.0", "acme/old 1.0.0"]);

    // A requirement that is there to see is not assumed away.
    sandbox.write("live/root.hcl", generate("login.tf", &needs("acme/demo", "${run_cmd(\"pick\")}")));
    assert_eq!(unread(), 2);
    sandbox.run("check").never_says("assume-no-requirements");
    sandbox.write("provup.toml", "assume-no-requirements = ['[']");
    sandbox.run("check").exits(2).says("a pattern in `assume-no-requirements`");
}
