//! `provup scan`.

use super::{
    Status,
    args::{Format, Output, Paths},
    error::Result,
    session::Session,
    sources::Sources,
};
use crate::{
    model::finding,
    plan::{
        advice,
        analysis::Analysis,
        filter::{Pattern, ProviderFilter},
    },
    report,
    report::json,
};

/// Show roots, modules and providers, and the line that asks for each
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup scan
  provup scan --provider hashicorp/github")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Show only who asks for this local name, type or source; repeatable
    #[arg(long, value_name = "NAME|SOURCE")]
    provider: Vec<Pattern>,
    #[command(flatten)]
    output: Output,
}

pub fn run(session: &Session, args: &Args) -> Result<Status> {
    let tree = session.load()?;
    let mut sources = Sources::new(session, &tree)?;
    sources.gather(|_, _| {});
    let analysis = Analysis::new(sources.facts());
    let mut findings =
        [tree.findings.clone(), advice::registry_failures(sources.answers.failures(), advice::FELL_BACK)].concat();
    finding::settle(&mut findings);
    let filter = ProviderFilter(args.provider.clone());
    if args.output.format == Format::Json {
        session.console.print(&json::document(json::scan(&analysis, &filter), &findings));
    } else {
        let mut page = session.console.page();
        report::scan::write(&mut page, &analysis, &filter);
        report::findings::write(&mut page, &findings);
        session.console.show(page);
    }
    Ok(Status::of(&findings))
}
