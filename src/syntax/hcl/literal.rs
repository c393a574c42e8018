//! A run of literal text in a string, heredoc or file: what it says, and which bytes say it.

use crate::model::edit::Span;

/// How text is written down, and so how a replacement has to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spelling {
    Quoted,
    /// `indent` is what `<<-` takes off each line.
    Heredoc {
        indent: String,
    },
    /// A file that `templatefile` reads.
    Template,
    /// A file that `file` reads.
    Verbatim,
    Json,
}

impl Spelling {
    /// The bytes that read back as `text` in this place.
    pub fn encode(&self, text: &str) -> String {
        let without_templates = || text.replace("${", "$${").replace("%{", "%%{");
        let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
        match self {
            Self::Quoted => unquoted(quoted(text)).replace("\\u000a", "\\n"),
            Self::Heredoc { indent } => without_templates().replace('\n', &format!("\n{indent}")),
            Self::Template => without_templates(),
            Self::Verbatim => text.to_owned(),
            Self::Json => unquoted(serde_json::Value::from(without_templates()).to_string()),
        }
    }
}

#[derive(Debug)]
pub struct Literal {
    pub text: String,
    pub spelling: Spelling,
    /// Offsets in `text` and in the file, from which the two run side by side up to the next pair.
    marks: Vec<(usize, usize)>,
}

impl Literal {
    pub fn new(spelling: Spelling) -> Self {
        Self { text: String::new(), spelling, marks: Vec::new() }
    }

    /// Adds what `raw`, which begins at `start` in its file, stands for. `None` if an escape is not valid.
    pub fn push(&mut self, raw: &str, start: usize) -> Option<()> {
        let has_backslashes = matches!(self.spelling, Spelling::Quoted | Spelling::Json);
        let has_templates = !matches!(self.spelling, Spelling::Verbatim | Spelling::Json);
        self.marks.push((self.text.len(), start));
        let mut rest = raw;
        while let Some(found) = rest.find(['\\', '$', '%']) {
            self.text.push_str(&rest[..found]);
            rest = &rest[found..];
            let (character, length) = match rest.as_bytes() {
                [b'\\', ..] if has_backslashes => unescape(rest)?,
                [b'$', b'$', b'{', ..] if has_templates => ('$', 2),
                [b'%', b'%', b'{', ..] if has_templates => ('%', 2),
                other => (char::from(other[0]), 1),
            };
            self.text.push(character);
            rest = &rest[length..];
            if length > 1 {
                self.marks.push((self.text.len(), start + raw.len() - rest.len()));
            }
        }
        self.text.push_str(rest);
        Some(())
    }

    /// The bytes of the file that spell `range` of the text. Indentation goes with the line end before it.
    pub fn spelled_at(&self, range: Span) -> Span {
        let in_file = |offset: usize| {
            let before = &self.marks[..self.marks.partition_point(|&(in_text, _)| in_text <= offset)];
            before.last().map_or(offset, |(in_text, in_file)| in_file + offset - in_text)
        };
        Span::new(in_file(range.start), in_file(range.end))
    }
}

/// `text` as a native HCL string that holds no template.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>().replace("${", "$${").replace("%{", "%%{"))
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn unescape(text: &str) -> Option<(char, usize)> {
    let code = |end: usize| Some((char::from_u32(u32::from_str_radix(text.get(2..end)?, 16).ok()?)?, end));
    match text.as_bytes().get(1)? {
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        b'u' => code(6),
        b'U' => code(10),
        &byte @ (b'"' | b'\\' | b'/') => Some((char::from(byte), 2)),
        _ => None,
    }
}
