//! The remote module that a Terragrunt unit runs, and where its release is named.

use std::{path::Path, sync::Arc};

use crate::{
    model::{location::Location, module_fetch::ModuleRequest},
    syntax::eval::Place,
};

#[derive(Debug)]
pub struct RemoteSource {
    pub request: Arc<ModuleRequest>,
    /// `None` if it has no `ref` or `version`.
    pub release: Option<ReleaseText>,
}

/// The value of a source's `ref` or `version`.
#[derive(Clone, Debug)]
pub enum ReleaseText {
    /// It stands behind its name, in a file under PATH that may be written.
    Own(Place),
    /// Likewise in any other file, which units that were not read may include.
    Elsewhere(Location),
    /// It is written apart, as in a local, and may serve other ends too.
    Computed(Location),
}

impl ReleaseText {
    /// The file that `bump --modules` would edit.
    pub(super) fn writable_file(&self) -> Option<&Path> {
        match self {
            Self::Own(place) => Some(place.path()),
            Self::Elsewhere(_) | Self::Computed(_) => None,
        }
    }
}
