//! What `provup upgrade --with-state` does once the code is written: lock, migrate, verify.

use serde_json::{Value, json};

use super::{
    args::Format,
    error::Result,
    migration::{Consent, Migrated, Request, migrate},
    runner::{EngineArgs, Runner},
    session::Session,
    sources::Sources,
    verify,
    verify::PlanOptions,
};
use crate::{
    apply,
    model::words::count,
    plan::{analysis::Analysis, migration},
    report,
    report::verify::PlanRecord,
};

#[derive(clap::Args)]
#[group(id = "journey")]
#[command(next_help_heading = "With --with-state")]
pub struct Args {
    /// Also lock the versions in use, migrate every state, and verify that the plans are empty
    #[arg(long)]
    pub with_state: bool,
    #[command(flatten)]
    pub consent: Consent,
    #[command(flatten)]
    plan: PlanOptions,
    #[command(flatten)]
    pub engine: EngineArgs,
}

pub struct Journey {
    locked: Vec<std::sync::Arc<str>>,
    states: Value,
    pub migrated: Migrated,
    plans: Vec<PlanRecord>,
}

impl Journey {
    /// Adds what happened to the JSON of the upgrade.
    pub fn extend(&self, mut record: Value) -> Value {
        if let Some(changed) = record["changed"].as_array_mut() {
            changed.extend(self.locked.iter().map(|path| json!(path)));
        }
        (record["states"], record["migrated"], record["plans"]) =
            (self.states.clone(), json!(self.migrated.done), json!(self.plans));
        record
    }
}

/// `sources` is of the tree as it was. What follows goes by what is on the disk now.
pub fn run(session: &Session, sources: Sources, runner: &Runner, args: &Args, format: Format) -> Result<Journey> {
    let tree = session.load_for(Some(sources.tree.engine))?;
    let mut sources = sources.with_tree(&tree);
    let keep_versions = |analysis: &Analysis| {
        let mut roots = migration::chosen_roots(analysis, &[], &mut Vec::new());
        roots.retain(|view| runner.program.has_lock_files() && migration::obstacles(analysis, view).is_empty());
        migration::keep_versions(analysis, &roots)
    };
    // This comes before any `init`, which would lock the newest versions.
    let mut locks = sources.gather(|analysis, _| keep_versions(analysis));
    locks.findings.extend(apply::files::write(&mut locks.changes));
    if format == Format::Text && !locks.changes.is_empty() {
        session.console.section(|page| {
            page.paragraph(&format!("Locked the provider versions in use in {}.", count(locks.changes.len(), "root")))
        });
    }

    let mut migrated =
        migrate(session, &mut sources, runner, &Request { consent: &args.consent, dry_run: false, format })?;
    migrated.findings.append(&mut locks.findings);
    let analysis = Analysis::new(sources.facts());
    let roots: Vec<_> =
        analysis.roots.iter().filter(|view| !migrated.was_declined && migrated.settled.contains(&view.id)).collect();
    let plans = verify::plan_roots(session, runner, &roots, &args.plan, &mut migrated.findings);
    if format == Format::Text {
        session.console.section(|page| report::verify::write(page, &plans));
    }
    let states =
        migrated.states.iter().map(|state| json!(report::json::StateRecord::new(&tree, state, false))).collect();
    Ok(Journey { states, locked: locks.changes.into_iter().map(|change| change.path).collect(), migrated, plans })
}
