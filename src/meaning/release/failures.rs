//! Where the engine would stop in a release, though no resource or output in use shows it.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    code::Release,
    run::{each_module, is_unmet, named},
    sketch::Sketch,
};
use crate::syntax::eval::{Files, Inputs, Instances, Name, Scope};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    /// With its message.
    Precondition(Option<String>),
    /// With why it cannot be evaluated.
    Expression(String),
}

/// Each with the first place that has it, such as `module.inner.local.name`.
pub fn failures(release: &Release, files: &Files, inputs: &Inputs) -> BTreeMap<Failure, String> {
    let instances = Instances::new(release.surroundings(files));
    let top = instances.add(release.modules[0].code.clone(), Arc::new(inputs.clone()));
    let mut found = BTreeMap::new();
    each_module(release, top, &mut |module, instance, at| {
        // It may have no such instance.
        if !at.keys().all(|key| key.is_known()) {
            return;
        }
        let mut add = |failure, name: &str| {
            found.entry(failure).or_insert_with(|| format!("{}.{name}", at.block()).trim_start_matches('.').to_owned());
        };
        for condition in &module.preconditions {
            instance.budget().extend();
            let is_sure = instance.repeater(&condition.owner).is_none_or(|(.., value)| value.as_unknown().is_none());
            if is_sure && instance.repetitions(&condition.owner).iter().any(|it| is_unmet(instance, condition, it)) {
                add(Failure::Precondition(condition.message.clone()), &condition.owner);
            }
        }
        let mut locals: Vec<_> = module.code.local_names().map(|name| (Name::Local, "local", name)).collect();
        locals.sort_by_key(|(.., name)| *name);
        let outputs = module.code.output_names().map(|name| (Name::Outputs(instance.number), "output", name));
        for (namespace, word, name) in locals.into_iter().chain(outputs) {
            instance.budget().extend();
            let sketch =
                named(instance, &namespace, name).filter(|it| it.unknown().is_some()).map(|it| Sketch::of(&it));
            if let Some(blame) = sketch.as_ref().and_then(Sketch::failure).filter(|it| release.has(&it.place)) {
                add(Failure::Expression(blame.description.to_string()), &format!("{word}.{name}"));
            }
        }
    });
    found
}
