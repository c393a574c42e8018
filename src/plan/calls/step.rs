//! What became of one call in a bump.

use std::collections::BTreeSet;

use crate::{
    model::{edit::FileId, location::Location, version::Version},
    plan::versions::bump::Shortfall,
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
}

impl CallStep {
    pub fn undo_unless(&mut self, written: &BTreeSet<&FileId>) {
        if self.file.take_if(|file| !written.contains(file)).is_some() {
            self.to = self.from.clone();
            self.reason = Some(Shortfall::HeldBack("its file was put back, or not written".to_owned()));
        }
    }
}
