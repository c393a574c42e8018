//! `provup state plan` and `provup state apply`.

use std::path::{Path, PathBuf};

use super::{
    args::{Format, Moves, Output, Paths},
    console::Console,
    engine_args::{ConsentArgs, EngineArgs},
    error::Result,
    restore,
    session::Session,
};
use crate::{
    model::rule::Severity,
    os::paths,
    report,
    report::{excerpt::Excerpts, json, script::Script, text::Page},
    workflow::{
        conclude::{Conclusion, Status},
        engines,
        error::Named,
        load::LoadScope,
        migrate,
        migrate::Proposal,
        state_plan,
        state_plan::States,
    },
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
    consent: ConsentArgs,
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

pub fn plan(mut session: Session, args: &PlanArgs) -> Result<Status> {
    session.add_engine(&args.engine)?;
    session.add_moves(&args.moves);
    let states = match &args.state {
        Some(path) if path == Path::new("-") => States::Stdin,
        Some(path) => States::File(path),
        None if args.pull => States::Pulled,
        None => States::Local,
    };
    let request = state_plan::Request {
        states,
        is_for_script: args.format == PlanFormat::Script,
        engine: &args.engine.options(),
    };
    let console = session.console;
    let settings = &session.settings;
    let estate = state_plan::load(settings, console, &request)?;
    let (plans, Conclusion { findings, status, .. }) = state_plan::run(&estate, &request)?;

    let tree = &estate.tree;
    match args.format {
        PlanFormat::Json => console.print(&json::document(report::state::json(tree, &plans, &[]), &findings)),
        PlanFormat::Script => {
            let named = args.engine.engine_path.as_ref().map(|path| engines::probe(&settings.cwd, path, Named::Engine));
            let script = Script {
                program: named.transpose()?,
                terragrunt: args.engine.terragrunt_path.as_ref().map(|path| paths::file_from(&settings.cwd, path)),
                backend_config: &settings.backend_config,
                variables: &session.settings.engine_variables,
                is_loose: states.is_given(),
            };
            console.print(script.write(tree, &plans).as_bytes());
            console.aside(|page| report::findings::write(page, &findings));
        }
        PlanFormat::Text => console.section(|page| {
            report::state::plan(page, tree, &plans);
            report::findings::write_with(page, &findings, Severity::Error, Some(&Excerpts::of_labels(&tree.cwd, &[])));
            report::state::verdict(page, &plans, !states.is_given());
        }),
    }
    Ok(status)
}

/// A person who is asked sees the plan and the findings so far, whatever the format.
pub fn show_proposal(console: &Console, proposal: Proposal, format: Format, dry_run: bool) {
    let write = |page: &mut Page| {
        if !page.is_quiet() || proposal.will_ask || dry_run {
            report::state::plan(page, proposal.tree, proposal.states);
        }
        if proposal.will_ask {
            report::findings::write(page, proposal.findings);
        }
    };
    match format {
        Format::Text => console.section(write),
        Format::Json if proposal.will_ask => console.aside(write),
        Format::Json => {}
    }
}

pub fn apply(mut session: Session, args: &ApplyArgs) -> Result<Status> {
    session.add_engine(&args.engine)?;
    session.add_moves(&args.moves);
    let request = migrate::Request {
        engine: &args.consent.options(&args.engine),
        consent: args.consent.consent(),
        dry_run: args.dry_run,
    };
    let console = session.console;
    let format = args.output.format;
    let estate = session.load(LoadScope::USUAL)?;
    let (migration, Conclusion { findings, status, .. }) =
        migrate::run(&estate, &request, &mut |proposal| show_proposal(console, proposal, format, args.dry_run))?;
    if format == Format::Json {
        console
            .print(&json::document(report::state::json(&estate.tree, &migration.states, &migration.done), &findings));
    } else {
        console.section(|page| migration.text(page));
        console.section(|page| report::findings::write(page, &findings));
    }
    Ok(status)
}
