//! `provup impact`.

use super::{
    annotate::Annotations,
    args::{Changes, PackageOptions, Paths, ReportFormat, SchemaEngine, goal},
    carried,
    error::Result,
    session::Session,
};
use crate::{
    model::rule::Severity,
    plan::{
        calls::{choice, filter::ModulePattern},
        check,
        sources::filter::{Pattern, ProviderFilter},
        upgrades,
        versions::goal::Goal,
    },
    report,
    report::{json, rollout::Rollout},
    workflow,
    workflow::{conclude::Status, load::LoadScope},
};

/// Show what another version of a provider or a module would break; writes nothing and needs no init
#[derive(clap::Args)]
#[command(
    mut_arg("from", PackageOptions::also_a_version),
    after_help = "\
Examples:
  provup impact --provider hashicorp/aws
  provup impact --provider azurerm --from 3.117.0 --to 4.x --format markdown
  provup impact --module terraform-aws-modules/eks/aws --to 21.x"
)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    changes: Changes,
    /// Look only at the provider with this local name, type or source; repeatable
    #[arg(long, value_name = "NAME|SOURCE")]
    provider: Vec<Pattern>,
    /// Look at the calls of remote modules instead; with --provider, those that block it are looked at in any case
    #[arg(long)]
    modules: bool,
    /// Like --modules, for only the module with this source; repeatable
    #[arg(long, value_name = "SOURCE", conflicts_with = "provider")]
    module: Vec<ModulePattern>,
    /// A version, `5.x` for the newest 5, or `next` for the next major version [default: the newest release]
    #[arg(long, value_name = "VERSION", value_parser = goal)]
    to: Option<Goal>,
    /// Look at the newest release, as with no --to
    #[arg(long)]
    major: bool,
    /// The lowest severity that makes the exit status 1 [default: error]
    #[arg(long, env = "PROVUP_FAIL_ON", value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    /// How to print the result
    #[arg(long, env = "PROVUP_FORMAT", default_value = "text")]
    format: ReportFormat,
    #[command(flatten)]
    engine: SchemaEngine,
    #[command(flatten)]
    packages: PackageOptions,
}

pub fn run(mut session: Session, args: &Args) -> Result<Status> {
    let from = session.add_packages_and_version(&args.packages)?;
    session.add_engine_path(args.engine.engine_path.as_deref())?;
    let file = &session.config.settings;
    let since = session.changed_since(&args.changes);
    let is_for_modules = args.provider.is_empty() && (args.modules || !args.module.is_empty());
    let modules =
        choice::Options { modules: args.module.clone(), to: args.to.clone(), major: true, ..Default::default() };
    let options = workflow::impact::Options {
        modules: is_for_modules.then_some(modules),
        upgrades: upgrades::Options { filter: ProviderFilter(args.provider.clone()), from, to: args.to.clone() },
        grading: check::Options { levels: file.rules.clone(), ..check::Options::default() },
        fail_on: args.fail_on.or(file.fail_on).unwrap_or(Severity::Error),
        engine_path: args.engine.engine_path.clone(),
        is_narrowed: since.is_some(),
    };
    let mut estate = session.load(LoadScope::USUAL)?;
    estate.keep_to_changes(since.as_ref())?;
    let (mut impact, mut status) = workflow::impact::run(&estate, &options)?;
    // Few runs compare the release of a unit, and only those pay for reading the rest of the repository.
    if impact.calls.iter().any(|call| estate.tree[call.root].unit().is_some())
        && let Some(wider) = estate.with_readers()?
    {
        estate = wider;
        estate.keep_to_changes(since.as_ref())?;
        (impact, status) = workflow::impact::run(&estate, &options)?;
    }
    let groups = match args.format {
        ReportFormat::Sarif | ReportFormat::Github | ReportFormat::Gitlab => Vec::new(),
        _ => workflow::rollout::of_impact(&estate, &impact, &options)?,
    };
    let rollout = Rollout { groups, carried: carried::options(false) };

    let console = session.console;
    let tree = &estate.tree;
    let annotations = Annotations { console, tree, findings: &impact.findings, note: report::impact::not_run(&impact) };
    match args.format {
        ReportFormat::Text => {
            console.section(|page| report::impact::text(page, tree, &impact, &rollout, options.fail_on))
        }
        ReportFormat::Json => {
            console.print(&json::document_with_fixes(report::impact::json(tree, &impact, &rollout), &impact.findings))
        }
        ReportFormat::Sarif => annotations.sarif(status),
        ReportFormat::Github => annotations.github(),
        ReportFormat::Gitlab => annotations.gitlab(),
        ReportFormat::Markdown => console.print(report::impact::markdown(tree, &impact, &rollout).as_bytes()),
        ReportFormat::Html => {
            let analysis = workflow::scan::analysis(&estate);
            console.print(report::html::impact(&analysis, &impact, &rollout, &estate.settings.tops).as_bytes());
        }
    }
    Ok(status)
}
