//! Recipes: what a major version of a provider changes, and how to fix code for it. docs/recipes.md has the format.

mod path;
mod read;
mod row;

pub use path::Destination;
pub use read::parse;
pub use row::{Assign, Becomes, Only, Retype, Row, Split, ValueRule, Verb};
