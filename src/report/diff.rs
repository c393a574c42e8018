//! A unified diff that `git apply` and `patch -p1` accept, whatever bytes the files hold.
//!
//! A secret is never in it. Where less context keeps one out, the diff still applies. Otherwise the line is masked, and
//! the file is named as one that does not exist, so that no tool writes a mask into the code. All of a variable file
//! counts as secret.

use std::{borrow::Cow, io::Write, ops::Range};

use anstyle::Style;
use similar::{Algorithm, ChangeTag, DiffOp, udiff::UnifiedHunkHeader};

use super::text::{BOLD, CYAN, GREEN, PLAIN, RED};
use crate::{
    plan::edit::change::Change,
    syntax::{eval::VariableFile, mask::find},
};

const CONTEXT: usize = 3;

#[derive(Default)]
pub struct Diff {
    pub text: Vec<u8>,
    /// The files with a masked line, because of which it cannot be applied.
    pub masked: Vec<String>,
}

pub fn unified(changes: &[Change], color: bool) -> Diff {
    let mut diff = Diff::default();
    let mut line = |style: Style, sign: &str, text: &[u8]| {
        let style = if color { style } else { PLAIN };
        let _ = write!(diff.text, "{style}{sign}");
        diff.text.extend(text.strip_suffix(b"\n").unwrap_or(text));
        let _ = writeln!(diff.text, "{style:#}");
    };
    for change in changes {
        let old = Side::new(&change.path, change.before.as_deref().unwrap_or_default());
        let new = Side::new(&change.path, &change.after);
        let hunks = hunks(&old, &new);
        let is_masked =
            |operation: &DiffOp| old.has_secret(operation.old_range()) || new.has_secret(operation.new_range());
        let mut path = change.path.to_string();
        if hunks.iter().flatten().any(is_masked) {
            diff.masked.push(path.clone());
            path += " (masked)";
        }
        let old_name = if change.before.is_some() { file_name("a", &path) } else { "/dev/null".to_owned() };
        line(BOLD, "--- ", old_name.as_bytes());
        line(BOLD, "+++ ", file_name("b", &path).as_bytes());
        for hunk in hunks {
            line(CYAN, "", UnifiedHunkHeader::new(&hunk).to_string().as_bytes());
            for edit in hunk.iter().flat_map(|operation| operation.iter_changes(&old.lines, &new.lines)) {
                let text = match edit.old_index() {
                    Some(index) => old.shown(index),
                    None => new.shown(edit.new_index().unwrap_or_default()),
                };
                match edit.tag() {
                    ChangeTag::Equal => line(PLAIN, " ", &text),
                    ChangeTag::Delete => line(RED, "-", &text),
                    ChangeTag::Insert => line(GREEN, "+", &text),
                }
                if !edit.value().ends_with(b"\n") {
                    line(PLAIN, "\\ No newline at end of file", b"");
                }
            }
        }
    }
    diff
}

/// A file before or after.
struct Side<'a> {
    lines: Vec<&'a [u8]>,
    /// The offset of each line.
    starts: Vec<usize>,
    secret_expressions: Vec<Range<usize>>,
}

impl<'a> Side<'a> {
    fn new(path: &str, text: &'a [u8]) -> Self {
        // Only LF ends a line here: git takes a lone CR for text.
        let lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
        let starts = lines.iter().scan(0, |end, line| Some(std::mem::replace(end, *end + line.len()))).collect();
        let secret_expressions =
            if VariableFile::is_name(path) { Vec::from_iter(Some(0..text.len())) } else { find::in_file(text) };
        Self { lines, starts, secret_expressions }
    }

    /// Borrowed if the line has no secret.
    fn shown(&self, index: usize) -> Cow<'a, [u8]> {
        let line = self.lines[index];
        let start = self.starts[index];
        let end = start + line.trim_ascii_end().len();
        if let Some(secret) = self.secret_expressions.iter().find(|secret| secret.start < end && start < secret.end) {
            return [&line[..secret.start.saturating_sub(start)], b"***", &line[secret.end.min(end) - start..]]
                .concat()
                .into();
        }
        let text = String::from_utf8_lossy(line);
        let mut secrets = find::in_line(&text);
        if secrets.is_empty() {
            return line.into();
        }
        secrets.sort_by_key(|secret| secret.start);
        let mut shown = String::new();
        let mut at = 0;
        for secret in secrets {
            if secret.start >= at {
                shown += &text[at..secret.start];
                shown += "***";
            }
            at = at.max(secret.end);
        }
        (shown + &text[at..]).into_bytes().into()
    }

    fn has_secret(&self, mut lines: Range<usize>) -> bool {
        lines.any(|index| matches!(self.shown(index), Cow::Owned(_)))
    }
}

/// With less context than usual if that keeps a secret out. git needs a line after each change, and none before.
fn hunks(old: &Side, new: &Side) -> Vec<Vec<DiffOp>> {
    let operations = similar::capture_diff_slices(Algorithm::Myers, &old.lines, &new.lines);
    let usual = similar::group_diff_ops(operations.clone(), CONTEXT);
    if !usual.iter().flatten().any(|operation| old.has_secret(operation.old_range())) {
        return usual;
    }
    let mut narrow = similar::group_diff_ops(operations, 1);
    for hunk in &mut narrow {
        if matches!(hunk[0], DiffOp::Equal { .. }) && old.has_secret(hunk[0].old_range()) {
            hunk.remove(0);
        }
    }
    narrow
}

/// As git writes it: quoted if it holds a quote, backslash or control byte, and ended by a tab if a space.
fn file_name(side: &str, path: &str) -> String {
    if !path.contains(|c: char| c.is_ascii_control() || c == '"' || c == '\\') {
        return format!("{side}/{path}{}", if path.contains(' ') { "\t" } else { "" });
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", c as u8),
        _ => c.to_string(),
    };
    format!("\"{side}/{}\"", path.chars().map(escape).collect::<String>())
}
