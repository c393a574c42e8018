//! `provup mirror build` and `provup mirror verify`.

use std::{path::PathBuf, str::FromStr};

use super::{
    args::{FailOn, Format, FullSource, Output, PackageOptions, Paths, Platforms},
    error::Result,
    session::Session,
};
use crate::{
    apply::mirror::Layout,
    model::constraint::Constraint,
    report,
    report::json,
    workflow,
    workflow::{
        conclude::{Conclusion, Status},
        mirror::Build,
    },
};

/// Build and check a provider mirror
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  provup mirror build /srv/mirror && provup mirror verify /srv/mirror .")]
pub enum Command {
    Build(BuildArgs),
    Verify(VerifyArgs),
}

/// Build one mirror for every root under PATH, with no init
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup mirror build /srv/mirror --platform linux_amd64 --platform darwin_arm64
  provup mirror build /srv/mirror --provider 'hashicorp/aws@~> 5.0'
  provup mirror build /srv/mirror --plugin example.com/acme/db@1.2.0=./terraform-provider-db")]
pub struct BuildArgs {
    /// The mirror; it is created if need be
    dir: PathBuf,
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    platforms: Platforms,
    /// Add a provider that no code asks for; repeatable. Code is then read only if PATH is given
    #[arg(long, value_name = "SOURCE[@CONSTRAINT]")]
    provider: Vec<Wanted>,
    /// How packages are stored
    #[arg(long, default_value = "packed")]
    layout: Layout,
    /// Remove the packages that no root in the repository needs
    #[arg(long)]
    prune: bool,
    /// Say what would change and leave the mirror alone; packages are still fetched into the cache
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    packages: PackageOptions,
}

/// Check a mirror's layout, names, zips and indexes, and with PATH that it serves every root
#[derive(clap::Args)]
#[command(after_help = "Example:\n  provup mirror verify /srv/mirror infra --platform linux_amd64")]
pub struct VerifyArgs {
    /// The mirror
    dir: PathBuf,
    /// Directories with the roots that it has to serve
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    platforms: Platforms,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone)]
struct Wanted(FullSource, Constraint);

impl FromStr for Wanted {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let Some((source, constraint)) = text.split_once('@') else {
            return Ok(Self(text.parse()?, Constraint::default()));
        };
        Ok(Self(
            source.parse()?,
            constraint.parse().map_err(|cause| format!("`{constraint}` is not a version constraint: {cause}"))?,
        ))
    }
}

pub fn build(mut session: Session, args: &BuildArgs) -> Result<Status> {
    session.add_packages(&args.packages);
    session.add_fail_on(&args.fail_on);
    let build = Build {
        dir: &args.dir,
        platforms: session.platforms_or_current(&args.platforms),
        providers: args
            .provider
            .iter()
            .map(|Wanted(source, constraint)| (source.0.clone(), constraint.clone()))
            .collect(),
        layout: args.layout,
        prune: args.prune,
        dry_run: args.dry_run,
    };
    let console = session.console;
    let estate = workflow::mirror::load(&session.settings, console, &build)?;
    let (built, Conclusion { findings, status, incomplete }) = workflow::mirror::build(&estate, &build)?;
    match args.output.format {
        Format::Json => console.print(&json::document(built.json(), &findings)),
        Format::Text => console.section(|page| {
            built.text(page, &args.dir, estate.tree.engine, args.dry_run, &findings);
            report::findings::count_incomplete(page, incomplete);
        }),
    }
    Ok(status)
}

pub fn verify(mut session: Session, args: &VerifyArgs) -> Result<Status> {
    session.add_fail_on(&args.fail_on);
    let console = session.console;
    let platforms = session.platforms_or_current(&args.platforms);
    let (verified, Conclusion { findings, status, incomplete }) =
        workflow::mirror::verify(&session.settings, console, &args.dir, &platforms)?;
    match args.output.format {
        Format::Json => console.print(&json::document(verified.json(), &findings)),
        Format::Text => console.section(|page| {
            verified.text(page, &args.dir, &findings);
            report::findings::count_incomplete(page, incomplete);
        }),
    }
    Ok(status)
}
