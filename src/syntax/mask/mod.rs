//! Keeps secrets out of what is printed. Text that provup did not write reaches the output in three forms, and this
//! is the only code that masks any of them:
//!
//! - a message of the engine, through [`Secrets::mask`];
//! - a line of code that is quoted, through [`code::line`], which shows no value;
//! - a line of a diff, through [`find`], which leaves all but secrets as they are so that the diff applies.
//!
//! Each is masked before a format escapes or wraps it.

pub mod code;
pub mod find;
mod secrets;

pub use secrets::Secrets;
