//! `provup upgrade`.

use std::collections::BTreeSet;

use super::{
    Status,
    args::{Format, Moves, Output, Paths},
    error::Result,
    pick,
    session::Session,
};
use crate::{
    apply,
    model::{finding, version::Version},
    os,
    plan::{Facts, advice, analysis::Analysis, upgrade},
    report::{self, json},
};

/// Give every module explicit provider sources, and print the state commands
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup upgrade --dry-run
  provup upgrade envs/prod --map ct=poseidon/ct --target 1.15.5
  provup upgrade --move hashicorp/github=integrations/github")]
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
    #[command(flatten)]
    output: Output,
}

fn target(text: &str) -> std::result::Result<Version, String> {
    match text.strip_prefix('v').unwrap_or(text).parse::<Version>() {
        Ok(version) if version < Version::new(0, 13, 0) => Err("provider sources need 0.13 or later".to_owned()),
        other => other.map(|version| version.release()).map_err(|error| error.to_string()),
    }
}

pub fn run(session: Session, args: &Args) -> Result<Status> {
    let tree = session.load()?;
    let registry = session.registry(tree.engine)?;
    let mut policy = session.policy(&tree, &args.moves.moves)?;
    let mut options = upgrade::Options { pin: args.pin, target: args.target.clone(), hits: advice::Hits::new() };
    let mut answers = session.answers(&registry, &tree, &policy, |analysis| drop(upgrade::survey(analysis, &options)));

    let can_ask = session.console.can_ask() && args.output.format == Format::Text;
    if can_ask || !registry.is_offline() {
        let analysis = Analysis::new(Facts { tree: &tree, policy: &policy, answers: &answers });
        let names: Vec<_> =
            advice::unresolved(&analysis).map(|(name, ..)| name.clone()).collect::<BTreeSet<_>>().into_iter().collect();
        options.hits =
            names.iter().cloned().zip(os::in_parallel(&names, 8, |name| registry.search(name, tree.engine))).collect();
        let choices: Vec<_> = names
            .iter()
            .filter(|_| can_ask)
            .map(|name| (name, advice::candidates(&analysis, name, &options.hits)))
            .collect();
        for (name, candidates) in choices {
            let Some(source) = pick::source(&session, name, &candidates, tree.engine) else { continue };
            if !args.dry_run {
                pick::offer_to_save(&session, name, &source);
            }
            policy.map.insert(name.clone(), source.on(tree.engine));
            session.gather(&registry, &mut answers, |answers| {
                drop(upgrade::survey(&Analysis::new(Facts { tree: &tree, policy: &policy, answers }), &options))
            });
        }
    }

    let analysis = Analysis::new(Facts { tree: &tree, policy: &policy, answers: &answers });
    let mut plan = upgrade::plan(&analysis, &options);
    if !args.dry_run {
        plan.findings.extend(apply::files::write(&mut plan.rewrite.changes));
    }
    finding::settle(&mut plan.findings);

    let console = session.console;
    if args.output.format == Format::Json {
        console.print(&json::document(json::upgrade(&analysis, &plan, args.dry_run), &plan.findings));
    } else {
        if args.dry_run && !plan.rewrite.changes.is_empty() {
            console.print(&report::diff::unified(&plan.rewrite.changes, console.color()));
            console.print(b"\n");
        }
        let mut page = console.page();
        report::upgrade::summary(&mut page, &analysis, &plan, args.dry_run);
        report::upgrade::next_steps(&mut page, &tree, &plan, args.dry_run);
        console.show(page);
    }
    Ok(Status::of(&plan.findings))
}
