//! Reads files into a `Tree`: modules, their calls, what they require, and the roots that run them.
//! Bad input becomes a finding, and the rest is still read.

mod excludes;
mod file;
mod id;
pub mod mirror;
pub mod mirror_audit;
mod module;
pub mod plugins;
mod read;
mod requirement;
mod root;
mod whole;

pub use excludes::Excludes;
pub use file::{Origin, SourceFile};
pub use id::{ModuleId, RootId};
pub use module::{Module, Target};
pub use read::load::{LoadError, Options, load};
pub use requirement::{Bound, Requirement};
pub use root::{Root, Runner, StateFile};
pub use whole::Tree;
