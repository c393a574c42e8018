pub mod backend;
pub mod browser;
pub mod engines;
pub mod legacy;
pub mod moto;
pub mod registry;
pub mod repository;
pub mod s3;
mod sandbox;
pub mod schemas;
pub mod server;

pub use sandbox::{Run, Sandbox};

pub const LOCK: &str = ".terraform.lock.hcl";

/// A backend whose state provup does not read.
pub const REMOTE_BACKEND: &str = "terraform {\n  backend \"http\" {}\n}\n";

/// A `terraform` block with these lines in its `required_providers`.
pub fn requires(entries: &str) -> String {
    let lines: String = entries.lines().map(|line| format!("    {}\n", line.trim())).collect();
    format!("terraform {{\n  required_providers {{\n{lines}  }}\n}}\n")
}

/// A module that requires one source, under the name of its type.
pub fn needs(source: &str, version: &str) -> String {
    let name = source.rsplit('/').next().unwrap();
    let version = if version.is_empty() { String::new() } else { format!(", version = \"{version}\"") };
    requires(&format!("{name} = {{ source = \"{source}\"{version} }}"))
}

pub fn calls(source: &str) -> String {
    let name: String = source.chars().filter(char::is_ascii_alphanumeric).collect();
    format!("module \"m{name}\" {{\n  source = \"{source}\"\n}}\n")
}

/// A call whose `source` is on its second line. An empty `version` is left out.
pub fn module(name: &str, source: &str, version: &str) -> String {
    let version = if version.is_empty() { String::new() } else { format!("  version = \"{version}\"\n") };
    format!("module \"{name}\" {{\n  source = \"{source}\"\n{version}}}\n")
}

pub fn uses(name: &str) -> String {
    format!("resource \"{name}_thing\" \"x\" {{}}\n")
}

/// A format 4 state with one resource for each provider: a bare 0.12 name, or a full address.
pub fn state(providers: &[&str]) -> String {
    let resource = |(index, provider): (usize, &&str)| {
        let provider =
            if provider.contains('/') { format!("provider[\"{provider}\"]") } else { format!("provider.{provider}") };
        serde_json::json!({"mode": "managed", "type": "x_thing", "name": format!("r{index}"), "provider": provider,
                           "instances": [{"schema_version": 0, "attributes": {"id": "hunter2"}}]})
    };
    let resources: Vec<_> = providers.iter().enumerate().map(resource).collect();
    serde_json::json!({"version": 4, "terraform_version": "0.12.31", "serial": 1, "lineage": "l", "resources": resources}).to_string()
}

/// A lock file with these `namespace/type` addresses and versions.
pub fn lock(providers: &[(&str, &str)]) -> String {
    let block = |(source, version): &(&str, &str)| {
        format!("provider \"registry.terraform.io/{source}\" {{\n  version = \"{version}\"\n}}\n")
    };
    providers.iter().map(block).collect()
}

/// The same as OpenTofu has it.
pub fn tofu_lock(providers: &[(&str, &str)]) -> String {
    lock(providers).replace("registry.terraform.io", "registry.opentofu.org")
}

pub fn data(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(path)
}
