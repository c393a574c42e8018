//! `provup lock`.

use super::{
    args::{Changes, FailOn, Format, Output, PackageOptions, Paths, Platforms},
    error::Result,
    session::Session,
};
use crate::{
    plan::versions::lock,
    report,
    report::json,
    tree::Around,
    workflow,
    workflow::{
        conclude::{Conclusion, Status},
        load::LoadScope,
        mode::Mode,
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
    /// Write nothing, and exit 1 if a lock file would change, here or in `init`
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    changes: Changes,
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
    let mode = Mode::of(args.dry_run, args.check);
    // New versions in a module's lock file also reach the units outside PATH that run with it.
    let reach = if args.upgrade { LoadScope::with(Around::AllCallers) } else { LoadScope::USUAL };
    let (mut estate, turn) = session.load_for(mode, reach)?;
    estate.keep_to_changes(session.changed_since(&args.changes).as_ref())?;
    let (locks, Conclusion { findings, status, incomplete }) = workflow::lock::run(&estate, turn, &options, mode);

    let console = session.console;
    if args.output.format == Format::Json {
        console.print(&json::document(
            report::lock::json(&estate.tree, &locks, &options.platforms, estate.downloads()),
            &findings,
        ));
    } else {
        console.show_diff(if args.dry_run { &locks.changes } else { &[] });
        console.section(|page| {
            report::lock::text(page, &estate.tree, &locks, &options.platforms, mode != Mode::Write);
            if args.check && !args.dry_run && !locks.changes.is_empty() {
                page.heading("`provup lock` writes these, and with --dry-run shows why:");
                page.list(&locks.changes.iter().map(|change| change.path.to_string()).collect::<Vec<_>>());
            }
            report::findings::write(page, &findings);
            report::findings::count_incomplete(page, incomplete);
        });
    }
    Ok(status)
}
