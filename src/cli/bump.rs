//! `provup bump`.

use std::collections::BTreeSet;

use super::{
    Status,
    args::{Format, Output, PackageOptions, Paths, Platforms, selectable},
    error::{Error, Result},
    session::Session,
    sources::Sources,
};
use crate::{
    apply,
    model::{finding, finding::Finding, version::Version, words::listed},
    plan::{
        advice, bump,
        filter::{Pattern, ProviderFilter},
    },
    report,
    report::json,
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
    output: Output,
    #[command(flatten)]
    packages: PackageOptions,
}

pub fn run(session: &Session, args: &Args) -> Result<Status> {
    let under_path = session.load()?;
    let mut findings = under_path.findings.clone();
    // Roots elsewhere in the repository may call the same children, and have to keep working.
    let surroundings = session.load_surroundings(under_path.engine)?;
    let roots = surroundings.is_some().then(|| under_path.roots().map(|(_, module, _)| module.dir.clone()).collect());
    let tree = surroundings.unwrap_or(under_path);
    let options = bump::Options {
        filter: ProviderFilter(args.provider.clone()),
        to: args.to.clone(),
        major: args.major,
        platforms: session.platforms(&args.platforms),
        allowed_versions: session.allowed_versions(tree.engine),
        roots,
    };
    let mut sources = Sources::with_packages(session, &tree, &args.packages)?;
    let mut bump = sources.gather(|analysis, supply| bump::plan(analysis, supply, &options));
    let providers: BTreeSet<_> = bump.steps.iter().map(|step| step.address.source(tree.engine).to_string()).collect();
    if providers.is_empty() && !args.provider.is_empty() && bump.findings.is_empty() {
        return Err(Error::new("no root under PATH uses that provider", "`provup scan` lists the providers in use"));
    }
    if providers.len() > 1 && args.to.is_some() {
        return Err(Error::new(
            format!("--to needs one provider, and there are {}", listed(providers)),
            "name it with --provider SOURCE",
        ));
    }
    // An old answer from the cache is no ground for writing.
    let failures = advice::registry_failures(sources.answers.failures(), ", so nothing was changed");
    let has_run = failures.is_empty();
    if !has_run {
        bump = bump::Bump { findings: failures.into_iter().map(Finding::into_error).collect(), ..Default::default() };
    }
    findings.append(&mut bump.findings);
    if !args.dry_run {
        findings.extend(apply::files::write(&mut bump.changes));
    }
    finding::settle(&mut findings);

    let console = session.console;
    if args.output.format == Format::Json {
        console.print(&json::document(report::bump::json(&tree, &bump), &findings));
    } else {
        console.show_diff(if args.dry_run { &bump.changes } else { &[] });
        console.section(|page| {
            report::bump::text(page, &tree, &bump, args.dry_run);
            report::findings::write(page, &findings);
        });
    }
    Ok(if has_run { sources.status(&findings) } else { Status::CouldNotRun })
}
