//! Moving an estate in steps.

mod floors;
mod groups;
mod staged;

use serde_json::json;

use crate::support::{
    Sandbox, engines, needs,
    registry::{Registry, zip},
};

const RECIPE: &str = r#"
format = 1

[[breaking]] # 1.0.0 takes `flavor`
in = "demo_vm"
rename = { size = "flavor" }

[[breaking]] # 1.4.0 takes `cpus`
in = "demo_vm"
rename = { cores = "cpus" }

[[breaking]] # no 1.x takes `region`
in = "demo_vm"
rename = { zone = "region" }

[[breaking]]
in = "demo_vm"
path = "memory"
given = "number"
set = { memory = "value * 1024" }

[[breaking]]
in = "demo_vm"
path = "legacy"
delete = true
safety = "safe"

[[breaking]]
in = "demo_vm"
path = "os"
values = { linux = "LINUX" }

[[default]]
in = "demo_disk"
was = { tier = "basic" }
replaces = true

[[default]]
in = "demo_bucket"
path = "tier"
missing = true
why = "It is cold now"
"#;

const VERSIONS: [&str; 3] = ["1.0.0", "1.4.0", "2.1.0"];

/// A repository, and acme/demo on a registry, with an engine that prints the schema in each package.
fn estate(files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let mut sandbox = Sandbox::with(files);
    sandbox.git_init();
    sandbox.write("provup.toml", "recipes = [\"recipes\"]\n");
    sandbox.write("recipes/acme/demo/2.toml", RECIPE);
    let registry = Registry::public(&sandbox);
    let engine =
        "#!/bin/sh\ncase $1 in\nversion) echo 'Terraform v1.15.5' ;;\nproviders) cat package/schema.json ;;\nesac\n";
    sandbox.write_program("../bin/terraform", engine);
    sandbox.set("PATH", format!("{}:/usr/bin:/bin", sandbox.path("../bin").display()));
    let own = ["size flavor cores zone legacy", "size flavor cores cpus zone legacy", "flavor cpus region"];
    for (version, own) in VERSIONS.into_iter().zip(own) {
        publish(&registry, version, own);
    }
    (sandbox, registry)
}

/// `own` names the arguments of its `demo_vm`.
fn publish(registry: &Registry, version: &str, own: &str) {
    let block = |names: &str| {
        let attribute = |name: &str| (name.to_owned(), json!({"type": "number", "optional": true}));
        let mut attributes: serde_json::Map<_, _> = names.split(' ').map(attribute).collect();
        attributes.extend(["os", "tier"].map(|name| (name.to_owned(), json!({"type": "string", "optional": true}))));
        json!({"block": {"attributes": attributes}})
    };
    let types =
        json!({"demo_vm": block(&format!("{own} memory")), "demo_disk": block("id"), "demo_bucket": block("id")});
    let schema =
        json!({"provider_schemas": {"demo": {"provider": block("id"), "resource_schemas": types}}}).to_string();
    let files = [("terraform-provider-demo", version.as_bytes()), ("schema.json", schema.as_bytes())];
    registry.publish_zips("acme/demo", version, &[(&engines::platform(), zip(&files))]);
}

fn demo(constraint: &str) -> String {
    needs("acme/demo", constraint)
}

fn vm(arguments: &str) -> String {
    format!("resource \"demo_vm\" \"x\" {{\n  {arguments}\n}}\n")
}
