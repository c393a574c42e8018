//! Values between JSON and native syntax.

use serde_json::Value;

use super::{expr::Kind, literal::quoted, snippet::Snippet};

/// A constant in native syntax, on one line.
pub fn literal(value: &Value) -> String {
    write(value, &|text| quoted(text).replace("\\u000a", "\\n"))
}

/// On one line, unless that would be long.
pub fn laid_out(value: &Value) -> String {
    let line = literal(value);
    let entry = |(name, inner): (&String, &Value)| format!("{} = {}\n", key(name), laid_out(inner));
    match value {
        _ if line.len() <= 60 => line,
        Value::Array(items) => format!("[\n{}]", items.iter().map(|it| laid_out(it) + ",\n").collect::<String>()),
        Value::Object(entries) => format!("{{\n{}}}", entries.iter().map(entry).collect::<String>()),
        _ => line,
    }
}

/// A constant key of an object, in native syntax.
pub fn key(name: &str) -> String {
    if is_name(name) { name.to_owned() } else { literal(&name.into()) }
}

fn is_name(key: &str) -> bool {
    Snippet::parse(key).is_some_and(|parsed| parsed.is_name() && parsed.text() == key) && key != "for"
}

/// A value of a `.tf.json` file, whose strings are templates, in native syntax.
pub fn to_native(json: &[u8]) -> Option<String> {
    Some(write(&serde_json::from_slice(json).ok()?, &template))
}

fn write(value: &Value, string: &dyn Fn(&str) -> String) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| write(item, string)).collect::<Vec<_>>().join(", "))
        }
        Value::Object(entries) if !entries.is_empty() => {
            let entry = |(key, value): (&String, &Value)| {
                format!("{} = {}", if is_name(key) { key.clone() } else { string(key) }, write(value, string))
            };
            format!("{{ {} }}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// Quotes a template: its literal text is escaped, and its interpolations stay as they are.
fn template(text: &str) -> String {
    let mut out = String::from('"');
    let mut open = 0_usize;
    let mut previous = [' '; 2];
    for c in text.chars() {
        match c {
            '{' if open > 0 || (matches!(previous[1], '$' | '%') && previous[0] != previous[1]) => open += 1,
            '}' => open = open.saturating_sub(1),
            '"' | '\\' if open == 0 => out.push('\\'),
            _ => {}
        }
        if c.is_control() && open == 0 {
            out += &format!("\\u{:04x}", c as u32)
        } else {
            out.push(c)
        }
        previous = [previous[1], c];
    }
    out.push('"');
    Snippet::parse(&out).map_or(out, |snippet| snippet.bare().text().to_owned())
}

/// A native expression as a value of a `.tf.json` file.
pub fn from_native(snippet: &Snippet) -> String {
    let text = snippet.text();
    match &snippet.tree.kind {
        Kind::Scalar | Kind::Template(_) if serde_json::from_str::<Value>(text).is_ok() => text.to_owned(),
        Kind::Tuple(items) => {
            format!("[{}]", items.iter().map(|item| from_native(&snippet.part(item))).collect::<Vec<_>>().join(", "))
        }
        _ => Value::from(format!("${{{text}}}")).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_meaning_both_ways() {
        for (json, native) in [
            (r#""a\"b""#, r#""a\"b""#),
            (r#""${var.m[\"k\"]}""#, r#"var.m["k"]"#),
            (r#"[1, "x-${var.a}", "$${no}"]"#, r#"[1, "x-${var.a}", "$${no}"]"#),
        ] {
            assert_eq!(to_native(json.as_bytes()).unwrap(), native);
            assert_eq!(from_native(&Snippet::parse(native).unwrap()), json);
        }
    }
}
