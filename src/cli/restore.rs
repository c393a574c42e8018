//! `provup state restore`.

use std::path::PathBuf;

use super::{
    args::{Format, Output, Paths},
    engine_args::{ConsentArgs, EngineArgs},
    error::Result,
    session::Session,
};
use crate::{
    report,
    report::{json, restore::Restoration},
    workflow,
    workflow::{
        conclude::{Conclusion, Status},
        load::LoadScope,
    },
};

/// Put back the states that a migration saved
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup state restore
  provup state restore envs/prod --backup 20260301T093000.120Z --yes")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// A directory's name in .provup/backups [default: those of the backend's latest migration]
    #[arg(long, value_name = "ID")]
    backup: Option<PathBuf>,
    /// Restore a state even if it has been written since the migration, but never one of another lineage
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    consent: ConsentArgs,
    /// Say what would be restored and change no state
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    pub engine: EngineArgs,
}

pub fn run(mut session: Session, args: &Args) -> Result<Status> {
    session.add_engine(&args.engine)?;
    let request = workflow::restore::Request {
        engine: &args.consent.options(&args.engine),
        backup: args.backup.as_deref(),
        force: args.force,
        consent: args.consent.consent(),
        dry_run: args.dry_run,
    };
    let console = session.console;
    let show = |pending: &[Restoration]| match args.output.format {
        Format::Json => console.aside(|page| report::restore::proposal(page, pending)),
        Format::Text => console.section(|page| report::restore::proposal(page, pending)),
    };
    let (restored, Conclusion { findings, status, .. }) =
        workflow::restore::run(&session.load(LoadScope::LOCAL)?, &request, &show)?;
    match args.output.format {
        Format::Json => console.print(&json::document(restored.json(), &findings)),
        Format::Text => console.section(|page| restored.text(page, args.dry_run, &findings)),
    }
    Ok(status)
}
