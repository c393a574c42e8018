//! A unified diff that `git apply` and `patch -p1` accept, whatever bytes the files hold.

use std::io::Write;

use anstyle::Style;
use similar::{Algorithm, ChangeTag, udiff::UnifiedHunkHeader};

use super::text::{BOLD, CYAN, GREEN, PLAIN, RED};
use crate::plan::edit::change::Change;

pub fn unified(changes: &[Change], color: bool) -> Vec<u8> {
    let mut out = Vec::new();
    let mut line = |style: Style, sign: &str, text: &[u8]| {
        let style = if color { style } else { PLAIN };
        let _ = write!(out, "{style}{sign}");
        out.extend(text.strip_suffix(b"\n").unwrap_or(text));
        let _ = writeln!(out, "{style:#}");
    };
    for change in changes {
        let old_name = if change.before.is_some() { file_name("a", &change.path) } else { "/dev/null".to_owned() };
        line(BOLD, "--- ", old_name.as_bytes());
        line(BOLD, "+++ ", file_name("b", &change.path).as_bytes());
        // Only LF ends a line here: git takes a lone CR for text.
        let (old, new) = (lines(change.before.as_deref().unwrap_or_default()), lines(&change.after));
        for hunk in similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Myers, &old, &new), 3) {
            line(CYAN, "", UnifiedHunkHeader::new(&hunk).to_string().as_bytes());
            for edit in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
                match edit.tag() {
                    ChangeTag::Equal => line(PLAIN, " ", edit.value()),
                    ChangeTag::Delete => line(RED, "-", edit.value()),
                    ChangeTag::Insert => line(GREEN, "+", edit.value()),
                }
                if !edit.value().ends_with(b"\n") {
                    line(PLAIN, "\\ No newline at end of file", b"");
                }
            }
        }
    }
    out
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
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
