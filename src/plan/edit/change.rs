//! A planned change to one file. The diff and the write both come from it.

use std::sync::Arc;

use crate::model::edit::FileId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub file: FileId,
    pub path: Arc<str>,
    /// `None` for a new file.
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
    /// The files that must be written first, because they take over what this one gives up.
    pub follows: Vec<FileId>,
}
