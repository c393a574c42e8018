//! Why a file cannot be read.

use super::hcl::layout::Lines;
use crate::model::location::Region;

/// The message never quotes the file, which may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub region: Region,
    pub message: String,
}

impl SyntaxError {
    pub fn at(text: &[u8], offset: usize, message: impl Into<String>) -> Self {
        Self { region: Lines::new(text).point(offset), message: message.into() }
    }

    /// For a fault of the file as a whole.
    pub fn whole(message: impl ToString) -> Self {
        Self { region: Region::START, message: message.to_string() }
    }
}
