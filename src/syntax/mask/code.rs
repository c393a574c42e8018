//! A line of code with its names and without its values.

use std::{ops::Range, sync::LazyLock};

use regex_lite::Regex;

use super::find;
use crate::model::constraint::Constraint;

pub(super) const MASK: &str = "…";
const MAX_LENGTH: usize = 200;
const KEYWORDS: [&str; 6] = ["true", "false", "null", "for", "in", "if"];
const SCOPES: [&str; 9] = ["var", "local", "module", "data", "ephemeral", "each", "count", "path", "self"];

/// Arguments whose values are addresses, versions and keywords of the language.
const PUBLIC: [&str; 13] = [
    "source",
    "version",
    "required_version",
    "constraints",
    "alias",
    "provider",
    "providers",
    "configuration_aliases",
    "type",
    "depends_on",
    "ignore_changes",
    "when",
    "on_failure",
];

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c)
}

/// The argument that a line sets.
pub fn argument(line: &str) -> Option<&str> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim().trim_matches('"');
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(is_name_char);
    // A line of base64 in a heredoc ends with `=`.
    (is_name && !value.starts_with('=') && !value.trim().is_empty()).then_some(name)
}

/// `None` for a line that is very long, or neither an argument nor the start of a block: it may be a heredoc's text.
pub fn line(line: &str) -> Option<String> {
    marked_line(line.trim(), 0..0).map(|parts| parts.concat())
}

/// Like `line`, in three parts: before the bytes `mark`, those, and after. A mark inside a value takes all its mask.
pub fn marked_line(line: &str, mark: Range<usize>) -> Option<[String; 3]> {
    if line.chars().count() > MAX_LENGTH {
        return None;
    }
    let Scan { values, end, .. } = Scan::of(line)?;
    let mut parts = <[String; 3]>::default();
    let part_of = |bytes: &Range<usize>| match bytes {
        _ if bytes.end <= mark.start => 0,
        _ if bytes.start < mark.end => 1,
        _ => 2,
    };
    for (at, c) in line[..end].trim_end().char_indices() {
        match values.iter().find(|value| value.contains(&at)) {
            Some(value) if value.start == at => parts[part_of(value)] += MASK,
            Some(_) => {}
            None => parts[part_of(&(at..at + 1))].push(if c.is_control() { ' ' } else { c }),
        }
    }
    Some(parts)
}

/// What `line` masks.
pub fn values(line: &str) -> Vec<&str> {
    let is_short = line.chars().count() <= MAX_LENGTH;
    match is_short.then(|| Scan::of(line)).flatten() {
        Some(scan) => scan.values.into_iter().map(|value| &line[value]).collect(),
        None => find::strings(line).collect(),
    }
}

/// Finds the strings, numbers and bare words of a line. Punctuation, functions, keys and references are no values.
struct Scan<'a> {
    line: &'a str,
    at: usize,
    values: Vec<Range<usize>>,
    /// Where a comment begins, or else the line's length.
    end: usize,
}

impl<'a> Scan<'a> {
    fn of(line: &'a str) -> Option<Self> {
        static HEADER: LazyLock<Regex> = LazyLock::new(|| {
            let labelled =
                "resource|data|ephemeral|action|module|provider|variable|output|backend|dynamic|provisioner|check|run";
            Regex::new(&format!(r#"^\s*(({labelled})(\s+"[^"]*"|\s+[\w-]+)+|[\w-]+)\s*\{{"#))
                .expect("the pattern is valid")
        });
        let start = match argument(line) {
            Some(_) => line.find('=')? + 1,
            None => HEADER.find(line)?.end(),
        };
        let mut scan = Self { line, at: start, values: Vec::new(), end: line.len() };
        scan.expression(false);
        if argument(line).is_some_and(|name| PUBLIC.contains(&name)) {
            scan.values.clear();
        }
        scan.values.extend(find::in_line(line));
        // Of values that overlap, the first one that holds a byte masks it.
        scan.values.sort_by_key(|value| (value.start, usize::MAX - value.end));
        Some(scan)
    }

    fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }

    /// To the end of the line, or of the interpolation.
    fn expression(&mut self, is_interpolated: bool) {
        let mut depth = 0;
        while let Some(first) = self.rest().chars().next() {
            if ["#", "//", "/*"].iter().any(|opening| self.rest().starts_with(opening)) {
                self.end = self.at;
                self.at = self.line.len();
            } else if first == '"' {
                self.string();
            } else if is_name_char(first) {
                self.word();
            } else {
                self.at += first.len_utf8();
                match first {
                    '{' => depth += 1,
                    '}' if depth == 0 && is_interpolated => return,
                    '}' => depth -= 1,
                    _ => {}
                }
            }
        }
    }

    fn word(&mut self) {
        let rest = self.rest();
        let (word, after) = rest.split_at(rest.find(|c| !is_name_char(c) && c != '.').unwrap_or(rest.len()));
        let is_reference =
            word.split_once('.').is_some_and(|(scope, _)| SCOPES.contains(&scope) || scope.contains('_'));
        let is_function_or_key = ["(", "::", " = "].iter().any(|next| after.starts_with(next));
        let is_attribute = self.line[..self.at].ends_with("].") || self.line[..self.at].ends_with("*.");
        let is_name = is_reference || is_function_or_key || is_attribute || KEYWORDS.contains(&word);
        if !(is_name && word.starts_with(char::is_alphabetic)) {
            self.values.push(self.at..self.at + word.len());
        }
        self.at += word.len();
    }

    fn string(&mut self) {
        let key = self.line[..self.at].trim_end().strip_suffix('=').map(str::trim_end);
        let key = key.and_then(|before| before.rsplit(|c| !is_name_char(c)).next());
        let is_public = key.is_some_and(|key| PUBLIC.contains(&key));
        self.at += 1;
        loop {
            let start = self.at;
            while !self.rest().is_empty() && !["\"", "${", "%{"].iter().any(|stop| self.rest().starts_with(stop)) {
                let is_escape = ["\\", "$$", "%%"].iter().any(|escape| self.rest().starts_with(escape));
                self.at += self.rest().chars().take(if is_escape { 2 } else { 1 }).map(char::len_utf8).sum::<usize>();
            }
            let text = &self.line[start..self.at];
            let is_constraint = text.contains(['.', '>', '<', '=']) && text.parse::<Constraint>().is_ok();
            if !text.is_empty() && !is_public && !is_constraint {
                self.values.push(start..self.at);
            }
            match self.rest().chars().next() {
                None => return,
                Some('"') => return self.at += 1,
                Some(_) => {
                    self.at += "${".len();
                    self.expression(true);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_and_values_go() {
        for (code, shown) in [
            (r#"  pasword = "hunter2" # hunter3"#, Some(r#"pasword = "…""#)),
            (r#"a = f(var.x, 1234, "\"hunter2", a_b.c[0].id)"#, Some(r#"a = f(var.x, …, "…", a_b.c[…].id)"#)),
            (r#"a = "hunter2-${f({ b = "hunter2" })}$${c}""#, Some(r#"a = "…${f({ b = "…" })}…""#)),
            (r#"a = "hunter2"#, Some(r#"a = "…"#)),
            (r#"resource "a" "b" { c = "hunter2" }"#, Some(r#"resource "a" "b" { c = "…" }"#)),
            (
                r#"a = { source = "b/c", version = "1", d = "1" }"#,
                Some(r#"a = { source = "b/c", version = "1", d = "…" }"#),
            ),
            (r#"aws = "~> 2.0""#, Some(r#"aws = "~> 2.0""#)),
            (r#"source = "git::https://hunter2@a.test/b""#, Some(r#"source = "…""#)),
            ("password=hunter2.x", Some("password=…")),
            ("aHVudGVyMg==", None),
            ("login hunter2 ${var.x}", None),
            (r#"{"a": "hunter2"}"#, None),
        ] {
            assert_eq!(line(code).as_deref(), shown);
        }
    }

    #[test]
    fn a_mark_follows_its_text() {
        let code = r#"a = f("hunter2", var.b)"#;
        assert_eq!(marked_line(code, 17..22).unwrap(), [r#"a = f("…", "#, "var.b", ")"]);
        assert_eq!(marked_line(code, 9..11).unwrap(), [r#"a = f(""#, "…", r#"", var.b)"#]);
    }
}
