//! The modules that keep roots from their goal.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use super::status::{Distance, ProviderStatus};
use crate::{
    model::{location::Location, version::Version},
    os::paths::shown_in,
    plan::upgrades::Blocker,
    tree::{Bound, Module, RootId},
};

/// One module that holds one provider back.
pub struct Cap<'a> {
    /// Its directory or label, or the file of Terragrunt that generates the constraint.
    pub holder: Arc<str>,
    pub is_remote: bool,
    pub source: String,
    /// Empty if it has no constraint in the way, but its code breaks on the goal.
    pub bounds: BTreeMap<&'a Location, &'a str>,
    /// What `impact` found out about its later releases.
    pub outlook: Option<String>,
    pub roots: BTreeSet<RootId>,
    /// Those of them that no other module holds. No incomplete root is among them.
    pub alone: BTreeSet<RootId>,
}

fn is_below(bound: &Bound, goal: &Version) -> bool {
    !bound.constraint.holds(goal) && !bound.constraint.allows_any_from(goal)
}

/// The module, unless the bound is in a file that Terragrunt takes from elsewhere.
fn holder<'a>(module: &'a Module, bound: &'a Bound) -> &'a Arc<str> {
    let name = bound.at.path.rsplit('/').next().unwrap_or_default();
    if module.unit.is_none() || shown_in(&module.path, name) == bound.at.path { &module.path } else { &bound.at.path }
}

/// Those that hold most roots come first. A root's own constraint is left out, since `bump` raises that anyway.
pub fn caps<'a>(statuses: &[ProviderStatus<'_, 'a>], blockers: &[Blocker]) -> Vec<Cap<'a>> {
    let mut blocking = HashMap::<_, Vec<_>>::new();
    for blocker in blockers {
        blocking.entry((blocker.root, &blocker.address)).or_default().push(blocker);
    }
    let mut caps = BTreeMap::new();
    for ProviderStatus { view, address, need, goal, distance, .. } in statuses {
        let source = view.facts.short(address);
        let new = |holder: &Arc<str>, is_remote| Cap {
            holder: holder.clone(),
            is_remote,
            source: source.clone(),
            bounds: BTreeMap::new(),
            outlook: None,
            roots: BTreeSet::new(),
            alone: BTreeSet::new(),
        };
        let mut holders = BTreeSet::new();
        for Blocker { module, outlook, .. } in blocking.remove(&(view.root.id, address)).unwrap_or_default() {
            caps.entry((module.clone(), source.clone())).or_insert_with(|| new(module, true)).outlook =
                Some(outlook.clone());
            holders.insert(module.clone());
        }
        let goal = goal.as_ref().filter(|_| *distance != Distance::Current);
        for user in need.users.iter() {
            let Some(goal) = goal else { break };
            let module = &view.facts.tree[user.module];
            for bound in user.requirement.bounds.iter().filter(|bound| is_below(bound, goal)) {
                let holder = holder(module, bound);
                if *holder != view.root.path {
                    let is_remote = module.origin.is_remote() && *holder == module.path;
                    let cap = caps.entry((holder.clone(), source.clone())).or_insert_with(|| new(holder, is_remote));
                    cap.bounds.insert(&bound.at, &bound.text);
                    holders.insert(holder.clone());
                }
            }
        }
        let is_alone = holders.len() == 1 && view.is_complete();
        for holder in holders {
            caps.entry((holder, source.clone())).and_modify(|cap| {
                cap.roots.insert(view.root.id);
                cap.alone.extend(is_alone.then_some(view.root.id));
            });
        }
    }
    let mut caps: Vec<_> = caps.into_values().collect();
    caps.sort_by_key(|cap| Reverse((cap.roots.len(), cap.alone.len())));
    caps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{
        check::{Options, overview::of_check, roots},
        testing::{Scene, calls, needs},
    };

    #[test]
    fn only_upper_limits_count_and_a_root_is_freed_only_by_its_last_module() {
        let scene = Scene::new(&[
            ("a/main.tf", &(calls("../net") + &calls("../open"))),
            ("b/main.tf", &(needs("acme/demo", "< 2.0") + &calls("../net"))),
            ("c/main.tf", &(calls("../net") + &calls("../missing"))),
            ("d/main.tf", &needs("acme/demo", ">= 3.0")),
            ("net/main.tf", &needs("acme/demo", "~> 1.0")),
            ("open/main.tf", &needs("acme/demo", ">= 1.0")),
        ])
        .publish("acme/demo", &["1.0.0", "2.0.0"]);
        let analysis = scene.analyse();
        let caps = caps(&of_check(&analysis, &roots(&analysis, &Options::default())), &[]);
        let found: Vec<_> = caps.iter().map(|cap| (&*cap.holder, cap.roots.len(), cap.alone.len())).collect();
        assert_eq!(found, [("net", 3, 2)]);
    }
}
