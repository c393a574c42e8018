//! Lines, indentation and line ends: the style of a file, which new text follows.

use memchr::{memchr, memchr_iter, memchr2, memrchr};

use super::scanner::Scanner;
use crate::model::{edit::Span, location::Region};

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// Turns offsets into positions. It is quick for offsets that lie close together.
pub struct Lines<'a> {
    text: &'a [u8],
    offset: usize,
    region: Region,
}

/// Where a region begins.
pub fn offset(text: &[u8], region: Region) -> usize {
    let line = (1..region.line).fold(line_start(text, 0), |start, _| next_line(text, start));
    let is_first_byte = |at: &usize| text[*at] & 0xc0 != 0x80;
    (line..text.len()).filter(is_first_byte).nth(region.column.saturating_sub(1) as usize).unwrap_or(text.len())
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, offset: line_start(text, 0), region: Region::START }
    }

    pub fn point(&mut self, offset: usize) -> Region {
        let offset = offset.clamp(line_start(self.text, 0), self.text.len());
        let between = &self.text[self.offset.min(offset)..self.offset.max(offset)];
        let lines = memchr_iter(b'\n', between).count() as u32;
        let Region { line, column, .. } = self.region;
        self.region = match (lines, offset >= self.offset) {
            (0, true) => Region::point(line, column + width(between) as u32),
            (0, false) => Region::point(line, column - width(between) as u32),
            (_, forward) => Region::point(
                if forward { line + lines } else { line - lines },
                1 + width(&self.text[line_start(self.text, offset)..offset]) as u32,
            ),
        };
        self.offset = offset;
        self.region
    }

    /// The part of `span` that lies on its first line.
    pub fn region(&mut self, span: Span) -> Region {
        let text = &self.text[span];
        let first_line = &text[..memchr2(b'\r', b'\n', text).unwrap_or(text.len())];
        Region { width: width(first_line) as u32, ..self.point(span.start) }
    }
}

/// The number of characters in UTF-8 text.
pub fn width(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

pub fn line_start(text: &[u8], offset: usize) -> usize {
    let first = if text.starts_with(BOM) { BOM.len() } else { 0 };
    memrchr(b'\n', &text[..offset]).map_or(first, |newline| newline + 1)
}

/// The start of the line after the one that holds `offset`.
pub fn next_line(text: &[u8], offset: usize) -> usize {
    memchr(b'\n', &text[offset..]).map_or(text.len(), |newline| offset + newline + 1)
}

fn is_blank(byte: &&u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The run of spaces and tabs that ends at `offset`.
pub fn blanks_before(text: &[u8], offset: usize) -> Span {
    Span::new(offset - text[..offset].iter().rev().take_while(is_blank).count(), offset)
}

/// The run of spaces and tabs that starts at `offset`.
pub fn blanks_after(text: &[u8], offset: usize) -> Span {
    Span::new(offset, offset + text[offset..].iter().take_while(is_blank).count())
}

pub fn begins_line(text: &[u8], offset: usize) -> bool {
    blanks_before(text, offset).start == line_start(text, offset)
}

/// The indentation of the line that holds `offset`.
pub fn indent_at(text: &[u8], offset: usize) -> &str {
    str::from_utf8(&text[blanks_after(text, line_start(text, offset))]).unwrap_or_default()
}

/// The first offset from `offset` on that is no blank or comment, and whether a line ends there.
pub fn after_comments(text: &[u8], offset: usize) -> (usize, bool) {
    let mut scanner = Scanner::new(text, offset);
    let ends_line = scanner.skip(false).is_ok() && scanner.at_line_end();
    (scanner.at, ends_line)
}

/// The comments in a stretch of native HCL that begins and ends between tokens.
pub fn comments(text: &[u8], within: Span) -> Vec<Span> {
    let mut scanner = Scanner::new(&text[..within.end], within.start);
    let mut found = Vec::new();
    while !scanner.at_end() {
        let start = scanner.at;
        if scanner.comment().unwrap_or(false) {
            found.push(Span::new(start, scanner.at));
        } else {
            scanner.pass_token();
        }
    }
    found
}

/// Whether an expression has a line end that would end an argument.
pub fn breaks_outside_brackets(text: &[u8]) -> bool {
    let mut scanner = Scanner::new(text, 0);
    let mut open = 0_usize;
    while !scanner.at_end() {
        match scanner.peek() {
            b'(' | b'[' | b'{' => open += 1,
            b')' | b']' | b'}' => open = open.saturating_sub(1),
            b'\n' if open == 0 => return true,
            _ => {}
        }
        if !scanner.comment().unwrap_or(false) {
            scanner.pass_token();
        }
    }
    false
}

impl Scanner<'_> {
    /// Passes a whole string or heredoc, or else one byte.
    pub(super) fn pass_token(&mut self) {
        let start = self.at;
        let passed = match self.rest() {
            [b'"', ..] => self.string().is_ok(),
            [b'<', b'<', ..] => self.heredoc().is_ok(),
            _ => false,
        };
        if !passed {
            self.at = start + 1;
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Style {
    pub newline: &'static str,
    /// One level of indentation.
    pub step: String,
}

impl Default for Style {
    fn default() -> Self {
        Self { newline: "\n", step: "  ".to_owned() }
    }
}

impl Style {
    /// The style of `text`. An item at `nested`, one level deep, shows its indentation.
    pub fn of(text: &[u8], nested: Option<usize>) -> Self {
        let step = nested.filter(|&at| begins_line(text, at)).map(|at| indent_at(text, at));
        Self { newline: newline_at(text, 0), step: step.filter(|s| !s.is_empty()).unwrap_or("  ").to_owned() }
    }
}

/// How the line that holds `offset` ends, or else the line before it.
pub fn newline_at(text: &[u8], offset: usize) -> &'static str {
    let upto = &text[..next_line(text, offset)];
    match memrchr(b'\n', upto) {
        Some(newline) if upto[..newline].ends_with(b"\r") => "\r\n",
        _ => "\n",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_characters_in_any_order() {
        let text = "\u{feff}aé=1\r\nxx\nz".as_bytes();
        let mut lines = Lines::new(text);
        for (offset, line, column) in [(6, 1, 3), (13, 3, 1), (11, 2, 2), (10, 2, 1), (0, 1, 1)] {
            assert_eq!(lines.point(offset), Region::point(line, column), "{offset}");
        }
    }
}
