//! Which version of each provider a root gets: constraints, packages and lock files.

pub mod bump;
pub mod goal;
pub mod install;
pub mod keep;
pub mod lock;
pub mod module_locks;
pub mod proof;
pub mod refusals;
pub mod relock;
pub mod required;
pub mod selection;
