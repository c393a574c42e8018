//! An in-house provider in three major versions, and an engine that prints the schema that it finds in a package.

use serde_json::{Value, json};

use crate::support::{
    Run, Sandbox, engines,
    registry::{Registry, zip},
};

const ENGINE: &str = r#"#!/bin/sh
case $1 in
  version) echo "Terraform v1.15.5" ;;
  providers) plugins/*/*/*/*/*/terraform-provider-* >>"$(dirname "$0")/asked"; cat package/schema.json ;;
esac
"#;

pub const RECIPE_2: &str = r#"
format = 1
guide = "https://docs.example.com/2"

[[breaking]]
in = "cloud_server"
rename = { size = "flavor" }

[[breaking]]
in = "cloud_server"
path = "legacy"
delete = true
safety = "unsafe"
harmless = [false]

[[default]]
in = "cloud_address"
was = { tier = "basic" }
replaces = true

[[deprecated]]
in = "cloud_server"
rename = { label = "title" }
"#;

pub const RECIPE_3: &str = "format = 1\n[[breaking]]\nin = 'cloud_server'\nrename = { flavor = 'machine' }\n";

fn schema(major: u64) -> Value {
    let text = json!({"type": "string", "optional": true});
    let required = json!({"type": "string", "required": true});
    let block = |attributes| json!({"block": {"attributes": attributes}});
    let mut types = json!({
        "cloud_address": block(json!({"tier": text, "id": {"type": "string", "computed": true}})),
        "cloud_server": block(json!({"label": text, "password": text, "zone": text, "ports": text, "disks": {"type": ["list", "string"], "computed": true}})),
        "cloud_queue": block(json!({"name": required})),
    });
    types["cloud_server"]["block"]["block_types"] =
        json!({"nic": {"nesting_mode": "list", "block": {"attributes": {"net": text}}}});
    let server = &mut types["cloud_server"]["block"]["attributes"];
    server[["size", "flavor", "machine"][major as usize - 1]] = text.clone();
    if major == 1 {
        server["legacy"] = json!({"type": "bool", "optional": true});
        types["cloud_server"]["block"]["block_types"]["nic"]["block"]["attributes"]["mac"] = text.clone();
        types["cloud_tape"] = block(json!({"id": text}));
    } else {
        server["title"] = text.clone();
        server["label"]["deprecated"] = json!(true);
        server["zone"] = json!({"type": "string", "computed": true});
        server["ports"]["type"] = json!(["list", "number"]);
        server["disks"]["type"] = json!(["set", "string"]);
        server.as_object_mut().unwrap().remove("password");
        types["cloud_queue"] = block(json!({"queue_name": required}));
    }
    json!({"provider_schemas": {"cloud": {"provider": block(json!({})), "resource_schemas": types}}})
}

/// `acme/cloud` 1.0.0, 1.4.0, 2.0.0, 2.3.0 and 3.1.0 on a registry.
pub fn world(files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let mut sandbox = Sandbox::with(files);
    let registry = Registry::public(&sandbox);
    for version in ["1.0.0", "1.4.0", "2.0.0", "2.3.0", "3.1.0"] {
        let schema = schema(version[..1].parse().unwrap()).to_string();
        let plugin = format!("#!/bin/sh\necho {version}; pwd; env\n");
        let package = zip(&[("terraform-provider-cloud", plugin.as_bytes()), ("schema.json", schema.as_bytes())]);
        registry.publish_zips("acme/cloud", version, &[(&engines::platform(), package)]);
    }
    sandbox.write_program("../bin/terraform", ENGINE);
    sandbox.set("PATH", format!("{}:/usr/bin:/bin", sandbox.path("../bin").display()));
    (sandbox, registry)
}

pub fn with_recipes(files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let recipes = [
        ("provup.toml", "recipes = [\"recipes\"]\n"),
        ("recipes/acme/cloud/2.toml", RECIPE_2),
        ("recipes/acme/cloud/3.toml", RECIPE_3),
    ];
    world(&[files, &recipes].concat())
}

pub fn server(arguments: &str) -> String {
    format!("resource \"cloud_server\" \"main\" {{\n  {arguments}\n}}\n")
}

/// With recipes that have no rows, so that only the schemas speak.
pub fn with_schemas(files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let (sandbox, registry) = with_recipes(files);
    [2, 3].into_iter().for_each(|major| sandbox.write(&format!("recipes/acme/cloud/{major}.toml"), "format = 1\n"));
    (sandbox, registry)
}

/// `rule path:line fix` for each finding.
pub fn graded(run: &Run) -> Vec<String> {
    let grade =
        |(place, finding): (String, Value)| format!("{place} {}", finding.get("fix").unwrap().as_str().unwrap_or("-"));
    run.findings().into_iter().zip(run.list("findings")).map(grade).collect()
}
