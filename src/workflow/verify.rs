//! `provup verify`: plans every root and workspace, and judges each plan.

use std::collections::HashSet;

use super::{
    changes::ChangedSince,
    conclude::{Conclusion, Job, conclude},
    engines::{EngineOptions, Engines},
    error::{Error, Result},
    gather::Estate,
    load::LoadScope,
    settings::Settings,
    ui::Ui,
};
use crate::{
    apply::{files, transaction::LockGuard},
    engine::{plan, plan::PlanRun, workdir::Workdir},
    model::{
        finding::Finding,
        location::Location,
        rule::Rule,
        words::{count, listed},
    },
    plan::{
        analysis::RootView,
        state::{
            explain,
            explain::{Action, PlannedChange},
            readiness,
            readiness::Chosen,
        },
        versions::{keep::keep_versions, proof::Requested},
    },
    report::verify::{PlanRecord, Verdict, tally},
};

pub struct PlanOptions {
    /// The kinds of change that do not fail the run.
    pub allow: Vec<Action>,
}

#[derive(Default)]
pub(super) struct Plans {
    pub records: Vec<PlanRecord>,
    pub findings: Vec<Finding>,
}

/// Stops the run before anything is written if the environment would make every plan a partial one.
pub(super) fn refuse_partial_plans() -> Result<()> {
    plan::variable_with_partial_plan_option().map_or(Ok(()), |name| Err(Error::PartialPlans(name)))
}

pub fn run(
    settings: &Settings,
    ui: &dyn Ui,
    engine: &EngineOptions,
    options: &PlanOptions,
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
    let Plans { records, findings } = plan_roots(&engines, &roots, options, InitLocks::Restore)?;
    Ok((records, conclude(&estate, &analysis, Job::RunEngine, [skipped, locks.findings, findings].concat())))
}

/// What becomes of the changes that `init` makes to a lock file.
#[derive(Clone, Copy)]
pub(super) enum InitLocks {
    Restore,
    Keep,
}

pub(super) fn plan_roots(
    engines: &Engines,
    roots: &[&RootView],
    options: &PlanOptions,
    locks: InitLocks,
) -> Result<Plans> {
    let workdirs = engines.workdirs(roots)?;
    let mut all = Plans::default();
    for plans in engines.each("Planning", &workdirs, |workdir| plan_root(workdir, options, locks)) {
        all.records.extend(plans.records);
        all.findings.extend(plans.findings);
    }
    Ok(all)
}

fn plan_root(workdir: &Workdir, options: &PlanOptions, locks: InitLocks) -> Plans {
    let mut lock = LockGuard::new(workdir, None);
    let mut plans = match lock.around_init(|| workdir.init()) {
        Ok(()) => plan_workspaces(workdir, &mut lock, options, &Requested::default()),
        Err(failure) => Plans { records: Vec::new(), findings: vec![workdir.explain(&failure, None)] },
    };
    let ended = match locks {
        InitLocks::Restore => lock.restore(),
        InitLocks::Keep => lock.keep(),
    };
    plans.findings.extend(ended.err().map(|failure| workdir.explain(&failure, None)));
    plans
}

/// Needs an `init` first. What is `requested` is allowed too.
pub(super) fn plan_workspaces(
    workdir: &Workdir,
    lock: &mut LockGuard,
    options: &PlanOptions,
    requested: &Requested,
) -> Plans {
    let mut plans = Plans::default();
    let is_allowed = |change: &PlannedChange| change.action.is_covered_by(&options.allow) || requested.has(change);
    match workdir.workspaces() {
        Ok(workspaces) => workspaces.into_iter().for_each(|name| plans.add_workspace(workdir, lock, name, &is_allowed)),
        Err(failure) => plans.findings.push(workdir.explain(&failure, None)),
    }
    plans
}

impl Plans {
    fn add_workspace(
        &mut self,
        workdir: &Workdir,
        lock: &mut LockGuard,
        workspace: String,
        is_allowed: &dyn Fn(&PlannedChange) -> bool,
    ) {
        let run = lock.around_init(|| workdir.init_again_for(&workspace)).and_then(|()| workdir.plan(&workspace));
        let changes = match &run {
            Ok(PlanRun::Complete(plan) | PlanRun::Incomplete(plan, _)) => explain::changes(plan),
            Err(_) => Vec::new(),
        };
        let is_allowed = !changes.is_empty() && changes.iter().all(is_allowed);
        let verdict = match run {
            Err(failure) => {
                self.findings.push(workdir.explain(&failure, Some(&workspace)));
                Verdict::Failed
            }
            Ok(PlanRun::Incomplete(_, failure)) => {
                self.findings.extend(failure.problems.iter().map(|problem| workdir.explain_stop(problem, &workspace)));
                Verdict::Failed
            }
            Ok(PlanRun::Complete(plan)) if changes.is_empty() && !explain::has_unlisted_changes(&plan) => {
                Verdict::Empty
            }
            Ok(_) if is_allowed => Verdict::Allowed,
            Ok(_) => {
                let message = format!("the plan of workspace {workspace} is not empty: {}", tally(&changes));
                let help = "do not apply until each change is understood; --allow accepts whole kinds of change";
                self.findings.push(Finding::new(
                    Rule::PlanNotEmpty,
                    Location::whole(workdir.root.path.clone()),
                    message,
                    help,
                ));
                Verdict::Changes
            }
        };
        self.records.push(PlanRecord { root: workdir.root.path.clone(), workspace, verdict, changes });
    }
}
