//! Lets a person at a terminal choose the source of an unresolved name.

use super::{args::FullSource, session::Session};
use crate::{
    apply,
    model::{
        address::{Name, Source},
        engine::Engine,
        lookup::Candidate,
    },
    os::paths,
    report::{findings, text::PLAIN},
    workflow::ui::Ui,
};

/// `None` if the person skips the name. Nothing is chosen by default.
pub fn choose(
    session: &Session,
    name: &Name,
    candidates: &[Candidate],
    engine: Engine,
    may_save: bool,
) -> Option<Source> {
    let source = ask(session, name, candidates, engine)?;
    if may_save {
        offer_to_save(session, name, &source);
    }
    Some(source)
}

fn ask(session: &Session, name: &Name, candidates: &[Candidate], engine: Engine) -> Option<Source> {
    session.console.aside(|page| {
        page.heading(&format!("No source is known for `{name}`."));
        page.paragraph("A provider runs with your cloud credentials, so choose only a publisher that you know.");
        let row = |(index, candidate): (usize, &Candidate)| {
            vec![format!("{})", index + 1), candidate.address.source(engine).to_string(), candidate.note.clone()]
        };
        page.table(&[], &candidates.iter().enumerate().map(row).collect::<Vec<_>>());
    });
    loop {
        let answer = session.console.ask(if candidates.is_empty() {
            "Source, or Enter to skip:"
        } else {
            "Number or source, or Enter to skip:"
        });
        let numbered = answer.parse::<usize>().ok().and_then(|number| candidates.get(number.checked_sub(1)?));
        match (numbered, answer.parse::<FullSource>()) {
            _ if answer.is_empty() => return None,
            (Some(candidate), _) => return Some(candidate.address.source(engine)),
            (None, Ok(source)) => return Some(source.0),
            (None, Err(cause)) => session.console.aside(|page| page.line(PLAIN, &cause)),
        }
    }
}

fn offer_to_save(session: &Session, name: &Name, source: &Source) {
    let cwd = &session.settings.cwd;
    if session
        .console
        .confirm(&format!("Save {name} = \"{source}\" in {}?", paths::relative(&session.config.file, cwd)))
    {
        match session.config.with_mapping(name, source, cwd) {
            Ok(change) => session.console.aside(|page| findings::write(page, &apply::files::write(&mut vec![change]))),
            Err(error) => session.console.fail(&error),
        }
    }
}
