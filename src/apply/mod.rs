//! The only code that changes a user's things.

pub mod backup;
pub mod engine;
pub mod files;
pub mod migrate;
pub mod mirror;
pub mod restore;
pub mod workdir;
