//! Puts a migration's backups back. Before the user is asked, `survey` reads the states and `decision` says which to
//! restore. Afterwards `local` and `remote` write each one, only if it has not changed since, and back it up first.

mod decision;
mod local;
mod remote;
mod survey;

use std::{io, path::PathBuf};

use decision::CurrentState;
pub use survey::{PendingState, Restore, RestoreOptions};

use crate::{
    apply::{
        backup::{Backup, StateCopy, Store},
        state_findings::{about_state, backup_failure, changed},
    },
    engine::program::Program,
    model::{finding::Finding, rule::Rule},
    os::{archive, interrupt::Temporary, paths},
    registry::backend::Lock,
    tree::Root,
};

impl<'a> Restore<'a> {
    /// Returns those that were restored. One that fails does not stop the others.
    pub fn run(&self, old_engine: Option<&'a Program>, findings: &mut Vec<Finding>) -> Vec<&PendingState> {
        let mut restored = Vec::new();
        for pending in &self.pending {
            match self.put_back(pending, old_engine) {
                Ok(warning) => {
                    findings.extend(warning);
                    restored.push(pending);
                }
                Err(finding) => findings.push(finding),
            }
        }
        restored
    }

    fn put_back(&self, pending: &PendingState, old_engine: Option<&'a Program>) -> Result<Option<Finding>, Finding> {
        let backup_error = |cause| backup_failure(self.root, cause);
        let store = Store::open(&self.root.dir).map_err(backup_error)?;
        // Another run may have changed the manifest since the survey.
        let backup = Backup::open(self.root, &pending.backup).map_err(backup_error)?;
        let mut restore = StateRestore::begin(self.root, &store, backup, &pending.workspace, &pending.current)?;
        match (restore.saved.path.clone(), &self.workdir) {
            (Some(path), _) => local::put_back(&mut restore, &paths::joined(&self.root.dir, path)).map(|()| None),
            (None, Some(workdir)) => remote::put_back(&mut restore, workdir, old_engine),
            (None, None) => Err(restore.written_meanwhile()),
        }
    }
}

/// The restore of one state. It records its progress in the backup, so that a rerun can finish it.
struct StateRestore<'t> {
    root: &'t Root,
    /// As it was when this restore began.
    saved: StateCopy,
    current: &'t CurrentState,
    copy: PathBuf,
    lock: Lock,
    backup: Backup,
    staging: Temporary,
}

impl<'t> StateRestore<'t> {
    fn begin(
        root: &'t Root,
        store: &Store,
        backup: Backup,
        workspace: &str,
        current: &'t CurrentState,
    ) -> Result<Self, Finding> {
        let is_intact = |saved: &&StateCopy| {
            archive::file_sha256(&backup.dir.join(&saved.file)).is_ok_and(|sum| sum == saved.sha256)
        };
        let Some(saved) = backup.saved(workspace).filter(is_intact).cloned() else {
            let what = format!("has a damaged copy in backup {}", backup.id);
            return Err(changed(root, workspace, &what, "name another backup with --backup"));
        };
        let copy = backup.dir.join(&saved.file);
        // With the id of an interrupted restore, a lock that it left is recognised as ours.
        let lock = Lock::new(saved.restoring.clone().unwrap_or_else(|| Lock::new_id(&copy)));
        let staging = store.staging().map_err(|cause| backup_failure(root, cause))?;
        Ok(Self { root, saved, current, copy, lock, backup, staging })
    }

    /// A private place for a file that lasts as long as this restore.
    fn staged(&self, name: &str) -> PathBuf {
        self.staging.path().join(name)
    }

    /// Moves a staged copy of the present state into the backup.
    fn back_up_current(&self, name: &str) -> Result<(), Finding> {
        self.backup.add_overwritten(&self.staged(name), &self.saved).map_err(|cause| self.backup_error(cause))
    }

    fn record_start(&mut self) -> Result<(), Finding> {
        let id = self.lock.id.clone();
        self.record(|saved| saved.restoring = Some(id))
    }

    /// For a restore that ends with nothing written and no lock held.
    fn withdraw_start(&mut self) -> Result<(), Finding> {
        let earlier = self.saved.restoring.clone();
        self.record(|saved| saved.restoring = earlier)
    }

    fn record_done(&mut self, pushed: Option<u64>) -> Result<(), Finding> {
        self.record(|saved| {
            saved.restoring = None;
            saved.restored = true;
            saved.pushed = pushed;
        })
    }

    fn record(&mut self, change: impl FnOnce(&mut StateCopy)) -> Result<(), Finding> {
        self.backup.record(&self.saved.workspace, change).map_err(|cause| self.backup_error(cause))
    }

    /// The copy's path, for a person.
    fn shown_copy(&self) -> String {
        format!(".provup/backups/{}/{}", self.backup.id, self.saved.file)
    }

    fn backup_error(&self, cause: io::Error) -> Finding {
        backup_failure(self.root, cause)
    }

    fn finding(&self, rule: Rule, what: &str, help: &str) -> Finding {
        about_state(rule, self.root, &self.saved.workspace, what, help)
    }

    fn written_meanwhile(&self) -> Finding {
        let help = "it was left as it is; run this again to see where it stands";
        self.finding(Rule::StateChanged, "was written by someone else after it was checked", help)
    }
}
