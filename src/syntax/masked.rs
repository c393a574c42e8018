//! A line of code with its names and without its values.

const MASK: &str = "…";
const MAX_LENGTH: usize = 160;
const BLOCKS: [&str; 8] = ["resource", "data", "ephemeral", "module", "provider", "variable", "output", "backend"];
const KEYWORDS: [&str; 6] = ["true", "false", "null", "for", "in", "if"];
const SCOPES: [&str; 9] = ["var", "local", "module", "data", "ephemeral", "each", "count", "path", "self"];

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c)
}

/// The argument that a line sets.
pub fn argument(line: &str) -> Option<&str> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim();
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(is_name_char);
    // A line of base64 in a heredoc ends with `=`.
    (is_name && !value.starts_with('=') && !value.trim().is_empty()).then_some(name)
}

/// `None` for a line that is neither an argument nor the start of a block: it may be a heredoc's text.
pub fn line(line: &str) -> Option<String> {
    let line = line.trim();
    let shown = match argument(line) {
        Some(name) => format!("{name} = {}", expression(line.split_once('=')?.1.trim())),
        None => {
            let (header, rest) = line.split_once('{')?;
            let (keyword, labels) = header.trim().split_once(' ').unwrap_or((header.trim(), ""));
            let is_plain = header.chars().all(|c| is_name_char(c) || " \"".contains(c));
            if !is_plain || keyword.is_empty() || !(labels.is_empty() && rest.is_empty() || BLOCKS.contains(&keyword)) {
                return None;
            }
            format!("{header}{{{}", expression(rest))
        }
    };
    Some(shown.trim_end().chars().take(MAX_LENGTH).collect())
}

/// Keeps punctuation, functions, keys and references. Strings and numbers are masked, and comments dropped.
fn expression(mut rest: &str) -> String {
    let mut shown = String::new();
    while let Some(first) = rest.chars().next() {
        if first == '#' || rest.starts_with("//") || rest.starts_with("/*") {
            break;
        }
        let length = if first == '"' {
            shown += &format!("\"{MASK}\"");
            string_length(rest)
        } else if is_name_char(first) {
            let length = rest.find(|c| !is_name_char(c) && c != '.').unwrap_or(rest.len());
            let (word, after) = rest.split_at(length);
            shown += if is_name(word, after) { word } else { MASK };
            length
        } else {
            shown.push(if first.is_control() { ' ' } else { first });
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    shown
}

fn is_name(word: &str, after: &str) -> bool {
    let is_reference = word.split_once('.').is_some_and(|(scope, _)| SCOPES.contains(&scope) || scope.contains('_'));
    let is_function_or_key = after.starts_with('(') || after.starts_with(" = ");
    word.starts_with(char::is_alphabetic) && (is_reference || is_function_or_key || KEYWORDS.contains(&word))
}

/// Of the string at the start of `text`. A template may hold strings of its own, so it takes the rest of the line.
fn string_length(text: &str) -> usize {
    let mut chars = text.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '"' => return at + 1,
            '$' | '%' if text[at + 1..].starts_with('{') => break,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_and_values_go() {
        for (code, shown) in [
            (r#"  pasword = "hunter2" # hunter3"#, Some(r#"pasword = "…""#)),
            (r#"a = f(var.x, 1234, "\"hunter2", a_b.c.id)"#, Some(r#"a = f(var.x, …, "…", a_b.c.id)"#)),
            (r#"a = "${f("hunter2")}""#, Some(r#"a = "…""#)),
            (r#"a = "hunter2"#, Some(r#"a = "…""#)),
            (r#"resource "a" "b" { c = "hunter2" }"#, Some(r#"resource "a" "b" { c = "…" }"#)),
            ("password=hunter2.x", Some("password = …")),
            ("aHVudGVyMg==", None),
            ("login hunter2 ${var.x}", None),
            (r#"{"a": "hunter2"}"#, None),
        ] {
            assert_eq!(line(code).as_deref(), shown);
        }
    }
}
