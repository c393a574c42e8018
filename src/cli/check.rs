//! `provup check`.

use super::{
    annotate::Annotations,
    args::{Changes, Paths, Platforms, ReportFormat},
    error::{Error, Result},
    session::Session,
};
use crate::{
    model::rule::Severity,
    os::paths,
    plan::{check, check::Lag},
    report,
    report::{excerpt::Excerpts, json},
    workflow,
    workflow::{baseline, conclude::Status, load::LoadScope},
};

/// Check sources, constraints, lock files and local states; writes nothing and needs no init
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup check --offline
  provup check --baseline provup-baseline.json --update-baseline
  provup check --max-lag minor --platform linux_amd64,darwin_arm64 --format github")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    changes: Changes,
    /// The lowest severity that makes the exit status 1 [default: error]
    #[arg(long, env = "PROVUP_FAIL_ON", value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    /// The greatest lag that is tolerated; `outdated` is an error beyond it
    #[arg(long, env = "PROVUP_MAX_LAG", value_name = "LAG")]
    max_lag: Option<Lag>,
    #[command(flatten)]
    platforms: Platforms,
    /// Report only the findings that this file does not hold [default: `baseline` in provup.toml]
    #[arg(long, env = "PROVUP_BASELINE", value_name = "FILE")]
    baseline: Option<String>,
    /// Write every finding to the baseline, and exit 0
    #[arg(long, conflicts_with = "changed_since")]
    update_baseline: bool,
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
    let named =
        args.baseline.as_ref().filter(|path| !path.is_empty()).map(|path| paths::joined(&session.settings.cwd, path));
    let baseline = named.or_else(|| Some(paths::joined(session.config.dir(), file.baseline.as_ref()?)));
    if args.update_baseline && baseline.is_none() {
        return Err(Error::new(
            "--update-baseline needs a file",
            "name it with --baseline, or as `baseline` in provup.toml",
        ));
    }
    let mut since = session.changed_since(&args.changes);
    if let Some(since) = &mut since {
        since.settings_files.extend(baseline.clone());
    }
    let mut estate = session.load(LoadScope::USUAL)?;
    estate.keep_to_changes(since.as_ref())?;
    let (mut report, mut status) = workflow::check::run(&estate, &options, fail_on)?;
    if let Some(file) = baseline {
        let request = baseline::Request { file, update: args.update_baseline, is_partial: since.is_some() };
        status = baseline::apply(&estate, &request, &mut report, status, fail_on)?;
    }

    let console = session.console;
    let tree = &estate.tree;
    let annotations = Annotations { console, tree, findings: &report.findings, note: report::check::not_run(&report) };
    match args.format {
        ReportFormat::Text => console
            .section(|page| report::check::text(page, tree, &report, fail_on, &Excerpts::of_every_finding(&tree.cwd))),
        ReportFormat::Json => console.print(&json::document(report::check::json(tree, &report), &report.findings)),
        ReportFormat::Sarif => annotations.sarif(status),
        ReportFormat::Github => annotations.github(),
        ReportFormat::Gitlab => annotations.gitlab(),
        ReportFormat::Markdown => console.print(report::check::markdown(tree, &report).as_bytes()),
        ReportFormat::Html => {
            let analysis = workflow::scan::analysis(&estate);
            console.print(report::html::check(&analysis, &report, &estate.settings.tops).as_bytes());
        }
    }
    // The process is about to end, and freeing a large tree piece by piece is slow.
    std::mem::forget((report, estate));
    Ok(status)
}
