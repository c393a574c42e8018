//! `provup scan`.

use super::{
    args::{Format, Output, Paths},
    error::Result,
    session::Session,
};
use crate::{
    plan::sources::filter::{Pattern, ProviderFilter},
    report,
    report::json,
    workflow,
    workflow::{
        conclude::{Conclusion, Status},
        load::LoadScope,
    },
};

/// Show roots, modules and providers, and the line that asks for each
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup scan
  provup scan --provider hashicorp/github")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Show only who asks for this local name, type or source; repeatable
    #[arg(long, value_name = "NAME|SOURCE")]
    provider: Vec<Pattern>,
    #[command(flatten)]
    output: Output,
}

pub fn run(session: Session, args: &Args) -> Result<Status> {
    let estate = session.load(LoadScope::USUAL)?;
    let (analysis, Conclusion { findings, status, incomplete }) = workflow::scan::run(&estate);
    let filter = ProviderFilter(args.provider.clone());
    match args.output.format {
        Format::Json => session.console.print(&json::document(json::scan(&analysis, &filter), &findings)),
        Format::Text => session.console.section(|page| {
            report::scan::write(page, &analysis, &filter);
            report::findings::write(page, &findings);
            report::findings::count_incomplete(page, incomplete);
        }),
    }
    Ok(status)
}
