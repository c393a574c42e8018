//! Raises constraints across the tree, and the lock files with them.

mod options;
mod planner;
mod raise;
mod site;
mod targets;

pub use options::Options;
pub use planner::{Bump, Shortfall, Step, plan};
