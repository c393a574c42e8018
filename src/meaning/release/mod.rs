//! One release of a remote module, as a call runs it.
//!
//! `code` has its declarations, `cases` the inputs that a call gives, and `sample` stand-ins for those that are not known.
//! A `Run` evaluates a release to resource instances, whose arguments are `Sketch`es that a `Comparison` holds against
//! those of another release. `failures` finds where the engine would stop, and `flow` follows the inputs with no values.

mod address;
mod cases;
mod code;
mod comparison;
mod failures;
mod flow;
mod run;
mod sample;
mod sketch;

pub use address::{Address, Key, MAX_MOVES, StateBlocks};
pub use cases::Case;
pub use code::Release;
pub use comparison::{Comparison, Difference, Strictness};
pub use failures::{Failure, failures};
pub use flow::{Flow, Trace};
pub use run::Run;
pub use sample::sampled;
pub use sketch::Sketch;

pub use super::model::digest;
