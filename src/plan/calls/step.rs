//! What became of one call in a bump.

use std::collections::HashSet;

use crate::{
    model::{edit::FileId, location::Location, version::Version},
    plan::versions::bump::Shortfall,
    tree::RootId,
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallStep {
    pub at: Location,
    pub module: String,
    pub from: Version,
    pub to: Version,
    pub reason: Option<Shortfall>,
    /// The file that changes for it.
    pub file: Option<FileId>,
    /// The roots under PATH that run it.
    pub roots: Vec<RootId>,
}

impl CallStep {
    pub fn undo_if_in(&mut self, not_changed: &HashSet<FileId>) {
        if self.file.take_if(|file| not_changed.contains(file)).is_some() {
            self.reason = Some(Shortfall::PutBack(std::mem::replace(&mut self.to, self.from.clone())));
        }
    }
}
