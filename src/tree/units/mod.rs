//! Evaluates Terragrunt's units and stacks, as far as is needed to know the code that each unit runs.
//! Nothing is run: commands, secrets, cloud calls and the outputs of dependencies are unknown values.

mod address;
mod contents;
mod exports;
mod file_cache;
mod functions;
mod generate;
mod hook_effects;
mod includes;
mod inputs;
mod layout;
mod placeholder;
mod reader;
mod remote_state;
mod role;
mod scope;
mod sections;
mod session;
mod source;
mod stack;
#[cfg(test)]
mod tests;
mod unit;
mod wiring;

pub use address::Address;
pub use contents::{Contents, Hole, Written};
pub use file_cache::{Environment, FileError, Known, STACK_FILE, UNIT_FILES, variable};
pub use generate::{Generate, IfExists};
pub use hook_effects::HookEffects;
pub use inputs::{UnitInputs, VariableOption};
pub use layout::Layout;
pub use placeholder::Position;
pub use reader::Reader;
pub use remote_state::RemoteState;
pub use role::{Role, Roles};
pub use source::Source;
pub use stack::{Member, Stack, Unread};
pub use unit::Unit;
pub use wiring::{Dependency, Wiring};
