//! The `source` of a Terragrunt unit.

use super::{NET, bump, estate, release, steps};
use crate::support::{Sandbox, calls, needs, repository::Repository};

fn unit(source: &str) -> String {
    format!("terraform {{\n  source = \"{source}\"\n}}\n")
}

fn tfr(version: &str) -> String {
    unit(&format!("tfr:///{NET}?version={version}"))
}

const INCLUDE: &str = "include \"common\" {\n  path = \"../../common.hcl\"\n  expose = true\n}\n";

#[test]
fn a_source_rises_once_where_it_is_written_and_each_lock_file_follows() {
    let (sandbox, registry) = estate(&[
        ("common.hcl", &tfr("1.0.0")),
        ("live/dev/terragrunt.hcl", INCLUDE),
        ("live/prod/terragrunt.hcl", INCLUDE),
    ]);
    release(&registry, NET, "1.0.0", &needs("acme/demo", "~> 1.0.0"));
    release(&registry, NET, "1.1.0", &needs("acme/demo", "~> 1.1"));
    registry.publish_all("acme/demo", &["1.0.0", "1.1.0"]);
    sandbox.git_init();
    sandbox.run("lock").exits(0);
    assert!(
        bump(&sandbox, "live/dev --modules")
            .exits(0)
            .says("the lock file of the root live/prod is shared, or outside PATH")
            .list("changed")
            .is_empty()
    );
    assert_eq!(steps(&bump(&sandbox, "--modules").exits(0)), ["1.0.0 1.1.0"]);
    assert_eq!(sandbox.read("common.hcl"), tfr("1.1.0"));
    assert_eq!([sandbox.locked("live/dev"), sandbox.locked("live/prod")], [["acme/demo 1.1.0"]; 2]);
}

#[test]
fn a_ref_behind_an_interpolation_rises_and_one_in_a_local_is_named() {
    let sandbox = Sandbox::new();
    let repository = Repository::new(&sandbox, "net");
    ["v1.0.0", "v1.1.0"].iter().for_each(|tag| drop(repository.release(&sandbox, tag, &[("m/main.tf", "")])));
    sandbox
        .write("common.hcl", format!("locals {{\n  base = \"{}//m\"\n  ref = \"v1.0.0\"\n}}\n", repository.source()));
    let with =
        |reference: &str| INCLUDE.to_owned() + &unit(&format!("${{include.common.locals.base}}?ref={reference}"));
    sandbox.write("live/a/terragrunt.hcl", with("v1.0.0"));
    sandbox.write("live/b/terragrunt.hcl", with("${include.common.locals.ref}"));
    let run = bump(&sandbox, "--modules").exits(0).says("its release is computed, from common.hcl:3");
    assert_eq!(run.findings(), ["left-behind live/b/terragrunt.hcl:6"]);
    assert_eq!(run.list("changed"), ["live/a/terragrunt.hcl"]);
    assert_eq!(sandbox.read("live/a/terragrunt.hcl"), with("v1.1.0"));
}

#[test]
fn inputs_and_the_outputs_that_other_units_read_are_held_against_the_release() {
    let net = INCLUDE.to_owned() + &tfr("1.0.0") + "inputs = {\n  gone = dependency.x.outputs.y\n  kept = 1\n}\n";
    let app = "dependency \"net\" {\n  config_path = \"../net\"\n}\ninputs = {\n  a = dependency.net.outputs.old\n}\n";
    let (sandbox, registry) = estate(&[
        ("common.hcl", "inputs = {\n  for_other_modules = 1\n  shared = 1\n}\n"),
        ("live/net/terragrunt.hcl", &net),
        ("live/app/terragrunt.hcl", app),
        ("live/app/main.tf", ""),
    ]);
    let variables =
        |names: &str| names.split(' ').map(|name| format!("variable \"{name}\" {{}}\n")).collect::<String>();
    release(&registry, NET, "1.0.0", &(variables("gone kept from_tfvars") + "output \"old\" { value = 1 }\n"));
    release(&registry, NET, "1.1.0", &variables("kept from_tfvars shared new"));
    let run = bump(&sandbox, "--modules").exits(1).says("requires the input `new`");
    let places = ["app/terragrunt.hcl:5", "net/terragrunt.hcl:6", "net/terragrunt.hcl:9"];
    assert_eq!(run.findings(), places.map(|place| format!("module-interface live/{place}")));
    assert_eq!(sandbox.read("live/net/terragrunt.hcl"), net);
}

#[test]
fn a_units_module_that_caps_a_provider_rises_with_the_generated_constraint() {
    let file = |version, demo| {
        let contents = needs("acme/demo", demo);
        format!(
            "{}generate \"v\" {{\n  path = \"v_override.tf\"\n  if_exists = \"overwrite\"\n  contents = <<EOF\n{contents}EOF\n}}\n",
            tfr(version)
        )
    };
    let (sandbox, registry) = estate(&[("terragrunt.hcl", &file("1.0.0", "~> 1.0"))]);
    for (version, demo) in [("1.0.0", "< 2.0"), ("2.0.0", ">= 2.0"), ("2.1.0", ">= 2.0")] {
        let inner = needs("acme/demo", demo);
        let main = needs("acme/demo", "") + &calls("./inner");
        registry.publish_module(NET, version, &[("main.tf", &main), ("inner/main.tf", &inner)]);
    }
    registry.publish_all("acme/demo", &["1.0.0", "2.0.0"]);
    let run = sandbox.run("impact --provider demo --format json").exits(1).says("2.0.0 is the first release");
    assert!(run.findings().contains(&"module-blocks-upgrade terragrunt.hcl:2".to_owned()), "{run:?}");
    bump(&sandbox, "--modules --provider demo --major").exits(0);
    assert_eq!(sandbox.read("terragrunt.hcl"), file("2.0.0", "~> 2.0"));
}
