//! `provup lock`.

use super::{
    args::{FailOn, Format, Output, PackageOptions, Paths, Platforms},
    error::Result,
    session::Session,
};
use crate::{
    plan::versions::lock,
    report,
    report::json,
    workflow,
    workflow::{
        conclude::{Conclusion, Status},
        load::Reach,
    },
};

/// Write .terraform.lock.hcl for every root, for several platforms
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup lock --platform linux_amd64 --platform darwin_arm64
  provup lock --upgrade --from /srv/mirror envs/prod")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    platforms: Platforms,
    /// Take the newest version that the constraints allow, not the locked one
    #[arg(long)]
    upgrade: bool,
    /// Drop the entries that the code does not need, even where a remote state may
    #[arg(long)]
    prune: bool,
    /// Show a diff and write no lock file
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
    let options = lock::Options {
        platforms: session.platforms_or_current(&args.platforms),
        upgrade: args.upgrade,
        prune: args.prune,
    };
    let estate = session.load(Reach::USUAL)?;
    let (locks, Conclusion { findings, status, incomplete }) = workflow::lock::run(&estate, &options, args.dry_run);

    let console = session.console;
    if args.output.format == Format::Json {
        console.print(&json::document(
            report::lock::json(&estate.tree, &locks, &options.platforms, estate.downloads()),
            &findings,
        ));
    } else {
        console.show_diff(if args.dry_run { &locks.changes } else { &[] });
        console.section(|page| {
            report::lock::text(page, &estate.tree, &locks, &options.platforms, args.dry_run);
            report::findings::write(page, &findings);
            report::findings::count_incomplete(page, incomplete);
        });
    }
    Ok(status)
}
