//! `provup catalogue verify`.

use super::{
    Status,
    args::{Format, Output},
    error::{Error, Result},
    session::Session,
};
use crate::{
    model::{engine::Engine, finding, lookup::Answers, words::count},
    plan::catalogue_audit,
    report,
    report::json,
};

/// Work with the built-in catalogue of provider names
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  provup catalogue verify")]
pub enum Command {
    /// List the rows of the catalogue that the live registry contradicts
    #[command(after_help = "Example:\n  provup catalogue verify --format json")]
    Verify(Output),
}

pub fn run(session: &Session, Command::Verify(output): &Command) -> Result<Status> {
    if session.offline {
        return Err(Error::new(
            "the catalogue can be verified only against a live registry",
            "run it without --offline",
        ));
    }
    let engine = session.engine.unwrap_or(Engine::Terraform);
    let mut answers = Answers::default();
    let registry = session.registry(engine)?;
    let (rows, mut findings) = loop {
        let audit = catalogue_audit::audit(engine, &answers);
        if !session.look_up(&registry, answers.take_wanted(), &mut answers) {
            break audit;
        }
    };
    if let Some((address, failure)) = answers.failures().next() {
        let message =
            format!("{} {failure}; {} went unanswered", address.host, count(answers.failures().count(), "lookup"));
        return Err(Error::new(message, "nothing was verified; run it again when the registry answers"));
    }
    finding::settle(&mut findings);
    if output.format == Format::Json {
        session.console.print(&json::document(serde_json::json!({ "rows": rows }), &findings));
    } else {
        let mut page = session.console.page();
        report::findings::list(&mut page, &findings);
        page.gap();
        page.paragraph(&format!("{} contradicts {} of {rows} rows.", engine.host(), findings.len()));
        session.console.show(page);
    }
    Ok(Status::of(&findings))
}
