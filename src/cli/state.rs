//! `provup state plan` and `provup state apply`.

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::Serialize;

use super::{
    Status,
    args::{Format, Moves, Output, Paths},
    error::{Error, Result},
    restore,
    runner::{self, EngineArgs, Runner},
    session::Session,
    sources::Sources,
};
use crate::{
    apply::{
        backup,
        engine::Program,
        migrate::{self, Job},
        workdir::summarise,
    },
    model::{
        finding::{self, Finding, Location, count},
        rule::Rule,
    },
    plan::{
        advice,
        analysis::{Analysis, RootView},
        migration::{self, ReadState},
        state::{self, StatePlan},
    },
    report::{self, json},
    tree::{ModuleId, Tree, paths},
};

/// Bring states in line with the code, and undo that
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  provup state plan --pull && provup state apply")]
pub enum Command {
    Plan(PlanArgs),
    Apply(ApplyArgs),
    Restore(restore::Args),
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum PlanFormat {
    Text,
    Json,
    Script,
}

/// List the provider replacements that each root and workspace needs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup state plan --pull --backend-config backend.hcl
  terraform state pull | provup state plan --state -
  provup state plan --format script > migrate.sh")]
pub struct PlanArgs {
    #[command(flatten)]
    pub paths: Paths,
    /// Read remote and encrypted states through the engine, which runs init
    #[arg(long)]
    pull: bool,
    /// Plan for this state file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "pull")]
    state: Option<PathBuf>,
    #[command(flatten)]
    moves: Moves,
    /// How to print the result
    #[arg(long, env = "PROVUP_FORMAT", default_value = "text")]
    format: PlanFormat,
    #[command(flatten)]
    pub engine: EngineArgs,
}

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

/// Back up every state, then replace its old provider addresses with the real engine
#[derive(clap::Args)]
#[command(after_help = "Example:\n  provup state apply --yes --old-engine ~/bin/terraform-0.12")]
pub struct ApplyArgs {
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    consent: Consent,
    /// Show the plan and change no state
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    moves: Moves,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    pub engine: EngineArgs,
}

type Readings = BTreeMap<ModuleId, Vec<ReadState>>;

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
fn read_states(runner: &Runner, roots: &[&RootView], findings: &mut Vec<Finding>) -> Readings {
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

fn plan_readings(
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
fn gather(sources: &mut Sources, readings: &Readings) {
    sources.gather(|analysis, _| {
        analysis.roots.iter().for_each(|view| drop(plan_readings(analysis, view, readings, &mut Vec::new())))
    });
}

fn read_given(session: &Session, analysis: &Analysis, path: &Path) -> Result<Readings> {
    let is_stdin = path == Path::new("-");
    let summary = if is_stdin { summarise(io::stdin().lock()) } else { File::open(path).and_then(summarise) };
    let summary = summary.map_err(|cause| {
        Error::new(
            format!("cannot read the state {}: {cause}", path.display()),
            "give it a state file, or the output of `state pull`",
        )
    })?;
    let named = analysis.roots.iter().find(|view| analysis.roots.len() == 1 || session.tops.contains(&view.module.dir));
    let root = named
        .ok_or_else(|| Error::new("--state needs to know which root the state belongs to", "name that root as PATH"))?;
    let file = (!is_stdin).then(|| paths::joined(&session.cwd, path));
    Ok(Readings::from([(
        root.id,
        vec![ReadState { workspace: "default".to_owned(), file, is_encrypted: false, summary }],
    )]))
}

pub fn plan(session: &Session, args: &PlanArgs) -> Result<Status> {
    if args.format == PlanFormat::Script && args.state.as_deref() == Some(Path::new("-")) {
        return Err(Error::new(
            "a script cannot tell which workspace standard input came from",
            "use --pull, or give --state a file",
        ));
    }
    let tree = match session.load() {
        Err(_) if args.state.is_some() && args.paths.paths.is_empty() => {
            Tree::blank_root(session.cwd.clone(), session.no_tree().engine)
        }
        loaded => loaded?,
    };
    let mut sources = Sources::new(session, &tree, session.policy(&tree, &args.moves.moves, &Default::default())?)?;
    sources.gather(|analysis, _| {
        analysis
            .roots
            .iter()
            .for_each(|view| drop(state::plan_root(analysis, view, true, &advice::Hits::new(), &mut Vec::new())))
    });
    let mut findings = tree.findings.clone();
    let analysis = Analysis::new(sources.facts());
    let roots = migration::chosen_roots(&analysis, &session.tops, &mut findings);
    let readings = match &args.state {
        Some(path) => read_given(session, &analysis, path)?,
        None if args.pull && roots.iter().any(|view| view.root.has_unread_state()) => {
            read_states(&Runner::new(session, &args.engine, tree.engine)?, &roots, &mut findings)
        }
        None => Readings::new(),
    };
    let chosen: Vec<_> = if args.state.is_some() {
        readings.keys().copied().collect()
    } else {
        roots.iter().map(|view| view.id).collect()
    };
    gather(&mut sources, &readings);

    let (analysis, mut states) = (Analysis::new(sources.facts()), Vec::new());
    for view in analysis.roots.iter().filter(|view| chosen.binary_search(&view.id).is_ok()) {
        let known = findings.len();
        let plans = match readings.contains_key(&view.id) || (args.pull && view.root.has_unread_state()) {
            true => plan_readings(&analysis, view, &readings, &mut findings),
            false => state::plan_root(&analysis, view, true, &advice::Hits::new(), &mut findings),
        };
        // Code that is still to be upgraded keeps nobody from looking.
        let soften =
            |finding: Finding| if finding.rule == Rule::NotUpgraded { finding.into_warning() } else { finding };
        findings.extend(migration::obstacles(&analysis, view).into_iter().map(soften));
        // The first write is one-way, so a script leaves out a root that it could not finish.
        if args.format != PlanFormat::Script || !findings[known..].iter().any(Finding::is_error) {
            states.extend(plans);
        }
    }
    findings.extend(
        advice::registry_failures(&sources.answers.failures, advice::FELL_BACK)
            .into_iter()
            .chain(analysis.resolution.conflicts.iter().cloned()),
    );
    finding::settle(&mut findings);

    let console = session.console;
    match args.format {
        PlanFormat::Json => console.print(&document(&tree, &states, &[], &findings)),
        PlanFormat::Script => {
            let program = args
                .engine
                .engine_path
                .as_ref()
                .map(|path| runner::probe(&session.cwd, path, "--engine-path"))
                .transpose()?;
            let program = program.map_or(tree.engine.to_string(), |program| program.path.display().to_string());
            console.print(
                report::script::write(&tree, &states, &program, &session.backend_config, args.state.is_some())
                    .as_bytes(),
            );
            console.aside(|page| report::findings::write(page, &findings));
        }
        PlanFormat::Text => {
            let mut page = console.page();
            let pending = report::state::plan(&mut page, &tree, &states);
            report::findings::write(&mut page, &findings);
            page.gap();
            let next = if pending > 0 && args.state.is_none() { " `provup state apply` makes them." } else { "" };
            page.paragraph(&format!("Replacements are needed in {pending} of {}.{next}", count(states.len(), "state")));
            console.show(page);
        }
    }
    Ok(Status::of(&findings))
}

#[derive(Serialize)]
pub struct Done {
    root: std::sync::Arc<str>,
    workspace: String,
    backup: Option<String>,
}

fn document(tree: &Tree, states: &[StatePlan], migrated: &[Done], findings: &[Finding]) -> Vec<u8> {
    let states: Vec<_> = states.iter().map(|state| json::StateRecord::new(tree, state, true)).collect();
    json::document(serde_json::json!({"states": states, "migrated": migrated}), findings)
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

pub fn apply(session: &Session, args: &ApplyArgs) -> Result<Status> {
    let tree = session.load()?;
    let runner = Runner::new(session, &args.engine, tree.engine)?;
    let mut sources = Sources::new(session, &tree, session.policy(&tree, &args.moves.moves, &Default::default())?)?;
    let result = migrate(
        session,
        &mut sources,
        &runner,
        &Request { consent: &args.consent, dry_run: args.dry_run, format: args.output.format },
    )?;
    let mut findings = [&tree.findings[..], &result.findings].concat();
    finding::settle(&mut findings);
    match args.output.format {
        Format::Json => session.console.print(&document(&tree, &result.states, &result.done, &findings)),
        Format::Text => session.console.section(|page| report::findings::write(page, &findings)),
    }
    Ok(result.status(&findings))
}
