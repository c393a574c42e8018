//! The modules whose constraints keep roots from their goal.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::standing::{Distance, Standing};
use crate::{
    model::{location::Location, version::Version},
    os::paths::shown_in,
    tree::{Bound, Module, RootId},
};

/// One module's upper limit on one provider.
pub struct Cap<'a> {
    /// Its directory or label, or the file of Terragrunt that generates the constraint.
    pub holder: Arc<str>,
    pub is_remote: bool,
    pub source: String,
    pub bounds: BTreeMap<&'a Location, &'a str>,
    pub roots: BTreeSet<RootId>,
    /// Those of them in which nothing else limits the provider, but for the root itself. No incomplete root is among them.
    pub alone: BTreeSet<RootId>,
}

fn is_below(bound: &Bound, goal: &Version) -> bool {
    !bound.constraint.holds(goal) && !bound.constraint.allows_any_from(goal)
}

fn holder<'a>(module: &'a Module, bound: &'a Bound) -> &'a Arc<str> {
    let name = bound.at.path.rsplit('/').next().unwrap_or_default();
    if module.unit.is_none() || shown_in(&module.path, name) == bound.at.path { &module.path } else { &bound.at.path }
}

/// Those that hold most roots come first.
pub fn caps<'a>(standings: &[Standing<'_, 'a>]) -> Vec<Cap<'a>> {
    let mut caps = BTreeMap::new();
    for Standing { view, address, need, goal, distance, .. } in standings {
        let Some(goal) = goal.as_ref().filter(|_| *distance != Distance::Current) else { continue };
        let limits: Vec<_> = (need.users.iter())
            .flat_map(|user| user.requirement.bounds.iter().map(|bound| (&view.facts.tree[user.module], bound)))
            .filter(|(_, bound)| is_below(bound, goal))
            .map(|(module, bound)| (holder(module, bound), module, bound))
            .collect();
        let others: BTreeSet<_> =
            limits.iter().map(|(holder, ..)| *holder).filter(|it| **it != view.root.path).collect();
        let source = view.facts.short(address);
        for &(holder, module, bound) in &limits {
            let cap = caps.entry((holder, source.clone())).or_insert_with(|| Cap {
                holder: holder.clone(),
                is_remote: module.origin.is_remote() && *holder == module.path,
                source: source.clone(),
                bounds: BTreeMap::new(),
                roots: BTreeSet::new(),
                alone: BTreeSet::new(),
            });
            cap.bounds.insert(&bound.at, &bound.text);
            cap.roots.insert(view.root.id);
            let is_alone = others.iter().all(|other| *other == holder) && view.is_complete();
            cap.alone.extend(is_alone.then_some(view.root.id));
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
        check::{Options, judge, overview::of_check},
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
        let caps = caps(&of_check(&analysis, &judge(&analysis, &Options::default())));
        let found: Vec<_> = caps.iter().map(|cap| (&*cap.holder, cap.roots.len(), cap.alone.len())).collect();
        assert_eq!(found, [("net", 3, 2), ("b", 1, 0)]);
    }
}
