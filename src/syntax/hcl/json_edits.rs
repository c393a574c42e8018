//! The splices that change `.tf.json`. New text is laid out like the text around it.

use super::{
    layout::{Style, indent_at, newline_at},
    node::Node,
};
use crate::model::edit::{Edit, Span};

pub struct Json<'a> {
    pub text: &'a [u8],
    pub style: &'a Style,
}

impl Json<'_> {
    /// The offset just after the last byte before `at` that is not white space.
    fn before(&self, at: usize) -> usize {
        self.text[..at].trim_ascii_end().len()
    }

    /// The offset of the first byte from `at` on that is not white space.
    fn after(&self, at: usize) -> usize {
        self.text.len() - self.text[at..].trim_ascii_start().len()
    }

    pub fn is_empty(&self, braces: Span) -> bool {
        self.after(braces.start + 1) == braces.end - 1
    }

    /// The white space that comes before each property of an object.
    pub fn gap(&self, braces: Span) -> String {
        match self.is_empty(braces) {
            true if self.text[..braces.start].contains(&b'\n') => {
                format!(
                    "{}{}{}",
                    newline_at(self.text, braces.start),
                    indent_at(self.text, braces.start),
                    self.style.step
                )
            }
            true => String::new(),
            false => String::from_utf8_lossy(&self.text[braces.start + 1..self.after(braces.start + 1)]).into_owned(),
        }
    }

    /// What goes before the properties, and before the closing brace, of an object that stands after `gap`.
    pub fn nested(&self, gap: &str) -> (String, String) {
        (if gap.contains('\n') { format!("{gap}{}", self.style.step) } else { gap.to_owned() }, gap.to_owned())
    }

    pub fn append(&self, braces: Span, properties: &[String]) -> Edit {
        let gap = self.gap(braces);
        let list = properties.iter().map(|property| format!("{gap}{property}")).collect::<Vec<_>>().join(",");
        match self.is_empty(braces) {
            true => Edit::replace(braces, format!("{{{list}{}}}", gap.strip_suffix(&self.style.step).unwrap_or(&gap))),
            false => Edit::insert(self.before(braces.end - 1), format!(",{list}")),
        }
    }

    /// Removes a property, or one element if the block is written as an array, with its comma.
    pub fn remove(&self, node: &Node) -> Edit {
        let start =
            if self.text[self.before(node.value.start) - 1] == b':' { node.key.start } else { node.value.start };
        let previous = self.before(start);
        let next = self.after(node.value.end);
        Edit::remove(match (self.text[previous - 1], self.text[next]) {
            (_, b',') => Span::new(start, self.after(next + 1)),
            (b',', _) => Span::new(previous - 1, node.value.end),
            _ => Span::new(previous, next),
        })
    }
}
