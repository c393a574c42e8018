//! `provup catalogue verify`.

use super::{
    args::{Format, Output},
    error::Result,
    session::Session,
};
use crate::{
    report,
    report::json,
    workflow,
    workflow::{
        catalogue::Audited,
        conclude::{Conclusion, Status},
    },
};

/// Work with the built-in catalogue of provider names
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  provup catalogue verify")]
pub enum Command {
    /// List the rows of the catalogue that the live registry contradicts
    #[command(after_help = "Example:\n  provup catalogue verify --format json")]
    Verify(Output),
}

pub fn run(session: Session, Command::Verify(output): &Command) -> Result<Status> {
    let console = session.console;
    let (Audited { host, rows }, Conclusion { findings, status, .. }) =
        workflow::catalogue::verify(&session.settings, console)?;
    match output.format {
        Format::Json => console.print(&json::document(serde_json::json!({ "rows": rows }), &findings)),
        Format::Text => console.section(|page| {
            report::findings::list(page, &findings);
            page.gap();
            page.paragraph(&format!("{host} contradicts {} of {rows} rows.", findings.len()));
        }),
    }
    Ok(status)
}
