//! The one evaluator, over `hcl::expr`. What cannot be worked out becomes an unknown value that names the expression
//! to blame, so evaluation never fails. It reads nothing but through what the caller passes.
//!
//! `hcl::eval` would not do: it has no unknown values, needs every variable beforehand, gives functions no context, and
//! panics on `1 % 0`.

mod blame;
mod body;
mod budget;
mod calls;
mod conditionals;
mod evaluator;
mod files;
mod functions;
mod instance;
mod json;
mod loops;
mod marks;
mod module_code;
mod numbers;
mod operators;
mod origins;
mod place;
mod scope;
mod templates;
#[cfg(test)]
mod tests;
mod text;
mod traversal;
mod types;
mod unknown;
mod unparsed;
mod value;
mod variables;

pub use blame::{Blame, Cause, Fault};
pub use body::{Block, Body, Schema};
pub use budget::Budget;
pub use evaluator::{Bindings, evaluate};
pub use files::Files;
pub use functions::{Arguments, to_json};
pub use instance::{Instance, Instances, Name, Surroundings};
pub use marks::Marks;
pub use module_code::{FileAccess, META_ARGUMENTS, ModuleCode, address_of};
pub use origins::Identity;
pub use place::{File, Place};
pub use scope::{Memo, Scope, Term, force};
pub use text::{Origin, Text, TextBuilder};
pub use unknown::ObjectBuilder;
pub use unparsed::Expression;
pub use value::{Attribute, Data, Type, Value};
pub use variables::{Input, Inputs, VariableFile};
