//! `provup verify`.

use super::{
    args::{Changes, Format, Output, Paths},
    engine_args::{EngineArgs, PlanArgs},
    error::Result,
    session::Session,
};
use crate::{
    report,
    report::json,
    workflow,
    workflow::conclude::{Conclusion, Status},
};

/// Plan each workspace of every root that has a backend or a state, and explain what would change
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup verify
  provup verify envs/prod --var-file '{workspace}.tfvars' --allow create,update
  provup verify --allow 'update:module.net.aws_subnet.*'")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    pub engine: EngineArgs,
}

pub fn run(mut session: Session, args: &Args) -> Result<Status> {
    session.add_engine(&args.engine)?;
    let since = session.changed_since(&args.changes);
    let console = session.console;
    let (plans, Conclusion { findings, status, .. }) = workflow::verify::run(
        &session.settings,
        console,
        &args.engine.options(),
        &args.plan.allow_without_pending()?,
        since.as_ref(),
    )?;
    match args.output.format {
        Format::Json => console.print(&json::document(serde_json::json!({ "plans": plans }), &findings)),
        Format::Text => console.section(|page| {
            report::verify::write(page, &plans);
            report::findings::write(page, &findings);
        }),
    }
    Ok(status)
}
