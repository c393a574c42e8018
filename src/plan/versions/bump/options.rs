//! What a bump is asked to do.

use std::{collections::BTreeMap, path::PathBuf};

use crate::{
    model::{address::Address, platform::Platform, version::Version},
    plan::{breaking::AllowedFixes, sources::filter::ProviderFilter, upgrades::Versions, versions::goal::Goal},
};

/// What keeps a root below a version, besides its constraints.
#[derive(Clone)]
pub struct Hold {
    pub below: Version,
    pub reason: String,
}

impl Hold {
    /// For a root that is not to move at all.
    pub fn in_place(reason: String) -> Self {
        Self { below: Version::new(0, 0, 0), reason }
    }

    pub fn is_in_place(&self) -> bool {
        self.below == Version::new(0, 0, 0)
    }
}

/// By the directory of a root, and a provider.
type ByRoot<T> = BTreeMap<(PathBuf, Address), T>;

#[derive(Clone, Default)]
pub struct Options {
    pub filter: ProviderFilter,
    /// The version that the code was written for.
    pub from: Option<Version>,
    pub to: Option<Goal>,
    pub major: bool,
    pub platforms: Vec<Platform>,
    /// Which fixes to make, if the code is to be fixed.
    pub fix: Option<AllowedFixes>,
    /// Whether a root is raised even if a changed default can replace one of its resources.
    pub force: bool,
    /// Whether every root that the bump reaches is going to be verified.
    pub verifies: bool,
    /// Whether the roots outside PATH stay as they are, also where they share code with those that move.
    pub staged: bool,
    pub holds: ByRoot<Hold>,
    /// Where a root stood before its modules were raised. Their new constraints no longer show that.
    pub earlier: ByRoot<Versions>,
}

impl Options {
    pub fn platforms_or_current(&self) -> Vec<Platform> {
        if self.platforms.is_empty() { vec![Platform::current()] } else { self.platforms.clone() }
    }
}
