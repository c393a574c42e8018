//! The verbs of recipes. Each turns one place into edits, or says what stands in the way.

mod assign;
mod complete;
mod dynamic;
pub mod expression;
pub mod ignore_changes;
mod look_up;
pub mod other_resources;
pub mod reference;
pub mod relocate;
mod replace_values;
mod reshape;
pub mod rewrite;
mod set;
pub mod template;
mod unpack;
