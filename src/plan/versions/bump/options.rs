//! What a bump is asked to do.

use crate::{
    model::{platform::Platform, version::Version},
    plan::{breaking::mender::Allowed, sources::filter::ProviderFilter, versions::goal::Goal},
};

#[derive(Default)]
pub struct Options {
    pub filter: ProviderFilter,
    /// The version that the code was written for.
    pub from: Option<Version>,
    pub to: Option<Goal>,
    pub major: bool,
    pub platforms: Vec<Platform>,
    /// Which fixes to make, if the code is to be mended.
    pub fix: Option<Allowed>,
}
