//! Recipes: what a major version of a provider or a module changes, and how to fix code for it. docs/recipes.md has the format.

mod for_modules;
mod path;
mod read;
mod row;
mod value_rule;

pub use for_modules::ModuleRecipes;
pub use path::{Destination, EACH, TypePattern};
pub use read::{parse, parse_for_module};
pub use row::{Becomes, Only, ResourceFix, Retype, Row, Set, Split, Verb};
pub use value_rule::{Judgement, ValueRule, as_text, is_among};
