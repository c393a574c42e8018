//! The command line. Each command reads, decides, then applies or reports. Only this layer prints or exits.

mod args;
mod bump;
mod catalogue;
mod check;
mod config_file;
mod console;
mod error;
mod journey;
mod lock;
mod manual;
mod migration;
mod mirror;
mod pick;
mod restore;
mod runner;
mod scan;
mod session;
mod sources;
mod state;
mod upgrade;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::{args::Common, console::Console, error::Result, session::Session};
use crate::model::finding::Finding;

/// Upgrade, check and mirror the providers of a tree of Terraform or OpenTofu modules.
#[derive(Parser)]
#[command(
    name = "provup",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  provup upgrade --dry-run    Show what a tree needs to leave 0.12
  provup check                Judge sources, constraints and lock files
  provup mirror build DIR     Build one mirror for every root

Exit status: 0 done or clean, 1 a finding needs a person, 2 could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    Upgrade(Box<upgrade::Args>),
    Scan(scan::Args),
    #[command(subcommand)]
    State(state::Command),
    Verify(verify::Args),
    Check(check::Args),
    Bump(bump::Args),
    Lock(lock::Args),
    #[command(subcommand)]
    Mirror(mirror::Command),
    #[command(subcommand)]
    Catalogue(catalogue::Command),
    Completions(manual::Completions),
    Man(manual::Man),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done = 0,
    NeedsAPerson = 1,
    CouldNotRun = 2,
}

impl Status {
    fn of(findings: &[Finding]) -> Self {
        if findings.iter().any(Finding::is_error) { Self::NeedsAPerson } else { Self::Done }
    }
}

fn dispatch(command: Command, common: &Common, console: &Console) -> Result<Status> {
    let session = |paths: &args::Paths| Session::new(common, &paths.paths, console);
    let with_engine = |paths, engine: &runner::EngineArgs| {
        session(paths).and_then(|mut session| engine.inform(&mut session).map(|()| session))
    };
    match &command {
        Command::State(state::Command::Plan(args)) => state::plan(&with_engine(&args.paths, &args.engine)?, args),
        Command::State(state::Command::Apply(args)) => state::apply(&with_engine(&args.paths, &args.engine)?, args),
        Command::State(state::Command::Restore(args)) => restore::run(&with_engine(&args.paths, &args.engine)?, args),
        Command::Verify(args) => verify::run(&with_engine(&args.paths, &args.engine)?, args),
        Command::Upgrade(args) if args.journey.with_state => {
            upgrade::run(&with_engine(&args.paths, &args.journey.engine)?, args)
        }
        Command::Upgrade(args) => upgrade::run(&session(&args.paths)?, args),
        Command::Scan(args) => scan::run(&session(&args.paths)?, args),
        Command::Check(args) => check::run(&session(&args.paths)?, args),
        Command::Bump(args) => bump::run(&session(&args.paths)?, args),
        Command::Completions(args) => manual::completions(console, args),
        Command::Man(args) => manual::man(console, args),
        Command::Lock(args) => lock::run(&session(&args.paths)?, args),
        Command::Mirror(mirror::Command::Build(args)) => mirror::build(&session(&args.paths)?, args),
        Command::Mirror(mirror::Command::Verify(args)) => {
            mirror::verify(&Session::new(common, &args.paths, console)?, args)
        }
        Command::Catalogue(command) => catalogue::run(&Session::new(common, &[], console)?, command),
    }
}

pub fn run() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    // Reading is bound by the file system well before eight threads. If this fails, the default pool serves.
    let _ = rayon::ThreadPoolBuilder::new()
        .num_threads(std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8)))
        .build_global();
    let console = Console::new(&common);
    let status = dispatch(command, &common, &console).and_then(|status| console.finish().map(|()| status));
    ExitCode::from(status.unwrap_or_else(|error| {
        console.fail(&error);
        Status::CouldNotRun
    }) as u8)
}
