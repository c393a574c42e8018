//! The provider versions that a bump with `--modules` aims at. They go down until the modules and the providers agree.

use std::collections::{BTreeMap, BTreeSet};

use super::raise::Raised;
use crate::{
    model::{address::Address, version::Version},
    plan::{
        analysis::{Analysis, Need, RootView},
        upgrades,
        upgrades::RootUpgrade,
        versions::{
            bump,
            bump::{Bump, Hold, Shortfall},
            goal::Goal,
        },
    },
    tree::{RootId, Tree},
};

/// Where `bump` would take each root if no module stood in the way.
pub fn first(analysis: &Analysis, options: &bump::Options) -> Vec<RootUpgrade> {
    let aim = |(view, address, need): (&RootView, Address, Need)| {
        let to = |to| {
            let options = upgrades::Options { filter: options.filter.clone(), from: options.from.clone(), to };
            upgrades::plan(view, &address, &need, &options, &[]).ok()
        };
        let mut step = to(options.to.clone())?;
        if let Some(from) = step.versions.from.as_ref().filter(|_| options.to.is_none() && !options.major) {
            step = to(Some(Goal::Major(from.major())))?;
        }
        (view.locked(&address) <= Some(&step.versions.to)).then_some(step)
    };
    upgrades::chosen(analysis, &options.filter).into_iter().filter_map(aim).collect()
}

fn after(version: &Version) -> Version {
    Version::new(version.major(), version.minor(), version.patch().saturating_add(1))
}

fn hold(options: &mut bump::Options, tree: &Tree, root: RootId, address: &Address, new: Hold) {
    let known = options.holds.entry((tree[root].dir.clone(), address.clone())).or_insert(new.clone());
    if new.below < known.below {
        *known = new;
    }
}

/// Tells the plan of the providers where the roots with new releases stood, and what the modules that stay break on.
pub fn pass_on(options: &mut bump::Options, tree: &Tree, aims: &[RootUpgrade], raised: &Raised) {
    let changed = aims.iter().filter(|aim| raised.roots.contains(&aim.root));
    options.earlier =
        changed.map(|aim| ((tree[aim.root].dir.clone(), aim.versions.address.clone()), aim.versions.clone())).collect();
    for (root, versions, module) in &raised.broken {
        let major = Version::new(versions.to.major(), 0, 0);
        let below = versions.from.as_ref().map_or(major.clone(), |from| after(from).max(major));
        let reason = format!("the remote module {module} has code that {} rejects", versions.to);
        hold(options, tree, *root, &versions.address, Hold { below, reason });
    }
}

/// Lowers each aim that `bump` falls short of to what it reaches. Returns whether there was one.
pub fn lower(aims: &mut Vec<RootUpgrade>, options: &mut bump::Options, analysis: &Analysis, bump: &Bump) -> bool {
    let steps: BTreeMap<_, _> = bump.steps.iter().map(|step| ((step.root, &step.address), step)).collect();
    let is_short = |aim: &RootUpgrade| {
        steps.get(&(aim.root, &aim.versions.address)).is_some_and(|step| step.to.as_ref() < Some(&aim.versions.to))
    };
    let short: BTreeSet<_> =
        aims.extract_if(.., |aim| is_short(aim)).map(|aim| (aim.root, aim.versions.address)).collect();
    for (view, address, need) in upgrades::chosen(analysis, &options.filter) {
        let root = view.root.id;
        let Some(step) = steps.get(&(root, &address)).filter(|_| short.contains(&(root, address.clone()))) else {
            continue;
        };
        aims.extend(step.to.clone().map(|to| RootUpgrade::new(view, &address, &need, options.from.as_ref(), to)));
        if let Some(Shortfall::HeldBack(reason)) = &step.reason {
            let below = step.to.as_ref().map_or(Version::new(0, 0, 0), after);
            hold(options, analysis.tree, root, &address, Hold { below, reason: reason.clone() });
        }
    }
    !short.is_empty()
}
