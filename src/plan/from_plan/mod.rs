//! The fixes that plans call for, for any provider and any module.
//!
//! `propose` is a function of all the `Evidence` so far, so a later plan can take a fix back. `values`, `inputs`, `moves`
//! and `imports` each add candidates, on which every instance that a fix would reach has a vote. `slots` finds the place
//! in the code for each value of a resource, and `secrets` says which values are never written. `write` makes the edits.

mod candidates;
mod code;
mod evidence;
mod fix;
mod imports;
mod inputs;
mod moves;
mod propose;
mod secrets;
mod slots;
mod values;
mod write;

pub use evidence::{Context, Evidence, Schemas, StateBlock};
pub use fix::{Fixes, PlanFix, Proposal, Skipped, Target};
pub use propose::propose;
pub use values::providers_with_changed_values;
pub use write::write;
