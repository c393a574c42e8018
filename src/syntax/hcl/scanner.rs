//! The tokens of native HCL: blanks, comments, names, numbers, strings and heredocs.
//! Works on bytes, since a valid file need not be valid UTF-8.

use memchr::{memchr, memchr3, memmem};

use crate::model::edit::Span;

/// Brackets, blocks and templates may nest this deep, which keeps recursion off the stack's end.
pub const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub offset: usize,
    pub message: &'static str,
}

pub type Scan<T = ()> = Result<T, Fault>;

pub struct Scanner<'a> {
    pub text: &'a [u8],
    pub at: usize,
    /// Where the last token ended, before any blanks and comments.
    pub token_end: usize,
    /// The NAME of each `provider::NAME::function()` call.
    pub provider_calls: Vec<Span>,
    /// The first form that only Terraform 0.11 accepts.
    pub legacy: Option<Fault>,
    depth: usize,
}

const NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        let b = byte as u8;
        table[byte] = b.is_ascii_alphanumeric() || b == b'_' || b == b'-' || b >= 0x80;
        byte += 1;
    }
    table
};

pub fn starts_name(byte: u8) -> bool {
    NAME[byte as usize] && !byte.is_ascii_digit() && byte != b'-'
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8], at: usize) -> Self {
        Self { text, at, token_end: at, provider_calls: Vec::new(), legacy: None, depth: 0 }
    }

    /// The next byte, or 0 at the end.
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(0)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    pub fn at_line_end(&self) -> bool {
        self.at_end() || self.peek() == b'\n' || self.rest().starts_with(b"\r\n")
    }

    pub fn take(&mut self, length: usize) {
        self.at += length;
        self.token_end = self.at;
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token.as_bytes());
        if found {
            self.take(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str, message: &'static str) -> Scan {
        if self.eat(token) { Ok(()) } else { Err(self.fault(message)) }
    }

    pub fn fault(&self, message: &'static str) -> Fault {
        let message = match self.rest() {
            [b'<', b'<', b'<', b'<', ..] | [b'=', b'=', b'=', b'=', ..] => "it holds a merge conflict marker",
            [b'\r', after @ ..] if !after.starts_with(b"\n") => {
                "a line ends in CR alone, and the engine needs LF or CRLF"
            }
            _ => message,
        };
        Fault { offset: self.at, message }
    }

    pub fn note_legacy(&mut self, message: &'static str) {
        self.legacy.get_or_insert(Fault { offset: self.at, message });
    }

    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Scan<T>) -> Scan<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.fault("it nests more than 256 levels deep"));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Passes blanks and comments, and line ends too if `newlines`.
    #[inline(always)]
    pub fn skip(&mut self, newlines: bool) -> Scan {
        // Between most tokens there is nothing, or one space.
        self.at += usize::from(self.peek() == b' ');
        match self.peek() {
            b' ' | b'\t' | b'#' | b'/' => self.skip_more(newlines),
            b'\n' | b'\r' if newlines => self.skip_more(newlines),
            _ => Ok(()),
        }
    }

    fn skip_more(&mut self, newlines: bool) -> Scan {
        loop {
            match self.peek() {
                b' ' | b'\t' => self.at += 1,
                b'\n' if newlines => self.at += 1,
                b'\r' if newlines && self.peek_at(1) == b'\n' => self.at += 2,
                b'#' | b'/' if self.comment()? => {}
                _ => return Ok(()),
            }
        }
    }

    /// Passes one comment, up to but not over the line end.
    pub fn comment(&mut self) -> Scan<bool> {
        let rest = self.rest();
        self.at += match rest {
            [b'#', ..] | [b'/', b'/', ..] => match memchr(b'\n', rest) {
                Some(end) => end - usize::from(rest[end - 1] == b'\r'),
                None => rest.len(),
            },
            [b'/', b'*', body @ ..] => {
                memmem::find(body, b"*/").ok_or_else(|| self.fault("this comment is never closed"))? + 4
            }
            _ => return Ok(false),
        };
        Ok(true)
    }

    pub fn name(&mut self) -> Scan<Span> {
        let rest = self.rest();
        let word = &rest[..rest.iter().position(|&b| !NAME[b as usize]).unwrap_or(rest.len())];
        // Pasted curly quotes, no-break spaces and a stray BOM are not letters.
        let is_letter = |c: char| c.is_ascii() || c.is_alphanumeric() || ('\u{300}'..'\u{1000}').contains(&c);
        if !starts_name(self.peek()) {
            return Err(self.fault("a name was expected here"));
        }
        if !word.is_ascii() && !str::from_utf8(word).is_ok_and(|word| word.chars().all(is_letter)) {
            return Err(self
                .fault("it has a character that HCL does not allow here, such as a curly quote or a no-break space"));
        }
        self.take(word.len());
        Ok(Span::new(self.at - word.len(), self.at))
    }

    pub fn keyword(&mut self, word: &str) -> bool {
        !NAME[self.peek_at(word.len()) as usize] && self.eat(word)
    }

    pub fn number(&mut self) {
        loop {
            match (self.peek(), self.peek_at(1), self.peek_at(2)) {
                (b'0'..=b'9', ..) => self.take(1),
                (b'.' | b'e' | b'E', b'0'..=b'9', _) => self.take(2),
                (b'e' | b'E', b'+' | b'-', b'0'..=b'9') => self.take(3),
                _ => return,
            }
        }
    }

    pub fn string(&mut self) -> Scan<Span> {
        let start = self.at;
        self.at += 1;
        let mut wide = false;
        loop {
            match self.peek() {
                b'"' => break,
                b'\\' => self.escape()?,
                b'$' | b'%' => self.template_mark()?,
                b'\n' | b'\r' | 0 if self.peek() != 0 || self.at_end() => {
                    return Err(Fault { offset: start, message: "this string is never closed" });
                }
                byte => {
                    wide |= byte >= 0x80;
                    self.at += 1;
                }
            }
        }
        self.take(1);
        let span = Span::new(start, self.at);
        if wide && str::from_utf8(&self.text[span]).is_err() {
            return Err(Fault { offset: start, message: "this string is not UTF-8" });
        }
        Ok(span)
    }

    fn escape(&mut self) -> Scan {
        let hex = |count: usize| (2..2 + count).all(|ahead| self.peek_at(ahead).is_ascii_hexdigit());
        match self.peek_at(1) {
            b'n' | b'r' | b't' | b'"' | b'\\' => {}
            b'u' if hex(4) => {}
            b'U' if hex(8) => {}
            _ => return Err(self.fault("this is not an escape that HCL knows; write a backslash as \\\\")),
        }
        self.at += 2;
        Ok(())
    }

    /// At a `$` or `%` in a template: passes it, its escape, or the sequence that it opens.
    fn template_mark(&mut self) -> Scan {
        let mark = self.peek();
        match (self.peek_at(1), self.peek_at(2)) {
            (b'{', _) => return self.nested(|s| s.template_sequence(mark == b'%')),
            (second, b'{') if second == mark => self.at += 3,
            _ => self.at += 1,
        }
        Ok(())
    }

    pub fn heredoc(&mut self) -> Scan {
        let unclosed = Fault { offset: self.at, message: "this heredoc is never closed" };
        let no_marker = self.fault("a heredoc's marker and a line end were expected here");
        self.at += if self.peek_at(2) == b'-' { 3 } else { 2 };
        let marker = &self.text[self.name().map_err(|_| no_marker)?];
        if !self.eat("\n") && !self.eat("\r\n") {
            return Err(no_marker);
        }
        loop {
            let rest = self.rest();
            let line = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
            let is_marker = match line.is_ascii() {
                true => line.trim_ascii() == marker,
                false => str::from_utf8(line).is_ok_and(|line| line.trim().as_bytes() == marker),
            };
            if is_marker {
                self.take(line.strip_suffix(b"\r").unwrap_or(line).len());
                return Ok(());
            }
            loop {
                self.at += memchr3(b'\n', b'$', b'%', self.rest()).ok_or(unclosed)?;
                if self.eat("\n") {
                    break;
                }
                self.template_mark()?;
            }
        }
    }
}
