//! The parts of an outline, which the native and the JSON reader both make.

use crate::model::edit::Span;

/// Keeps the outline's memory in bounds, however dense the file.
pub const MAX_ITEMS: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Native,
    Json,
}

impl Dialect {
    pub fn of(file_name: &str) -> Self {
        if file_name.ends_with(".json") { Self::Json } else { Self::Native }
    }
}

/// A block or an argument. A block's descendants follow it directly in the outline.
#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    pub is_block: bool,
    pub key: Span,
    pub labels: [Option<Span>; 2],
    /// An argument's expression, or a block's braces and all between them.
    pub value: Span,
    /// The end of the item and of any comments that trail it on its line.
    pub line_end: usize,
    pub descendants: usize,
}

/// One `key = value` of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub key: Span,
    pub value: Span,
}
