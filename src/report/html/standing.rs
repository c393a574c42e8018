//! Where one root stands with one provider, or with one module. The page treats both alike.

use std::collections::BTreeMap;

use crate::{
    model::version::Version,
    plan::{
        breaking::impact::Tally,
        check::overview::{Distance, ProviderStatus},
        upgrades::CallUpgrade,
    },
    tree::RootId,
};

pub struct Standing {
    pub root: RootId,
    /// What each engine takes from its own registry under one name counts as one.
    pub source: String,
    pub version: Option<Version>,
    pub goal: Option<Version>,
    pub distance: Distance,
    pub constraint: String,
    pub is_locked: bool,
    /// What `impact` found on the way, and whether it had all that it needs for that.
    pub work: Option<(Tally, bool)>,
}

pub fn of_provider(status: &ProviderStatus) -> Standing {
    let ProviderStatus { view, address, need, version, goal, distance, work } = status;
    Standing {
        root: view.root.id,
        source: view.facts.short(address),
        version: version.clone(),
        goal: goal.clone(),
        distance: *distance,
        constraint: need.constraint.to_string(),
        is_locked: view.locked(address).is_some(),
        work: *work,
    }
}

/// A root's calls of one module stand where the oldest of them does.
pub fn of_modules(calls: &[CallUpgrade]) -> Vec<Standing> {
    let mut by_root = BTreeMap::<_, Vec<_>>::new();
    calls.iter().for_each(|call| by_root.entry((call.root, &call.module)).or_default().push(call));
    let standing = |calls: Vec<&CallUpgrade>| {
        let CallUpgrade { root, module, from, to, .. } = calls.iter().min_by_key(|call| &call.from)?;
        Some(Standing {
            root: *root,
            source: module.clone(),
            version: Some(from.clone()),
            goal: Some(to.clone()),
            distance: Distance::between(from, to),
            constraint: String::new(),
            is_locked: false,
            work: Some((Tally::of(calls.iter().flat_map(|call| &call.findings)), true)),
        })
    };
    by_root.into_values().filter_map(standing).collect()
}
