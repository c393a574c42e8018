//! The variables and outputs of a module.

use std::collections::{BTreeMap, BTreeSet};

use crate::{syntax::hcl::parsed::Parsed, tree::SourceFile};

#[derive(Clone, Default)]
pub struct Interface {
    /// Each with whether it has a default.
    inputs: BTreeMap<String, bool>,
    outputs: BTreeSet<String>,
}

impl Interface {
    pub fn of(files: &[SourceFile]) -> Self {
        let mut interface = Self::default();
        let files = files.iter().filter_map(|file| Parsed::new(file.text.as_slice().into(), file.dialect).ok());
        for block in files.flat_map(|file| file.items) {
            let has_default = block.bodies.iter().any(|body| body.get("default").is_some());
            match (block.name.as_str(), block.labels.into_iter().next()) {
                ("variable", Some(name)) => *interface.inputs.entry(name).or_default() |= has_default,
                ("output", Some(name)) => drop(interface.outputs.insert(name)),
                _ => {}
            }
        }
        interface
    }

    pub fn takes(&self, input: &str) -> bool {
        self.inputs.contains_key(input)
    }

    pub fn requires(&self, input: &str) -> bool {
        self.inputs.get(input) == Some(&false)
    }

    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.inputs.keys().map(String::as_str).filter(|name| self.requires(name))
    }

    pub fn gives(&self, output: &str) -> bool {
        self.outputs.contains(output)
    }
}
