//! `--staged`: a widened constraint would carry a root with no lock file along, so that root gets one.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
};

use super::{constraint_graph::ConstraintGraph, site::SiteId, targets::RootTarget};
use crate::{
    model::{
        address::Address, constraint::Constraint, finding::Finding, location::Location, platform::Platform, rule::Rule,
        version::Version,
    },
    plan::{
        analysis::{Analysis, RootView},
        upgrades,
        versions::{
            install::Unavailable,
            lock, relock, required,
            required::{Reason, Required, UnreadStates},
        },
    },
    syntax::lock_file::{LockFile, Locked},
    tree::RootId,
};

/// A root that `--staged` keeps on an older version.
pub struct Staying {
    pub root: RootId,
    pub address: Address,
    pub version: Version,
    /// Whether its constraints are widened, so that only its lock file keeps it there.
    pub relies_on_lock: bool,
}

#[derive(Default)]
pub(super) struct Kept {
    pub staying: Vec<Staying>,
    /// The new lock entries, each with the number of its root.
    pub entries: Vec<(usize, Locked)>,
}

/// `None` if a root turns out not to be lockable. It is marked, and what it shares is then not widened.
pub(super) fn keep_in_place(
    roots: &mut [RootTarget],
    graph: &ConstraintGraph,
    texts: &BTreeMap<SiteId, String>,
    platforms: &[Platform],
) -> Option<Kept> {
    let text = |id: SiteId| texts.get(&id).unwrap_or(&graph.sites()[id].bound.text);
    let targets: BTreeSet<_> = roots.iter().filter(|root| root.is_moving()).filter_map(RootTarget::target).collect();
    let mut by_lock_file = HashMap::<PathBuf, BTreeSet<_>>::new();
    for root in roots.iter() {
        by_lock_file.entry(root.view.root.lock_target()).or_default().insert(root.target());
    }
    let mut kept = Kept::default();
    let mut refusals = Vec::new();
    for (number, (root, sites)) in roots.iter().zip(graph.by_root(|id| Some(text(id)))).enumerate() {
        let parts: Vec<Constraint> = sites.into_iter().filter_map(|id| text(id).parse().ok()).collect();
        let constraint = parts.iter().collect();
        let relies_on_lock = root.lock_refusal.is_none() && would_float(root, &constraint, &targets);
        if let Some(locked) =
            root.locked.as_ref().filter(|it| relies_on_lock && Some(*it) != root.target() && !root.is_moving())
        {
            refusals.push((
                number,
                format!("the one that it has names {locked}, which its constraints rule out; run `provup lock` there"),
            ));
        } else if relies_on_lock && root.locked.is_none() {
            let is_disputed = by_lock_file[&root.view.root.lock_target()].len() > 1;
            match entry(root, constraint, is_disputed, platforms) {
                Ok(entry) => kept.entries.extend(entry.map(|entry| (number, entry))),
                Err(why) => refusals.push((number, why)),
            }
        }
        if let Some(version) = root.target().filter(|_| relies_on_lock || !root.is_chosen) {
            let (address, version) = (root.address.clone(), version.clone());
            kept.staying.push(Staying { root: root.view.root.id, address, version, relies_on_lock });
        }
    }
    let is_settled = refusals.is_empty();
    for (number, why) in refusals {
        roots[number].lock_refusal = Some(why);
    }
    is_settled.then_some(kept)
}

/// Whether an `init` with no lock file would now take a later version than the root is to have. Nobody runs a library.
fn would_float(root: &RootTarget, widened: &Constraint, targets: &BTreeSet<&Version>) -> bool {
    if root.view.root.is_library || *widened == root.need.constraint {
        return false;
    }
    let published = if root.is_chosen { Vec::new() } else { upgrades::published(root.view, root.address) };
    (targets.iter().copied().chain(&published)).any(|version| {
        Some(version) > root.target() && widened.allows(version) && !root.need.constraint.allows(version)
    })
}

/// `Ok(None)` while its packages are being fetched.
fn entry(
    root: &RootTarget,
    constraint: Constraint,
    is_disputed: bool,
    platforms: &[Platform],
) -> Result<Option<Locked>, String> {
    let view = root.view;
    let is_pinned = root.need.constraint.exact().is_some();
    if !view.root.origin.is_writable() {
        return Err("nothing is written in an excluded directory; name the roots that move as PATH instead".to_owned());
    }
    if is_disputed || lock::read_only(view).is_some() {
        return Err("its lock file is kept in code that it shares".to_owned());
    }
    if !view.is_readable() || !(view.is_complete() || is_pinned) {
        return Err("not all of its code was read, so the version that it has is not known".to_owned());
    }
    let Some(version) = root.target().filter(|_| root.is_known_release || root.is_moving() || is_pinned) else {
        return Err("the version that it has is not known".to_owned());
    };
    let required = Required { constraint, ..Required::of(view, root.address, root.need) };
    match relock::entry(&required, &root.need.constraint, version, platforms) {
        Ok((entry, _)) => Ok(Some(entry)),
        Err(Unavailable::Pending) => Ok(None),
        Err(Unavailable::Refused(findings)) => {
            Err(findings.into_iter().next().map_or("its package is not at hand".to_owned(), |finding| finding.message))
        }
    }
}

/// Adds the root's other providers to a new lock file, since `init -lockfile=readonly` refuses one that lacks any.
/// `moved` gives the version that the bump takes one to.
pub(super) fn add_other_providers<'v>(
    analysis: &Analysis,
    view: &RootView,
    file: &mut LockFile,
    moved: impl Fn(&Address) -> Option<&'v Version>,
    platforms: &[Platform],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for required in required::by_root(analysis, view, UnreadStates::Nothing) {
        if required.reason != Reason::Code || file.providers.contains_key(&required.address) {
            continue;
        }
        let in_use = || view.version_in_use(&required.address).filter(|version| required.constraint.allows(version));
        let selected = match moved(&required.address).or_else(in_use) {
            Some(version) => required.packages(version.clone(), platforms).map(Some),
            // A module that was not read may rule the newest out.
            None if !view.is_complete() => Ok(None),
            None => required.select(false, platforms).map(Some),
        };
        match selected {
            Ok(Some(selected)) => {
                drop(file.providers.insert(required.address.clone(), lock::entry(&required, selected)))
            }
            Err(Unavailable::Pending) => {}
            Ok(None) | Err(Unavailable::Refused(_)) => {
                let at = Location::whole(analysis.tree.shown(&view.root.lock_target()));
                let message = format!("the new lock file lacks {}", view.facts.short(&required.address));
                let help = "`init` adds it, unless it has -lockfile=readonly; `provup lock` says what is in the way";
                findings.push(Finding::new(Rule::Unpinned, at, message, help));
            }
        }
    }
    findings
}
