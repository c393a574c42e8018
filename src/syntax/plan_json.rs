//! The parts of `show -json PLAN` that explain a change. These types hold resources' values,
//! so none of them has `Debug`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub resource_changes: Vec<ResourceChange>,
    pub resource_drift: Vec<ResourceChange>,
    pub output_changes: BTreeMap<String, Change>,
    pub configuration: Configuration,
    pub variables: BTreeMap<String, Marked>,
    #[serde(rename = "prior_state")]
    pub sensitive_in_state: SensitiveStrings,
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
    /// Its key in `count` or `for_each`.
    pub index: Value,
    pub provider_name: String,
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
    /// Null from an engine before 0.15, like `after_sensitive`.
    pub before_sensitive: Value,
    pub after_sensitive: Value,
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
    pub variables: BTreeMap<String, Variable>,
    pub outputs: BTreeMap<String, Output>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub default: Value,
    pub sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Output {
    pub expression: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Marked {
    pub value: Value,
    pub sensitive: bool,
}

/// All that is kept of the state: the strings that it marks as sensitive, in resources, data sources and outputs.
#[derive(Default, Deserialize)]
#[serde(from = "Option<State>")]
pub struct SensitiveStrings(pub BTreeSet<String>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    values: StateValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateValues {
    outputs: BTreeMap<String, Marked>,
    root_module: StateModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateModule {
    resources: Vec<StateResource>,
    child_modules: Vec<StateModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateResource {
    values: Value,
    sensitive_values: Value,
}

impl From<Option<State>> for SensitiveStrings {
    fn from(state: Option<State>) -> Self {
        let StateValues { outputs, root_module } = state.unwrap_or_default().values;
        let mut found = Self::default();
        outputs.values().for_each(|output| found.add(&output.value, &output.sensitive.into()));
        let mut modules = vec![root_module];
        while let Some(module) = modules.pop() {
            module.resources.iter().for_each(|resource| found.add(&resource.values, &resource.sensitive_values));
            modules.extend(module.child_modules);
        }
        found
    }
}

impl SensitiveStrings {
    /// Adds the strings of `value` that `marks` covers.
    pub fn add(&mut self, value: &Value, marks: &Value) {
        match value {
            Value::String(text) if *marks == true && !text.is_empty() => drop(self.0.insert(text.clone())),
            Value::Number(number) if *marks == true => drop(self.0.insert(number.to_string())),
            Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| self.add(item, marks_at(marks, at))),
            Value::Object(entries) => entries.iter().for_each(|(key, item)| self.add(item, marks_at(marks, key))),
            _ => {}
        }
    }
}

/// One step into `after_unknown` or its kin, where `true` stands for all that is below it.
pub fn marks_at(marks: &Value, step: impl serde_json::value::Index) -> &Value {
    if *marks == true { marks } else { &marks[step] }
}

pub fn has_mark(marks: &Value) -> bool {
    match marks {
        Value::Array(items) => items.iter().any(has_mark),
        Value::Object(items) => items.values().any(has_mark),
        other => *other == true,
    }
}

/// An address without its keys: `module.a.x_y.z` for `module.a["k.l"].x_y.z[0]`.
pub fn without_keys(address: &str) -> String {
    let mut bare = String::new();
    let mut is_in_key = false;
    let mut chars = address.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => while chars.next().is_some_and(|c| c != '"' && (c != '\\' || chars.next().is_some())) {},
            '[' | ']' => is_in_key = c == '[',
            _ if is_in_key => {}
            other => bare.push(other),
        }
    }
    bare
}

/// The names of the calls in a module's address, from the root on.
pub fn calls_in(module_address: &str) -> Vec<String> {
    without_keys(module_address).split('.').skip(1).step_by(2).map(String::from).collect()
}

impl ResourceChange {
    pub fn is_managed(&self) -> bool {
        !["data", "ephemeral"].contains(&self.mode.as_str())
    }

    /// `TYPE.NAME`
    pub fn block_address(&self) -> String {
        format!("{}.{}", self.kind, self.name)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub expressions: BTreeMap<String, Value>,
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
        let root = &self.configuration.root_module;
        calls_in(address).iter().try_fold(root, |module, name| Some(&module.module_calls.get(name)?.module))
    }
}
