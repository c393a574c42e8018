//! HCL 1 and its JSON form, in which the engines' CLI configuration is still written.
//! It has no expressions, and `a "b" { … }` means the same as `a = { b = { … } }`.

use super::{error::SyntaxError, hcl::layout::BOM};

const MAX_DEPTH: usize = 64;

pub enum Value {
    Text(String),
    List(Vec<Value>),
    Object(Vec<Entry>),
    /// A number, a boolean or null.
    Other,
}

pub struct Entry {
    pub key: String,
    pub offset: usize,
    pub value: Value,
}

impl Value {
    /// The entries of an object, or of each object in a list.
    pub fn entries(&self) -> Vec<&Entry> {
        match self {
            Self::Object(entries) => entries.iter().collect(),
            Self::List(values) => values.iter().flat_map(Self::entries).collect(),
            _ => Vec::new(),
        }
    }

    /// The value of every entry called `key`, in any case.
    pub fn all(&self, key: &str) -> Vec<&Value> {
        let named = self.entries().into_iter().filter(|entry| entry.key.eq_ignore_ascii_case(key));
        named.map(|entry| &entry.value).collect()
    }

    /// The last string called `key`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.all(key).pop()?.as_text()
    }

    /// The strings in every list called `key`.
    pub fn texts(&self, key: &str) -> Vec<&str> {
        self.all(key).into_iter().flat_map(Self::items).filter_map(Self::as_text).collect()
    }

    /// The items of a list, or else this value alone.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(values) => values,
            other => std::slice::from_ref(other),
        }
    }

    fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// Like the engines, this tells JSON by the content and not by the file's name.
pub fn parse(bytes: &[u8]) -> Result<Value, SyntaxError> {
    let text = String::from_utf8_lossy(bytes.strip_prefix(BOM).unwrap_or(bytes));
    if text.contains('\0') {
        return Err(SyntaxError::whole("it is UTF-16 or binary, and the engine needs it saved as UTF-8"));
    }
    let mut parser = Parser { text: &text, rest: &text, is_json: text.trim_start().starts_with('{') };
    if parser.is_json { parser.value(0) } else { parser.entries(None, 0) }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    is_json: bool,
}

impl<'a> Parser<'a> {
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn error(&self, message: &str) -> SyntaxError {
        SyntaxError::at(self.text.as_bytes(), self.offset(), message)
    }

    /// The next character that is neither a space nor in a comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.as_bytes() {
                [b'#', ..] | [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return self.rest.chars().next(),
            };
            self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        let is_next = self.peek() == Some(wanted);
        if is_next {
            self.take(wanted.len_utf8());
        }
        is_next
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn word(&mut self) -> &'a str {
        let length = self.rest.find(|c: char| !c.is_alphanumeric() && !"_-.+".contains(c));
        self.take(length.unwrap_or(self.rest.len()))
    }

    /// Reads up to `end`, where `None` is the end of the file.
    fn entries(&mut self, end: Option<char>, depth: usize) -> Result<Value, SyntaxError> {
        let mut entries = Vec::new();
        while self.peek() != end {
            entries.push(self.entry(depth)?);
            self.eat(',');
        }
        self.eat('}');
        Ok(Value::Object(entries))
    }

    fn entry(&mut self, depth: usize) -> Result<Entry, SyntaxError> {
        let first = self.peek();
        let offset = self.offset();
        let key = match first {
            _ if depth > MAX_DEPTH => return Err(self.error("it is nested too deeply")),
            Some('"') => self.string()?,
            Some(c) if c.is_alphabetic() || c == '_' => self.word().to_owned(),
            Some(_) => return Err(self.error("a name, `=` or `{` was expected here")),
            None => return Err(self.error("the file ends in the middle of a block")),
        };
        let value = if self.eat(if self.is_json { ':' } else { '=' }) || self.peek() == Some('{') {
            self.value(depth + 1)?
        } else {
            Value::Object(vec![self.entry(depth + 1)?])
        };
        Ok(Entry { key, offset, value })
    }

    fn value(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        if depth > MAX_DEPTH {
            Err(self.error("it is nested too deeply"))
        } else if self.eat('{') {
            self.entries(Some('}'), depth)
        } else if self.eat('[') {
            let mut values = Vec::new();
            while !self.eat(']') {
                values.push(self.value(depth + 1)?);
                self.eat(',');
            }
            Ok(Value::List(values))
        } else if self.rest.starts_with('"') {
            self.string().map(Value::Text)
        } else if self.rest.starts_with("<<") {
            self.heredoc().map(Value::Text)
        } else {
            let word = self.word();
            let is_number = word.starts_with(|c: char| c.is_ascii_digit() || c == '-');
            match is_number || ["true", "false", "null"].contains(&word) {
                true => Ok(Value::Other),
                false => Err(self.error("a value was expected here")),
            }
        }
    }

    /// What is inside `${…}` is kept as it is written, quotes and backslashes included.
    fn string(&mut self) -> Result<String, SyntaxError> {
        let mut chars = self.rest[1..].chars();
        let mut text = String::new();
        let mut open_braces = 0_usize;
        while let Some(c) = chars.next() {
            match c {
                '"' if open_braces == 0 => {
                    self.rest = chars.as_str();
                    return Ok(text);
                }
                '\n' if open_braces == 0 => break,
                '\\' if open_braces == 0 => {
                    text.push(escape(&mut chars).ok_or_else(|| self.error("this string has an unknown escape"))?);
                    continue;
                }
                '{' if open_braces > 0 || (!self.is_json && text.ends_with('$')) => open_braces += 1,
                '}' => open_braces = open_braces.saturating_sub(1),
                _ => {}
            }
            text.push(c);
        }
        Err(self.error("this string is not closed"))
    }

    fn heredoc(&mut self) -> Result<String, SyntaxError> {
        let mut lines = self.rest.split_inclusive('\n');
        let opening = lines.next().unwrap_or_default();
        let marker = opening.trim_start_matches(['<', '-']).trim();
        let mut text = String::new();
        for line in lines {
            if line.trim() == marker {
                self.take(opening.len() + text.len() + line.len());
                return Ok(text);
            }
            text.push_str(line);
        }
        Err(self.error("this heredoc is not closed"))
    }
}

/// Reads what follows a backslash.
fn escape(chars: &mut std::str::Chars) -> Option<char> {
    let (digits, radix) = match chars.next()? {
        c @ ('"' | '\\' | '/') => return Some(c),
        c @ ('a' | 'b' | 't' | 'n' | 'v' | 'f' | 'r') => return char::from_u32(7 + "abtnvfr".find(c)? as u32),
        'x' => (chars.take(2).collect::<String>(), 16),
        'u' => (chars.take(4).collect(), 16),
        'U' => (chars.take(8).collect(), 16),
        first => ([first].into_iter().chain(chars.take(2)).collect(), 8),
    };
    Some(char::from_u32(u32::from_str_radix(&digits, radix).ok()?).unwrap_or(char::REPLACEMENT_CHARACTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_have_escapes_and_no_templates() {
        let value = parse(br#"a = "${f("x")}$${y}%{z}\u0041\t\\" /* c */ b = [1, "two", true,] // c"#).unwrap();
        assert_eq!(value.text("a"), Some("${f(\"x\")}$${y}%{z}A\t\\"));
        assert_eq!(value.texts("b"), ["two"]);
    }

    #[test]
    fn damaged_text_is_an_error_that_does_not_quote_it() {
        let deep = ["a ".repeat(100_000), format!("a = {}", "[".repeat(100_000)), "a {".repeat(100_000)];
        let short = ["a = secret", "a = \"secret", "a {", "a = [", "}", "a = <<secret\n", "a = \"\\secret\"", "{\"é"];
        for text in deep.iter().map(String::as_str).chain(short) {
            assert!(parse(text.as_bytes()).is_err_and(|error| !error.message.contains("secret")));
        }
    }
}
