//! Which changes of a plan the code from before the bump has too, argument by argument. What cannot be told counts as
//! the bump's.

use std::collections::HashMap;

use serde_json::Value;

use super::{difference, difference::Difference};
use crate::syntax::plan_json::{Change, Plan, ResourceChange};

pub enum Pending {
    No,
    /// The resource was to change already, and the bump adds to that. Both are names of arguments.
    Partly {
        before: Vec<String>,
        added: Vec<String>,
    },
    Wholly,
}

/// The plan of the code from before the bump.
pub struct OldPlan<'p> {
    pub plan: &'p Plan,
    resources: HashMap<(&'p str, Option<&'p str>), &'p ResourceChange>,
    drift: HashMap<&'p str, &'p Change>,
}

impl<'p> OldPlan<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let mut resources = HashMap::new();
        for resource in &plan.resource_changes {
            let deposed = resource.deposed.as_deref();
            if let Some(previous) = &resource.previous_address {
                resources.entry((previous.as_str(), deposed)).or_insert(resource);
            }
            resources.insert((resource.address.as_str(), deposed), resource);
        }
        let drift = plan.resource_drift.iter().map(|drift| (drift.address.as_str(), &drift.change)).collect();
        Self { plan, resources, drift }
    }

    /// The same object, which the bump may have moved.
    pub fn find(&self, resource: &ResourceChange) -> Option<&'p ResourceChange> {
        let at = |address: &String| self.resources.get(&(address.as_str(), resource.deposed.as_deref())).copied();
        resource.previous_address.as_ref().and_then(at).or_else(|| at(&resource.address))
    }

    /// What has changed in it outside Terraform, as the old providers see it.
    pub fn drift_of(&self, resource: &ResourceChange) -> Vec<Difference<'p>> {
        let drift = self.find(resource).and_then(|old| self.drift.get(old.address.as_str()));
        drift.map(|drift| difference::real(drift)).unwrap_or_default()
    }

    pub fn of_resource(&self, resource: &ResourceChange) -> Pending {
        let Some(old) = self.find(resource) else { return Pending::No };
        let (new_change, old_change) = (&resource.change, &old.change);
        let is_same_action = new_change.actions == old_change.actions;
        let is_import = |change: &Change| change.importing.is_some();
        match &new_change.actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["no-op" | "read"] => {
                let is_same_move =
                    (&old.address, &old.previous_address) == (&resource.address, &resource.previous_address);
                wholly_if(is_same_move && is_import(old_change) == is_import(new_change))
            }
            ["delete" | "forget"] => wholly_if(is_same_action),
            // A plan that could not be saved has no values.
            _ if new_change.after.is_null() || old_change.after.is_null() => Pending::No,
            ["create"] if is_same_action => of_creation(old_change, new_change),
            ["create"] => Pending::No,
            _ if old_change.actions == ["no-op"] => Pending::No,
            _ => of_change(old_change, new_change),
        }
    }

    pub fn has_output(&self, name: &str, new: &Change) -> bool {
        let has_values = !new.after_unknown.is_null();
        self.plan.output_changes.get(name).is_some_and(|old| {
            has_values
                && (&old.actions, &old.after, &old.after_unknown) == (&new.actions, &new.after, &new.after_unknown)
        })
    }
}

fn wholly_if(is_pending: bool) -> Pending {
    if is_pending { Pending::Wholly } else { Pending::No }
}

/// The bump may change what a resource is created with. An argument that is new to its type is no such change.
fn of_creation(old: &Change, new: &Change) -> Pending {
    let is_added = |it: &Difference| {
        let is_now_computed = it.after.is_none() && difference::is_zero(it.before);
        old.after.get(it.keys[0]).is_some() && !it.is_between_zeros() && !is_now_computed
    };
    let added: Vec<_> = difference::between(&old.after, new).into_iter().filter(is_added).collect();
    match added.is_empty() {
        true => Pending::Wholly,
        false => Pending::Partly { before: Vec::new(), added: difference::arguments(&added) },
    }
}

/// For an update or a replacement.
fn of_change(old: &Change, new: &Change) -> Pending {
    let is_replaced = new.actions != ["update"];
    let mut earlier = HashMap::<_, Vec<_>>::new();
    difference::of(old).into_iter().for_each(|it| earlier.entry(it.keys.clone()).or_default().push(it));
    let was_planned = |it: &Difference| {
        let is_same = |other: &Difference| match (it.after, other.after) {
            (Some(after), Some(other_after)) => agree(it.before, other.before) && agree(after, other_after),
            (after, other_after) => after.is_none() && other_after.is_none(),
        };
        earlier.get(&it.keys).is_some_and(|others| others.iter().any(is_same))
    };
    // A replacement computes everything anew, and an update may compute what is new to the type. Neither counts.
    let forces =
        |it: &Difference| new.replace_paths.iter().any(|path| path.first().is_some_and(|top| top == it.keys[0]));
    let counts = |it: &Difference| match is_replaced {
        true => forces(it) || (it.after.is_some() && !it.is_between_zeros()),
        false if it.after.is_none() => old.before.get(it.keys[0]).is_some(),
        false => !it.is_between_blanks(),
    };
    let (before, added): (Vec<_>, Vec<_>) = difference::of(new).into_iter().filter(counts).partition(was_planned);
    let known = |all: &[Difference]| {
        let has_known = all.iter().any(|it| it.after.is_some());
        difference::arguments(all.iter().filter(|it| it.after.is_some() || !has_known))
    };
    if added.is_empty() && new.actions == old.actions {
        Pending::Wholly
    } else if before.iter().all(|it| it.after.is_none()) {
        Pending::No
    } else {
        Pending::Partly { before: known(&before), added: known(&added) }
    }
}

/// Whether two releases of a provider mean the same. One may lack an argument that the other leaves at zero.
fn agree(first: &Value, second: &Value) -> bool {
    let is_unset = |value: &Value, other: &Value| value.is_null() && difference::is_zero(other);
    match (first, second) {
        (Value::Object(a), Value::Object(b)) => a.keys().chain(b.keys()).all(|key| agree(&first[key], &second[key])),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree(a, b)),
        _ => first == second || is_unset(first, second) || is_unset(second, first),
    }
}
