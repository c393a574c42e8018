//! Chooses what stands for an unknown part of a generated file, so that the text around it still parses.

use crate::syntax::hcl::node::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Comment,
    /// Inside a string, a label or a heredoc.
    String,
    /// A value or a name, or part of one.
    Expression,
    /// Where arguments and blocks go. It may be any number of them, such as a whole `terraform` block at the top.
    Items,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside<'a> {
    Braces,
    Brackets,
    Interpolation,
    Quotes,
    Heredoc(&'a [u8]),
    LineComment,
    BlockComment,
}

/// Follows the nesting of text that has gaps, which the scanner would refuse.
pub struct Placeholders<'a> {
    text: &'a [u8],
    dialect: Dialect,
    at: usize,
    open: Vec<Inside<'a>>,
    /// The last byte of code that is no blank. A line end counts, except inside brackets.
    last: u8,
    /// Where the blanks after the last gap end.
    next_token: usize,
}

impl<'a> Placeholders<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        Self { text: text.as_bytes(), dialect, at: 0, open: Vec::new(), last: b'\n', next_token: 0 }
    }

    /// For the gap at `offset`. Offsets must not go back.
    pub fn at(&mut self, offset: usize) -> (Position, &'static str) {
        while self.at < offset {
            self.at += self.pass(&self.text[self.at..offset]);
        }
        let inside = self.open.last().copied();
        match inside {
            Some(Inside::Quotes | Inside::Heredoc(_)) => return (Position::String, "unknown"),
            Some(Inside::LineComment | Inside::BlockComment) => return (Position::Comment, "unknown"),
            _ => {}
        }
        let next = self.next_after(offset);
        let begins_item = matches!(inside, None | Some(Inside::Braces)) && matches!(self.last, b'\n' | b'{' | b',');
        let follows_value = ends_value(self.last);
        let precedes_value = next.is_ascii_alphanumeric() || matches!(next, b'"' | b'{' | b'_');
        let (nothing, value) = if self.dialect == Dialect::Json { (" ", "null") } else { ("/* unknown */", "unknown") };
        let (position, placeholder) = match self.dialect {
            Dialect::Json if inside.is_none() && !follows_value && next == b'\n' => (Position::Items, "{}"),
            _ if begins_item && !matches!(next, b'=' | b'{') => (Position::Items, nothing),
            _ if begins_item => (Position::Expression, value),
            // After the end of a block, as in `}${more}`, further blocks can follow.
            _ if follows_value && matches!(inside, None | Some(Inside::Braces)) => (Position::Items, nothing),
            _ if follows_value || precedes_value => (Position::Expression, nothing),
            _ => (Position::Expression, value),
        };
        if placeholder != nothing {
            self.last = b'0';
        }
        (position, placeholder)
    }

    /// The next byte that is no blank. A line end counts, except inside brackets.
    fn next_after(&mut self, offset: usize) -> u8 {
        let skips_lines = self.dialect == Dialect::Json || self.open.last() == Some(&Inside::Brackets);
        self.next_token = self.next_token.max(offset);
        while let Some(&byte) = self.text.get(self.next_token) {
            if !byte.is_ascii_whitespace() || (byte == b'\n' && !skips_lines) {
                return byte;
            }
            self.next_token += 1;
        }
        b'\n'
    }

    /// Passes one token at the start of `rest`, and returns its length.
    fn pass(&mut self, rest: &'a [u8]) -> usize {
        match (self.open.last().copied(), rest) {
            (Some(Inside::LineComment), [b'\n', ..]) => self.close(0),
            (Some(Inside::BlockComment), [b'*', b'/', ..]) => self.close(2),
            (Some(Inside::LineComment | Inside::BlockComment), _) => 1,
            (Some(Inside::Quotes), [b'\\', _, ..]) => 2,
            (Some(Inside::Quotes), [b'"', ..]) => {
                self.last = b'"';
                self.close(1)
            }
            (Some(Inside::Quotes | Inside::Heredoc(_)), [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => 3,
            (Some(Inside::Quotes | Inside::Heredoc(_)), [b'$' | b'%', b'{', ..]) if self.dialect == Dialect::Native => {
                self.last = b'(';
                self.enter(Inside::Interpolation, 2)
            }
            (Some(Inside::Heredoc(marker)), [b'\n', after @ ..]) => {
                let line = after.split(|&byte| byte == b'\n').next().unwrap_or_default();
                self.last = b'"';
                if line.trim_ascii() == marker { self.close(1 + line.len()) } else { 1 }
            }
            (Some(Inside::Quotes | Inside::Heredoc(_)), _) => 1,
            _ => self.pass_code(rest),
        }
    }

    fn pass_code(&mut self, rest: &'a [u8]) -> usize {
        let length = match rest {
            [b'#', ..] | [b'/', b'/', ..] => return self.enter(Inside::LineComment, 1),
            [b'/', b'*', ..] => return self.enter(Inside::BlockComment, 2),
            [b'\n', ..] if matches!(self.open.last(), Some(Inside::Brackets | Inside::Interpolation)) => return 1,
            [b'\n', ..] if self.dialect == Dialect::Json => return 1,
            [b' ' | b'\t' | b'\r', ..] | [] => return 1,
            [b'<', b'<', after @ ..] => {
                let line = after.split(|&byte| byte == b'\n').next().unwrap_or_default();
                let marker = line.strip_prefix(b"-").unwrap_or(line).trim_ascii();
                self.enter(Inside::Heredoc(marker), 2 + line.len())
            }
            [b'"', ..] => self.enter(Inside::Quotes, 1),
            [b'{', ..] => self.enter(Inside::Braces, 1),
            [b'(' | b'[', ..] => self.enter(Inside::Brackets, 1),
            [b'}' | b')' | b']', ..] => self.close(1),
            _ => 1,
        };
        self.last = rest[0];
        length
    }

    fn enter(&mut self, inside: Inside<'a>, length: usize) -> usize {
        self.open.push(inside);
        length
    }

    fn close(&mut self, length: usize) -> usize {
        self.open.pop();
        length
    }
}

fn ends_value(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || matches!(byte, b'_' | b'"' | b')' | b']' | b'}')
}
