//! `provup upgrade`.

use super::{
    args::{FailOn, Format, LocalNamespace, Moves, Output, Paths, PluginVersions},
    console::Console,
    engine_args::{ConsentArgs, EngineArgs, PlanArgs},
    error::Result,
    pick,
    session::Session,
    state::show_proposal,
};
use crate::{
    model::{address::Name, lookup::Candidate, version::Version, words::count},
    report,
    report::{json, upgrade::UpgradeDocument},
    workflow::{
        conclude::Status,
        engines,
        mode::Mode,
        ui::Ui,
        upgrade,
        upgrade::{Chooser, Step, WithState},
    },
};

/// Give every module explicit provider sources, and print the state commands
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup upgrade --dry-run
  provup upgrade --fix --with-state
  provup upgrade envs/prod --map ct=poseidon/ct --target 1.15.5
  provup upgrade --move hashicorp/github=integrations/github --with-state")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Show a diff and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Write nothing, and exit 1 if anything would be written
    #[arg(long, conflicts_with = "with_state")]
    check: bool,
    /// Also fix what 0.12 ran and 1.x rejects, and retire the template provider
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    moves: Moves,
    /// Widen each required_version that excludes this engine version
    #[arg(long, value_name = "VERSION", value_parser = target)]
    target: Option<Version>,
    /// Constrain each root's unconstrained providers to ~> X.Y of the version in use, else the newest
    #[arg(long)]
    pin: bool,
    /// Give this address to every unresolved name that has a plugin file
    #[arg(long, env = "PROVUP_LOCAL_NAMESPACE", value_name = "HOST/NAMESPACE")]
    local_namespace: Option<LocalNamespace>,
    /// Also lay out the plugins in ~/.terraform.d/plugins, there
    #[arg(long)]
    home_plugins: bool,
    #[command(flatten)]
    versions: PluginVersions,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "With --with-state")]
struct StateArgs {
    /// Also lock the versions in use, migrate every state, and verify that the plans are empty
    #[arg(long)]
    with_state: bool,
    #[command(flatten)]
    consent: ConsentArgs,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    fn mode(&self) -> Mode {
        Mode::of(self.dry_run, self.check)
    }
}

fn target(text: &str) -> std::result::Result<Version, String> {
    match text.strip_prefix('v').unwrap_or(text).parse::<Version>() {
        Ok(version) if version < Version::new(0, 13, 0) => Err("provider sources need 0.13 or later".to_owned()),
        other => other.map(|version| version.release()).map_err(|error| error.to_string()),
    }
}

pub fn run(mut session: Session, args: &Args) -> Result<Status> {
    if args.state.with_state {
        session.add_engine(&args.state.engine)?;
    }
    session.add_moves(&args.moves);
    session.add_fail_on(&args.fail_on);
    session.settings.packages.versions = args.versions.plugin_version.iter().cloned().collect();
    if let Some(LocalNamespace(host, namespace)) = args.local_namespace.clone() {
        session.settings.local_namespace = Some((host, namespace));
    }
    let engine = args.state.consent.options(&args.state.engine);
    let allow = args.state.plan.allow_without_pending()?;
    let request = upgrade::Request {
        mode: args.mode(),
        fix: args.fix,
        pin: args.pin,
        target: args.target.clone(),
        home_plugins: args.home_plugins,
        with_state: args.state.with_state.then_some(WithState {
            engine: &engine,
            consent: args.state.consent.consent(),
            allow: &allow,
        }),
    };
    let console = session.console;
    let (estate, turn) = session.load_for(args.mode(), upgrade::REACH)?;

    if args.output.format == Format::Json && args.state.with_state {
        let mut record = UpgradeDocument::default();
        let conclusion = upgrade::run(estate, turn, &request, None, &mut |step| match step {
            Step::Upgraded(analysis, plan) => record.upgraded(json::upgrade(analysis, plan, args.dry_run)),
            Step::Locked(changes) => record.locked(changes),
            Step::Proposed(proposal) => show_proposal(console, proposal, Format::Json, false),
            Step::Migrated(tree, migration) => record.migrated(tree, migration),
            Step::Verified(plans, _) => record.verified(plans),
        })?;
        console.print(&json::document(record, &conclusion.findings));
        return Ok(conclusion.status);
    }
    let choose =
        |name: &Name, candidates: &[Candidate], engine| pick::choose(&session, name, candidates, engine, !args.dry_run);
    let chooser =
        (console.can_ask() && !args.check && args.output.format == Format::Text).then_some(&choose as Chooser);
    Ok(upgrade::run(estate, turn, &request, chooser, &mut |step| show(console, step, args))?.status)
}

fn show(console: &Console, step: Step, args: &Args) {
    let is_dry = args.mode() != Mode::Write;
    match step {
        Step::Upgraded(analysis, plan) if args.output.format == Format::Json => {
            console.print(&json::document(json::upgrade(analysis, plan, is_dry), &plan.findings));
        }
        Step::Upgraded(analysis, plan) => {
            console.show_diff(if args.dry_run { &plan.rewrite.changes } else { &[] });
            console.section(|page| {
                report::upgrade::summary(page, analysis, plan, is_dry);
                if args.check {
                    report::upgrade::checked(page, plan);
                } else if !args.state.with_state {
                    let flags = engines::terragrunt_flags(analysis.tree, &plan.states, &args.state.engine.options());
                    report::upgrade::next_steps(page, analysis.tree, plan, args.dry_run, flags);
                } else if args.dry_run {
                    report::upgrade::steps_with_state(page, analysis.tree, plan);
                }
            });
        }
        Step::Locked([]) => {}
        Step::Locked(changes) => console.section(|page| {
            page.paragraph(&format!("Locked the provider versions in use in {}.", count(changes.len(), "root")));
        }),
        Step::Proposed(proposal) => show_proposal(console, proposal, Format::Text, false),
        Step::Migrated(_, migration) => console.section(|page| migration.text(page)),
        Step::Verified(plans, findings) => {
            console.section(|page| report::verify::write(page, plans));
            console.section(|page| report::findings::write(page, findings));
        }
    }
}
