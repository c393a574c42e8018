//! `provup lock`.

use super::{
    Status,
    args::{Format, Output, PackageOptions, Paths, Platforms},
    error::Result,
    session::Session,
    sources::Sources,
};
use crate::{apply, model::finding, plan::lock, report, report::json};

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
    /// Show a diff and write no lock file
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    packages: PackageOptions,
}

pub fn run(session: &Session, args: &Args) -> Result<Status> {
    let tree = session.load()?;
    let mut sources = Sources::with_packages(session, &tree, &args.packages)?;
    let options = lock::Options { platforms: session.platforms_or_current(&args.platforms), upgrade: args.upgrade };
    let mut locks = sources.gather(|analysis, supply| lock::plan(analysis, supply, &options));
    if !args.dry_run {
        locks.findings.extend(apply::files::write(&mut locks.changes));
    }
    finding::settle(&mut locks.findings);

    let console = session.console;
    if args.output.format == Format::Json {
        let changed: Vec<_> = locks.changes.iter().map(|change| &change.path).collect();
        let roots = report::packages::lock_records(&tree, &locks);
        let body = serde_json::json!({"platforms": options.platforms, "roots": roots, "changed": changed, "downloads": sources.downloads()});
        console.print(&json::document(body, &locks.findings));
    } else {
        console.show_diff(if args.dry_run { &locks.changes } else { &[] });
        let mut page = console.page();
        report::packages::lock_summary(&mut page, &tree, &locks, &options.platforms, args.dry_run);
        report::findings::write(&mut page, &locks.findings);
        console.show(page);
    }
    Ok(sources.status(&locks.findings))
}
