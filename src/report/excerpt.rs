//! The line of code that a finding is about, with its span marked. What may hold a secret is never shown.

use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::text::{CYAN, PLAIN, Page, printable};
use crate::{
    model::{finding::Finding, location::Location, rule::Rule},
    os::file_system::{Disk, FileSystem},
    plan::edit::change::Change,
    syntax::url::without_credentials,
};

/// The width of the column of line numbers.
const GUTTER: usize = 5;
const MAX_LINE: usize = 200;

pub struct Excerpts<'a> {
    cwd: &'a Path,
    /// Findings are about the files as they were before these.
    changes: &'a [Change],
    only_labels: bool,
}

impl<'a> Excerpts<'a> {
    pub fn of_every_finding(cwd: &'a Path) -> Self {
        Self { cwd, changes: &[], only_labels: false }
    }

    /// Only for findings with several places, such as conflicts.
    pub fn of_labels(cwd: &'a Path, changes: &'a [Change]) -> Self {
        Self { cwd, changes, only_labels: true }
    }

    /// Whether the one place of a finding is shown with its line.
    pub(super) fn is_wanted_for(&self, finding: &Finding) -> bool {
        // Nothing is known of a line that does not parse, and a module's source may hold a token.
        let may_hold_secret = matches!(finding.rule, Rule::UnreadableFile | Rule::ModuleNotDownloaded);
        !self.only_labels && finding.labels.is_empty() && !may_hold_secret
    }

    /// Only native code is quoted. One line of JSON may be a whole state, or a file with a token in it.
    fn text(&self, path: &str) -> Option<Vec<u8>> {
        if ![".tf", ".tofu", ".terraform.lock.hcl"].iter().any(|ending| path.ends_with(ending)) {
            return None;
        }
        let file = Disk.real(&self.cwd.join(path)).ok()?;
        match self.changes.iter().find(|change| change.file.path() == file) {
            Some(change) => change.before.clone(),
            None => Disk.read(&file).ok(),
        }
    }

    fn line(&self, path: &str, number: u32) -> Option<String> {
        self.text(path)?.split(|&byte| byte == b'\n').nth((number as usize).checked_sub(1)?).map(tidied)
    }

    /// A file that is never quoted has none.
    pub(super) fn lines(&self, path: &str) -> Vec<String> {
        self.text(path).iter().flat_map(|text| text.split(|&byte| byte == b'\n')).map(tidied).collect()
    }

    pub(super) fn draw(&self, page: &mut Page, at: &Location, label: Option<&str>) {
        let Some(region) = at.region else { return };
        let Some(line) = self.line(&at.path, region.line) else { return };
        let Some(shown) = without_secrets(&line) else { return };
        let offset = |column: u32| shown.char_indices().nth(column as usize - 1).map(|(offset, _)| offset);
        let Some(start) = offset(region.column) else { return };
        let end = offset(region.column + region.width.max(1)).unwrap_or(shown.len());
        let mark = AnnotationKind::Primary.span(start..end).label(label.map(printable));
        let snippet = Snippet::source(shown).line_start(region.line as usize).fold(false).annotation(mark);
        let drawn =
            Renderer::plain().term_width(4 * MAX_LINE).render(&[Group::with_level(Level::ERROR).element(snippet)]);
        let rows = drawn.lines().filter_map(|row| row.split_once('|')).filter(|(_, text)| !text.is_empty());
        for (number, text) in rows {
            let style = if number.trim().is_empty() { CYAN } else { PLAIN };
            page.put(CYAN, &format!("{:>GUTTER$} |", number.trim())).line(style, text);
        }
    }
}

fn tidied(line: &[u8]) -> String {
    String::from_utf8_lossy(line).trim_start_matches('\u{feff}').trim_end().replace(char::is_control, " ")
}

/// The part of a line that may be shown. The inside of a one-line block is left out.
pub(super) fn without_secrets(line: &str) -> Option<&str> {
    let blocks = ["provider", "resource", "data", "module", "ephemeral", "action"];
    let opens_block = blocks.iter().any(|word| line.trim_start().starts_with(word));
    let shown = line.find('{').filter(|_| opens_block).map_or(line, |brace| &line[..=brace]);
    let may_hold_login = shown.trim_start().starts_with("source") && shown.contains(['?', '@']);
    (shown.chars().count() <= MAX_LINE && !may_hold_login && without_credentials(shown) == shown).then_some(shown)
}
