//! What a bump is asked to do.

use std::{collections::BTreeMap, path::PathBuf};

use crate::{
    model::{address::Address, platform::Platform, version::Version},
    plan::{
        breaking::{fixer::AllowedFixes, upgrades::Versions},
        sources::filter::ProviderFilter,
        versions::goal::Goal,
    },
};

/// What keeps a root below a version, besides its constraints.
#[derive(Clone)]
pub struct Hold {
    pub below: Version,
    pub reason: String,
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
    pub holds: ByRoot<Hold>,
    /// Where a root stood before its modules were raised. Their new constraints no longer show that.
    pub earlier: ByRoot<Versions>,
}
