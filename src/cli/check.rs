//! `provup check`.

use super::{
    Status,
    args::{Paths, Platforms},
    error::Result,
    session::Session,
    sources::Sources,
};
use crate::{
    model::{finding, finding::Finding, location::Location, rule::Severity},
    os::file_system::{Disk, FileSystem},
    plan::{advice, check, check::Lag},
    report,
    report::{annotations, json},
};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Github,
    Markdown,
}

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
    format: Format,
}

pub fn run(session: &Session, args: &Args) -> Result<Status> {
    let (tree, settings) = (session.load()?, &session.config.settings);
    let options = check::Options {
        platforms: session.platforms(&args.platforms),
        levels: settings.rules.clone(),
        max_lag: args.max_lag.or(settings.max_lag),
        allowed_sources: settings.allowed_sources.clone(),
        allowed_versions: session.allowed_versions(tree.engine),
    };
    let mut sources = Sources::new(session, &tree)?;
    let mut report = sources.gather(|analysis, supply| check::check(analysis, supply, &options));
    // What a registry did not answer must never pass for checked.
    let failures = advice::registry_failures(sources.failures(), ", so the check is incomplete");
    let has_run = failures.is_empty();
    report.findings.extend(failures.into_iter().map(Finding::into_error));
    finding::settle(&mut report.findings);
    let fail_on = args.fail_on.or(settings.fail_on).unwrap_or(Severity::Error);
    let status = match report.findings.iter().any(|finding| finding.severity <= fail_on) {
        _ if !has_run => Status::CouldNotRun,
        true => Status::NeedsAPerson,
        false => Status::Done,
    };

    let (console, note) = (session.console, report::check::not_run(&report));
    match args.format {
        Format::Text => {
            console.section(|page| report::check::text(page, &tree, &report, fail_on, &|at| source_line(session, at)))
        }
        Format::Json => console.print(&json::document(report::check::json(&tree, &report), &report.findings)),
        Format::Sarif => console.print(&annotations::sarif(&report.findings, note, has_run)),
        Format::Github => console.print(annotations::github(&report.findings, note).as_bytes()),
        Format::Markdown => console.print(report::check::markdown(&tree, &report).as_bytes()),
    }
    Ok(status)
}

/// Only native code is quoted. One line of JSON may be a whole state, or a file with a token in it.
fn source_line(session: &Session, at: &Location) -> Option<String> {
    [".tf", ".tofu", ".terraform.lock.hcl"].iter().any(|ending| at.path.ends_with(ending)).then_some(())?;
    let text = Disk.read(&session.cwd.join(&*at.path)).ok()?;
    let line = text.split(|&byte| byte == b'\n').nth(at.region?.line as usize - 1)?;
    Some(String::from_utf8_lossy(line).trim_start_matches('\u{feff}').trim_end().to_owned())
}
