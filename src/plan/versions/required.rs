//! The providers that `init` asks for in a root as its code and states stand.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use crate::{
    model::{
        address::Address,
        constraint::Constraint,
        finding::Finding,
        hash::Hash,
        location::{Location, Region},
        rule::Rule,
        version::Version,
    },
    plan::{
        analysis::{Analysis, Need, RootView, User},
        facts::known::Facts,
        needs::Users,
        state::replace::Planner,
    },
    syntax::{lock_file::Locked, state::StateProvider},
    tree::Root,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Code,
    /// No code asks for it any more, but a local state still does.
    State,
    /// Only the lock file shows it. A state or a module that was not read may need it.
    Locked,
}

/// A constraint as messages show it.
#[derive(Clone)]
pub enum Described<'a> {
    /// Each part with its place.
    Bounds(Users<'a>),
    Text(String),
}

impl fmt::Display for Described<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bounds(users) => f.write_str(&users.describe_bounds()),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// One provider that something needs.
#[derive(Clone)]
pub struct Required<'a> {
    pub facts: Facts<'a>,
    /// `None` for a provider named on the command line.
    pub root: Option<&'a Root>,
    pub address: Address,
    pub constraint: Constraint,
    pub described: Described<'a>,
    pub at: Option<Location>,
    pub reason: Reason,
}

impl<'a> Required<'a> {
    pub fn of(view: &RootView<'a>, address: &Address, need: &Need<'a>) -> Self {
        Self {
            root: Some(view.root),
            described: Described::Bounds(need.users.clone()),
            at: Some(need.constrained_at().clone()),
            ..Self::named(view.facts, address, need.constraint.clone())
        }
    }

    pub fn named(facts: Facts<'a>, address: &Address, constraint: Constraint) -> Self {
        let described = Described::Text(if constraint.is_empty() { String::new() } else { format!("`{constraint}`") });
        Self { facts, root: None, address: address.clone(), constraint, described, at: None, reason: Reason::Code }
    }

    /// Moves each finding inside a remote module to the root's own calls that lead there.
    pub fn relocate(&self, findings: Vec<Finding>) -> Vec<Finding> {
        let tree = self.facts.tree;
        let is_needed = findings.iter().any(|finding| tree.remote_calls.is_inside(finding));
        let closure = self.root.filter(|_| is_needed).map(|root| tree.closure(root));
        findings.into_iter().flat_map(|finding| tree.remote_calls.relocate(finding, closure.as_deref())).collect()
    }

    pub fn locked(&self) -> Option<(&'a Locked, bool)> {
        self.root?.lock_file()?.entry(&self.address)
    }

    pub fn locked_at(&self) -> Option<Location> {
        Some(Location::new(&self.root?.lock.as_ref()?.path, self.locked()?.0.region))
    }

    /// The hashes that the lock file holds for `version`.
    pub fn locked_hashes(&self, version: &Version) -> Option<&'a BTreeSet<Hash>> {
        self.locked().filter(|(locked, is_own)| *is_own && locked.version == *version).map(|(locked, _)| &locked.hashes)
    }
}

/// A finding for each name that `needs_today` counts with another source than `init` would.
pub fn unwritten_sources(analysis: &Analysis, view: &RootView) -> Vec<Finding> {
    let finding = |(User { module, name, requirement }, right): (User, &Address)| {
        let module = &analysis.tree[module];
        let message = format!(
            "`{name}` has no source here, so `init` asks for {} and not {}",
            view.facts.short(&Address::implied(name, module.engine)),
            view.facts.short(right)
        );
        let help = if module.origin.is_writable() {
            "run `provup upgrade` first"
        } else {
            "upgrade that module where it comes from"
        };
        Finding::new(Rule::MissingSource, requirement.at().clone(), message, help)
    };
    view.relocate(analysis.unwritten_sources(view).into_iter().map(finding))
}

/// What to take a state that was not read to need.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnreadStates {
    WhatIsLocked,
    Nothing,
}

/// The providers of a root's code and its local states. Where not all was read, its lock file is evidence for the rest.
pub fn by_root<'a>(analysis: &Analysis<'a>, view: &RootView<'a>, unread_states: UnreadStates) -> Vec<Required<'a>> {
    let needs = analysis.needs_today(view);
    let mut all: BTreeMap<_, _> =
        needs.iter().map(|(address, need)| (address.clone(), Required::of(view, address, need))).collect();
    for (file, summary) in view.root.states.iter().filter_map(|file| Some((file, file.summary()?))) {
        let replaced = Planner { analysis, view }.replacements(summary);
        let kept = summary.providers.keys().filter_map(|stored| match stored {
            StateProvider::Full(address)
                if !address.is_legacy() && replaced.iter().all(|step| step.from != *address) =>
            {
                Some(address.rehosted(view.root.engine))
            }
            _ => None,
        });
        for address in kept.chain(replaced.iter().map(|step| step.to.clone())) {
            if needs.keys().all(|needed| {
                needed.kind != address.kind || (needed.namespace != address.namespace && replaced.is_empty())
            }) {
                let required = Required {
                    root: Some(view.root),
                    at: Some(Location::new(&file.path, Region::START)),
                    reason: Reason::State,
                    ..Required::named(view.facts, &address, Constraint::default())
                };
                all.entry(address).or_insert(required);
            }
        }
    }
    let is_lock_evidence = !view.is_complete()
        || view.root.lock.as_ref().is_some_and(|lock| lock.is_shared)
        || (unread_states == UnreadStates::WhatIsLocked && view.root.has_unread_state());
    for (address, locked) in view.lock_for_engine().into_iter().flat_map(|file| file.providers) {
        if is_lock_evidence || view.facts.is_overridden(&address) {
            let at = view.root.lock.as_ref().map(|lock| Location::new(&lock.path, locked.region));
            let pin = Constraint::exactly(&locked.version);
            let required = Required {
                root: Some(view.root),
                at,
                reason: Reason::Locked,
                ..Required::named(view.facts, &address, pin)
            };
            all.entry(address).or_insert(required);
        }
    }
    all.into_values().collect()
}
