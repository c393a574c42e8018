//! Reads files into a `Tree`: modules, their calls, what they require, and the roots that run them.
//! Bad input becomes a finding, and the rest is still read.

mod call;
mod entries;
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
pub mod units;
mod whole;

pub use call::{Call, CallSource, Target, Unread};
pub use excludes::Excludes;
pub use file::{Origin, SourceFile};
pub use id::{ModuleId, RootId};
pub use module::{Module, Relevance};
pub use read::{
    load::{LoadError, Options, load},
    packages::Requests,
    relevance::Around,
    variables::GivenVariables,
    walk::twin_name,
};
pub use requirement::{Bound, Requirement};
pub use root::{Role, Root, Runner, StateFile};
pub use whole::Tree;
