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
    apply::{backup, backup::Backup, migrate::backup_failure, restore::Restore},
    model::{finding::Finding, words::count},
    plan::analysis::{Analysis, RootView},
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
    let mut findings = Vec::new();
    let mut jobs = Vec::new();
    for (view, backup) in find_backups(&analysis, request, &mut findings)? {
        // The engine that migrated a state is the one that can read it.
        let workdir = backup.needs_engine().then(|| engines.workdir_with(view, backup.manifest.engine)).transpose()?;
        let restore = Restore { root: view.root, workdir, backup };
        match restore.pending(request.force) {
            Ok(pending) if pending.is_empty() => {}
            Ok(pending) => jobs.push((restore, pending)),
            Err(finding) => findings.push(finding),
        }
    }
    let record = |restore: &Restore, workspace: &str| Restoration {
        root: restore.root.path.clone(),
        workspace: workspace.to_owned(),
        backup: restore.backup.id.clone(),
    };
    let mut restored = Restored { pending: Vec::new(), done: Vec::new() };
    for (restore, pending) in &jobs {
        restored
            .pending
            .extend(pending.iter().map(|&index| record(restore, &restore.backup.manifest.states[index].workspace)));
    }
    show(&restored.pending);
    let mut was_declined = false;
    if !jobs.is_empty() && !request.dry_run {
        was_declined =
            !request.consent.obtain(estate.ui, &format!("Restore {}?", count(restored.pending.len(), "state")))?;
        for (restore, pending) in jobs.iter_mut().filter(|_| !was_declined) {
            let workspaces = restore.run(pending, request.force, engines.old.as_ref(), &mut findings);
            restored.done.extend(workspaces.iter().map(|workspace| record(restore, workspace)));
        }
    }
    Ok((restored, conclude(estate, &analysis, Job::RunEngine, findings).declined(was_declined)))
}

fn find_backups<'v, 'a>(
    analysis: &'v Analysis<'a>,
    request: &Request,
    findings: &mut Vec<Finding>,
) -> Result<Vec<(&'v RootView<'a>, Backup)>> {
    let wanted = request.backup.and_then(|path| path.file_name()?.to_str());
    let mut backups = Vec::new();
    let mut known = BTreeSet::new();
    for view in &analysis.roots {
        let ids = backup::ids(&view.root.dir);
        let chosen = ids.iter().rfind(|id| wanted.is_none_or(|wanted| wanted == *id));
        match chosen.map(|id| Backup::open(&view.root.dir, id)) {
            Some(Ok(backup)) => backups.push((view, backup)),
            Some(Err(cause)) => findings.push(backup_failure(view.root, cause)),
            None => known.extend(ids),
        }
    }
    if backups.is_empty() && findings.is_empty() {
        return Err(Error::NoBackup { wanted: wanted.map(String::from), known });
    }
    Ok(backups)
}
