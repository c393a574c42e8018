//! Recipes: what a major version of a provider changes, and how to fix code for it. docs/recipes.md has the format.

mod path;
mod read;
mod row;
mod value_rule;

pub use path::{Destination, TypePattern};
pub use read::parse;
pub use row::{Becomes, Only, Retype, Row, Set, Split, Verb};
pub use value_rule::{Judgement, ValueRule, as_text, is_among};
