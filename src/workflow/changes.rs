//! `--changed-since`.

use std::{collections::BTreeSet, path::PathBuf};

use super::{error::Result, gather::Estate, load};
use crate::{
    model::words::count,
    os::{
        file_system::{Disk, FileSystem},
        git,
        git::GitError,
    },
    tree::Role,
};

pub struct ChangedSince {
    pub reference: String,
    /// The files that bear on every root, such as the settings.
    pub common: Vec<PathBuf>,
}

impl Estate<'_> {
    /// Keeps to the roots that a change can reach. Returns whether that is none.
    pub fn keep_to_changes(&mut self, since: Option<&ChangedSince>) -> Result<bool> {
        let Some(ChangedSince { reference, common }) = since else { return Ok(false) };
        let mut repositories = BTreeSet::new();
        for top in &self.settings.tops {
            repositories.insert(Disk.repository_around(top).ok_or_else(|| GitError::NoRepository(top.clone()))?);
        }
        let mut changed = Vec::new();
        for top in repositories {
            changed.extend(git::changed_since(top, reference)?);
        }
        let judged = |estate: &Self| estate.tree.all_roots().filter(|root| root.role != Role::Around).count();
        let before = judged(self);
        if !common.iter().any(|file| changed.contains(&Disk.real_once_made(file))) {
            self.tree.keep_reached_by(&changed, &Disk, &load::environment());
        }
        let after = judged(self);
        self.ui.note(&format!("the changes since {reference} reach {after} of {}", count(before, "root")));
        Ok(after == 0)
    }
}
