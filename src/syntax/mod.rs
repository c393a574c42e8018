//! Bytes to structure and back. Nothing here touches the disk or the network.

pub mod align;
pub mod binary;
pub mod cli_config;
pub mod config;
pub mod document;
pub mod engine_output;
mod expression;
pub mod ignore;
mod json;
pub mod layout;
pub mod lock_file;
pub mod mirror_index;
mod outline;
pub mod plan_json;
mod scanner;
pub mod state;
pub mod terragrunt;
pub mod value;

use crate::model::finding::Position;

/// Why a file cannot be read. The message never quotes the file, which may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub position: Position,
    pub message: String,
}

impl SyntaxError {
    pub fn at(text: &[u8], offset: usize, message: impl Into<String>) -> Self {
        Self { position: layout::Lines::new(text).position(offset), message: message.into() }
    }
}
