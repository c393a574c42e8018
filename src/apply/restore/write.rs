//! Writes the states that a survey found, one after the other.

use super::{
    local, remote,
    survey::{Pending, Restore},
    turn::Turn,
};
use crate::{
    apply::{
        backup::{Backup, Store},
        state_findings::backup_failure,
    },
    engine::program::Program,
    model::finding::Finding,
    os::paths,
};

impl<'a> Restore<'a> {
    /// Returns those that were restored. One that fails does not stop the others.
    pub fn run(&self, old_engine: Option<&'a Program>, findings: &mut Vec<Finding>) -> Vec<&Pending> {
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

    fn put_back(&self, pending: &Pending, old_engine: Option<&'a Program>) -> Result<Option<Finding>, Finding> {
        let disk = |cause| backup_failure(self.root, cause);
        let store = Store::open(&self.root.dir).map_err(disk)?;
        // Another run may have changed the manifest since the survey.
        let backup = Backup::open(self.root, &pending.backup).map_err(disk)?;
        let mut turn = Turn::begin(self.root, &store, backup, &pending.workspace, &pending.seen)?;
        match (turn.saved.path.clone(), &self.workdir) {
            (Some(path), _) => local::put_back(&mut turn, &paths::joined(&self.root.dir, path)).map(|()| None),
            (None, Some(workdir)) => remote::put_back(&mut turn, workdir, old_engine),
            (None, None) => Err(turn.written_meanwhile()),
        }
    }
}
