//! The line of code that a finding is about, with its span marked and its values masked.

use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::text::{CYAN, PLAIN, Page, printable};
use crate::{
    model::{
        finding::Finding,
        location::{Location, Region},
        rule::Rule,
    },
    os::file_system::{Disk, FileSystem},
    plan::edit::change::Change,
    syntax::mask::code,
};

/// The width of the column of line numbers.
const GUTTER: usize = 5;
/// Wider than any line that is shown, so that none is cut.
const WIDTH: usize = 800;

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
        !self.only_labels && finding.labels.is_empty() && is_quoted(finding.rule)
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
        self.text(path)?.split(|&byte| byte == b'\n').nth((number as usize).checked_sub(1)?).map(printable_line)
    }

    /// A file that is never quoted has none.
    pub(super) fn lines(&self, path: &str) -> Vec<String> {
        self.text(path).iter().flat_map(|text| text.split(|&byte| byte == b'\n')).map(printable_line).collect()
    }

    pub(super) fn draw(&self, page: &mut Page, at: &Location, label: Option<&str>) {
        let Some(region) = at.region else { return };
        let Some(line) = self.line(&at.path, region.line) else { return };
        let Some([before, marked, after]) = masked(&line, region) else { return };
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len()).label(label.map(printable));
        let shown = before + &marked + &after;
        let snippet = Snippet::source(shown).line_start(region.line as usize).fold(false).annotation(mark);
        let drawn = Renderer::plain().term_width(WIDTH).render(&[Group::with_level(Level::ERROR).element(snippet)]);
        let rows = drawn.lines().filter_map(|row| row.split_once('|')).filter(|(_, text)| !text.is_empty());
        for (number, text) in rows {
            let style = if number.trim().is_empty() { CYAN } else { PLAIN };
            page.put(CYAN, &format!("{:>GUTTER$} |", number.trim())).line(style, text);
        }
    }
}

fn printable_line(line: &[u8]) -> String {
    String::from_utf8_lossy(line).trim_start_matches('\u{feff}').trim_end().replace(char::is_control, " ")
}

/// Nothing is known of a line that does not parse, nor of a source that could not be fetched.
pub(super) fn is_quoted(rule: Rule) -> bool {
    !matches!(rule, Rule::UnreadableFile | Rule::ModuleNotDownloaded)
}

/// What may be shown of a line: before the region, the region, and after it.
pub(super) fn masked(line: &str, region: Region) -> Option<[String; 3]> {
    let offset = |column: u32| line.char_indices().nth((column as usize).saturating_sub(1)).map(|(offset, _)| offset);
    let end = offset(region.column + region.width.max(1)).unwrap_or(line.len());
    code::marked_line(line, offset(region.column)?..end)
}
