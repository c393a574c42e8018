//! `provup check`.

use super::{
    args::{Paths, Platforms, ReportFormat},
    error::Result,
    session::Session,
};
use crate::{
    model::rule::Severity,
    os::file_system::Disk,
    plan::{check, check::Lag},
    report,
    report::{annotations, excerpt::Excerpts, json},
    workflow,
    workflow::{conclude::Status, load::Reach},
};

/// Check sources, constraints, lock files and local states; writes nothing and needs no init
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup check --offline
  provup check --max-lag minor --platform linux_amd64,darwin_arm64 --format github")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// The lowest severity that makes the exit status 1 [default: error]
    #[arg(long, env = "PROVUP_FAIL_ON", value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    /// The greatest lag that is tolerated; `outdated` is an error beyond it
    #[arg(long, env = "PROVUP_MAX_LAG", value_name = "LAG")]
    max_lag: Option<Lag>,
    #[command(flatten)]
    platforms: Platforms,
    /// How to print the result
    #[arg(long, env = "PROVUP_FORMAT", default_value = "text")]
    format: ReportFormat,
}

pub fn run(session: Session, args: &Args) -> Result<Status> {
    let file = &session.config.settings;
    let options = check::Options {
        platforms: session.platforms(&args.platforms),
        levels: file.rules.clone(),
        max_lag: args.max_lag.or(file.max_lag),
        allowed_sources: file.allowed_sources.clone(),
    };
    let fail_on = args.fail_on.or(file.fail_on).unwrap_or(Severity::Error);
    let estate = session.load(Reach::USUAL)?;
    let (report, status) = workflow::check::run(&estate, &options, fail_on)?;

    let console = session.console;
    let tree = &estate.tree;
    let note = report::check::not_run(&report);
    match args.format {
        ReportFormat::Text => console
            .section(|page| report::check::text(page, tree, &report, fail_on, &Excerpts::of_every_finding(&tree.cwd))),
        ReportFormat::Json => console.print(&json::document(report::check::json(tree, &report), &report.findings)),
        ReportFormat::Sarif => console.print(&annotations::sarif(
            &report.findings,
            &|path| tree.file_for(&Disk, path),
            note,
            status != Status::CouldNotRun,
        )),
        ReportFormat::Github => console.print(annotations::github(&report.findings, note).as_bytes()),
        ReportFormat::Markdown => console.print(report::check::markdown(tree, &report).as_bytes()),
    }
    Ok(status)
}
