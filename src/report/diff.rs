//! A unified diff that `git apply` and `patch -p1` accept, whatever bytes the files hold.
//! A token in a module's source is never in it.

use std::{io::Write, sync::LazyLock};

use anstyle::Style;
use regex_lite::{Captures, Regex};
use similar::{Algorithm, ChangeTag, DiffOp, udiff::UnifiedHunkHeader};

use super::text::{BOLD, CYAN, GREEN, PLAIN, RED};
use crate::{
    model::{engine::Engine, module_source::ModuleSource},
    plan::edit::change::Change,
};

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
        for hunk in hunks(&old, &new) {
            line(CYAN, "", UnifiedHunkHeader::new(&hunk).to_string().as_bytes());
            for edit in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
                let masked = masked(edit.value());
                let text = masked.as_ref().map_or(edit.value(), String::as_bytes);
                match edit.tag() {
                    ChangeTag::Equal => line(PLAIN, " ", text),
                    ChangeTag::Delete => line(RED, "-", text),
                    ChangeTag::Insert => line(GREEN, "+", text),
                }
                if !edit.value().ends_with(b"\n") {
                    line(PLAIN, "\\ No newline at end of file", b"");
                }
            }
        }
    }
    out
}

/// With three lines of context, or with one if that keeps a token out: a masked line would not apply.
fn hunks(old: &[&[u8]], new: &[&[u8]]) -> Vec<Vec<DiffOp>> {
    let operations = similar::capture_diff_slices(Algorithm::Myers, old, new);
    let usual = similar::group_diff_ops(operations.clone(), 3);
    let mut shown = usual.iter().flatten().flat_map(|operation| &old[operation.old_range()]);
    if shown.any(|line| masked(line).is_some()) { similar::group_diff_ops(operations, 1) } else { usual }
}

/// The line without the value of any `source` that has credentials. `None` if there is no such source in it.
fn masked(line: &[u8]) -> Option<String> {
    static SOURCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\bsource"?\s*[=:]\s*")([^"]*)"#).expect("the pattern is valid"));
    memchr::memchr2(b'@', b'?', line)?;
    let line = String::from_utf8_lossy(line);
    let shown = SOURCE.replace_all(&line, |found: &Captures| {
        format!("{}{}", &found[1], if has_credentials(&found[2]) { "***" } else { &found[2] })
    });
    (shown != line).then(|| shown.into_owned())
}

/// Whether printing the source as a parsed one would hide a part of it.
fn has_credentials(source: &str) -> bool {
    fn login(url: &str) -> Option<&str> {
        Some(url.split_once("://")?.1.split('/').next()?.rsplit_once('@')?.0)
    }
    let Ok(parsed) = ModuleSource::parse(source, Engine::Terraform) else {
        // Terragrunt's sources, and those with interpolations.
        let is_open = |argument: &str| ["ref=", "depth=", "version="].iter().any(|name| argument.starts_with(name));
        let mut arguments = source.split(['?', '&']).skip(1);
        return source
            .trim_start_matches("git::")
            .trim_start_matches("ssh://")
            .trim_start_matches("git@")
            .contains('@')
            || !arguments.all(is_open);
    };
    let shown = parsed.to_string();
    shown.ends_with("***") || login(source).is_some_and(|written| login(&shown) != Some(written))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_source_with_credentials_is_masked() {
        let line = |source: &str| format!("  source = \"{source}\" # see https://me@a.test/?q=1\n");
        for open in [
            "acme/demo",
            "git@a.test:b?ref=v1",
            "git::ssh://git@a.test/b//c?ref=v1&depth=1",
            "./a@b",
            "${local.base}?ref=v1",
            "tfr:///a/b/c?version=1.0.0",
        ] {
            assert_eq!(masked(line(open).as_bytes()), None, "{open}");
        }
        for secret in [
            "git::https://t@a.test/b",
            "git::ssh://git:t@a.test/b",
            "https://a.test/b.zip?sig=t",
            "u:t@a/b",
            "${local.base}?ref=v1&sig=t",
        ] {
            assert_eq!(masked(line(secret).as_bytes()), Some(line("***")), "{secret}");
        }
    }
}
