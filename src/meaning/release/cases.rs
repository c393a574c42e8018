//! The different sets of inputs that one call gives to its module.

use std::collections::HashSet;

use super::{address::Key, code::Release};
use crate::{
    meaning::{known::to_json, model, model::Model, values::Values},
    syntax::eval::{Data, Input, Inputs, Scope},
    tree::RootId,
};

#[derive(Clone)]
pub struct Case {
    /// Of the call's instance.
    pub key: Key,
    pub inputs: Inputs,
    /// False for a call that is turned off. Its arguments still have to fit.
    pub is_run: bool,
}

impl Case {
    /// For the `module` block `name`. The order depends only on the inputs of its module and on its own repetition.
    pub fn of_call(values: &Values, name: &str) -> Vec<Self> {
        let address = format!("module.{name}");
        let mut cases = Vec::new();
        for instance in values.given().iter().map(|&number| values.instances.get(number)) {
            let repetitions = instance.repetitions(&address);
            let is_run = !repetitions.is_empty();
            for bindings in if is_run { repetitions } else { vec![Vec::new()] } {
                instance.budget().extend();
                let arguments = instance.code().inputs_of(&address);
                let values = arguments.map(|(name, it)| (name.clone(), Input::Value(instance.evaluate(it, &bindings))));
                cases.push(Self {
                    key: Key::of(&bindings),
                    inputs: Inputs { values: values.collect(), others: None },
                    is_run,
                });
            }
        }
        cases
    }

    /// Whether any inputs of its module give the `module` block `name` an instance.
    pub fn is_ever_run(values: &Values, name: &str) -> bool {
        !values.instances.get(values.with_any_inputs()).repetitions(&format!("module.{name}")).is_empty()
    }

    /// For a unit that runs `release`.
    pub fn of_unit(model: &Model, root: RootId, release: &Release) -> Vec<Self> {
        let code = release.code();
        let case = |mut inputs: Inputs| {
            // Terragrunt passes its `inputs` as text, which only a type turns back into something else.
            for (_, input) in inputs.values.iter_mut().filter(|(name, _)| code.variable_type(name).is_none()) {
                let passed = input.value().filter(|value| !matches!(value.data, Data::Text(_)) && !value.is_null());
                if let Some(json) = passed.and_then(to_json) {
                    *input = Input::Text(json.to_string());
                }
            }
            Self { key: Key::Single, inputs, is_run: true }
        };
        model.inputs_for(root, code).into_iter().map(case).collect()
    }

    /// Each case before some edits with the same one after them, and each such pair once.
    pub fn paired(before: Vec<Self>, after: Vec<Self>) -> Vec<(Self, Self)> {
        let mut seen = HashSet::new();
        let is_new = |(before, after): &(Self, Self)| {
            seen.insert((
                before.key.clone(),
                before.is_run,
                model::digest(&before.inputs),
                model::digest(&after.inputs),
            ))
        };
        before.into_iter().zip(after).filter(is_new).collect()
    }
}
