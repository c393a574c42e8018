//! What a mirror is known not to need.

use std::{collections::BTreeSet, sync::Arc};

use super::contents::Contents;
use crate::{
    model::{address::Address, engine::Engine, host::Host, package::PackageId, version::Version},
    plan::{
        analysis::Analysis,
        versions::{required, required::UnreadStates},
    },
    tree::Origin,
};

/// The releases that stay.
pub struct Needed {
    /// The public registries that no root under PATH uses.
    other_hosts: Vec<Host>,
    /// Providers of which every release stays.
    providers: BTreeSet<Address>,
    releases: BTreeSet<(Address, Version)>,
}

impl Needed {
    /// Other platforms of a needed version stay.
    pub fn can_prune(&self, id: &PackageId) -> bool {
        !self.other_hosts.contains(&id.address.host)
            && !self.providers.contains(&id.address)
            && !self.releases.contains(&(id.address.clone(), id.version.clone()))
    }
}

/// Why nothing can be pruned.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CannotPrune {
    #[error("no code was read, so no package is known to be unneeded")]
    NoCode,
    #[error("what the roots need is not wholly known or not all in the mirror")]
    Incomplete,
    #[error("what {0} needs is not wholly known, and it has no lock file and is not excluded")]
    IncompleteElsewhere(Arc<str>),
}

/// `in_mirror` is what the mirror holds. It is built for the roots under PATH, but libraries and the other roots of the
/// repository keep what they would take from it.
pub fn needed(analysis: &Analysis, contents: &Contents, in_mirror: &[PackageId]) -> Result<Needed, CannotPrune> {
    if analysis.under_path().next().is_none() {
        return Err(CannotPrune::NoCode);
    }
    if !contents.is_complete {
        return Err(CannotPrune::Incomplete);
    }
    let is_used = |engine: &Engine| analysis.under_path().any(|view| view.root.engine == *engine);
    let mut needed = Needed {
        other_hosts: Engine::ALL.into_iter().filter(|engine| !is_used(engine)).map(Engine::host).collect(),
        providers: contents.lacking.clone(),
        releases: contents.packages.keys().map(|id| (id.address.clone(), id.version.clone())).collect(),
    };
    for view in analysis.libraries.iter().chain(&analysis.around) {
        let is_known = view.root.lock_file().is_some() || (view.is_readable() && view.is_complete());
        if !is_known && view.module.origin != Origin::Excluded {
            return Err(CannotPrune::IncompleteElsewhere(view.root.path.clone()));
        }
        for required in required::by_root(analysis, view, UnreadStates::WhatIsLocked) {
            let versions = || in_mirror.iter().filter(|id| id.address == required.address).map(|id| &id.version);
            let stays = |version: &&Version| needed.releases.contains(&(required.address.clone(), (*version).clone()));
            // With no lock file, any release that it allows will do. One that stays anyway is preferred.
            let taken = match required.locked() {
                Some((locked, _)) => Some(&locked.version),
                None => required.constraint.select(versions().filter(stays)).or(required.constraint.select(versions())),
            };
            needed.releases.extend(taken.map(|version| (required.address.clone(), version.clone())));
        }
    }
    Ok(needed)
}
