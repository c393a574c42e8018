//! One release of a remote module, as a call runs it.
//!
//! `code` has its declarations, and `cases` the inputs that a call gives. A `Run` evaluates the two to resource
//! instances, whose arguments are `Sketch`es that can be held against those of another release. `flow` follows the inputs
//! through the code with no values.

mod address;
mod cases;
mod code;
mod flow;
mod run;
mod sketch;

pub use address::{Address, Key, StateBlocks};
pub use cases::Case;
pub use code::Release;
pub use flow::{Flow, Trace};
pub use run::Run;
pub use sketch::{Difference, Sketch, Strictness};

pub use super::model::digest;
