//! Migrates the states of one root: back up all, then replace and confirm each.
//! A state is read before and after every step, so that no write of another passes for part of the migration.

use std::{fs::File, io, path::Path};

use super::{
    backup,
    backup::{Backup, CopyMethod, Manifest, Migrated, StateCopy, Store},
    prepare,
    state_findings::{backup_failure, changed},
};
use crate::{
    engine::{program::Program, workdir::Workdir},
    model::finding::Finding,
    os::{archive, paths},
    plan::state::replace::{ReadState, Replacement},
    registry::backend::BackendId,
    syntax::state::{Summary, summarise_with_content},
};

pub struct RootMigration<'a> {
    pub workdir: Workdir<'a>,
    /// Only the states that need something.
    pub states: Vec<(ReadState, Vec<Replacement>)>,
    /// Whether `prepare::for_state_commands` has run.
    pub is_prepared: bool,
}

#[derive(Default)]
pub struct Outcome {
    /// The workspaces that are migrated and confirmed.
    pub migrated: Vec<String>,
    pub backup: Option<String>,
    pub findings: Vec<Finding>,
}

fn remote_backend(workdir: &Workdir) -> Option<BackendId> {
    workdir.root.remote_backend().and_then(|_| workdir.backend_record()).map(BackendId::of)
}

/// An engine that is killed while it writes a local state leaves it empty, which would pass for migrated.
pub fn lost_in_interruption(workdir: &Workdir, states: &[ReadState]) -> Option<Finding> {
    let root = workdir.root;
    let backup = Backup::latest(root, remote_backend(workdir).as_ref()).ok()??;
    let is_gone = |saved: &StateCopy| {
        states.iter().any(|now| {
            now.workspace == saved.workspace && now.summary.lineage.is_empty() && now.summary.providers.is_empty()
        })
    };
    let is_unfinished = |saved: &StateCopy| saved.restoring.is_some() || (saved.migrated.is_none() && !saved.restored);
    let lost = backup.manifest.states.iter().find(|saved| is_unfinished(saved) && is_gone(saved))?;
    let help = "run `provup state restore --force`, then run this again";
    Some(changed(root, &lost.workspace, "is empty after an interrupted migration", help))
}

impl<'a> RootMigration<'a> {
    pub fn run(&self, old_engine: Option<&'a Program>, id: &str) -> Outcome {
        let mut outcome = Outcome::default();
        if let Err(finding) = self.try_run(old_engine, id, &mut outcome) {
            outcome.findings.push(finding);
        }
        outcome
    }

    fn try_run(&self, old_engine: Option<&'a Program>, id: &str, outcome: &mut Outcome) -> Result<(), Finding> {
        let (workdir, root) = (&self.workdir, self.workdir.root);
        let disk = |cause| backup_failure(root, cause);
        if !self.is_prepared {
            prepare::for_state_commands(workdir).map_err(|failure| workdir.explain(&failure, None))?;
        }
        let store = Store::open(&root.dir).map_err(disk)?;
        let latest = Backup::latest(root, remote_backend(workdir).as_ref()).map_err(disk)?;
        let mut backup = match latest.filter(|backup| self.can_resume(backup, old_engine)) {
            Some(backup) => backup,
            None => self.back_up(&store, old_engine, id)?,
        };
        outcome.backup = Some(backup.id.clone());
        for (state, steps) in &self.states {
            match self.migrate(state, steps, &store, &mut backup) {
                Ok(()) => outcome.migrated.push(state.workspace.clone()),
                Err(finding) => outcome.findings.push(finding),
            }
        }
        Ok(())
    }

    fn look(&self, state: &ReadState) -> Result<Summary, Finding> {
        let now = self.workdir.summarise_with_content(&state.workspace, state.file.as_deref(), state.is_encrypted);
        now.map_err(|failure| self.workdir.explain(&failure, Some(&state.workspace)))
    }

    /// An interrupted run's backup is gone on with, unless someone else has written a state since.
    fn can_resume(&self, backup: &Backup, old_engine: Option<&Program>) -> bool {
        let is_open = |state: &ReadState| {
            backup.saved(&state.workspace).is_some_and(|saved| {
                let is_unfinished = saved.migrated.is_none() && saved.restoring.is_none() && !saved.restored;
                is_unfinished && self.look(state).is_ok_and(|now| saved.explains(&now))
            })
        };
        let is_untouched = |state: &ReadState| {
            let saved = backup.saved(&state.workspace);
            saved.is_some_and(|saved| saved.method == CopyMethod::Pulled && saved.serial == state.summary.serial)
        };
        let can_do_better = old_engine.is_some()
            && backup.manifest.states.len() == self.states.len()
            && self.states.iter().all(|(state, _)| is_untouched(state));
        !can_do_better && self.states.iter().all(|(state, _)| is_open(state))
    }

    fn back_up(&self, store: &Store, old_engine: Option<&'a Program>, id: &str) -> Result<Backup, Finding> {
        let (workdir, root) = (&self.workdir, self.workdir.root);
        let disk = |cause| backup_failure(root, cause);
        let staging = store.staging().map_err(disk)?;
        let old = old_engine.filter(|_| root.remote_backend().is_some()).map(|old| workdir.backend_only(old));
        let old = old.transpose().map_err(|failure| workdir.explain(&failure, None))?;
        let mut saved = Vec::new();
        for (index, (state, steps)) in self.states.iter().enumerate() {
            let safe: String =
                state.workspace.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(60).collect();
            let file = format!("{}-{safe}.tfstate", index + 1);
            let copy = staging.path().join(&file);
            let method = self.copy(state, old.as_ref(), &copy)?;
            let copied = if state.is_encrypted {
                Some(self.look(state)?)
            } else {
                File::open(&copy).and_then(summarise_with_content).ok()
            };
            let Some(copied) = copied.filter(|copied| copied.is_still(&state.summary)) else {
                let help = "nothing was written; run this again";
                return Err(changed(root, &state.workspace, "changed after it was planned", help));
            };
            saved.push(StateCopy {
                workspace: state.workspace.clone(),
                sha256: archive::file_sha256(&copy).map_err(disk)?,
                file,
                method,
                path: state.file.as_ref().map(|file| paths::relative(file, &root.dir).to_string()),
                encrypted: state.is_encrypted,
                lineage: copied.lineage,
                serial: copied.serial,
                content: copied.content,
                replace: steps.clone(),
                ..StateCopy::default()
            });
        }
        let Program { engine, version, .. } = workdir.program;
        let manifest = Manifest::new(*engine, Some(version.clone()), remote_backend(workdir), saved);
        Backup::commit(store, staging, id, manifest).map_err(disk)
    }

    fn copy(&self, state: &ReadState, old: Option<&Workdir>, to: &Path) -> Result<CopyMethod, Finding> {
        let workdir = &self.workdir;
        let save = |from: &mut dyn io::Read| backup::save(from, to);
        if let Some(file) = &state.file {
            return File::open(file)
                .and_then(|mut file| save(&mut file))
                .map(|()| CopyMethod::Copied)
                .map_err(|cause| backup_failure(workdir.root, cause));
        }
        let (puller, method) = old.map_or((workdir, CopyMethod::Pulled), |old| (old, CopyMethod::PulledByOldEngine));
        puller
            .pull(&state.workspace, |mut output| save(&mut output))
            .map(|()| method)
            .map_err(|failure| puller.explain(&failure, Some(&state.workspace)))
    }

    fn migrate(
        &self,
        state: &ReadState,
        steps: &[Replacement],
        store: &Store,
        backup: &mut Backup,
    ) -> Result<(), Finding> {
        let (root, workspace) = (self.workdir.root, &state.workspace);
        let disk = |cause| backup_failure(root, cause);
        let mut now = self.look(state)?;
        let saved = backup.saved(workspace).filter(|saved| saved.explains(&now) && now.is_still(&state.summary));
        let Some(saved) = saved else {
            let help = "nothing was written to it; run this again, which makes a new backup";
            return Err(changed(root, workspace, "was written by someone else after its backup", help));
        };
        // The code may ask for more than it did when the run that made the backup was interrupted.
        let is_new = |step: &&Replacement| saved.replace.iter().all(|known| known.from != step.from);
        let added: Vec<_> = steps.iter().filter(is_new).cloned().collect();
        if !added.is_empty() {
            backup.record(workspace, |saved| saved.replace.extend(added)).map_err(disk)?;
        }
        for step in steps {
            now = self.replace(state, step, &now, store, backup)?;
        }
        let sha256 = state.file.as_ref().and_then(|file| archive::file_sha256(file).ok());
        backup.record(workspace, |saved| saved.migrated = Some(Migrated { serial: now.serial, sha256 })).map_err(disk)
    }

    /// `replace-provider` exits 0 when it matches nothing, so only reading the state again proves anything.
    fn replace(
        &self,
        state: &ReadState,
        step: &Replacement,
        before: &Summary,
        store: &Store,
        backup: &Backup,
    ) -> Result<Summary, Finding> {
        let (workdir, root, workspace) = (&self.workdir, self.workdir.root, &state.workspace);
        let staging = store.staging().map_err(|cause| backup_failure(root, cause))?;
        let engines_copy = staging.path().join("replaced.tfstate");
        let replaced = workdir.replace_provider(workspace, step, &engines_copy);
        replaced.map_err(|failure| workdir.explain(&failure, Some(workspace)))?;
        let after = self.look(state)?;
        if after.is_still(before) && after.holds(&step.from) {
            let what = format!("still holds {} although the engine reported success", step.from);
            return Err(changed(root, workspace, &what, "`provup state restore` undoes any steps before this one"));
        }
        if after.has_content_of(before)
            && before.serial.checked_add(1) == Some(after.serial)
            && !after.holds(&step.from)
        {
            return Ok(after);
        }
        if let Some(saved) = backup.saved(workspace).filter(|_| engines_copy.exists()) {
            backup.add_overwritten(&engines_copy, saved).map_err(|cause| backup_failure(root, cause))?;
        }
        let what = format!(
            "was also written by someone else during the migration: one step took it from serial {} to {}",
            before.serial, after.serial
        );
        let help = "their write is in the state and not in the backup, so `provup state restore` will refuse it; \
                    run this again to finish what is left";
        Err(changed(root, workspace, &what, help))
    }
}
