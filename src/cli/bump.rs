//! `provup bump`.

use super::{
    args::{FailOn, Format, Output, PackageOptions, Paths, Platforms, selectable},
    error::Result,
    session::Session,
};
use crate::{
    model::version::Version,
    plan::{
        sources::filter::{Pattern, ProviderFilter},
        versions::bump,
    },
    report,
    report::json,
    workflow,
    workflow::conclude::{Conclusion, Status},
};

/// Raise version constraints across the tree, and the lock files with them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup bump --dry-run
  provup bump --provider hashicorp/aws --major
  provup bump --provider aws --to 5.31.0")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Raise only the provider with this local name, type or source; repeatable
    #[arg(long, value_name = "NAME|SOURCE")]
    provider: Vec<Pattern>,
    /// The version to go to [default: the newest in the current major version]
    #[arg(long, value_name = "VERSION", value_parser = selectable)]
    to: Option<Version>,
    /// Go to the newest release, also in a later major version
    #[arg(long)]
    major: bool,
    #[command(flatten)]
    platforms: Platforms,
    /// Show a diff and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    packages: PackageOptions,
}

pub fn run(mut session: Session, args: &Args) -> Result<Status> {
    session.add_packages(&args.packages);
    session.add_fail_on(&args.fail_on);
    let options = bump::Options {
        filter: ProviderFilter(args.provider.clone()),
        to: args.to.clone(),
        major: args.major,
        platforms: session.platforms(&args.platforms),
    };
    let console = session.console;
    let estate = session.load(workflow::bump::REACH)?;
    let (bump, Conclusion { findings, status, incomplete }) = workflow::bump::run(&estate, &options, args.dry_run)?;

    if args.output.format == Format::Json {
        console.print(&json::document(report::bump::json(&estate.tree, &bump), &findings));
    } else {
        console.show_diff(if args.dry_run { &bump.changes } else { &[] });
        console.section(|page| {
            report::bump::text(page, &estate.tree, &bump, args.dry_run);
            report::findings::write(page, &findings);
            report::findings::count_incomplete(page, incomplete);
        });
    }
    Ok(status)
}
