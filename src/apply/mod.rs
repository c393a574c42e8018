//! The only code that changes a user's things.

pub mod backup;
pub mod files;
pub mod migrate;
pub mod mirror;
pub mod plugins;
pub mod prepare;
pub mod restore;
pub mod state_findings;
pub mod transaction;
