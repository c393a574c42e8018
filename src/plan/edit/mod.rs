//! The one way in which a plan changes a file that a person wrote.

pub mod change;
pub mod draft;
pub mod editor;
pub mod new_item;
pub mod open_file;
pub mod patch;
pub mod written;
