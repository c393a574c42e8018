//! Chooses the backups of one root, and finds what there is to undo. Nothing is written.

use std::collections::{BTreeMap, BTreeSet};

use super::decision::{CurrentState, Decision, Evidence};
use crate::{
    apply::{
        backup::{Backup, StateCopy},
        prepare,
        state_findings::{backup_failure, changed},
    },
    engine::workdir::Workdir,
    model::{finding::Finding, location::Location, rule::Rule, words::listed},
    os::{archive, paths},
    registry::{backend, backend::BackendId},
    syntax::state::{StateProvider, Summary, summarise_with_content},
    tree::Root,
};

#[derive(Clone, Copy)]
pub struct RestoreOptions<'a> {
    /// Without one, it is every backup of the latest migration.
    pub backup: Option<&'a str>,
    pub force: bool,
}

impl RestoreOptions<'_> {
    fn includes(self, backup: &Backup) -> bool {
        self.backup.is_none_or(|id| id == backup.id)
    }

    /// The backup whose engine is needed to read the states of this root. `backups` are newest first.
    pub fn needing_engine<'b>(self, root: &Root, backups: &'b [Backup]) -> Option<&'b Backup> {
        let needs = |saved: &StateCopy| match saved.path {
            None => root.remote_backend().is_some(),
            Some(_) => saved.encrypted && saved.migrated.is_none() && !saved.restored && !self.force,
        };
        backups.iter().find(|backup| self.includes(backup) && backup.manifest.states.iter().any(needs))
    }
}

/// One state to put back.
pub struct PendingState {
    pub backup: String,
    pub workspace: String,
    pub(super) current: CurrentState,
}

pub struct Restore<'a> {
    pub root: &'a Root,
    /// Needed only for remote states, and to read an encrypted one whose migration did not finish.
    pub(super) workdir: Option<Workdir<'a>>,
    pub pending: Vec<PendingState>,
    /// Whether a state differs from its copy without holding anything of the migration.
    pub has_unmigrated: bool,
    /// What cannot be undone.
    pub findings: Vec<Finding>,
}

/// One state's record in one backup.
type Record<'b> = (&'b Backup, &'b StateCopy);

struct Survey<'s, 'a> {
    root: &'a Root,
    workdir: Option<&'s Workdir<'a>>,
    backend: Option<BackendId>,
    /// Newest first.
    backups: &'s [Backup],
    options: RestoreOptions<'s>,
    /// By workspace. Each state is looked at once.
    current: BTreeMap<&'s str, Result<CurrentState, Finding>>,
}

impl<'a> Restore<'a> {
    /// `backups` are newest first. It is an error if no state of the root can be compared with its copy.
    pub fn survey(
        root: &'a Root,
        workdir: Option<Workdir<'a>>,
        backups: &[Backup],
        options: RestoreOptions,
    ) -> Result<Self, Finding> {
        let prepare = |workdir: Workdir<'a>| {
            prepare::for_any_code(workdir.clone()).map_err(|failure| workdir.explain(&failure, None))
        };
        let workdir = workdir.map(prepare).transpose()?;
        let backend = workdir.as_ref().and_then(Workdir::backend_record).map(BackendId::of);
        let mut survey =
            Survey { root, workdir: workdir.as_ref(), backend, backups, options, current: BTreeMap::new() };
        let mut restore =
            Self { root, workdir: workdir.clone(), pending: Vec::new(), has_unmigrated: false, findings: Vec::new() };
        let records = survey.latest_migration()?;
        for workspace in records.iter().map(|(_, saved)| &saved.workspace).collect::<BTreeSet<_>>() {
            let runs: Vec<_> = records.iter().filter(|(_, saved)| saved.workspace == *workspace).copied().collect();
            if let Err(finding) = survey.plan_state(&runs, &mut restore) {
                restore.findings.push(finding);
            }
        }
        Ok(restore)
    }
}

impl<'s> Survey<'s, '_> {
    fn records_in(&self, backup: &'s Backup) -> Vec<Record<'s>> {
        // A local copy goes back to its own file, so one that is asked for by name cannot go astray.
        let is_asked_for = |saved: &StateCopy| self.options.backup == Some(&backup.id) && saved.path.is_some();
        let is_ours =
            |saved: &&StateCopy| is_asked_for(saved) || backup.may_be_from(saved, self.root, self.backend.as_ref());
        backup.manifest.states.iter().filter(is_ours).map(|saved| (backup, saved)).collect()
    }

    /// The records of the latest migration of the backend in use, newest first.
    /// Runs are of one migration as long as they replace the same addresses.
    fn latest_migration(&mut self) -> Result<Vec<Record<'s>>, Finding> {
        let options = self.options;
        let mut found = Vec::<Record>::new();
        let mut unrelated = Vec::new();
        for backup in self.backups.iter().filter(|backup| options.includes(backup)) {
            let records = self.records_in(backup);
            if !self.matches_current_states(&records) {
                unrelated.extend(records);
                continue;
            }
            let is_shared = |(_, saved): &Record| found.iter().any(|(_, later)| saved.shares_a_step_with(later));
            if !found.is_empty() && !records.iter().any(is_shared) {
                break;
            }
            found.extend(records);
        }
        // With nothing better, each of these gets a finding that says why it does not fit.
        if found.is_empty() {
            let newest = unrelated.first().map(|(backup, _)| &backup.id);
            found.extend(unrelated.iter().filter(|(backup, _)| Some(&backup.id) == newest));
        }
        if found.is_empty() {
            let ids = listed(self.backups.iter().filter(|backup| options.includes(backup)).map(|backup| &backup.id));
            let message = format!("the backend in use is not the one that these backups were made of: {ids}");
            let help = "nothing was restored; give the --backend-config that `provup state apply` had";
            return Err(Finding::new(Rule::StateChanged, Location::whole(self.root.path.clone()), message, help));
        }
        Ok(found)
    }

    /// A state that cannot be read counts as a match, so that an older backup is never taken in its place.
    fn matches_current_states(&mut self, records: &[Record<'s>]) -> bool {
        records.iter().any(|&(backup, saved)| match self.read_current(saved) {
            Ok(current) if current.header.is_none() => is_backend_known(backup, saved),
            Ok(current) => !saved.has_other_lineage_than(current.lineage()),
            Err(_) => true,
        })
    }

    fn read_current(&mut self, saved: &'s StateCopy) -> Result<CurrentState, Finding> {
        let Self { root, workdir, .. } = *self;
        let workspace = &saved.workspace;
        let read_current = || {
            let mut current = CurrentState::default();
            if let Some(path) = &saved.path {
                current = CurrentState::local(&paths::joined(&root.dir, path)).map_err(|cause| {
                    changed(root, workspace, &format!("cannot be read: {cause}"), "run again once the cause is gone")
                })?;
            }
            let is_encrypted = current.summary.is_none() && current.header.is_some() && root.remote_backend().is_none();
            match workdir {
                Some(workdir) if saved.path.is_none() || is_encrypted => CurrentState::remote(workdir, workspace)
                    .map(|pulled| CurrentState { sha256: current.sha256, ..pulled })
                    .map_err(|failure| workdir.explain(&failure, Some(workspace))),
                _ => Ok(current),
            }
        };
        self.current.entry(workspace).or_insert_with(read_current).clone()
    }

    /// Checks a copy. Returns its record, with the digest that format 1 lacks, and what it holds.
    fn open_copy(&self, (backup, saved): Record) -> Result<(StateCopy, Summary), Finding> {
        let copy = backup.dir.join(&saved.file);
        if archive::file_sha256(&copy).ok().as_ref() != Some(&saved.sha256) {
            let what = format!("has a damaged copy in backup {}", backup.id);
            return Err(changed(self.root, &saved.workspace, &what, "name another backup with --backup"));
        }
        let file = saved.method.open(&copy).map_err(|cause| backup_failure(self.root, cause))?;
        // Of an encrypted copy, only what the manifest says is known.
        let summary = summarise_with_content(file).unwrap_or_else(|_| Summary {
            providers: saved.replace.iter().map(|step| (StateProvider::Full(step.from.clone()), 1)).collect(),
            lineage: saved.lineage.clone(),
            serial: saved.serial,
            content: saved.content.clone(),
            ..Summary::default()
        });
        Ok((StateCopy { content: summary.content.clone(), ..saved.clone() }, summary))
    }

    /// Picks the copy to restore from `runs`, the records of one state, newest first. That is the oldest one since which
    /// only the migration has written the state.
    fn plan_state(&mut self, runs: &[Record<'s>], restore: &mut Restore) -> Result<(), Finding> {
        let Some((&(mut backup, newest), earlier_runs)) = runs.split_first() else { return Ok(()) };
        let root = self.root;
        let workspace = &newest.workspace;
        let current = self.read_current(newest)?;
        let (mut saved, mut copy) = self.open_copy((backup, newest))?;
        let mut later = Vec::new();
        for &(earlier_backup, earlier) in earlier_runs {
            if earlier.has_other_lineage_than(&newest.lineage) || earlier.steps_in(&copy) == 0 {
                continue;
            }
            let (earlier, earlier_copy) = self.open_copy((earlier_backup, earlier))?;
            if !earlier.explains(&copy) {
                if !earlier.restored {
                    let id = &earlier_backup.id;
                    let what = format!("keeps the steps of backup {id}: someone else wrote it before the next run");
                    let help = format!("`--backup {id} --force` goes back that far, and drops their write");
                    restore.findings.push(changed(root, workspace, &what, &help));
                }
                break;
            }
            later.push(std::mem::replace(&mut saved, earlier));
            backup = earlier_backup;
            copy = earlier_copy;
        }
        let all = self.backups.iter().flat_map(|backup| self.records_in(backup)).map(|(_, saved)| saved);
        let evidence = Evidence {
            saved: &saved,
            later: &later,
            all: &all.filter(|other| other.workspace == *workspace).collect::<Vec<_>>(),
            current: &current,
            force: self.options.force,
            is_named: self.options.backup.is_some(),
            is_backend_known: is_backend_known(backup, &saved),
            can_upload: self.workdir.is_some_and(|workdir| backend::open(workdir.backend_record(), workspace).is_ok()),
        };
        let (what, help) = match evidence.decide() {
            Decision::AlreadyRestored => return Ok(()),
            Decision::NotMigrated => {
                restore.has_unmigrated = true;
                return Ok(());
            }
            Decision::Restore => {
                restore.pending.push(PendingState { backup: backup.id.clone(), workspace: workspace.clone(), current });
                return Ok(());
            }
            Decision::WrittenSince => (
                "has been written since the migration".to_owned(),
                "it was left as it is; --force restores it all the same, and keeps the present state in the backup",
            ),
            Decision::OtherLineage => (
                format!("has another lineage than its copy in backup {}, so it is another state", backup.id),
                "it is never overwritten, even with --force; check the backend and --backend-config",
            ),
            Decision::Absent => (
                format!("does not exist, and backup {} does not say which backend it is of", backup.id),
                "check the backend and --backend-config; if they are right, `state push` the copy yourself",
            ),
        };
        Err(changed(root, workspace, &what, help))
    }
}

fn is_backend_known(backup: &Backup, saved: &StateCopy) -> bool {
    saved.path.is_some() || backup.manifest.backend.is_some()
}
