//! The one way in which a plan changes a file that a person wrote.
//!
//! A `Fix` is a list of byte splices, and `patch` builds one from changes to arguments and blocks. The `editor` applies
//! fixes in memory unless a `restriction` forbids it, keeps a `source_map` for each file, and ends with a `change` for
//! each. `generated` carries the edits of a file that Terragrunt generates to where its text is written.

pub mod change;
pub mod editor;
pub mod entries;
pub mod generated;
pub mod new_item;
pub mod open_file;
pub mod patch;
pub mod restriction;
pub mod source_map;
