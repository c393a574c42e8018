//! The parts of `show -json PLAN` that explain a change. These types hold resources' values,
//! so none of them has `Debug`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub resource_changes: Vec<ResourceChange>,
    pub resource_drift: Vec<ResourceChange>,
    pub output_changes: BTreeMap<String, Change>,
    pub configuration: Configuration,
    /// Only Terraform from 1.8 on says. A refresh-only or destroy plan is complete to it.
    pub complete: Option<bool>,
    /// Whether there is anything to apply. Only Terraform from 1.8 on says.
    pub applyable: Option<bool>,
    /// Older engines do not say.
    pub errored: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceChange {
    pub address: String,
    pub previous_address: Option<String>,
    pub module_address: String,
    pub mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    pub deposed: Option<String>,
    pub action_reason: String,
    pub change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Change {
    pub actions: Vec<String>,
    pub before: Value,
    pub after: Value,
    pub after_unknown: Value,
    pub replace_paths: Vec<Vec<Value>>,
    pub importing: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    pub root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Module {
    pub resources: Vec<Resource>,
    pub module_calls: BTreeMap<String, Call>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Resource {
    /// Relative to its module, with no index.
    pub address: String,
    pub expressions: BTreeMap<String, Value>,
    pub for_each_expression: Option<Value>,
}

impl Plan {
    /// The code of the module at an address such as `module.a["x.y"].module.b`.
    pub fn module(&self, address: &str) -> Option<&Module> {
        let mut bare = String::new();
        let mut chars = address.chars();
        while let Some(c) = chars.next() {
            match c {
                '"' => while chars.next().is_some_and(|c| c != '"' && (c != '\\' || chars.next().is_some())) {},
                other => bare.push(other),
            }
        }
        let mut names = bare.split('.').skip(1).step_by(2).filter_map(|name| name.split('[').next());
        names.try_fold(&self.configuration.root_module, |module, name| Some(&module.module_calls.get(name)?.module))
    }
}
