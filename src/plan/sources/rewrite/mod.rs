//! Turns the chosen sources into file changes.

mod core_version;
mod merge;
mod module;
mod obstacles;
mod readings;
mod rewriter;
mod shared;
mod sharing;
mod verify;

pub use module::Request;
pub use shared::{Rewrite, plan};
