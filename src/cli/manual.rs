//! `provup completions` and `provup man`.

use std::path::PathBuf;

use super::{
    console::Console,
    error::{Error, Result},
};
use crate::workflow::conclude::Status;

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

pub fn completions(console: &Console, mut cli: clap::Command, args: &Completions) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "provup", &mut script);
    console.print(&script);
    Ok(Status::Done)
}

pub fn man(console: &Console, cli: clap::Command, args: &Man) -> Result<Status> {
    let mut page = Vec::new();
    let written = match &args.dir {
        Some(dir) => std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(cli, dir)),
        None => clap_mangen::Man::new(cli).render(&mut page),
    };
    written.map_err(|cause| Error::new(format!("cannot write the man pages: {cause}"), "check --dir"))?;
    console.print(&page);
    Ok(Status::Done)
}
