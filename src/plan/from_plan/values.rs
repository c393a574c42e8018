//! An argument that the code leaves out changes: the value that the resource has is written down.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    candidates::{Candidates, Stance, Vote},
    code::{Code, Description, ModuleCode, OUTSIDE_PATH},
    evidence::Witness,
    fix::{Step, Target},
    secrets::{Guard, SENSITIVE},
    slots::{Slot, Walker},
};
use crate::{
    meaning::Values,
    model::schema::Schema,
    plan::{
        edit::patch::Obstacle,
        state::{difference, difference::Difference, explain::Action},
    },
    syntax::plan_json::{Plan, ResourceChange},
    tree::ModuleId,
};

fn changes_values(resource: &ResourceChange) -> bool {
    matches!(Action::of(resource), Some(Action::Update | Action::Replace)) && resource.change.before.is_object()
}

/// The full addresses of those whose schemas `propose` can use.
pub fn providers_with_changed_values(plan: &Plan) -> BTreeSet<&str> {
    let changed = plan.resource_changes.iter().filter(|resource| changes_values(resource));
    changed.map(|resource| resource.provider_name.as_str()).collect()
}

/// One instance of a resource that some plan has a failing change of.
pub struct Instance<'e> {
    pub witness: &'e Witness<'e>,
    pub resource: &'e ResourceChange,
    /// The modules from the root's to its own.
    pub way: Vec<ModuleId>,
    /// What the old code changes in it, and what has drifted.
    pending: Vec<Difference<'e>>,
    drift: Vec<Difference<'e>>,
}

impl<'e> Instance<'e> {
    fn new(witness: &'e Witness<'e>, resource: &'e ResourceChange, way: Vec<ModuleId>) -> Self {
        let old = witness.old.as_ref();
        let pending = old.and_then(|old| old.find(resource)).map(|old| difference::real(&old.change));
        let drift = old.map(|old| old.drift_of(resource));
        Self { witness, resource, way, pending: pending.unwrap_or_default(), drift: drift.unwrap_or_default() }
    }

    /// Its vote on a slot, and what it has against a fix there.
    pub fn vote(&self, slot: &Slot, guard: &Guard) -> (Vote<'e>, Option<Obstacle>) {
        let touches = |all: &[Difference]| all.iter().any(|difference| difference.overlaps(&slot.names));
        let is_pending = slot.stance != Stance::Has && touches(&self.pending);
        let is_failing = self.witness.is_failing(self.resource) && !is_pending;
        let stance = match slot.stance {
            Stance::Differs if is_failing => Stance::Wants,
            Stance::Needs if !is_failing => Stance::Has,
            other => other,
        };
        let name = slot.names.last().copied().unwrap_or_default();
        let is_count = matches!(slot.steps.last(), Some(Step::NewBlocks(_)));
        let obstacle = match stance {
            _ if is_pending => Some("it has a change that was pending before the bump".into()),
            Stance::Has | Stance::Differs if slot.is_sensitive => Some(SENSITIVE),
            Stance::Has | Stance::Differs => None,
            _ if self.resource.change.before_sensitive.is_null() => {
                Some("this engine does not say which values are sensitive".into())
            }
            _ if slot.is_sensitive => Some(SENSITIVE),
            _ if touches(&self.drift) => Some("its value has drifted outside Terraform".into()),
            _ if slot.value.is_null() => Some("the resource has no value for it".into()),
            _ if is_count => None,
            _ => guard.obstacle(name, &slot.value),
        };
        (Vote { witness: self.witness, address: &self.resource.address, value: slot.value.clone(), stance }, obstacle)
    }
}

/// Gives `visit` the slots of all the instances of each resource that has a failing change, module by module.
pub fn each_slot<'e>(
    code: &Code,
    witnesses: &'e [Witness<'e>],
    mut visit: impl FnMut(&ModuleCode, &Values, &Instance<'e>, Slot),
) {
    let mut schemas = HashMap::<(&str, &str), &Schema>::new();
    for witness in witnesses {
        for resource in witness.resources().filter(|it| witness.is_failing(it) && changes_values(it)) {
            let schema = witness.evidence.schemas.get(&resource.provider_name);
            schemas.extend(schema.map(|schema| ((&*resource.kind, &*resource.name), &**schema)));
        }
    }
    let mut by_module = BTreeMap::<ModuleId, Vec<(Instance, &Schema)>>::new();
    for witness in witnesses {
        for resource in witness.resources().filter(|it| it.change.before.is_object() && it.change.after.is_object()) {
            if let Some(&any) = schemas.get(&(&*resource.kind, &*resource.name))
                && let Some(way) = code.way_to(witness.root, resource)
            {
                let schema = witness.evidence.schemas.get(&resource.provider_name).map_or(any, |own| own);
                by_module.entry(way[way.len() - 1]).or_default().push((Instance::new(witness, resource, way), schema));
            }
        }
    }
    for (id, instances) in by_module {
        let Some(module) = code.module(id) else { continue };
        let (index, values) = (module.index(), module.values(code.model));
        for (instance, schema) in &instances {
            let ResourceChange { kind, name, change, .. } = instance.resource;
            let Some(subject) = index.find(kind, name).map(|number| &index.subjects[number]) else { continue };
            let walker = Walker { schema, subject, values: &values, code: module, change };
            walker.slots().into_iter().for_each(|slot| visit(module, &values, instance, slot));
        }
    }
}

/// For a slot in the user's own code.
pub fn add<'e>(
    candidates: &mut Candidates<'e>,
    guard: &Guard,
    (module, values): (&ModuleCode, &Values),
    instance: &Instance<'e>,
    slot: Slot,
) {
    // An expression leaves the argument out where it is null, and a fix of it reaches only those instances.
    if let Some((at, snippet)) = &slot.written
        && (slot.stance == Stance::Has || !values.arriving(*at, snippet).is_likely_null())
    {
        return;
    }
    let (vote, obstacle) = instance.vote(&slot, guard);
    let file = &module.files[slot.file];
    let describe = || {
        let subject = format!("`{}` of {}", slot.names.join("."), instance.resource.block_address());
        let description = Description {
            at: file.location(slot.key),
            made: format!("{subject} is set to the value that it has"),
            not_made: format!("the value of {subject} was not written down"),
        };
        description.of_value(module.id, &file.id)
    };
    let target = Target::Value { file: file.id.clone(), steps: slot.steps.clone() };
    let is_wanted = matches!(vote.stance, Stance::Wants | Stance::Needs);
    let of_file = || module.obstacle(file).or((is_wanted && !module.module.is_concerned()).then_some(OUTSIDE_PATH));
    let candidate = candidates.entry(target, describe);
    candidate.obstacle = candidate.obstacle.take().or(obstacle).or_else(of_file);
    candidate.votes.push(vote);
}
