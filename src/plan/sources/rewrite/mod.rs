//! Turns the chosen sources into file changes.

mod all_modules;
mod both_engines;
mod core_version;
mod merge;
mod module;
mod obstacles;
mod rewriter;
mod sharing;
mod verify;

pub use all_modules::{Rewrite, plan};
pub use module::Request;
