//! Reading and migrating the states of many roots, for `provup state` and `provup upgrade --with-state`.

use std::{collections::BTreeMap, path::PathBuf, time::SystemTime};

use serde::Serialize;

use super::{
    Status,
    args::Format,
    error::{Error, Result},
    runner,
    runner::Runner,
    session::Session,
    sources::Sources,
};
use crate::{
    apply::{backup, engine::Program, migrate, migrate::Job},
    model::{finding::Finding, location::Location, rule::Rule, words::count},
    plan::{
        analysis::{Analysis, RootView},
        migration,
        migration::ReadState,
        state::StatePlan,
    },
    report,
    tree::ModuleId,
};

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask before changing a state
    #[arg(short, long)]
    pub yes: bool,
    /// The engine that wrote the states, so that it can read a remote state's backup
    #[arg(long, value_name = "PATH")]
    old_engine: Option<PathBuf>,
}

impl Consent {
    pub fn old_engine(&self, session: &Session) -> Result<Option<Program>> {
        self.old_engine.as_ref().map(|path| runner::probe(&session.cwd, path, "--old-engine")).transpose()
    }

    pub fn check_possible(&self, session: &Session) -> Result<()> {
        let why = "a state is changed only with consent, and there is no terminal to ask on";
        (self.yes || session.console.can_ask())
            .then_some(())
            .ok_or_else(|| Error::new(why, "pass --yes, or look first with --dry-run"))
    }

    pub fn ask(&self, session: &Session, question: &str) -> Result<bool> {
        self.check_possible(session).map(|()| self.yes || session.console.confirm(question))
    }
}

pub type Readings = BTreeMap<ModuleId, Vec<ReadState>>;

fn local_states(view: &RootView) -> Vec<ReadState> {
    let plain = view.root.states.iter().filter_map(|state| Some((state, state.summary()?.clone())));
    plain
        .map(|(state, summary)| ReadState {
            workspace: state.workspace.clone(),
            file: Some(state.file.clone()),
            is_encrypted: false,
            summary,
        })
        .collect()
}

/// Reads the states of `roots`, through the engine where it takes that. A root that fails is left out.
pub fn read_states(runner: &Runner, roots: &[&RootView], findings: &mut Vec<Finding>) -> Readings {
    let read = |view: &&RootView| {
        let workdir = runner.workdir(view);
        if view.root.has_unread_state() {
            workdir.read_all().map_err(|failure| workdir.explain(&failure, None))
        } else {
            Ok(local_states(view))
        }
    };
    let results = roots.iter().zip(runner.each("Reading states", roots, read));
    results
        .filter_map(|(view, states)| Some((view.id, states.map_err(|finding| findings.push(finding)).ok()?)))
        .collect()
}

pub fn plan_readings(
    analysis: &Analysis,
    view: &RootView,
    readings: &Readings,
    findings: &mut Vec<Finding>,
) -> Vec<StatePlan> {
    readings
        .get(&view.id)
        .into_iter()
        .flatten()
        .map(|state| migration::plan_read(analysis, view, state, findings))
        .collect()
}

/// A state may hold providers that the code has dropped, and those may need a lookup.
pub fn gather(sources: &mut Sources, readings: &Readings) {
    sources.gather(|analysis, _| {
        analysis.roots.iter().for_each(|view| drop(plan_readings(analysis, view, readings, &mut Vec::new())))
    });
}

#[derive(Serialize)]
pub struct Done {
    root: std::sync::Arc<str>,
    workspace: String,
    backup: Option<String>,
}

pub struct Request<'a> {
    pub consent: &'a Consent,
    pub dry_run: bool,
    pub format: Format,
}

#[derive(Default)]
pub struct Migrated {
    pub states: Vec<StatePlan>,
    pub done: Vec<Done>,
    /// The roots whose states now all agree with the code.
    pub settled: Vec<ModuleId>,
    pub was_declined: bool,
    pub findings: Vec<Finding>,
}

/// Reads, shows, asks, migrates. In text form it prints all but the findings.
pub fn migrate(session: &Session, sources: &mut Sources, runner: &Runner, request: &Request) -> Result<Migrated> {
    let (tree, old_engine, mut result) = (sources.tree, request.consent.old_engine(session)?, Migrated::default());
    sources.gather(|_, _| {});
    let analysis = Analysis::new(sources.facts());
    let mut roots = migration::chosen_roots(&analysis, &[], &mut result.findings);
    roots.retain(|view| {
        let obstacles = migration::obstacles(&analysis, view);
        result.findings.extend_from_slice(&obstacles);
        obstacles.is_empty()
    });
    let readings = read_states(runner, &roots, &mut result.findings);
    gather(sources, &readings);

    let (analysis, mut jobs) = (Analysis::new(sources.facts()), Vec::new());
    for (view, read) in analysis.roots.iter().filter_map(|view| Some((view, readings.get(&view.id)?))) {
        let mut findings: Vec<_> = migrate::lost_in_interruption(view.module, read).into_iter().collect();
        let plans = plan_readings(&analysis, view, &readings, &mut findings);
        let states: Vec<_> = read
            .iter()
            .zip(&plans)
            .filter(|(_, plan)| !plan.replace.is_empty())
            .map(|(state, plan)| (state.clone(), plan.replace.clone()))
            .collect();
        if !findings.iter().any(Finding::is_error) {
            if old_engine.is_none()
                && states
                    .iter()
                    .any(|(state, steps)| state.file.is_none() && steps.iter().any(|step| step.from.is_legacy()))
            {
                let message =
                    "a remote state's backup is pulled by the new engine, and the old binary will refuse that copy";
                findings.push(Finding::new(
                    Rule::BackupFormat,
                    Location::whole(view.module.path.clone()),
                    message,
                    "pass --old-engine PATH to keep a way back to 0.12",
                ));
            }
            match states.is_empty() {
                true => result.settled.push(view.id),
                false => jobs.push((
                    view.id,
                    Job { workdir: runner.workdir(view), states, is_prepared: view.root.has_unread_state() },
                )),
            }
            result.states.extend(plans);
        }
        result.findings.extend(findings);
    }

    let (console, is_text) = (session.console, request.format == Format::Text);
    let will_ask = !request.consent.yes && !request.dry_run && !jobs.is_empty();
    let show_plan = |page: &mut report::text::Page| {
        report::state::plan(
            page,
            tree,
            if page.is_quiet() && !will_ask && !request.dry_run { &[] } else { &result.states },
        );
        report::findings::write(page, if will_ask { &result.findings } else { &[] });
    };
    if is_text {
        console.section(show_plan);
    } else if will_ask {
        console.aside(show_plan);
    }
    let pending = count(jobs.iter().map(|(_, job)| job.states.len()).sum(), "state");
    let Program { engine, version, .. } = &runner.program;
    let summary = if jobs.is_empty() && result.findings.iter().any(Finding::is_error) {
        "No state was changed.".to_owned()
    } else if jobs.is_empty() {
        format!("No replacement is needed in {}.", count(result.states.len(), "state"))
    } else if request.dry_run {
        format!("Would migrate {pending}.")
    } else if !request.consent.ask(session, &format!("Back up and migrate {pending} with {engine} {version}?"))? {
        result.was_declined = true;
        "No state was changed.".to_owned()
    } else {
        let id = backup::new_id(SystemTime::now());
        for ((root, _), outcome) in
            jobs.iter().zip(runner.each("Migrating", &jobs, |(_, job)| job.run(old_engine.as_ref(), &id)))
        {
            let done = |workspace| Done { root: tree[*root].path.clone(), workspace, backup: outcome.backup.clone() };
            result.done.extend(outcome.migrated.iter().cloned().map(done));
            result.settled.extend(outcome.findings.is_empty().then_some(*root));
            result.findings.extend(outcome.findings);
        }
        format!(
            "Migrated and confirmed {} of {pending}. The backups are in each root's .provup/backups, and `provup state restore` puts them back.",
            result.done.len()
        )
    };
    if is_text {
        console.section(|page| page.paragraph(&summary));
    }
    Ok(result)
}

impl Migrated {
    pub fn status(&self, findings: &[Finding]) -> Status {
        if self.was_declined { Status::NeedsAPerson } else { Status::of(findings) }
    }
}
