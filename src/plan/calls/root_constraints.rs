//! Whether a root can have the providers that a new release of a module asks for.

use super::remote_code::Requirements;
use crate::{
    model::{address::Address, constraint::Constraint, version::Version, words::listed},
    plan::{analysis::RootView, upgrades, upgrades::Versions, versions::lock},
    tree::Role,
};

/// One root, as far as it bears on one of its calls.
pub struct RootConstraints<'r> {
    pub view: &'r RootView<'r>,
    /// What the release that it runs today asks for.
    pub today: Requirements<'r>,
    /// What its other code asks for.
    pub rest: Vec<Requirements<'r>>,
    /// The providers that the bump raises anyway.
    pub targets: &'r [Versions],
    pub may_cross_major: bool,
}

/// Whether provup may change the versions in a root's lock file.
pub fn is_lock_ours(view: &RootView) -> bool {
    view.root.role != Role::Around
        && view.root.lock.as_ref().is_some_and(|lock| !lock.is_shared)
        && lock::read_only(view).is_none()
}

/// The version that a root takes once `constraint` excludes what it has locked: the newest in the first major version
/// that has any.
pub fn next_version(view: &RootView, address: &Address, constraint: &Constraint) -> Option<Version> {
    let locked = view.locked(address);
    let mut versions = upgrades::published(view, address);
    let policy = view.facts.policy.allowed_versions.get(address);
    versions.retain(|version| {
        constraint.allows(version) && Some(version) > locked && policy.is_none_or(|policy| policy.holds(version))
    });
    let first = versions.first()?.major();
    versions.into_iter().rfind(|version| locked.is_none() || version.major() == first)
}

impl RootConstraints<'_> {
    /// Completes "the release …".
    pub fn obstacle(&self, new: &Requirements) -> Option<String> {
        new.providers.keys().find_map(|address| {
            let constraint = new.constraint(address)?;
            let why = self.obstacle_for(address, &constraint)?;
            let bounds = if constraint.is_empty() { String::new() } else { format!(" `{constraint}`") };
            Some(format!("needs {}{bounds}, and {why}", self.view.facts.short(address)))
        })
    }

    fn obstacle_for(&self, address: &Address, constraint: &Constraint) -> Option<String> {
        let (view, root) = (self.view, &self.view.root.path);
        if let Some(Versions { to, .. }) = self.targets.iter().find(|versions| versions.address == *address) {
            return (!constraint.holds(to)).then(|| format!("the root {root} gets {to}"));
        }
        if self.today.constraint(address).as_ref() == Some(constraint) || view.facts.is_overridden(address) {
            return None;
        }
        let others: Vec<_> = self.rest.iter().flat_map(|requirements| requirements.bounds(address)).collect();
        let all: Constraint = others.iter().map(|bound| &bound.constraint).chain([constraint]).collect();
        let locked = view.locked(address);
        if locked.is_some_and(|locked| all.holds(locked)) {
            return None;
        }
        let zero = Version::new(0, 0, 0);
        if !all.allows_any_from(&zero) {
            let clashes = |other: &Constraint| !Constraint::from_iter([other, constraint]).allows_any_from(&zero);
            let is_one = others.iter().any(|bound| clashes(&bound.constraint));
            let named = others.iter().filter(|bound| !is_one || clashes(&bound.constraint));
            let named = listed(named.map(|bound| format!("`{}` ({})", bound.text, bound.at)));
            return Some(format!("the root {root} has {named}"));
        }
        if !view.is_complete() {
            return Some(format!("not all that the root {root} runs was read"));
        }
        if view.root.lock.is_some() && !is_lock_ours(view) {
            return Some(format!("the lock file of the root {root} is shared, or outside PATH"));
        }
        if view.root.lock.is_none() && upgrades::published(view, address).is_empty() {
            return None;
        }
        match (next_version(view, address, &all), locked) {
            (None, Some(locked)) => Some(format!("the root {root} can have no such version after {locked}")),
            (None, None) => Some(format!("the root {root} can have no such version")),
            (Some(next), Some(locked)) if next.major() > locked.major() && !self.may_cross_major => {
                Some(format!("the root {root} has {locked}, so that takes --major"))
            }
            (Some(_), _) => None,
        }
    }
}
