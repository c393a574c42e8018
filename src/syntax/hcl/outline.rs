//! Finds the blocks and arguments of a native HCL file, with their spans.

use super::{
    node::{MAX_ITEMS, Node},
    scanner::{Fault, Scan, Scanner, starts_name},
};
use crate::model::edit::Span;

impl Scanner<'_> {
    /// Reads items up to the end of the file, or through the brace that closes `block`.
    pub fn body(&mut self, nodes: &mut Vec<Node>, block: Option<Fault>) -> Scan {
        self.skip(false)?;
        let one_line = block.is_some() && !self.at_line_end();
        loop {
            self.skip(true)?;
            match block {
                Some(_) if self.eat("}") => return Ok(()),
                Some(unclosed) => self.refuse_end(unclosed)?,
                None if self.at_end() => return Ok(()),
                None => {}
            }
            if nodes.len() >= MAX_ITEMS {
                return Err(self.fault("it has more than the limit of 1,000,000 blocks and arguments"));
            }
            let is_block = self.item(nodes)?;
            let ends_well = match one_line {
                true => !is_block && self.peek() == b'}',
                false => self.at_line_end(),
            };
            if !ends_well {
                self.note_legacy("an argument or block that does not end its line");
                self.eat(",");
            }
        }
    }

    fn word(&mut self) -> Scan<Span> {
        let span = if self.peek() == b'"' { self.string()? } else { self.name()? };
        self.skip(false)?;
        Ok(span)
    }

    /// Reads one item and what trails it on its line. Returns whether it is a block.
    fn item(&mut self, nodes: &mut Vec<Node>) -> Scan<bool> {
        match self.peek() {
            b'"' => self.note_legacy("a quoted argument name"),
            byte if starts_name(byte) => {}
            _ => return Err(self.fault("an argument or a block was expected here")),
        }
        let mut node = Node { key: self.word()?, ..Node::default() };
        while self.peek() == b'.' {
            self.note_legacy("a dot in an argument name");
            self.take(1);
            node.key.end = self.word()?.end;
        }
        if self.peek_at(1) != b'=' && self.eat("=") {
            node.value = self.expression(false)?;
            node.line_end = self.at;
            nodes.push(node);
            return Ok(false);
        }
        let mut labels = node.labels.iter_mut();
        while self.peek() == b'"' || starts_name(self.peek()) {
            let label = self.word()?;
            if let Some(slot) = labels.next() {
                *slot = Some(label);
            }
        }
        let neither = self.fault("`=` or `{` was expected here");
        if self.at_line_end() {
            self.note_legacy("a block's `{` on the next line");
            self.skip(true)?;
        }
        if self.peek() != b'{' {
            return Err(neither);
        }
        let unclosed = self.fault("this block is never closed");
        let index = nodes.len();
        nodes.push(node);
        self.take(1);
        self.nested(|s| s.body(nodes, Some(unclosed)))?;
        let value = Span::new(unclosed.offset, self.at);
        self.skip(false)?;
        nodes[index] = Node { is_block: true, value, line_end: self.at, descendants: nodes.len() - index - 1, ..node };
        Ok(true)
    }
}
