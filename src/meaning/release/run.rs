//! What a release makes of one set of inputs.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use super::{
    address::{Address, Key},
    code::{Condition, Declarations, MAX_CALLS, Member, Members, Release},
    sketch::{Order, Sketch},
};
use crate::syntax::eval::{
    Bindings, Cause, Files, Inputs, Instance, Instances, Marks, Name, Place, Scope, Value, force,
};

#[derive(Default)]
pub struct Run {
    /// The instances of resources and data sources, with their arguments. One with an unknown key stands for any number.
    pub instances: Vec<(Address, Sketch)>,
    pub outputs: BTreeMap<String, Sketch>,
    /// The same outputs, with all that a caller can tell of them.
    pub output_values: BTreeMap<String, Value>,
    pub refusals: BTreeSet<Refusal>,
    /// Whether a value with `Marks::TRACED` bears on an argument, a repetition or one of the outputs.
    pub has_traced: bool,
    /// Whether one does so inside an unknown value, where no comparison shows it.
    pub hides_traced: bool,
    /// Whether a limit kept a part of it from being worked out.
    pub is_cut_short: bool,
}

/// A value that a variable does not take.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refusal {
    /// The calls that lead to the variable's module.
    pub calls: String,
    pub variable: String,
    /// The message of a `validation`. `None` if it is the type that refuses.
    pub validation: Option<String>,
}

impl Run {
    /// Only the `outputs` that are named are evaluated.
    pub fn of(release: &Release, files: &Files, inputs: &Inputs, outputs: &BTreeSet<String>) -> Self {
        let instances = Instances::new(release.surroundings(files));
        let top = instances.add(release.modules[0].code.clone(), Arc::new(inputs.clone()));
        let mut run = Self::default();
        let is_whole = each_module(release, top, &mut |module, instance, at| run.add_module(module, instance, at));
        run.is_cut_short |= !is_whole;
        for name in outputs {
            if let Some(value) = named(top, &Name::Outputs(top.number), name) {
                let sketch = run.sketch(&value);
                run.outputs.insert(name.clone(), sketch);
                run.output_values.insert(name.clone(), value);
            }
        }
        run
    }

    fn add_module(&mut self, module: &Declarations, instance: Instance, at: &Address) {
        let refusal =
            |variable: &str, validation| Refusal { calls: at.block(), variable: variable.to_owned(), validation };
        instance.budget().extend();
        for name in module.code.variable_names() {
            let value = named(instance, &Name::Var, name);
            let blame = value.as_ref().and_then(Value::as_unknown).map(|unknown| &unknown.blame);
            if blame
                .is_some_and(|it| it.cause == Cause::Invalid && it.description.starts_with(&format!("`var.{name}`")))
            {
                self.refusals.insert(refusal(name, None));
            }
        }
        for validation in &module.validations {
            let is_typed = !self.refusals.contains(&refusal(&validation.owner, None));
            if is_typed && is_unmet(instance, validation, &Vec::new()) {
                self.refusals.insert(refusal(&validation.owner, Some(validation.message.clone().unwrap_or_default())));
            }
        }
        for (address, resource) in &module.resources {
            for bindings in self.repetitions(instance, address) {
                instance.budget().extend();
                let mut arguments = self.members(instance, &resource.members, &bindings);
                if let Some(failed @ Sketch::Failed(_)) = instance.repeater(address).map(|it| Sketch::of(&it.2)) {
                    arguments = failed;
                }
                self.instances.push((at.then(address, Key::of(&bindings)), arguments));
            }
        }
        for (_, _, value) in module.calls.keys().filter_map(|address| instance.repeater(address)) {
            self.note(&value);
        }
    }

    fn repetitions(&mut self, instance: Instance, address: &str) -> Vec<Bindings> {
        if let Some((_, _, value)) = instance.repeater(address) {
            self.note(&value);
        }
        instance.repetitions(address)
    }

    fn members(&mut self, instance: Instance, members: &Members, bindings: &Bindings) -> Sketch {
        let mut entries = Vec::new();
        for (name, member) in members {
            let blocks = match member {
                Member::Argument(expression) => {
                    entries.push((name.clone(), self.sketch(&instance.evaluate(expression, bindings))));
                    continue;
                }
                Member::Blocks(blocks) => blocks,
            };
            let (mut bodies, mut order) = (Vec::new(), Order::Fixed);
            for block in blocks {
                let Some((iterator, for_each)) = &block.for_each else {
                    bodies.push(self.members(instance, &block.members, bindings));
                    continue;
                };
                let all = instance.evaluate(for_each, bindings);
                self.note(&all);
                if let Some(failed @ Sketch::Failed(_)) = all.as_unknown().map(|_| Sketch::of(&all)) {
                    bodies.push(failed);
                    continue;
                }
                if all.as_unknown().is_some() {
                    order = Order::Unknown;
                }
                for each in all.iterators(&for_each.place()) {
                    let bindings = [&bindings[..], &[(iterator.clone(), each)]].concat();
                    bodies.push(self.members(instance, &block.members, &bindings));
                }
            }
            entries.push((name.clone(), Sketch::list(bodies.into_iter(), order)));
        }
        Sketch::map(entries.into_iter(), false)
    }

    fn sketch(&mut self, value: &Value) -> Sketch {
        self.note(value);
        Sketch::of(value)
    }

    fn note(&mut self, value: &Value) {
        self.is_cut_short |= value.unknown().is_some_and(|blame| blame.cause == Cause::Limit);
        if value.deep_marks().has(Marks::TRACED) {
            self.has_traced = true;
            value.for_each_part(&mut |part| {
                let is_opaque = part.as_unknown().is_some() && part.as_attribute().is_none();
                self.hides_traced |= is_opaque && part.marks.has(Marks::TRACED);
            });
        }
    }
}

/// Whether the engine would stop at it: it is false, or cannot be evaluated.
pub(super) fn is_unmet(instance: Instance, it: &Condition, bindings: &Bindings) -> bool {
    match instance.evaluate(&it.condition, bindings).bool() {
        Ok(holds) => !holds,
        Err(fault) => fault.cause() == Cause::Invalid,
    }
}

/// Visits each instance of each of its modules, callers first. Returns whether that was within the limit.
pub(super) fn each_module(
    release: &Release,
    top: Instance,
    visit: &mut dyn FnMut(&Declarations, Instance, &Address),
) -> bool {
    let (mut ahead, mut count) = (VecDeque::from([(0, top, Address::default())]), 0);
    while let Some((number, instance, at)) = ahead.pop_front() {
        let module = &release.modules[number];
        visit(module, instance, &at);
        for (address, callee) in module.calls.iter().filter_map(|(address, callee)| Some((address, (*callee)?))) {
            for bindings in instance.repetitions(address) {
                count += 1;
                if count > MAX_CALLS {
                    return false;
                }
                let (inner, name) = (at.then(address, Key::of(&bindings)), address.trim_start_matches("module."));
                ahead.push_back((callee, instance.called(name, release.modules[callee].code.clone(), bindings), inner));
            }
        }
    }
    true
}

pub(super) fn named(instance: Instance, namespace: &Name, name: &str) -> Option<Value> {
    let term = instance.attribute(namespace, name).ok()??;
    Some(force(&instance, term, &Place::of_path(&instance.code().dir)))
}
