//! The two streams and the prompt. Results go to stdout; progress, notes and failures to stderr.

use std::{
    io,
    io::{BufRead, IsTerminal, Write},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use anstream::{AutoStream, ColorChoice};

use super::{
    args::Common,
    error::{Error, Result},
    progress::Bars,
};
use crate::{
    model::words::listed,
    plan::edit::change::Change,
    report::{
        diff,
        text::{CYAN, DIM, Detail, Page, RED, TextOptions},
    },
    workflow::ui::{Progress, Ui},
};

pub struct Console {
    out: TextOptions,
    err: TextOptions,
    /// The first failure to print a result, other than a closed pipe.
    lost: OnceLock<io::Error>,
    has_shown: AtomicBool,
}

fn emit<S: anstream::stream::RawStream + anstream::stream::AsLockedWrite>(
    mut stream: S,
    options: TextOptions,
    bytes: &[u8],
) -> io::Result<()> {
    // Without colour the bytes go out untouched, since a diff may hold any.
    match options.color {
        true => AutoStream::always(stream).write_all(bytes),
        false => stream.write_all(bytes).and_then(|()| stream.flush()),
    }
}

impl Console {
    pub fn new(common: &Common) -> Self {
        let detail = match (common.quiet, common.verbose) {
            (true, _) => Detail::Quiet,
            (false, 0) => Detail::Normal,
            (false, _) => Detail::Verbose,
        };
        let options = |automatic, size: Option<(terminal_size::Width, _)>| TextOptions {
            color: match common.color {
                clap::ColorChoice::Auto => automatic != ColorChoice::Never,
                choice => choice == clap::ColorChoice::Always,
            },
            width: size.map(|(width, _)| width.0.into()),
            detail,
        };
        Self {
            out: options(AutoStream::choice(&io::stdout()), terminal_size::terminal_size_of(io::stdout())),
            err: options(AutoStream::choice(&io::stderr()), terminal_size::terminal_size_of(io::stderr())),
            lost: OnceLock::new(),
            has_shown: AtomicBool::new(false),
        }
    }

    fn page(&self) -> Page {
        Page::new(self.out)
    }

    pub fn show_diff(&self, changes: &[Change]) {
        if !changes.is_empty() {
            let diff = diff::unified(changes, self.out.color);
            self.print(&[diff.text, b"\n".to_vec()].concat());
            if !diff.masked.is_empty() {
                let files = listed(&diff.masked);
                self.note(&format!(
                    "this diff cannot be applied, since it masks a secret or a variable's value in {files}; run without --dry-run"
                ));
            }
        }
    }

    /// Prints a part of the result, set apart from the one before.
    fn show(&self, page: Page) {
        let bytes = page.into_bytes();
        if !bytes.is_empty() {
            let gap = if self.has_shown.swap(true, Ordering::Relaxed) { &b"\n"[..] } else { &[] };
            self.print(&[gap, &bytes].concat());
        }
    }

    pub fn section(&self, write: impl FnOnce(&mut Page)) {
        let mut page = self.page();
        write(&mut page);
        self.show(page);
    }

    /// A reader that has gone away changes nothing: the work goes on and keeps its exit status.
    pub fn print(&self, bytes: &[u8]) {
        self.note_loss(emit(io::stdout(), self.out, bytes));
    }

    /// Like `print`, for a result with no colour that is written as it is made.
    pub fn stream(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let mut out = io::BufWriter::with_capacity(64 << 10, io::stdout());
        self.note_loss(write(&mut out).and_then(|()| out.flush()));
    }

    fn note_loss(&self, result: io::Result<()>) {
        if let Err(error) = result
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            self.lost.get_or_init(|| error);
        }
    }

    pub fn finish(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |error| {
            Err(Error::new(format!("cannot print the result: {error}"), "check where stdout leads"))
        })
    }

    /// Writes to stderr.
    pub fn aside(&self, write: impl FnOnce(&mut Page)) {
        let mut page = Page::new(self.err);
        write(&mut page);
        let _ = emit(io::stderr(), self.err, &page.into_bytes());
    }

    pub fn fail(&self, error: &Error) {
        self.aside(|page| {
            page.hanging(RED.bold(), "error: ", &error.message, 2);
            page.hanging(CYAN, "  help: ", &error.help, 8);
        });
    }

    /// The trimmed answer, which is empty at the end of input.
    pub fn ask(&self, question: &str) -> String {
        self.aside(|page| {
            page.put(CYAN, &format!("{question} "));
        });
        let mut answer = String::new();
        let _ = io::stdin().lock().read_line(&mut answer);
        answer.trim().to_owned()
    }
}

impl Ui for Console {
    fn note(&self, text: &str) {
        if self.err.detail > Detail::Quiet {
            self.aside(|page| page.hanging(DIM, "note: ", text, 6));
        }
    }

    fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    fn confirm(&self, question: &str) -> bool {
        ["y", "yes"].contains(&self.ask(&format!("{question} [y/N]")).to_lowercase().as_str())
    }

    /// Bars go to stderr, and are drawn only on a terminal.
    fn progress(&self, label: &str, total: usize) -> Box<dyn Progress> {
        Box::new(Bars::new(label, total, self.err.detail > Detail::Quiet && io::stderr().is_terminal()))
    }
}
