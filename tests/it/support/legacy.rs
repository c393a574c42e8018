//! An upgraded root whose state 0.12 wrote, and a colleague who writes that state too.

use serde_json::{Value, json};

use super::{Sandbox, data, engines, needs};

pub const APPLY: &str = "state apply --offline";
pub const RESTORE: &str = "state restore";

/// It takes two replacements.
pub fn sample() -> String {
    std::fs::read_to_string(data("states/v4-terraform-0.12.31.tfstate")).unwrap()
}

pub fn old_engine() -> String {
    format!("--old-engine {}", engines::path(engines::OLD).display())
}

/// With stand-ins for the plugins, so that `init` asks no registry.
pub fn root(backend: &str) -> Sandbox {
    let mut sandbox = Sandbox::with(&[("main.tf", &needs("acme/null", "")), ("backend.tf", backend)]);
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.set("AWS_EC2_METADATA_DISABLED", "true");
    for (namespace, name) in [("acme", "null"), ("hashicorp", "random")] {
        let dir = format!("terraform.d/plugins/registry.terraform.io/{namespace}/{name}/1.0.0/{}", engines::platform());
        sandbox.write(&format!("{dir}/terraform-provider-{name}"), "x");
    }
    sandbox
}

pub fn is_migrated(state: &str) -> bool {
    state.contains("acme/null") && state.contains("hashicorp/random")
}

pub fn is_legacy(state: &str) -> bool {
    state.contains("null_resource") && !state.contains("acme/null") && !state.contains("hashicorp/random")
}

#[derive(Clone, Copy, Debug)]
pub enum Edit {
    Attribute,
    Resource,
    Output,
}

/// What a colleague's write puts in a state.
pub const THEIRS: &str = "their-hunter2";

/// The state after a colleague's apply.
pub fn applied(state: &[u8], edit: Edit) -> Vec<u8> {
    let mut state: Value = serde_json::from_slice(state).unwrap();
    state["serial"] = (state["serial"].as_u64().unwrap() + 1).into();
    let mut resource = state["resources"][1].clone();
    resource["instances"][0]["attributes"]["id"] = THEIRS.into();
    match edit {
        Edit::Attribute => state["resources"][1] = resource,
        Edit::Resource => {
            resource["name"] = "theirs".into();
            state["resources"].as_array_mut().unwrap().push(resource);
        }
        Edit::Output => state["outputs"]["theirs"] = json!({"value": THEIRS, "type": "string"}),
    }
    serde_json::to_vec_pretty(&state).unwrap()
}
