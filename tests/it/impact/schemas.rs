//! How schemas are got and kept.

use serde_json::Value;

use super::cloud::{server, world};
use crate::support::{Sandbox, engines, needs, schemas::cached_schema};

#[test]
fn a_provider_runs_once_in_a_scratch_directory_with_no_credentials() {
    let (mut sandbox, registry) = world(&[("main.tf", &(server("size = 1") + &needs("acme/cloud", "~> 1.0")))]);
    sandbox.set("CLOUD_TOKEN", "hunter2");
    sandbox.set("CLOUD_LOGIN", "hunter2");
    sandbox.run("check").exits(0);
    assert!(!sandbox.exists("../bin/asked"));
    let findings = sandbox.run("impact --format json").exits(1).findings();
    let asked = sandbox.read("../bin/asked");
    assert!(asked.contains("HOME="), "{asked}");
    assert!(!asked.contains("hunter2") && !asked.contains("/home") && !asked.contains("/tree"), "{asked}");
    assert!(sandbox.files_in("../tmp").iter().all(|file| file == "program"));
    registry.take_downloads();
    assert_eq!(sandbox.run("impact --format json").findings(), findings);
    assert_eq!(sandbox.run("impact --offline --format json").findings(), findings);
    assert_eq!((sandbox.read("../bin/asked"), registry.take_downloads()), (asked, 0));

    sandbox.write("../home/.cache/provup/v1/registry.terraform.io/acme/cloud/3.1.0/schema.json", "{");
    assert_eq!(sandbox.run("impact --format json").findings(), findings);
}

#[test]
fn a_schema_without_ephemeral_resources_is_not_held_against_code_that_has_them() {
    let (sandbox, _registry) = world(&[("main.tf", &needs("acme/cloud", ""))]);
    let current = sandbox.read("../bin/terraform");
    sandbox.write_program("../bin/terraform", current.replace("1.15.5", "1.5.7"));
    sandbox.run("impact --fail-on warning").exits(0);
    sandbox.append("main.tf", "ephemeral \"cloud_login\" \"a\" {}\n");
    sandbox.run("impact").exits(0).says("1.5.7 does not know the code's ephemeral resources");

    let listed = r#"sed 's/"resource_schemas"/"ephemeral_resource_schemas":{"cloud_login":{}},&/'"#;
    sandbox.write_program("../bin/terraform", current.replace("cat package", &format!("{listed} package")));
    sandbox.run("impact --fail-on warning").exits(0);
}

#[test]
fn a_package_that_the_lock_file_does_not_know_is_not_run() {
    let lock = "provider \"registry.terraform.io/acme/cloud\" {\n  version = \"3.1.0\"\n  hashes = [\"h1:other\"]\n}\n";
    let (sandbox, _registry) = world(&[("main.tf", &needs("acme/cloud", "")), (".terraform.lock.hcl", lock)]);
    sandbox.run("impact").exits(0).says("nothing was checked").says("none of the hashes in the lock file");
    assert!(!sandbox.exists("../bin/asked"));
}

#[test]
fn an_engine_that_fails_or_is_missing_is_named() {
    let (sandbox, _registry) = world(&[("main.tf", &needs("acme/cloud", ""))]);
    sandbox.run("impact --engine-path nowhere").exits(2).says("check --engine-path");
    sandbox.write_program("../bin/terraform", "#!/bin/sh\n[ $1 = version ] && echo 'Terraform v1.15.5'\n");
    sandbox.run("impact --fail-on warning").exits(1).says("not-checked").says("no schema");
    std::fs::remove_file(sandbox.path("../bin/terraform")).unwrap();
    sandbox.run("impact").exits(0).says("cannot find `terraform` on PATH");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn both_engines_read_a_provider_that_has_no_recipes() {
    let code =
        "resource \"helm_release\" \"a\" {\n  name = 1\n  chart = 1\n  set {\n    name = 1\n    value = 1\n  }\n}\n";
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let mut sandbox = Sandbox::with(&[("main.tf", &(code.to_owned() + &needs("example.com/it/helm", "2.17.0")))]);
        sandbox.use_engine(engine);
        for version in ["2.17.0", "3.1.2"] {
            let installed = format!(
                "{}/.engines/helm-{version}/plugins/registry.terraform.io/hashicorp/helm/{version}",
                env!("CARGO_MANIFEST_DIR")
            );
            let platform = engines::platform();
            sandbox.link(
                &format!("../mirror/example.com/it/helm/{version}/{platform}"),
                format!("{installed}/{platform}"),
            );
        }
        let run = sandbox
            .run(&format!("impact --offline --from {} --format json", sandbox.path("../mirror").display()))
            .exits(1);
        let findings = run.says("is an argument in example.com/it/helm 3.1.2").findings();
        assert_eq!(findings, ["breaking-change main.tf:4", "not-checked main.tf:11"]);
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_recorded_schema_is_what_the_provider_gives() {
    let mut sandbox = Sandbox::with(&[("main.tf", &needs("hashicorp/helm", "2.17.0"))]);
    let releases = ["helm-2.17.0", "helm-3.1.2"];
    let schemas = |sandbox: &Sandbox| {
        releases.map(|release| {
            serde_json::from_str::<Value>(&sandbox.read(&cached_schema(release))).unwrap()["value"]["schema"].take()
        })
    };
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.use_providers(&releases);
    sandbox.run("impact --offline --fail-on warning").exits(0);
    let given = schemas(&sandbox);
    sandbox.cache_schemas(&releases);
    assert_eq!(given, schemas(&sandbox));
}
