//! Reads files into a `Tree`: modules, their calls, what they require, and the roots that run them.
//! Bad input becomes a finding, and the rest is still read.

mod call;
mod changes;
mod excludes;
mod file;
pub mod generated;
mod id;
pub mod mirror;
pub mod mirror_audit;
mod module;
mod origin;
pub mod plugins;
mod read;
mod remote_calls;
mod remote_source;
mod requirement;
mod root;
mod state_location;
#[cfg(test)]
pub mod testing;
mod units;
mod whole;

pub use call::{Call, CallSource, Target, Unread};
pub use excludes::Excludes;
pub use file::{Layer, SourceFile};
pub use id::{ModuleId, RootId};
pub use module::{EmptyBlock, Module, Relevance};
pub use origin::Origin;
pub use read::{
    code::read_code,
    inputs::{Overrides, RootInputs, Sources, read_other_file, read_tests},
    load::{LoadError, Options, load},
    packages::{Fetch, Requests},
    release::{ReleaseTree, load_release},
    relevance::Around,
    variable_search::VariableFileSearch,
    variables::GivenVariables,
    walk::twin_name,
    wirings::read_wirings,
};
pub use remote_source::ReleaseText;
pub use requirement::{Bound, Requirement};
pub use root::{Role, Root, Runner, StateFile};
pub use state_location::StateLocation;
pub use units::{Dependency, Wiring};
pub use whole::{JOURNAL, Tree};
