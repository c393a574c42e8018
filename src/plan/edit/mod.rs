//! The one way in which a plan changes a file that a person wrote.

pub mod change;
pub mod editor;
pub mod open_file;
pub mod written;
