//! Evaluates HCL expressions on demand. What cannot be worked out becomes an unknown value that names the
//! expression to blame, so evaluation never fails. It reads nothing but through what the caller passes.
//!
//! hcl-edit parses, and the walk over its tree is ours: `hcl::eval` has no unknown values, needs every variable
//! beforehand, gives functions no context, and panics on `1 % 0`.

mod blame;
mod body;
mod budget;
mod calls;
mod evaluator;
mod expression;
mod files;
mod functions;
mod json;
mod loops;
mod module;
mod operators;
mod place;
mod scope;
#[cfg(test)]
mod tests;
mod text;
mod traversal;
mod types;
mod value;
mod variables;

pub use blame::{Blame, Cause, Fault};
pub use body::{Block, Body, Schema};
pub use budget::Budget;
pub use evaluator::evaluate;
pub use expression::Expression;
pub use files::Files;
pub use functions::{Arguments, to_json};
pub use module::{Instance, ModuleCode, Setting, Surroundings};
pub use place::{File, Place};
pub use scope::{Memo, Scope, Term, force};
pub use text::{Origin, Text, TextBuilder};
pub use value::{ObjectBuilder, Value};
pub use variables::{Evaluated, Input, VariableFile};
