//! Chooses the source of every local name in every module.

mod conflicts;
mod defaults;
mod graph;
mod meaning;
mod pass;
mod resolution;

pub use defaults::has_release;
pub use meaning::{Evidence, Meaning};
pub use pass::recorded;
pub use resolution::Resolution;
