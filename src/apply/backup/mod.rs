//! `.provup/backups/ID/` in a root: a copy of each state, and a manifest of what was done to it.
//! A backup appears whole or not at all, and its copies are never written again.

mod history;
mod manifest;
mod script;
mod store;

pub use history::{Backup, ids};
pub use manifest::{Manifest, Method, Migrated, Saved};
pub use store::{Store, new_id, save};
