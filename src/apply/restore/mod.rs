//! Puts a migration's backups back. `survey` looks at the states and `judge` decides, before the question.
//! After it, `local` and `remote` write a state only if it is still what was seen, and keep it first.

mod judge;
mod local;
mod remote;
mod seen;
mod survey;
mod turn;
mod write;

pub use survey::{Choice, Pending, Restore};
