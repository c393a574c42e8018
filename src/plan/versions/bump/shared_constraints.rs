//! Raises the constraints and lock files that roots share, so that each admits all their targets.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    constraint_graph::{ConstraintGraph, Readers},
    options::Options,
    raise::{Eagerness, raise, widen, widened_pin},
    site::SiteId,
    targets::RootTarget,
};
use crate::{
    model::{constraint::Constraint, version::Version},
    tree::Bound,
};

/// Roots that share a lock file through links get one version. Returns whether that cost one its target.
pub fn hold_shared_locks(roots: &mut [RootTarget]) -> bool {
    let mut lowest = HashMap::new();
    let lock_of =
        |root: &RootTarget| root.view.root.lock.as_ref().filter(|lock| lock.is_shared).map(|lock| lock.real.clone());
    for root in roots.iter() {
        if let Some((lock, target)) = lock_of(root).zip(root.target()) {
            let slowest = lowest.entry(lock).or_insert((target.clone(), root.view.root.path.clone()));
            if *target < slowest.0 {
                *slowest = (target.clone(), root.view.root.path.clone());
            }
        }
    }
    let mut is_lowered = false;
    for root in roots {
        if let Some((most, slowest)) = lock_of(root).and_then(|lock| lowest.get(&lock)) {
            is_lowered |= root.restrict(
                |version| version <= most,
                || format!("it shares its lock file with {slowest}, which stays at {most}"),
            );
        }
    }
    is_lowered
}

/// A root with no lock entry takes the newest version that its constraints admit. So if one has to stay behind, those
/// that share its cap stay too. Returns whether that cost one its target.
pub fn hold_shared_caps(roots: &mut [RootTarget], graph: &ConstraintGraph, texts: &BTreeMap<SiteId, String>) -> bool {
    let stays_behind = |root: &RootTarget| root.locked.is_none() && (!root.is_chosen || root.reason.is_some());
    if !roots.iter().any(stays_behind) {
        return false;
    }
    let sites = graph.sites();
    let targets: BTreeSet<_> =
        roots.iter().filter(|root| root.is_moving()).filter_map(|root| root.target().cloned()).collect();
    let mut is_lowered = false;
    for target in &targets {
        let admits = |site: SiteId| match texts.get(&site) {
            Some(text) => text.parse::<Constraint>().is_ok_and(|constraint| constraint.holds(target)),
            None => sites[site].bound.constraint.holds(target),
        };
        let caps = graph.by_root(|site| (!admits(site)).then_some(()));
        let lifted_caps = graph.by_root(|site| (!sites[site].bound.constraint.holds(target)).then_some(()));
        // For each cap that a root needs, how far that root gets, and the reason for the others.
        let mut needed = BTreeMap::new();
        for ((root, caps), lifted) in roots.iter().zip(caps).zip(lifted_caps) {
            if let Some(&site) = lifted.first()
                && caps.is_empty()
                && stays_behind(root)
                && root.target() < Some(target)
            {
                let Bound { text, at, .. } = sites[site].bound;
                let reason = format!(
                    "it shares `{text}` ({at}) with {}; no lock file holds that root there",
                    root.as_cause_of_hold()
                );
                needed.entry(site).or_insert((root.target().cloned(), reason));
            }
        }
        for (root, shared) in roots.iter_mut().zip(graph.by_root(|site| needed.contains_key(&site).then_some(site))) {
            for site in shared {
                let (most, reason) = &needed[&site];
                let is_harmless =
                    |version: &Version| Some(version) <= most.as_ref() || sites[site].bound.constraint.holds(version);
                is_lowered |= root.restrict(is_harmless, || reason.clone());
            }
        }
        if is_lowered {
            break;
        }
    }
    is_lowered
}

/// Roots with the same target are alike to a constraint that they share, unless it is also their own.
pub fn readers(roots: &[RootTarget], graph: &ConstraintGraph) -> Readers {
    graph.readers(|number| {
        let root = &roots[number];
        let is_apart = root.own_sites.iter().any(|&site| graph.is_called(site));
        (root.target(), root.is_moving(), root.is_chosen, root.lock_refusal.is_some(), is_apart.then_some(number))
    })
}

/// A constraint that some of its roots will not meet.
struct Limit {
    text: String,
    constraint: Constraint,
    reason: String,
}

/// The new text of each site that changes. Targets only ever go down, so this ends.
pub fn raise_together(
    roots: &mut [RootTarget],
    graph: &ConstraintGraph,
    options: &Options,
) -> BTreeMap<SiteId, String> {
    loop {
        let (texts, limits) = propose(roots, graph, options);
        let limiting = graph.by_root(|site| limits.get(&site).map(|limit| &limit.text));
        let mut is_lowered = false;
        for (root, sites) in roots.iter_mut().zip(limiting) {
            // Once a root is lowered, the other texts are to be proposed anew.
            is_lowered |= sites.iter().map(|site| &limits[site]).any(|Limit { constraint, reason, .. }| {
                // Lower versions stay in play: the text may yet be raised less far.
                let best = root.candidates.iter().rfind(|version| constraint.holds(version)).cloned();
                root.restrict(|version| Some(version) <= best.as_ref(), || reason.clone())
            });
        }
        if !is_lowered {
            return texts;
        }
    }
}

/// The texts for the targets as they are, and what follows from them.
fn propose(
    roots: &[RootTarget],
    graph: &ConstraintGraph,
    options: &Options,
) -> (BTreeMap<SiteId, String>, HashMap<SiteId, Limit>) {
    let Readers { users, followers } = readers(roots, graph);
    let (mut texts, mut limits) = (BTreeMap::new(), HashMap::new());
    for (id, site) in graph.sites().iter().enumerate() {
        let is_twin = users[id].is_empty();
        let users = || if is_twin { &followers[id] } else { &users[id] }.iter().map(|&user| &roots[user]);
        let Some(slowest) = users().min_by_key(|root| root.target()) else { continue };
        let movers = || users().filter(|root| root.is_moving());
        // Only a root's own constraint moves up unasked, and only if no caller or bystander shares it.
        let eagerness = users()
            .map(|root| root.eagerness(id))
            .min()
            .filter(|_| movers().next().is_some())
            .unwrap_or(Eagerness::None);
        let highest = movers().filter_map(RootTarget::target).max();
        let is_in_the_way =
            movers().any(|root| root.target().is_some_and(|target| !site.bound.constraint.holds(target)));
        let unlockable = users().find(|root| root.lock_refusal.is_some() && root.target() < highest);
        let slowest = unlockable.unwrap_or(slowest);
        let text = match slowest.target() {
            _ if site.frozen.is_some() || unlockable.is_some() => site.bound.text.clone(),
            // The last root leaves the version for which `--staged` has widened a pin.
            Some(lowest)
                if users().all(|root| root.target() == highest)
                    && widened_pin(&site.bound.text).is_some_and(|pin| {
                        pin < *lowest && movers().any(|root| root.locked.as_ref() == Some(&pin))
                    }) =>
            {
                lowest.to_string()
            }
            Some(lowest) if eagerness > Eagerness::None || is_in_the_way => {
                let highest = highest.unwrap_or(lowest);
                // Only its fixed code raises the floor of a library, whose callers may be on any version.
                let is_library = options.fix.is_some()
                    && users().all(|root| root.view.root.is_library)
                    && site.bound.constraint.exact().is_none();
                let text = if is_library { widen(&site.bound.text, highest) } else { site.bound.text.clone() };
                let text = raise(&text, lowest, highest, eagerness);
                if options.staged { widen(&text, highest) } else { text }
            }
            _ => site.bound.text.clone(),
        };
        // A root outside PATH follows a shared pin as far as its own constraints let it.
        if !is_twin && (is_in_the_way || users().any(|root| !root.is_chosen)) {
            let reason =
                format!("it shares `{}` ({}) with {}", site.bound.text, site.bound.at, slowest.as_cause_of_hold());
            let constraint = text.parse().unwrap_or_else(|_| site.bound.constraint.clone());
            limits.insert(id, Limit { text: text.clone(), constraint, reason });
        }
        if text != site.bound.text {
            texts.insert(id, text);
        }
    }
    (texts, limits)
}
