//! The only code that changes a user's things.

pub mod files;
pub mod mirror;
