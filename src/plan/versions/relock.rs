//! The lock entry that takes the place of another.

use std::collections::BTreeSet;

use super::{
    install::{LockedPlatforms, Unavailable},
    lock,
    required::Required,
};
use crate::{
    model::{
        constraint::Constraint,
        finding::Finding,
        platform::Platform,
        rule::Rule,
        version::Version,
        words::{count, listed},
    },
    syntax::lock_file::Locked,
};

/// For the `configured` platforms and all that the old entry had, with any warning about those. `before` is the
/// constraint under which the old one was made.
pub fn entry(
    required: &Required,
    before: &Constraint,
    target: &Version,
    configured: &[Platform],
) -> Result<(Locked, Option<Finding>), Unavailable> {
    let old = required.locked().filter(|(_, is_own)| *is_own).map(|(locked, _)| locked);
    if let Some(old) = old.filter(|old| old.version == *target) {
        let constraints = (!required.constraint.is_empty()).then(|| required.constraint.to_string());
        return Ok((Locked { constraints, ..old.clone() }, None));
    }
    let before = Required { constraint: before.clone(), ..required.clone() };
    let LockedPlatforms { found: had, unknown } = match old {
        Some(old) => before.locked_platforms(&old.version, &old.hashes, configured)?,
        None => LockedPlatforms { found: Vec::new(), unknown: 0 },
    };
    let mut platforms: BTreeSet<_> = had.into_iter().chain(configured.iter().cloned()).collect();
    if platforms.is_empty() {
        platforms.insert(Platform::current());
    }
    let platforms: Vec<_> = platforms.into_iter().collect();
    let warning = (unknown > 0).then(|| {
        let message = format!(
            "{} of {} in the old lock file belonged to no package that could be found, so a platform may be lost; the new one has {}",
            count(unknown, "h1: checksum"),
            required.facts.short(&required.address),
            listed(&platforms)
        );
        let help = "set `platforms` in provup.toml, and run `provup lock`";
        Finding::new(Rule::LockPlatforms, required.locked_at(), message, help).into_warning()
    });
    Ok((lock::entry(required, required.packages(target.clone(), &platforms)?), warning))
}
