//! `provup state apply`: reads the states, proposes the replacements, asks, and makes them.

use std::{collections::BTreeSet, time::SystemTime};

use super::{
    conclude::{Conclusion, Job, conclude},
    engines::{EngineOptions, Engines},
    error::Result,
    gather::Estate,
    read_states, turn,
    ui::Consent,
};
use crate::{
    apply::{
        backup,
        migrate::{RootMigration, lost_in_interruption},
        prepare,
        transaction::LockGuard,
    },
    engine::{failure::FailureKind, workdir::Workdir},
    model::{
        finding::Finding,
        location::Location,
        rule::Rule,
        words::{count, listed},
    },
    plan::{
        analysis::{Analysis, RootView},
        state::{
            readiness,
            readiness::Chosen,
            replace::{Planner, StatePlan},
        },
    },
    report::state::{Done, Ending, Migration},
    tree::{RootId, Tree},
};

pub struct Request<'a> {
    pub engine: &'a EngineOptions,
    pub consent: Consent,
    pub dry_run: bool,
}

/// What is about to be done, to be shown before the question.
pub struct Proposal<'a> {
    pub tree: &'a Tree,
    pub states: &'a [StatePlan],
    /// Those so far. They come again in the conclusion.
    pub findings: &'a [Finding],
    pub will_ask: bool,
}

/// What the engine must make of a root's code before its states are touched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    /// Only what the state commands need.
    Loads,
    IsValid,
}

pub(super) struct Migrated {
    pub migration: Migration,
    /// The roots whose states now all agree with the code.
    pub settled: BTreeSet<RootId>,
    pub findings: Vec<Finding>,
}

pub fn run(estate: &Estate, request: &Request, show: &mut dyn FnMut(Proposal)) -> Result<(Migration, Conclusion)> {
    turn::refuse_unfinished(estate)?;
    let engines = Engines::new(estate.settings, estate.ui, request.engine)?;
    engines.for_tree(&estate.tree)?;
    let analysis = estate.analyse();
    let Migrated { migration, findings, .. } = migrate(estate, &analysis, &engines, request, Code::Loads, show)?;
    let conclusion =
        conclude(estate, &analysis, Job::StateApply, findings).declined(migration.ending == Ending::Declined);
    Ok((migration, conclusion))
}

pub(super) fn migrate(
    estate: &Estate,
    analysis: &Analysis,
    engines: &Engines,
    request: &Request,
    code: Code,
    show: &mut dyn FnMut(Proposal),
) -> Result<Migrated> {
    let (mut result, jobs) = plan(estate, analysis, engines, code)?;
    let will_ask = request.consent == Consent::Ask && !request.dry_run && !jobs.is_empty();
    show(Proposal { tree: &estate.tree, states: &result.migration.states, findings: &result.findings, will_ask });
    result.migration.ending = if jobs.is_empty() && result.findings.iter().any(Finding::is_error) {
        Ending::Blocked
    } else if jobs.is_empty() {
        Ending::NotNeeded
    } else if request.dry_run {
        Ending::DryRun
    } else if request.consent.obtain(estate.ui, &question(&jobs))? {
        apply(engines, &jobs, &mut result);
        Ending::Ran
    } else {
        Ending::Declined
    };
    Ok(result)
}

fn plan<'a>(
    estate: &Estate,
    analysis: &'a Analysis,
    engines: &'a Engines,
    code: Code,
) -> Result<(Migrated, Vec<RootMigration<'a>>)> {
    let Chosen { mut roots, skipped: mut findings } = readiness::choose_roots(analysis, &[]);
    roots.retain(|view| {
        let obstacles = readiness::obstacles(analysis, view);
        findings.extend_from_slice(&obstacles);
        obstacles.is_empty()
    });
    let readings = read_states::read(engines, &roots)?;
    findings.extend(readings.findings);
    if code == Code::IsValid {
        keep_valid(engines, &mut roots, &mut findings)?;
    }
    let read: Vec<_> = roots.iter().filter_map(|&view| Some((view, readings.by_root.get(&view.root.id)?))).collect();
    // A state may hold providers that the code has dropped, and those may need a lookup.
    let planned: Vec<_> =
        estate.complete(|| read.iter().map(|(view, states)| Planner { analysis, view }.plan_read(states)).collect());

    let migration = Migration { states: Vec::new(), done: Vec::new(), ending: Ending::NotNeeded };
    let mut result = Migrated { migration, settled: BTreeSet::new(), findings };
    let mut jobs = Vec::new();
    for ((view, read), mut planned) in read.into_iter().zip(planned) {
        let workdir = engines.workdir(view)?;
        planned.findings.extend(lost_in_interruption(&workdir, read));
        let is_blocked = planned.findings.iter().any(Finding::is_error);
        result.findings.append(&mut planned.findings);
        if is_blocked {
            continue;
        }
        let pending = read.iter().zip(&planned.states).filter(|(_, plan)| !plan.replace.is_empty());
        let states: Vec<_> = pending.map(|(state, plan)| (state.clone(), plan.replace.clone())).collect();
        result.migration.states.extend(planned.states);
        if states.is_empty() {
            result.settled.insert(view.root.id);
            continue;
        }
        let job = RootMigration { workdir, states, is_prepared: view.root.has_unread_state() };
        if engines.old.is_none() {
            result.findings.extend(no_way_back(&job));
        }
        jobs.push(job);
    }
    Ok((result, jobs))
}

/// Keeps the roots whose code the engine accepts, and reports all that it says of the others.
fn keep_valid<'a>(engines: &'a Engines, roots: &mut Vec<&RootView<'a>>, findings: &mut Vec<Finding>) -> Result<()> {
    let workdirs = engines.workdirs(roots)?;
    for (workdir, problems) in workdirs.iter().zip(engines.each("Validating", &workdirs, validate)) {
        let Some(position) = roots.iter().position(|view| view.root.id == workdir.root.id) else { continue };
        if !problems.is_empty() {
            let engine = format!("{} {}", workdir.program.engine, workdir.program.version);
            findings.extend(problems);
            readiness::report_invalid(roots.remove(position), &engine, findings);
        }
    }
    Ok(())
}

/// Leaves the lock file as it was.
fn validate(workdir: &Workdir) -> Vec<Finding> {
    // Terragrunt generates a unit's files when it runs `init`, as it has for a state that only the engine can read.
    if workdir.root.unit().is_some()
        && !workdir.root.has_unread_state()
        && let Err(failure) = prepare::for_state_commands(workdir)
        && !failure.has(&FailureKind::Code)
    {
        return workdir.explain_all(&failure);
    }
    let mut lock = LockGuard::new(workdir, None);
    let results = [lock.around_init(|| workdir.validate_apart()), lock.restore()];
    results.iter().filter_map(|result| result.as_ref().err()).flat_map(|failure| workdir.explain_all(failure)).collect()
}

/// The warning for a remote legacy state that only the new engine is there to pull.
fn no_way_back(job: &RootMigration) -> Option<Finding> {
    let mut remote = job.states.iter().filter(|(state, _)| state.file.is_none());
    remote.any(|(_, steps)| steps.iter().any(|step| step.from.is_legacy())).then(|| {
        let message = "a remote state's backup is pulled by the new engine, and the old binary will refuse that copy";
        let at = Location::whole(job.workdir.root.path.clone());
        Finding::new(Rule::BackupFormat, at, message, "pass --old-engine PATH to keep a way back to 0.12")
    })
}

fn question(jobs: &[RootMigration]) -> String {
    let pending = count(jobs.iter().map(|job| job.states.len()).sum(), "state");
    let programs = jobs.iter().map(|job| format!("{} {}", job.workdir.program.engine, job.workdir.program.version));
    format!("Back up and migrate {pending} with {}?", listed(programs.collect::<BTreeSet<_>>()))
}

fn apply<'a>(engines: &'a Engines, jobs: &[RootMigration<'a>], result: &mut Migrated) {
    let id = backup::new_id(SystemTime::now());
    for (job, outcome) in jobs.iter().zip(engines.each("Migrating", jobs, |job| job.run(engines.old.as_ref(), &id))) {
        let root = job.workdir.root;
        let done = |workspace| Done { root: root.path.clone(), workspace, backup: outcome.backup.clone() };
        result.migration.done.extend(outcome.migrated.into_iter().map(done));
        if outcome.findings.is_empty() {
            result.settled.insert(root.id);
        }
        result.findings.extend(outcome.findings);
    }
}
