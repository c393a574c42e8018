//! The splices that change native HCL. New lines take the indentation and line ends around them.

use super::{
    layout,
    layout::{
        Style, after_comments, begins_line, blanks_after, blanks_before, indent_at, line_start, newline_at, next_line,
    },
    node::Node,
};
use crate::model::edit::{Edit, Span};

pub struct Native<'a> {
    pub text: &'a [u8],
    pub style: &'a Style,
}

impl Native<'_> {
    /// The indentation of what is inside the braces at `braces`.
    pub fn inner_indent(&self, braces: Span) -> String {
        let first =
            (braces.start + 1..braces.end).find(|&at| !self.text[at].is_ascii_whitespace()).unwrap_or(braces.end - 1);
        match first < braces.end - 1 && begins_line(self.text, first) {
            true => indent_at(self.text, first).to_owned(),
            false => format!("{}{}", indent_at(self.text, braces.start), self.style.step),
        }
    }

    /// Puts the braces of a one-line block or empty object on lines of their own.
    pub fn unfold(&self, braces: Span) -> Vec<Edit> {
        let text = self.text;
        let close = braces.end - 1;
        let newline = newline_at(text, braces.start);
        let outer = indent_at(text, braces.start);
        let mut edits = Vec::new();
        let opening = blanks_after(text, braces.start + 1);
        if opening.end < close && !after_comments(text, braces.start + 1).1 {
            edits.push(Edit::replace(opening, format!("{newline}{outer}{}", self.style.step)));
        }
        if !begins_line(text, close) {
            edits.push(Edit::replace(blanks_before(text, close), format!("{newline}{outer}")));
        }
        edits
    }

    /// Adds whole lines at the end of an unfolded block.
    pub fn append(&self, braces: Span, lines: impl Into<Vec<u8>>) -> Edit {
        Edit::insert(line_start(self.text, braces.end - 1), lines)
    }

    pub fn is_blank_line(&self, start: usize) -> bool {
        start < self.text.len() && self.text[start..next_line(self.text, start)].trim_ascii().is_empty()
    }

    /// The span that goes with an item, and the comments in it that must stay.
    pub fn removal(&self, node: &Node) -> (Span, Vec<u8>) {
        let text = self.text;
        // Only 0.11 allowed a comma here.
        let end = if text.get(node.line_end) == Some(&b',') {
            after_comments(text, node.line_end + 1).0
        } else {
            node.line_end
        };
        let item = Span::new(node.key.start, end);
        let separator = format!("{}{}", newline_at(text, item.start), indent_at(text, item.start));
        let begins = begins_line(text, item.start);
        let ends = after_comments(text, end).1;
        let comments: Vec<_> = layout::comments(text, item).into_iter().map(|comment| &text[comment]).collect();
        match comments.is_empty() {
            false if ends => (item, comments.join(separator.as_bytes())),
            false => (item, [comments.join(&b' '), vec![b' ']].concat()),
            true if begins && ends => (Span::new(line_start(text, item.start), next_line(text, end)), Vec::new()),
            true if begins => (item, Vec::new()),
            true if ends || text[end] == b'}' => (Span::new(blanks_before(text, item.start).start, end), Vec::new()),
            true => (item, Vec::new()),
        }
    }

    pub fn remove_argument(&self, node: &Node) -> Edit {
        let (span, kept) = self.removal(node);
        Edit::replace(span, kept)
    }

    /// Removes a block along with the blank line that set it apart.
    pub fn remove_block(&self, node: &Node) -> Edit {
        let (mut span, kept) = self.removal(node);
        if kept.is_empty() && span.start == line_start(self.text, span.start) {
            let previous = (span.start > line_start(self.text, 0)).then(|| line_start(self.text, span.start - 1));
            match previous.filter(|&start| self.is_blank_line(start)) {
                Some(start) => span.start = start,
                None if self.is_blank_line(span.end) => span.end = next_line(self.text, span.end),
                None => {}
            }
        }
        Edit::replace(span, kept)
    }
}
