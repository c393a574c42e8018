//! Chooses the source of every local name in every module.

mod conflicts;
mod defaults;
mod graph;
mod meaning;
mod resolution;
mod round;

pub use defaults::has_release;
pub use meaning::{Evidence, Meaning};
pub use resolution::Resolution;
pub use round::recorded;
