//! What each unit runs, and what is said where that is not known.

use serde_json::{Value, json};

use super::{CURRENT, INCLUDE, estate, generate, unit, use_terragrunt};
use crate::support::{Run, Sandbox, calls, lock, needs, registry::Registry, repository::Repository, requires, uses};

const SCAN: &str = "scan --offline --format json";

/// `path runner complete modules…` of each root.
fn roots(run: &Run) -> Vec<String> {
    let show = |root: Value| {
        let modules = root["modules"].as_array().unwrap().iter().map(|module| module.as_str().unwrap());
        let words =
            [root["path"].as_str().unwrap(), root["runner"].as_str().unwrap(), &root["complete"].to_string()].join(" ");
        modules.fold(words, |words, module| words + " " + module)
    };
    run.list("roots").into_iter().map(show).collect()
}

/// `name constraint` of each provider at the top of a unit.
fn providers(run: &Run, unit: &str) -> Vec<String> {
    let root = run.list("roots").into_iter().find(|root| root["path"] == unit).expect(unit);
    let show = |provider: &Value| ["name", "version"].map(|key| provider[key].as_str().unwrap_or("-")).join(" ");
    root["providers"].as_array().unwrap().iter().map(show).collect()
}

#[test]
fn each_unit_is_a_root_and_the_module_that_it_runs_is_none() {
    let sandbox = estate("", &(calls("../net") + "terraform {\n  backend \"s3\" {}\n}\n"));
    sandbox.write("net/main.tf", uses("aws"));
    sandbox.write("live/own/terragrunt.hcl", INCLUDE);
    sandbox.write("live/own/main.tf", uses("tls"));
    let run = sandbox.run(SCAN).exits(0);
    assert_eq!(
        roots(&run),
        ["live/dev terragrunt true app net", "live/own terragrunt true live/own", "live/prod terragrunt true app net"]
    );
    let modules: Vec<_> = run.list("modules").iter().map(|module| json!([module["path"], module["root"]])).collect();
    assert_eq!(modules, [json!(["app", false]), json!(["live/own", true]), json!(["net", false])]);
    sandbox.run("scan --offline").says("live/dev -> app (Terragrunt unit, s3 backend)").says("3 roots, 3 modules.");
}

#[test]
fn own_and_generated_files_are_laid_over_the_module_as_their_settings_say() {
    let block = generate("versions.tf", &needs("hashicorp/aws", "3.0.0"));
    let sandbox = estate("", "");
    sandbox.write("app/versions.tf", needs("hashicorp/aws", "1.0.0"));
    sandbox.write("live/dev/versions.tf", needs("hashicorp/aws", "2.0.0"));
    for (root, dev, prod) in [
        (String::new(), "2.0.0", "1.0.0"),
        (block.clone(), "3.0.0", "3.0.0"),
        (block.replace("overwrite", "skip"), "2.0.0", "1.0.0"),
        (block.replace("  path", "  disable = path_relative_to_include() == \"prod\"\n  path"), "3.0.0", "1.0.0"),
        (block.replace("versions.tf", "z_override.tf").replace('\n', "\r\n"), "3.0.0", "3.0.0"),
    ] {
        sandbox.write("live/root.hcl", &root);
        let run = sandbox.run(SCAN).exits(0);
        assert_eq!(
            [providers(&run, "live/dev"), providers(&run, "live/prod")].concat(),
            [format!("aws {dev}"), format!("aws {prod}")],
            "{root}"
        );
    }
}

#[test]
fn remote_sources_are_fetched_and_their_findings_point_at_the_unit() {
    let mut sandbox = Sandbox::new();
    let registry = Registry::public(&sandbox);
    registry.publish_module("acme/net/aws", "1.0.0", &[("sub/main.tf", &requires("ct = \"~> 0.6\""))]);
    let modules = Repository::new(&sandbox, "modules");
    modules.release(&sandbox, "v1", &[("app/main.tf", &calls("../lib")), ("lib/main.tf", "")]);
    sandbox.write("a/terragrunt.hcl", unit("tfr:///acme/net/aws//sub?version=1.0.0"));
    sandbox.write("b/terragrunt.hcl", unit(&format!("{}//app?ref=v1", modules.source())));
    sandbox.write("c/terragrunt.hcl", unit("git::https://${get_env(\"GIT_TOKEN\")}@127.0.0.1:1/x.git"));
    sandbox.write("d/terragrunt.hcl", unit("git::https://127.0.0.1:1/${get_env(\"GIT_TOKEN\")}.git"));
    sandbox.set("GIT_TOKEN", "hunter2hunter2");
    let run = sandbox.run("scan --format json").exits(0).never_says("hunter2").says("holds the value of GIT_TOKEN");
    let roots = roots(&run);
    assert_eq!(roots[0], "a terragrunt true acme/net/aws@1.0.0//sub");
    assert!(roots[1].starts_with("b terragrunt true ") && roots[1].ends_with("//lib"), "{roots:?}");
    assert_eq!(roots[2..], ["c terragrunt false c", "d terragrunt false d"]);
    assert_eq!(
        run.findings(),
        ["module-not-downloaded c/terragrunt.hcl:2", "module-not-downloaded d/terragrunt.hcl:2"]
    );
    assert_eq!(sandbox.upgrade("a").findings(), ["read-only-module a/terragrunt.hcl:2"]);
}

#[test]
fn an_unknown_value_costs_nothing_unless_providers_depend_on_it() {
    let secret = "${run_cmd(\"touch\", \"ran\")}";
    let versions = needs("hashicorp/aws", "~> 5.0");
    for (root, is_complete) in [
        (format!("inputs = {{ a = \"{secret}\" }}\n"), true),
        (generate("p.tf", &format!("{versions}provider \"aws\" {{\n  region = \"{secret}\"\n  {secret}\n}}\n")), true),
        (generate("b.tf", &format!("terraform {{\n  backend \"s3\" {{\n    key = \"{secret}\"\n  }}\n}}\n")), true),
        (generate("a.auto.tfvars", &format!("{secret}\n")), true),
        (generate("p.tf", &needs("hashicorp/aws", secret)), false),
        (generate("p.tf", &format!("{secret}\n")), false),
        (generate("p.tf", &format!("provider \"aws\" {{\n  version = \"{secret}\"\n}}\n")), false),
        (generate("p.tf", &versions).replace("  path", "  disable = dependency.a.outputs.off\n  path"), false),
    ] {
        let sandbox = estate(&root, &uses("aws"));
        let run = sandbox.run(SCAN).exits(0);
        assert_eq!(roots(&run)[0], format!("live/dev terragrunt {is_complete} app"), "{root}");
        let expected = ["unit-not-read live/dev/terragrunt.hcl:0", "unit-not-read live/prod/terragrunt.hcl:0"];
        assert_eq!(run.findings(), if is_complete { &[][..] } else { &expected }, "{root}");
        assert!(is_complete || run.out.contains("(live/root.hcl:"), "{}", run.out);
        sandbox.upgrade("");
        assert!(is_complete || !sandbox.exists("app/versions.tf"), "{root}");
        assert!(sandbox.snapshot().keys().all(|file| !file.ends_with("ran")));
    }
}

#[test]
fn no_module_that_an_unknown_source_might_run_is_written() {
    let sandbox =
        Sandbox::with(&[("a/main.tf", &calls("../lib")), ("lib/main.tf", &uses("aws")), ("b/main.tf", &uses("aws"))]);
    for (source, is_b_free) in
        [("../${run_cmd(\"pick\")}", false), ("${run_cmd(\"pick\") == \"\" ? \"../a\" : \"git::x\"}", true)]
    {
        sandbox.write("unit/terragrunt.hcl", unit(source));
        let run = sandbox.upgrade("").exits(1).says("`run_cmd()`");
        assert!(run.findings().contains(&"unit-not-read unit/terragrunt.hcl:2".to_owned()));
        assert_eq!([sandbox.exists("lib/versions.tf"), sandbox.exists("b/versions.tf")], [false, is_b_free]);
    }
}

#[test]
fn a_module_that_a_unit_runs_in_another_environment_is_left_alone() {
    let source = "${get_env(\"STAGE\") == \"prod\" ? \"../stable\" : \"../next\"}";
    let mut sandbox = Sandbox::with(&[("stable/main.tf", &uses("aws")), ("next/main.tf", &uses("aws"))]);
    sandbox.write("unit/terragrunt.hcl", unit(source) + &generate("p.tf", &needs("hashicorp/aws", "")));
    sandbox.run(SCAN).says("the environment variable STAGE is not set");
    sandbox.set("STAGE", "prod");
    assert_eq!(roots(&sandbox.run(SCAN)), ["unit terragrunt true stable"]);
    let before = sandbox.snapshot();
    assert_eq!(sandbox.upgrade("").findings(), ["terragrunt-generate next:0"]);
    assert!(sandbox.snapshot() == before);
}

#[test]
fn a_broken_unit_is_an_incomplete_root_and_a_parent_is_none() {
    let include = "include {\n  path = find_in_parent_folders()\n}\n";
    let sandbox = Sandbox::with(&[
        ("app/main.tf", ""),
        ("live/terragrunt.hcl", "inputs = {}\n"),
        ("live/b/terragrunt.hcl", "a = {\n"),
    ]);
    sandbox.write("live/a/terragrunt.hcl", format!("\u{feff}{}{include}", unit("../../app")));
    let run = sandbox.run(SCAN).exits(1);
    assert_eq!(roots(&run), ["live/a terragrunt true app", "live/b terragrunt false live/b"]);
    assert_eq!(run.rules(), ["unreadable-file"]);
}

#[test]
fn the_units_of_a_stack_are_roots_before_it_is_generated() {
    let member = |name: &str, source: &str| {
        format!(
            "unit \"{name}\" {{\n  source = \"{source}\"\n  path = \"{name}\"\n  values = {{ v = \"1.0.0\" }}\n}}\n"
        )
    };
    let sandbox = Sandbox::with(&[("units/app/main.tf", &uses("aws"))]);
    let config = generate("p.tf", &needs("hashicorp/aws", "${values.v}"));
    sandbox.write("units/app/terragrunt.hcl", &config);
    let catalog = Repository::new(&sandbox, "catalog");
    catalog.release(&sandbox, "v1", &[("db/terragrunt.hcl", &config)]);
    let remote = member("db", &format!("{}//db?ref=v1", catalog.source()));
    sandbox.write("live/terragrunt.stack.hcl", member("a", "../units/app") + &member("b", "../units/app") + &remote);
    Registry::public(&sandbox).publish("hashicorp/aws", "1.0.0");
    let run = sandbox.run("scan --format json").exits(0);
    for name in ["a", "b", "db"] {
        assert_eq!(providers(&run, &format!("live/.terragrunt-stack/{name}")), ["aws 1.0.0"]);
    }
    assert_eq!(run.list("roots").len(), 3);
}

#[test]
fn terraform_stacks_are_reported_as_unread_and_their_locked_providers_are_mirrored() {
    let component = "component \"a\" {\n  source = \"./app\"\n}\n";
    let sandbox =
        Sandbox::with(&[("main.tfcomponent.hcl", component), ("app/main.tf", &needs("acme/demo", "~> 1.0.0"))]);
    sandbox.write(".terraform.lock.hcl", lock(&[("acme/demo", "1.0.0")]));
    let registry = Registry::public(&sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "1.1.0"]);
    assert!(sandbox.run("check --format json").findings().contains(&"unit-not-read main.tfcomponent.hcl:0".to_owned()));
    let before = sandbox.snapshot();
    sandbox.run("bump").exits(0);
    assert!(sandbox.snapshot() == before);
    sandbox.run("mirror build ../mirror --prune").exits(0);
    assert_eq!(sandbox.mirrored("../mirror"), ["acme/demo 1.0.0"]);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn terragrunt_renders_the_sources_and_requirements_that_provup_reads() {
    let root = "locals {\n  env = read_terragrunt_config(\"${get_terragrunt_dir()}/env.hcl\").locals\n}\n\
        terraform {\n  source = \"${get_parent_terragrunt_dir()}/../${lower(local.env.name)}\"\n}\n\
        generate \"v\" {\n  path = \"v.tf\"\n  if_exists = \"overwrite\"\n  \
        contents = templatefile(\"${get_parent_terragrunt_dir()}/v.tftpl\", { all = merge({ tls = \"1.0\" }, local.env.pins) })\n}\n";
    let template = "terraform {\n  required_providers {\n%{ for name, v in all ~}\n    ${name} = { source = \"hashicorp/${name}\", version = \"${v}\" }\n%{ endfor ~}\n  }\n}\n";
    let mut sandbox = Sandbox::with(&[
        ("live/root.hcl", root),
        ("live/v.tftpl", template),
        ("app/main.tf", ""),
        ("live/a/terragrunt.hcl", INCLUDE),
    ]);
    sandbox
        .write("live/a/env.hcl", "locals {\n  name = \"APP\"\n  pins = { aws = format(\"~> %d.%d\", 2 + 3, 1) }\n}\n");
    use_terragrunt(&mut sandbox, CURRENT);
    let ours = sandbox.run(SCAN);
    let theirs = sandbox.shell("cd live/a; terragrunt render --json").exits(0).json();
    let source = std::fs::canonicalize(theirs["terraform"]["source"].as_str().unwrap()).unwrap();
    assert_eq!(source, sandbox.path("app").canonicalize().unwrap());
    assert_eq!(roots(&ours), ["live/a terragrunt true app"]);
    sandbox.write("live/a/terragrunt.hcl", unit("../../app"));
    sandbox.write("app/main.tf", theirs["generate"]["v"]["contents"].as_str().unwrap());
    assert_eq!(providers(&ours, "live/a"), providers(&sandbox.run(SCAN), "live/a"));
    assert_eq!(providers(&ours, "live/a"), ["aws ~> 5.1", "tls 1.0"]);
}
