//! `provup verify`: plans every root and workspace, and judges each plan.

use std::collections::HashSet;

use super::{
    changes::ChangedSince,
    conclude::{Conclusion, Job, conclude},
    engines::{EngineOptions, Engines},
    error::{Error, Result},
    gather::Estate,
    load::LoadScope,
    root_plans::{Criteria, Plans, RootPlans},
    settings::Settings,
    ui::Ui,
};
use crate::{
    apply::{files, transaction::LockGuard},
    engine::{plan, workdir::Workdir},
    model::{
        finding::Finding,
        words::{count, listed},
    },
    plan::{
        analysis::RootView,
        state::{allow::Allow, readiness, readiness::Chosen},
        versions::{keep::keep_versions, proof::Requested},
    },
    report::verify::PlanRecord,
};

/// Stops the run before anything is written if the environment would make every plan a partial one.
pub(super) fn refuse_partial_plans() -> Result<()> {
    plan::variable_with_partial_plan_option().map_or(Ok(()), |name| Err(Error::PartialPlans(name)))
}

pub fn run(
    settings: &Settings,
    ui: &dyn Ui,
    engine: &EngineOptions,
    allow: &Allow,
    since: Option<&ChangedSince>,
) -> Result<(Vec<PlanRecord>, Conclusion)> {
    refuse_partial_plans()?;
    let mut estate = Estate::load(settings, ui, LoadScope::LOCAL)?;
    if estate.keep_to_changes(since)? {
        return Ok((Vec::new(), Conclusion::of(Vec::new())));
    }
    let engines = Engines::new(settings, ui, engine)?;
    engines.for_tree(&estate.tree)?;
    let analysis = estate.analyse_without_lookups();
    // With no PATH, a root in the working directory that has no state counts only if no other has one.
    let mut named = if settings.paths.is_empty() { Vec::new() } else { settings.tops.clone() };
    // The backend may be in what was not read.
    let unread = analysis.roots.iter().filter(|view| view.module.is_broken() || view.module.is_partial());
    named.extend(unread.map(|view| view.root.dir.clone()));
    let Chosen { mut roots, skipped } = readiness::choose_roots(&analysis, &named);
    if roots.is_empty() {
        roots = readiness::choose_roots(&analysis, &settings.tops).roots;
    }
    if roots.is_empty() && since.is_none() {
        return Err(Error::NothingToPlan);
    }
    let planned: HashSet<_> = roots.iter().map(|view| view.root.id).collect();
    let stateless = analysis.roots.iter().filter(|view| !view.root.has_state() && !planned.contains(&view.root.id));
    let passed_over: Vec<_> = stateless.map(|view| &view.root.path).collect();
    if !passed_over.is_empty() {
        ui.note(&format!(
            "not planned, with neither a backend nor a state: {} ({}{}); name one as PATH to plan it",
            count(passed_over.len(), "root"),
            listed(passed_over.iter().take(3)),
            if passed_over.len() > 3 { ", among others" } else { "" }
        ));
    }
    // The other engine's `init` would convert these lock files by itself, and take the newest versions.
    let converted: Vec<_> = roots.iter().copied().filter(|view| view.is_changing_engine()).collect();
    let mut locks = estate.complete(|| keep_versions(&estate.tree, &converted));
    locks.findings.extend(files::write(&mut locks.changes));
    if locks.findings.iter().any(Finding::is_error) {
        roots.retain(|view| !view.is_changing_engine());
    }
    let Plans { records, findings } = plan_roots(&engines, &roots, allow, InitLocks::Restore)?;
    Ok((records, conclude(&estate, &analysis, Job::RunEngine, [skipped, locks.findings, findings].concat())))
}

/// What becomes of the changes that `init` makes to a lock file.
#[derive(Clone, Copy)]
pub(super) enum InitLocks {
    Restore,
    Keep,
}

pub(super) fn plan_roots(engines: &Engines, roots: &[&RootView], allow: &Allow, locks: InitLocks) -> Result<Plans> {
    let workdirs = engines.workdirs(roots)?;
    let mut all = Plans::default();
    for plans in engines.each_root("Planning", &workdirs, |workdir| plan_root(workdir, allow, locks)) {
        all.records.extend(plans.records);
        all.findings.extend(plans.findings);
    }
    Ok(all)
}

fn plan_root(workdir: &Workdir, allow: &Allow, locks: InitLocks) -> Plans {
    let mut lock = LockGuard::new(workdir, None);
    let mut plans = match lock.around_init(|| workdir.init()) {
        Ok(()) => RootPlans::make(workdir, &mut lock),
        Err(failure) => RootPlans::failed(vec![workdir.explain(&failure, None)]),
    };
    let ended = match locks {
        InitLocks::Restore => lock.restore(),
        InitLocks::Keep => lock.keep(),
    };
    plans.errors.extend(ended.err().map(|failure| workdir.explain(&failure, None)));
    plans.judge(workdir.root, &Criteria { allow, requested: &Requested::default(), old: None, can_add_fix: false })
}
