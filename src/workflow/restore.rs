//! `provup state restore`.

use std::{collections::BTreeSet, path::Path};

use super::{
    conclude::{Conclusion, Job, conclude},
    engines::{EngineOptions, Engines},
    error::{Error, Result},
    gather::Estate,
    ui::Consent,
};
use crate::{
    apply::{
        backup,
        backup::Backup,
        restore::{PendingState, Restore, RestoreOptions},
        state_findings::backup_failure,
    },
    model::{finding::Finding, words::count},
    plan::{
        analysis::{Analysis, RootView},
        state::readiness,
    },
    report::restore::{Restoration, Restored},
};

pub struct Request<'a> {
    pub engine: &'a EngineOptions,
    /// A directory in `.provup/backups`.
    pub backup: Option<&'a Path>,
    pub force: bool,
    pub consent: Consent,
    pub dry_run: bool,
}

/// `show` is given what is about to be restored, before the question.
pub fn run(estate: &Estate, request: &Request, show: &dyn Fn(&[Restoration])) -> Result<(Restored, Conclusion)> {
    let analysis = estate.analyse_without_lookups();
    let engines = Engines::new(estate.settings, estate.ui, request.engine)?;
    let wanted = request.backup.map(|path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy());
    let options = RestoreOptions { backup: wanted.as_deref(), force: request.force };
    let mut findings = Vec::new();
    let mut jobs = Vec::new();
    for (view, backups) in find_backups(&analysis, options.backup, &mut findings)? {
        // The engine that migrated a state is the one that can read it.
        let engine = options.needing_engine(view.root, &backups).map(|backup| backup.manifest.engine);
        let workdir = engine.map(|engine| engines.workdir_with(view, engine)).transpose()?;
        match Restore::survey(view.root, workdir, &backups, options) {
            Ok(mut restore) => {
                findings.append(&mut restore.findings);
                jobs.push(restore);
            }
            Err(finding) => findings.push(finding),
        }
    }
    let record = |restore: &Restore, pending: &PendingState| Restoration {
        root: restore.root.path.clone(),
        workspace: pending.workspace.clone(),
        backup: pending.backup.clone(),
    };
    let pending = jobs.iter().flat_map(|restore| restore.pending.iter().map(|pending| record(restore, pending)));
    let has_unmigrated = jobs.iter().any(|restore| restore.has_unmigrated);
    let mut restored = Restored { pending: pending.collect(), done: Vec::new(), has_unmigrated };
    show(&restored.pending);
    let mut was_declined = false;
    if !restored.pending.is_empty() && !request.dry_run {
        was_declined =
            !request.consent.obtain(estate.ui, &format!("Restore {}?", count(restored.pending.len(), "state")))?;
        for restore in jobs.iter().filter(|_| !was_declined) {
            let done = restore.run(engines.old.as_ref(), &mut findings);
            restored.done.extend(done.into_iter().map(|pending| record(restore, pending)));
        }
    }
    Ok((restored, conclude(estate, &analysis, Job::RunEngine, findings).declined(was_declined)))
}

/// The roots that have the wanted backup, or any, each with all its backups, newest first.
fn find_backups<'v, 'a>(
    analysis: &'v Analysis<'a>,
    wanted: Option<&str>,
    findings: &mut Vec<Finding>,
) -> Result<Vec<(&'v RootView<'a>, Vec<Backup>)>> {
    let mut found = Vec::new();
    let mut known = BTreeSet::new();
    'roots: for view in analysis.under_path() {
        if let Some(link) = view.root.links_out.first().filter(|_| !backup::ids(view.root).is_empty()) {
            findings.push(readiness::link_out(analysis.tree, view.root, link));
            continue;
        }
        let ids = backup::ids(view.root);
        let Some(first_choice) = ids.iter().rfind(|id| wanted.is_none_or(|wanted| wanted == *id)) else {
            known.extend(ids);
            continue;
        };
        let mut backups = Vec::new();
        for id in ids.iter().rev() {
            match Backup::open(view.root, id) {
                Ok(backup) => backups.push(backup),
                // An older one must not be restored in its place.
                Err(cause) if id == first_choice => {
                    findings.push(backup_failure(view.root, cause));
                    continue 'roots;
                }
                // It may be of an earlier run of the migration.
                Err(cause) if wanted.is_none() => findings.push(backup_failure(view.root, cause)),
                Err(_) => {}
            }
        }
        found.push((view, backups));
    }
    if found.is_empty() && findings.is_empty() {
        return Err(Error::NoBackup { wanted: wanted.map(String::from), known });
    }
    Ok(found)
}
