//! `provup bump`.

use super::{
    args::{FailOn, PackageOptions, Paths, Platforms, goal},
    carried,
    engine_args::{EngineArgs, PlanArgs},
    error::{Error, Result},
    session::Session,
};
use crate::{
    model::edit::Safety,
    plan::{
        breaking::AllowedFixes,
        calls::{choice, filter::ModulePattern},
        sources::filter::{Pattern, ProviderFilter},
        versions::{bump, goal::Goal},
    },
    report,
    report::{json, pull_request::PullRequest, rollout::Rollout},
    workflow,
    workflow::{
        bump::Outcome,
        conclude::{Conclusion, Status},
        mode::Mode,
        prove,
        ui::Ui,
    },
};

#[derive(Clone, Copy, clap::ValueEnum)]
enum BumpFormat {
    Text,
    Json,
    Markdown,
}

/// Raise version constraints across the tree, and the lock files with them
#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("checks").args(["modules", "module", "fix"]).multiple(true)),
    mut_arg("from", PackageOptions::also_a_version),
    after_help = "\
Examples:
  provup bump --dry-run
  provup bump --provider hashicorp/aws --major
  provup bump --provider aws --to 5.31.0
  provup bump --provider aws --to next --modules --fix --verify
  provup bump --provider aws --to 6.x --fix --staged envs/dev
  provup bump --module terraform-aws-modules/vpc/aws --to 5.x --fix"
)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Raise only the provider with this local name, type or source; repeatable
    #[arg(long, value_name = "NAME|SOURCE")]
    provider: Vec<Pattern>,
    /// Raise the calls of remote modules instead, or with --provider those that block it as well
    #[arg(long)]
    modules: bool,
    /// Like --modules, for only the module with this source; repeatable
    #[arg(long, value_name = "SOURCE")]
    module: Vec<ModulePattern>,
    /// Raise a call even if it does not fit the new release of its module, and with --fix a root even if a changed default can replace a resource
    #[arg(long, requires = "checks")]
    force: bool,
    /// A version, `5.x` for the newest 5, or `next` for the next major version [default: the newest in the current one]
    #[arg(long, value_name = "VERSION", value_parser = goal)]
    to: Option<Goal>,
    /// Go to the newest release, also in a later major version
    #[arg(long)]
    major: bool,
    /// Keep the roots outside PATH on their versions, also where they share modules with those that move
    #[arg(long)]
    staged: bool,
    /// Fix the code that the new version breaks, with the fixes that keep the infrastructure as it is
    #[arg(long)]
    fix: bool,
    /// With --fix, also make the fixes that drop a setting or need import or moved blocks
    #[arg(long, requires = "fix")]
    unsafe_fixes: bool,
    /// With --fix, also fix what the new version deprecates
    #[arg(long, requires = "fix")]
    deprecated: bool,
    /// Validate each root that the bump reaches, plan those that have a state, and put back those that fail
    #[arg(long, conflicts_with = "dry_run")]
    verify: bool,
    /// With --verify, leave a root that fails as it was bumped
    #[arg(long, requires = "verify")]
    keep: bool,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    platforms: Platforms,
    /// Show a diff and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    fail_on: FailOn,
    /// How to print the result; markdown is the body of a pull request
    #[arg(long, env = "PROVUP_FORMAT", default_value = "text")]
    format: BumpFormat,
    #[command(flatten)]
    packages: PackageOptions,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(mut session: Session, args: &Args) -> Result<Status> {
    let from = session.add_packages_and_version(&args.packages)?;
    let safety = if args.unsafe_fixes { Safety::Unsafe } else { Safety::Safe };
    let modules = (args.modules || !args.module.is_empty()).then(|| choice::Options {
        modules: args.module.clone(),
        only_blockers: !args.provider.is_empty(),
        to: args.to.clone(),
        major: args.major,
        force: args.force,
        fix: args.fix.then_some(safety),
        verifies: args.verify,
        staged: args.staged,
    });
    if modules.as_ref().is_some_and(|modules| !modules.only_blockers) && (args.deprecated || from.is_some()) {
        let message = "--deprecated and --from VERSION are about a provider, and only modules are raised";
        return Err(Error::new(message, "name the provider with --provider SOURCE"));
    }
    if args.fix || args.verify || modules.is_some() {
        session.add_engine(&args.engine)?;
    }
    session.add_fail_on(&args.fail_on);
    let plan = bump::Options {
        from,
        fix: args.fix.then_some(AllowedFixes { safety, deprecated: args.deprecated }),
        filter: ProviderFilter(args.provider.clone()),
        to: args.to.clone(),
        major: args.major,
        platforms: session.platforms(&args.platforms),
        force: args.force,
        verifies: args.verify,
        staged: args.staged,
        ..bump::Options::default()
    };
    let verify = args.verify.then(|| prove::Request {
        engine: args.engine.options(),
        allow: args.plan.allow(),
        keep: args.keep,
        fix: args.fix.then_some(safety),
    });
    let options = workflow::bump::Options { plan, modules, engine_path: args.engine.engine_path.clone(), verify };
    let console = session.console;
    let (estate, turn) = session.load_for(Mode::of(args.dry_run, false), workflow::bump::reach(&options))?;
    let Outcome { bump, calls, outside, proof, conclusion: Conclusion { findings, status, incomplete } } =
        workflow::bump::run(&estate, turn.as_ref(), &options)?;
    drop(turn);
    // The files are written by now, so nothing may keep the report from being printed.
    let groups = workflow::rollout::of_held_roots(&estate, &bump, &options).unwrap_or_else(|error| {
        console.note(&format!("the roots that have to move together were not worked out: {error}"));
        Vec::new()
    });
    let rollout = Rollout { groups, carried: carried::options(true) };

    match args.format {
        BumpFormat::Json => {
            let calls = options.modules.is_some().then_some(&calls[..]);
            let document = if args.fix { json::document_with_fixes } else { json::document };
            let record = report::bump::json(&estate.tree, &bump, calls, &outside, proof.as_ref(), &rollout);
            console.print(&document(record, &findings));
        }
        BumpFormat::Markdown => {
            let body = PullRequest {
                tree: &estate.tree,
                bump: &bump,
                calls: &calls,
                outside: &outside,
                proof: proof.as_ref(),
                findings: &findings,
                rollout: &rollout,
            };
            console.print(body.markdown(args.dry_run).as_bytes());
        }
        BumpFormat::Text => {
            console.show_diff(if args.dry_run { &bump.changes } else { &[] });
            console.section(|page| {
                report::bump::text(page, &estate.tree, &bump, &calls, &outside, args.dry_run);
                proof.iter().for_each(|proof| report::proof::write(page, proof));
                report::findings::write(page, &findings);
                report::findings::count_incomplete(page, incomplete);
                rollout.held(page, args.staged);
            });
        }
    }
    Ok(status)
}
