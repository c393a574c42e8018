//! `provup completions` and `provup man`.

use std::path::PathBuf;

use clap::CommandFactory;

use super::{
    Cli, Status,
    console::Console,
    error::{Error, Result},
};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  provup completions bash > ~/.local/share/bash-completion/completions/provup")]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Print the man page, or write one for every command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  provup man --dir ~/.local/share/man/man1")]
pub struct Man {
    /// Write all the pages into this directory
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub fn completions(console: &Console, args: &Completions) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "provup", &mut script);
    console.print(&script);
    Ok(Status::Done)
}

pub fn man(console: &Console, args: &Man) -> Result<Status> {
    let mut page = Vec::new();
    let written = match &args.dir {
        Some(dir) => std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(Cli::command(), dir)),
        None => clap_mangen::Man::new(Cli::command()).render(&mut page),
    };
    written.map_err(|cause| Error::new(format!("cannot write the man pages: {cause}"), "check --dir"))?;
    console.print(&page);
    Ok(Status::Done)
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
