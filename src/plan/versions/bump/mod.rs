//! Raises constraints across the tree, and the lock files with them.

mod constraint_graph;
mod edits;
pub mod fixing;
mod floors;
pub mod holds;
pub mod older_versions;
mod options;
mod planner;
pub mod raise;
mod shared_constraints;
mod site;
mod staging;
mod targets;
pub mod ties;

pub use floors::CodeFixes;
pub use options::{Hold, Options};
pub use planner::{Bump, Shortfall, Step, plan};
pub use staging::Staying;
