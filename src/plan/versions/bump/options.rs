//! What a bump is asked to do.

use crate::{
    model::{platform::Platform, version::Version},
    plan::sources::filter::ProviderFilter,
};

pub struct Options {
    pub filter: ProviderFilter,
    pub to: Option<Version>,
    pub major: bool,
    pub platforms: Vec<Platform>,
}
