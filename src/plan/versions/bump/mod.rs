//! Raises constraints across the tree, and the lock files with them.

pub mod fixing;
mod floors;
pub mod holds;
mod options;
mod planner;
pub mod raise;
mod settle;
mod site;
mod targets;
mod usage;
mod writing;

pub use floors::CodeFixes;
pub use options::{Hold, Options};
pub use planner::{Bump, Shortfall, Step, plan};
