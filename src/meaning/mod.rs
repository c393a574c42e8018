//! What a module means: its declarations, the values that arrive in it, and what its references read.
//!
//! A `Model` knows the inputs that roots and callers give each module. `Values` answers questions about one module, on
//! text that fixes may be changing, with a `Known`. `index` lists a module's resources, `references` finds the places that
//! read them, and `literal_uses` the arguments that a literal reaches. Nothing is read or evaluated until it is asked for.
//! `call_reach` follows a module call that is passed on whole. `release` runs one release of a remote module as a call would, so that two can be compared.

mod call_reach;
mod dependency;
pub mod index;
mod known;
mod literal_uses;
pub mod mention;
mod model;
pub mod references;
pub mod release;
mod repeaters;
mod sensitive;
mod simplify;
mod test_inputs;
#[cfg(test)]
mod tests;
mod values;
mod walk;

pub use call_reach::{CallReaches, WholeUse};
pub use dependency::DependencyReads;
pub use known::{Known, Literal, Origin, to_json};
pub use literal_uses::{LiteralUses, Use};
pub use model::Model;
pub use simplify::{constant, simplified};
pub use values::{At, Values};
pub use walk::STACK;

pub use crate::tree::Sources;
