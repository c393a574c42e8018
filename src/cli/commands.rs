//! The commands, and which one runs.

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use super::{
    args::Common, bump, catalogue, check, console::Console, error::Result, impact, lock, manual, mirror, restore, scan,
    session::Session, state, upgrade, verify,
};
use crate::workflow::conclude::Status;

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
    Impact(impact::Args),
    Bump(bump::Args),
    Lock(lock::Args),
    #[command(subcommand)]
    Mirror(mirror::Command),
    #[command(subcommand)]
    Catalogue(catalogue::Command),
    Completions(manual::Completions),
    Man(manual::Man),
}

fn dispatch(command: Command, common: &Common, console: &Console) -> Result<Status> {
    let session = |paths: &[PathBuf]| Session::new(common, paths, console);
    match &command {
        Command::Upgrade(args) => upgrade::run(session(&args.paths.paths)?, args),
        Command::Scan(args) => scan::run(session(&args.paths.paths)?, args),
        Command::State(state::Command::Plan(args)) => state::plan(session(&args.paths.paths)?, args),
        Command::State(state::Command::Apply(args)) => state::apply(session(&args.paths.paths)?, args),
        Command::State(state::Command::Restore(args)) => restore::run(session(&args.paths.paths)?, args),
        Command::Verify(args) => verify::run(session(&args.paths.paths)?, args),
        Command::Check(args) => check::run(session(&args.paths.paths)?, args),
        Command::Impact(args) => impact::run(session(&args.paths.paths)?, args),
        Command::Bump(args) => bump::run(session(&args.paths.paths)?, args),
        Command::Lock(args) => lock::run(session(&args.paths.paths)?, args),
        Command::Mirror(mirror::Command::Build(args)) => mirror::build(session(&args.paths.paths)?, args),
        Command::Mirror(mirror::Command::Verify(args)) => mirror::verify(session(&args.paths)?, args),
        Command::Catalogue(command) => catalogue::run(session(&[])?, command),
        Command::Completions(args) => manual::completions(console, Cli::command(), args),
        Command::Man(args) => manual::man(console, Cli::command(), args),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_help_has_an_example() {
        Cli::command().debug_assert();
        let mut commands = vec![Cli::command()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains("Example") && help.contains("provup "), "{}", command.get_name());
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
