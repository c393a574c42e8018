//! The verbs of recipes. Each turns one place into edits, or says what stands in the way.

mod assign;
mod ignoring;
pub mod read;
pub mod relocate;
pub mod repeat;
mod reshape;
pub mod respell;
mod set;
pub mod template;
mod unpack;
pub mod work;
