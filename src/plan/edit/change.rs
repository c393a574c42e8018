//! A planned change to one file. The diff and the write both come from it.

use std::{collections::BTreeMap, sync::Arc};

use crate::model::edit::FileId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub file: FileId,
    pub path: Arc<str>,
    /// `None` for a new file.
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
}

/// Makes `later`, which was planned on the files as `earlier` leaves them, the changes of both to the files as they are.
pub fn put_after(earlier: &[Change], later: &mut Vec<Change>) {
    let mut all: BTreeMap<_, _> = earlier.iter().map(|change| (change.file.clone(), change.clone())).collect();
    for change in later.drain(..) {
        let before = all.remove(&change.file).map_or(change.before, |first| first.before);
        all.insert(change.file.clone(), Change { before, ..change });
    }
    later.extend(all.into_values());
    later.sort_by(|a, b| a.path.cmp(&b.path));
}
