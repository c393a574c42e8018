//! The restore of one state, and what the backup records of it, so that a rerun can finish what was interrupted.

use std::{io, path::PathBuf};

use super::seen::Seen;
use crate::{
    apply::{
        backup::{Backup, Saved, Store},
        state_findings::{about_state, backup_failure, changed},
    },
    model::{finding::Finding, rule::Rule},
    os::{archive, interrupt::Temporary},
    registry::backend::Lock,
    tree::Root,
};

pub struct Turn<'t> {
    pub root: &'t Root,
    /// As it was when the turn began.
    pub saved: Saved,
    pub seen: &'t Seen,
    pub copy: PathBuf,
    pub lock: Lock,
    backup: Backup,
    staging: Temporary,
}

impl<'t> Turn<'t> {
    pub fn begin(
        root: &'t Root,
        store: &Store,
        backup: Backup,
        workspace: &str,
        seen: &'t Seen,
    ) -> Result<Self, Finding> {
        let is_sound =
            |saved: &&Saved| archive::file_sha256(&backup.dir.join(&saved.file)).is_ok_and(|sum| sum == saved.sha256);
        let Some(saved) = backup.saved(workspace).filter(is_sound).cloned() else {
            let what = format!("has a damaged copy in backup {}", backup.id);
            return Err(changed(root, workspace, &what, "name another backup with --backup"));
        };
        let copy = backup.dir.join(&saved.file);
        // With the id of an interrupted restore, a lock that it left is known for ours.
        let lock = Lock::new(saved.restoring.clone().unwrap_or_else(|| Lock::new_id(&copy)));
        let staging = store.staging().map_err(|cause| backup_failure(root, cause))?;
        Ok(Self { root, saved, seen, copy, lock, backup, staging })
    }

    /// A private place for a file that lasts as long as the turn.
    pub fn staged(&self, name: &str) -> PathBuf {
        self.staging.path().join(name)
    }

    /// Moves a staged copy of the present state into the backup.
    pub fn keep(&self, name: &str) -> Result<(), Finding> {
        self.backup.keep(&self.staged(name), &self.saved).map_err(|cause| self.disk(cause))
    }

    pub fn record_intent(&mut self) -> Result<(), Finding> {
        let id = self.lock.id.clone();
        self.record(|saved| saved.restoring = Some(id))
    }

    /// For a turn that ends with nothing written and no lock held.
    pub fn withdraw_intent(&mut self) -> Result<(), Finding> {
        let earlier = self.saved.restoring.clone();
        self.record(|saved| saved.restoring = earlier)
    }

    pub fn record_done(&mut self, pushed: Option<u64>) -> Result<(), Finding> {
        self.record(|saved| {
            saved.restoring = None;
            saved.restored = true;
            saved.pushed = pushed;
        })
    }

    fn record(&mut self, change: impl FnOnce(&mut Saved)) -> Result<(), Finding> {
        self.backup.record(&self.saved.workspace, change).map_err(|cause| self.disk(cause))
    }

    /// The copy's path, for a person.
    pub fn shown_copy(&self) -> String {
        format!(".provup/backups/{}/{}", self.backup.id, self.saved.file)
    }

    pub fn disk(&self, cause: io::Error) -> Finding {
        backup_failure(self.root, cause)
    }

    pub fn finding(&self, rule: Rule, what: &str, help: &str) -> Finding {
        about_state(rule, self.root, &self.saved.workspace, what, help)
    }

    pub fn written_meanwhile(&self) -> Finding {
        let help = "it was left as it is; run this again to see where it stands";
        self.finding(Rule::StateChanged, "was written by someone else after it was checked", help)
    }
}
