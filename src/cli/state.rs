//! `provup state plan` and `provup state apply`.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use super::{
    Status,
    args::{Format, Moves, Output, Paths},
    error::{Error, Result},
    migration::{Consent, Done, Readings, Request, gather, migrate, plan_readings, read_states},
    restore, runner,
    runner::{EngineArgs, Runner},
    session::Session,
    sources::Sources,
};
use crate::{
    apply::workdir::summarise,
    model::{finding, finding::Finding, rule::Rule, words::count},
    os::paths,
    plan::{advice, analysis::Analysis, migration, migration::ReadState, state, state::StatePlan},
    report,
    report::json,
    tree::Tree,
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
    let mut sources =
        Sources::with_policy(session, &tree, session.policy(&tree, &args.moves.moves, &Default::default())?)?;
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
        advice::registry_failures(sources.answers.failures(), advice::FELL_BACK)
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

fn document(tree: &Tree, states: &[StatePlan], migrated: &[Done], findings: &[Finding]) -> Vec<u8> {
    let states: Vec<_> = states.iter().map(|state| json::StateRecord::new(tree, state, true)).collect();
    json::document(serde_json::json!({"states": states, "migrated": migrated}), findings)
}

pub fn apply(session: &Session, args: &ApplyArgs) -> Result<Status> {
    let tree = session.load()?;
    let runner = Runner::new(session, &args.engine, tree.engine)?;
    let mut sources =
        Sources::with_policy(session, &tree, session.policy(&tree, &args.moves.moves, &Default::default())?)?;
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
