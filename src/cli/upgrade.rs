//! `provup upgrade`.

use std::collections::BTreeSet;

use super::{
    Status,
    args::{Format, LocalNamespace, Moves, Output, Paths, PluginVersions},
    error::Result,
    journey, pick,
    runner::Runner,
    session::Session,
    sources::Sources,
};
use crate::{
    apply,
    model::{finding, version::Version},
    os,
    plan::{advice, analysis::Analysis, layout::Home, upgrade},
    report,
    report::json,
};

/// Give every module explicit provider sources, and print the state commands
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup upgrade --dry-run
  provup upgrade envs/prod --map ct=poseidon/ct --target 1.15.5
  provup upgrade --move hashicorp/github=integrations/github --with-state")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Show a diff and write nothing
    #[arg(long)]
    dry_run: bool,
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
    output: Output,
    #[command(flatten)]
    pub journey: journey::Args,
}

fn target(text: &str) -> std::result::Result<Version, String> {
    match text.strip_prefix('v').unwrap_or(text).parse::<Version>() {
        Ok(version) if version < Version::new(0, 13, 0) => Err("provider sources need 0.13 or later".to_owned()),
        other => other.map(|version| version.release()).map_err(|error| error.to_string()),
    }
}

/// Finds candidates for the unresolved names, and lets a person at a terminal choose among them.
fn settle_unresolved(session: &Session, sources: &mut Sources, options: &mut upgrade::Options, args: &Args) {
    let (engine, registry) = (sources.tree.engine, &sources.registry);
    let can_ask = session.console.can_ask() && args.output.format == Format::Text;
    if !can_ask && registry.is_offline() {
        return;
    }
    let analysis = Analysis::new(sources.facts());
    let names: BTreeSet<_> = advice::unresolved(&analysis).map(|(name, ..)| name.clone()).collect();
    let names: Vec<_> = names.into_iter().collect();
    options.hits =
        names.iter().cloned().zip(os::in_parallel(&names, 8, |name| registry.search(name, engine))).collect();
    let choices: Vec<_> = names
        .iter()
        .filter(|_| can_ask)
        .map(|name| (name, advice::candidates(&analysis, name, &options.hits)))
        .collect();
    for (name, candidates) in choices {
        let Some(source) = pick::source(session, name, &candidates, engine) else { continue };
        if !args.dry_run {
            pick::offer_to_save(session, name, &source);
        }
        sources.policy.map.insert(name.clone(), source.on(engine));
        sources.gather(|analysis, _| drop(upgrade::survey(analysis, options)));
    }
}

pub fn run(session: &Session, args: &Args) -> Result<Status> {
    let tree = session.load()?;
    // Whatever would stop the journey is found out before a file is written.
    let runner =
        args.journey.with_state.then(|| Runner::new(session, &args.journey.engine, tree.engine)).transpose()?;
    let target = args.target.clone().or(runner.as_ref().map(|runner| runner.program.version.clone()));
    let will_lock = runner.as_ref().is_some_and(|runner| runner.program.has_lock_files());
    let runner = runner.filter(|_| !args.dry_run);
    if runner.is_some() {
        args.journey.consent.check_possible(session)?;
        args.journey.consent.old_engine(session)?;
        super::verify::refuse_partial_plans()?;
    }
    let mut policy = session.policy(&tree, &args.moves.moves, &args.versions)?;
    policy.local_namespace = args.local_namespace.clone().map(|own| (own.0, own.1)).or(policy.local_namespace);
    let mut sources = Sources::with_policy(session, &tree, policy)?;
    let home = Home { dir: os::places::home_plugin_dir(), may_write: args.home_plugins };
    let mut options = upgrade::Options { home, pin: args.pin, will_lock, target, hits: advice::Hits::new() };
    sources.gather(|analysis, _| drop(upgrade::survey(analysis, &options)));
    settle_unresolved(session, &mut sources, &mut options, args);

    let analysis = Analysis::new(sources.facts());
    let mut plan = upgrade::plan(&analysis, &options);
    if !args.dry_run {
        plan.findings.extend(apply::mirror::place_plugins(&mut plan.plugins, &tree));
        plan.findings.extend(apply::files::write(&mut plan.rewrite.changes));
    }
    finding::settle(&mut plan.findings);

    let (console, format) = (session.console, args.output.format);
    let record = (format == Format::Json).then(|| json::upgrade(&analysis, &plan, args.dry_run));
    if record.is_none() {
        console.show_diff(if args.dry_run { &plan.rewrite.changes } else { &[] });
        console.section(|page| {
            report::upgrade::summary(page, &analysis, &plan, args.dry_run);
            if args.journey.with_state && args.dry_run {
                report::state::plan(page, &tree, &plan.states);
                page.gap();
                page.paragraph("Without --dry-run, the versions in use are then locked, these states migrated, and every workspace planned.");
            } else if runner.is_none() {
                report::upgrade::next_steps(page, &tree, &plan, args.dry_run);
            }
        });
    }
    let Some(runner) = runner else {
        record.inspect(|record| console.print(&json::document(record, &plan.findings)));
        return Ok(Status::of(&plan.findings));
    };

    let record = record.map(|record| serde_json::json!(record));
    let mut journey = journey::run(session, sources, &runner, &args.journey, format)?;
    let mut later = std::mem::take(&mut journey.migrated.findings);
    later.retain(|finding| {
        !plan.findings.iter().any(|known| (known.rule, &known.message) == (finding.rule, &finding.message))
    });
    finding::settle(&mut later);
    plan.findings.extend_from_slice(&later);
    finding::settle(&mut plan.findings);
    match record {
        Some(record) => console.print(&json::document(journey.extend(record), &plan.findings)),
        None => console.section(|page| report::findings::write(page, &later)),
    }
    Ok(journey.migrated.status(&plan.findings))
}
