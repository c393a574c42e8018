//! Migrates the states of one root: back up all, then replace and confirm each.

use std::{fs::File, io, path::Path};

use super::{
    backup,
    backup::{Backup, Method, Migrated, Saved, Store},
    prepare,
};
use crate::{
    engine::{program::Program, workdir::Workdir},
    model::{finding::Finding, location::Location, rule::Rule},
    os::{archive, interrupt::Temporary, paths},
    plan::state::replace::{ReadState, Replacement},
    syntax::state::{Summary, summarise},
    tree::Root,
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

pub fn backup_failure(root: &Root, cause: io::Error) -> Finding {
    let at = Location::whole(paths::shown_in(&root.path, ".provup"));
    Finding::new(
        Rule::WriteFailed,
        at,
        format!("cannot use the backup directory: {cause}"),
        "run again once the cause is gone",
    )
}

pub fn changed(root: &Root, workspace: &str, what: &str, help: &str) -> Finding {
    Finding::new(
        Rule::StateChanged,
        Location::whole(root.path.clone()),
        format!("the state of workspace {workspace} {what}"),
        help,
    )
}

/// An engine that is killed while it writes a local state leaves it empty, which would pass for migrated.
pub fn lost_in_interruption(root: &Root, states: &[ReadState]) -> Option<Finding> {
    let backup = Backup::latest(&root.dir).ok()??;
    let is_gone = |saved: &Saved| {
        states.iter().any(|now| {
            now.workspace == saved.workspace && now.summary.lineage.is_empty() && now.summary.providers.is_empty()
        })
    };
    let lost =
        backup.manifest.states.iter().find(|saved| saved.migrated.is_none() && !saved.restored && is_gone(saved))?;
    Some(changed(
        root,
        &lost.workspace,
        "is empty after an interrupted migration",
        "run `provup state restore --force`, then run this again",
    ))
}

impl RootMigration<'_> {
    pub fn run(&self, old_engine: Option<&Program>, id: &str) -> Outcome {
        let mut outcome = Outcome::default();
        if let Err(finding) = self.try_run(old_engine, id, &mut outcome) {
            outcome.findings.push(finding);
        }
        outcome
    }

    fn try_run(&self, old_engine: Option<&Program>, id: &str, outcome: &mut Outcome) -> Result<(), Finding> {
        let workdir = &self.workdir;
        let disk = |cause| backup_failure(workdir.root, cause);
        if !self.is_prepared {
            prepare::for_state_commands(workdir).map_err(|failure| workdir.explain(&failure, None))?;
        }
        let store = Store::open(&workdir.root.dir).map_err(disk)?;
        let mut backup =
            match Backup::latest(&workdir.root.dir).map_err(disk)?.filter(|backup| self.can_resume(backup, old_engine))
            {
                Some(backup) => backup,
                None => self.back_up(&store, old_engine, id)?,
            };
        outcome.backup = Some(backup.id.clone());
        for (state, steps) in &self.states {
            let Some(index) = backup.manifest.states.iter().position(|saved| saved.workspace == state.workspace) else {
                continue;
            };
            let saved = &mut backup.manifest.states[index];
            let added: Vec<_> = steps
                .iter()
                .filter(|step| saved.replace.iter().all(|known| known.from != step.from))
                .cloned()
                .collect();
            if !added.is_empty() {
                saved.replace.extend(added);
                backup.save_manifest().map_err(disk)?;
            }
            match self.migrate(state, steps) {
                Ok(migrated) => {
                    backup.manifest.states[index].migrated = Some(migrated);
                    outcome.migrated.push(state.workspace.clone());
                    backup.save_manifest().map_err(disk)?;
                }
                Err(finding) => outcome.findings.push(finding),
            }
        }
        Ok(())
    }

    /// An interrupted run's backup is gone on with, unless someone else has written a state since.
    fn can_resume(&self, backup: &Backup, old_engine: Option<&Program>) -> bool {
        let entry = |state: &ReadState| backup.manifest.states.iter().find(|saved| saved.workspace == state.workspace);
        let is_open = |state: &ReadState| {
            entry(state)
                .is_some_and(|saved| saved.migrated.is_none() && !saved.restored && saved.accounts_for(&state.summary))
        };
        let is_untouched = |state: &ReadState| {
            entry(state).is_some_and(|saved| saved.method == Method::Pulled && saved.serial == state.summary.serial)
        };
        let can_do_better = old_engine.is_some()
            && backup.manifest.states.len() == self.states.len()
            && self.states.iter().all(|(state, _)| is_untouched(state));
        self.states.iter().all(|(state, _)| is_open(state)) && !can_do_better
    }

    fn back_up(&self, store: &Store, old_engine: Option<&Program>, id: &str) -> Result<Backup, Finding> {
        let workdir = &self.workdir;
        let disk = |cause| backup_failure(workdir.root, cause);
        let staging = Temporary::private_dir(store.dir()).map_err(disk)?;
        let old = old_engine
            .filter(|_| workdir.root.remote_backend().is_some())
            .map(|old| workdir.for_old_engine(old, store.dir()));
        let old = old.transpose().map_err(|failure| workdir.explain(&failure, None))?;
        let mut saved = Vec::new();
        for (index, (state, steps)) in self.states.iter().enumerate() {
            let safe: String =
                state.workspace.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(60).collect();
            let file = format!("{}-{safe}.tfstate", index + 1);
            let copy = staging.path().join(&file);
            let method = self.copy(state, old.as_ref().map(|(_, old)| old), &copy)?;
            let is_same = |copied: Summary| {
                (&copied.lineage, copied.serial, copied.resources)
                    == (&state.summary.lineage, state.summary.serial, state.summary.resources)
            };
            if !state.is_encrypted && !File::open(&copy).and_then(summarise).is_ok_and(is_same) {
                return Err(changed(
                    workdir.root,
                    &state.workspace,
                    "changed after it was planned",
                    "nothing was written; run this again",
                ));
            }
            saved.push(Saved {
                workspace: state.workspace.clone(),
                sha256: archive::file_sha256(&copy).map_err(disk)?,
                file,
                method,
                path: state.file.as_ref().map(|file| paths::relative(file, &workdir.root.dir).to_string()),
                encrypted: state.is_encrypted,
                lineage: state.summary.lineage.clone(),
                serial: state.summary.serial,
                replace: steps.clone(),
                migrated: None,
                restored: false,
            });
        }
        store.commit(staging, id, workdir.program.engine, workdir.program.version.clone(), saved).map_err(disk)
    }

    fn copy(&self, state: &ReadState, old: Option<&Workdir>, to: &Path) -> Result<Method, Finding> {
        let workdir = &self.workdir;
        let save = |from: &mut dyn io::Read| backup::save(from, to);
        if let Some(file) = &state.file {
            return File::open(file)
                .and_then(|mut file| save(&mut file))
                .map(|()| Method::Copied)
                .map_err(|cause| backup_failure(workdir.root, cause));
        }
        let (puller, method) = old.map_or((workdir, Method::Pulled), |old| (old, Method::PulledByOldEngine));
        puller
            .pull(&state.workspace, |mut output| save(&mut output))
            .map(|()| method)
            .map_err(|failure| workdir.explain(&failure, Some(&state.workspace)))
    }

    /// `replace-provider` exits 0 when it matches nothing, so only reading the state again proves anything.
    fn migrate(&self, state: &ReadState, steps: &[Replacement]) -> Result<Migrated, Finding> {
        let (workdir, workspace, before) = (&self.workdir, &state.workspace, &state.summary);
        let explain = |failure| workdir.explain(&failure, Some(workspace));
        steps.iter().try_for_each(|step| workdir.replace_provider(workspace, step)).map_err(explain)?;
        let after = workdir.read(workspace, state.file.as_deref(), state.is_encrypted).map_err(explain)?;
        const UNDO: &str = "`provup state restore --force` puts the backup back";
        if let Some(step) = steps.iter().find(|step| backup::holds(&after, &step.from)) {
            return Err(changed(
                workdir.root,
                workspace,
                &format!("still holds {} although the engine reported success", step.from),
                UNDO,
            ));
        }
        if after.resources != before.resources || (after.lineage != before.lineage && !before.lineage.is_empty()) {
            return Err(changed(
                workdir.root,
                workspace,
                "has another lineage or other resources than before the migration",
                UNDO,
            ));
        }
        Ok(Migrated {
            serial: after.serial,
            sha256: state.file.as_ref().and_then(|file| archive::file_sha256(file).ok()),
        })
    }
}
