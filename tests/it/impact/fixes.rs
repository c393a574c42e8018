//! `bump --fix`: code, constraints and lock files in one step.

use super::cloud::{graded, server, with_recipes};
use crate::support::{Run, Sandbox, calls, needs, requires};

/// Runs `bump --fix`, and checks that a second run changes nothing.
#[track_caller]
fn fix(sandbox: &Sandbox, options: &str) -> Run {
    let command = format!("bump --fix --format json {options}");
    let (run, after) = (sandbox.run(&command), sandbox.snapshot());
    sandbox.run(&command);
    assert!(sandbox.snapshot() == after, "a second run changed files");
    run
}

#[test]
fn code_constraints_and_lock_file_cross_every_major_version_together() {
    let code = |name, constraint| server(&format!("{name} = 1")) + &needs("acme/cloud", constraint);
    let (sandbox, _registry) = with_recipes(&[("main.tf", &code("size", "~> 1.0"))]);
    sandbox.run("lock").exits(0);
    let before = sandbox.snapshot();
    sandbox.run("bump --fix --major --dry-run").exits(0).says("+  machine = 1").says("Would fix 1 place");
    assert!(sandbox.snapshot() == before);
    assert_eq!(fix(&sandbox, "--major").exits(0).list("mended")[0]["line"], 2);
    assert_eq!(sandbox.read("main.tf"), code("machine", "~> 3.1"));
    sandbox.run("check --fail-on warning").exits(0);
}

#[test]
fn plain_bump_leaves_the_code_and_points_to_impact() {
    let (sandbox, _registry) = with_recipes(&[("main.tf", &(server("size = 1") + &needs("acme/cloud", "~> 1.0")))]);
    sandbox.run("bump").exits(0).never_says("impact");
    sandbox.run("bump --to next").exits(0).says("`provup impact --provider acme/cloud --from 1.4.0 --to 2.3.0`");
    assert_eq!(sandbox.read("main.tf"), server("size = 1") + &needs("acme/cloud", "~> 2.3"));
    assert!(!sandbox.exists("../bin/asked"));
    // The constraint needs no raising any more.
    fix(&sandbox, "").exits(0);
    assert_eq!(sandbox.read("main.tf"), server("flavor = 1") + &needs("acme/cloud", "~> 2.3"));
    sandbox.run("bump --to 1.x").exits(0).says("never lowers");
    sandbox.run("bump --to 9.x").exits(1).says("no release of 9.x");
    sandbox.run("bump --unsafe-fixes").exits(2).says("--fix");
}

#[test]
fn unsafe_fixes_and_deprecated_uses_wait_to_be_asked_for() {
    let (sandbox, _registry) = with_recipes(&[
        ("main.tf", &server("legacy = true\n  label = 1")),
        ("versions.tf", &needs("acme/cloud", "~> 1.0")),
    ]);
    assert_eq!(
        graded(&fix(&sandbox, "--to 2.x").exits(1)),
        ["breaking-change main.tf:2 unsafe", "deprecated-use main.tf:3 safe"]
    );
    assert_eq!(graded(&fix(&sandbox, "--unsafe-fixes").exits(0)), ["deprecated-use main.tf:3 safe"]);
    fix(&sandbox, "--deprecated").exits(0);
    assert_eq!(sandbox.read("main.tf"), server("title = 1"));
}

#[test]
fn what_only_a_schema_rejects_is_left_as_it_is() {
    let code = server("password = 1\n  legacy   = false");
    let (sandbox, _registry) = with_recipes(&[("main.tf", &code), ("versions.tf", &needs("acme/cloud", "~> 1.0"))]);
    assert_eq!(graded(&fix(&sandbox, "--major").exits(1)), ["breaking-change main.tf:2 -"]);
    assert_eq!(sandbox.read("main.tf"), server("password = 1"));
}

#[test]
fn a_fix_that_the_target_would_reject_is_not_made() {
    let (sandbox, _registry) =
        with_recipes(&[("main.tf", &server("password = 1")), ("versions.tf", &needs("acme/cloud", "~> 1.0"))]);
    sandbox.write(
        "recipes/acme/cloud/2.toml",
        "format = 1\n[[breaking]]\nin = 'cloud_server'\nrename = { password = 'secret' }\n",
    );
    assert_eq!(graded(&fix(&sandbox, "--major").says("has no `cloud_server.secret`")), ["breaking-change main.tf:2 -"]);
    assert_eq!(sandbox.read("main.tf"), server("password = 1"));
}

#[test]
fn a_fixed_childs_floor_rises_and_one_with_none_gets_one() {
    let root =
        |constraint| needs("acme/cloud", constraint) + &["./low", "./open", "./bare", "./clean"].map(calls).concat();
    let (sandbox, _registry) = with_recipes(&[
        ("main.tf", &root("~> 1.0")),
        ("low/main.tf", &(server("size = 1") + &needs("acme/cloud", ">= 1.0"))),
        ("open/main.tf", &(server("size = 1") + &needs("acme/cloud", ""))),
        ("bare/main.tf", &(server("size = 1") + &requires("cloud = {\nsource = \"acme/cloud\"\n}"))),
        ("clean/main.tf", &needs("acme/cloud", ">= 1.0")),
    ]);
    sandbox.run("lock").exits(0);
    fix(&sandbox, "--to 2.x").exits(0);
    for child in ["low", "open"] {
        assert_eq!(sandbox.read(&format!("{child}/main.tf")), server("flavor = 1") + &needs("acme/cloud", ">= 2.0"));
    }
    assert!(sandbox.read("bare/main.tf").contains("version = \">= 2.0\""));
    assert_eq!(sandbox.read("clean/main.tf"), needs("acme/cloud", ">= 1.0"));
    assert!(sandbox.read(".terraform.lock.hcl").contains("\">= 1.0.0, >= 2.0.0, ~> 2.3\""));
}

#[test]
fn a_module_with_no_entry_gets_a_file_for_its_floor() {
    let child = "resource \"aws_eip\" \"main\" {\n  vpc = true\n}\n";
    let sandbox = Sandbox::with(&[
        ("main.tf", &(needs("hashicorp/aws", "~> 5.0") + &calls("./child"))),
        ("child/main.tf", child),
    ]);
    fix(&sandbox, "--offline --to 6.46.0").exits(0);
    let entry = "    aws = {\n      source  = \"hashicorp/aws\"\n      version = \">= 6.0\"\n    }\n";
    assert_eq!(sandbox.read("child/versions.tf"), format!("terraform {{\n  required_providers {{\n{entry}  }}\n}}\n"));
}

#[test]
fn a_library_is_fixed_for_the_version_that_is_named() {
    let (sandbox, _registry) =
        with_recipes(&[("modules/net/main.tf", &(server("size = 1") + &needs("acme/cloud", ">= 1.0")))]);
    sandbox.write("provup.toml", "recipes = [\"recipes\"]\nlibraries = [\"modules/*\"]\n");
    fix(&sandbox, "--to 2.x").exits(0);
    assert_eq!(sandbox.read("modules/net/main.tf"), server("flavor = 1") + &needs("acme/cloud", ">= 2.0"));
}

#[test]
fn roots_that_share_a_module_move_together_or_not_at_all() {
    let root = needs("acme/cloud", "~> 1.4") + &calls("../child");
    let child = server("size = 1") + &needs("acme/cloud", ">= 1.0");
    let (sandbox, _registry) =
        with_recipes(&[(".git/HEAD", ""), ("a/main.tf", &root), ("b/main.tf", &root), ("child/main.tf", &child)]);
    sandbox.run("lock").exits(0);
    let before = sandbox.snapshot();
    fix(&sandbox, "a --to 2.x").exits(1).says("and b, which runs it too, stays at 1.4.0");
    assert!(sandbox.snapshot() == before);

    // One root has gone ahead without its code.
    sandbox.run("bump a --to 2.x").exits(0);
    fix(&sandbox, "a").exits(1).says("stays on an older version");
    assert_eq!(sandbox.read("child/main.tf"), child);

    fix(&sandbox, "--to 2.x").exits(0);
    assert_eq!(sandbox.read("child/main.tf"), server("flavor = 1") + &needs("acme/cloud", ">= 2.0"));
    assert!(sandbox.read("b/.terraform.lock.hcl").contains("2.3.0"));
}

#[test]
fn an_excluded_file_is_reported_and_not_written() {
    let (sandbox, _registry) =
        with_recipes(&[("old.tf", &server("size = 1")), ("versions.tf", &needs("acme/cloud", "~> 1.0"))]);
    fix(&sandbox, "--major --exclude old.tf").exits(1).says("the file is excluded");
    assert_eq!(sandbox.read("old.tf"), server("size = 1"));
}

#[test]
fn units_that_run_one_directory_have_it_fixed_once() {
    let unit = "terraform {\n  source = \"../app\"\n}\n";
    let code = |name, constraint| server(&format!("{name} = 1")) + &needs("acme/cloud", constraint);
    let (sandbox, _registry) = with_recipes(&[
        ("app/main.tf", &code("size", "~> 1.0")),
        ("dev/terragrunt.hcl", unit),
        ("prod/terragrunt.hcl", unit),
    ]);
    assert_eq!(graded(&sandbox.run("impact --format json")), ["breaking-change app/main.tf:2 safe"]);
    fix(&sandbox, "--major").exits(0);
    assert_eq!(sandbox.read("app/main.tf"), code("machine", "~> 3.1"));
}

#[test]
fn a_module_that_others_may_call_gets_no_import_block() {
    let code = "resource \"aws_s3_bucket\" \"main\" {\n  acl = \"private\"\n}\n";
    let sandbox = Sandbox::with(&[("main.tf", code), ("versions.tf", &needs("hashicorp/aws", "< 7.0"))]);
    let run = fix(&sandbox, "--offline --to 6.46.0 --unsafe-fixes --deprecated").exits(0);
    assert_eq!(run.says("import `aws_s3_bucket_acl.main`").rules(), ["state-step", "not-checked"]);
    assert!(sandbox.read("main.tf").contains("aws_s3_bucket_acl") && !sandbox.read("main.tf").contains("import"));
    assert_eq!(sandbox.read("versions.tf"), needs("hashicorp/aws", ">= 6.46, < 7.0"));
}

#[test]
fn an_old_default_is_not_forced_on_a_root_that_has_the_new_one() {
    let root = |constraint| needs("acme/cloud", constraint) + &calls("../child");
    let child = "resource \"cloud_address\" \"main\" {}\n".to_owned() + &needs("acme/cloud", "");
    let (sandbox, _registry) = with_recipes(&[
        (".git/HEAD", ""),
        ("a/main.tf", &root("~> 1.0")),
        ("b/main.tf", &root("< 3.0")),
        ("child/main.tf", &child),
    ]);
    sandbox.run("lock").exits(0);
    for paths in ["", "a"] {
        let run = sandbox.run(&format!("bump {paths} --to 2.x --fix --dry-run --format json")).exits(1);
        assert_eq!(
            graded(&run.says("already runs this code on 2.3.0")),
            ["left-behind a/main.tf:3 -", "changed-default child/main.tf:1 -"]
        );
    }
}

#[test]
fn a_reference_is_wrapped_once_however_often_the_old_version_is_named() {
    let code = |value| format!("resource \"cloud_address\" \"a\" {{\n  tier = 1\n}}\nlocals {{\n  a = {value}\n}}\n");
    let (sandbox, _registry) =
        with_recipes(&[("main.tf", &code("cloud_address.a.id")), ("versions.tf", &needs("acme/cloud", "~> 1.0"))]);
    let row = "[[default]]\nin = 'cloud_address'\npath = 'id'\nonly = 'read'\nread = '\"${self.id}:*\"'\n";
    sandbox.write("recipes/acme/cloud/2.toml", format!("format = 1\n{row}"));
    fix(&sandbox, "--from 1.0.0 --major").exits(0);
    assert_eq!(sandbox.read("main.tf"), code("\"${cloud_address.a.id}:*\""));
}

#[test]
fn a_condition_is_decided_for_each_block() {
    let code = |blocks: &[(&str, &str)]| {
        let blocks: String = blocks.iter().map(|(name, inside)| format!("\n  {name} {{ {inside} }}\n")).collect();
        format!("resource \"azurerm_monitor_diagnostic_setting\" \"a\" {{\n  name = 1\n{blocks}}}\n")
    };
    let before = code(&[
        ("log", "category = 1"),
        ("log", "enabled = false"),
        ("log", "category = 3"),
        ("log", "enabled = var.on"),
    ]);
    let sandbox = Sandbox::with(&[("main.tf", &before), ("versions.tf", &needs("hashicorp/azurerm", "~> 3.0"))]);
    fix(&sandbox, "--offline --to 4.74.0 --unsafe-fixes").exits(1);
    assert_eq!(
        sandbox.read("main.tf"),
        code(&[("enabled_log", "category = 1"), ("enabled_log", "category = 3"), ("log", "enabled = var.on")])
    );
}

#[test]
fn computed_objects_become_dynamic_blocks() {
    let code = "resource \"google_compute_instance\" \"a\" {\n  guest_accelerator = [for gpu in var.gpus : { type = gpu.kind, count = 1 }]\n}\n\n\
                resource \"google_compute_instance\" \"b\" {\n  guest_accelerator = var.gpus\n}\n";
    let sandbox = Sandbox::with(&[("main.tf", code), ("versions.tf", &needs("hashicorp/google", "5.42.0"))]);
    sandbox.cache_schemas(&["google-5.42.0", "google-6.49.2"]);
    fix(&sandbox, "--offline --to 6.49.2 --unsafe-fixes");
    let after = sandbox.read("main.tf");
    for line in [
        "for_each = var.gpus\n",
        "type  = guest_accelerator.value.kind\n",
        "var.gpus == null ? [] : var.gpus\n",
        "count = guest_accelerator.value.count\n",
    ] {
        assert!(after.contains(line), "{after}");
    }
}
