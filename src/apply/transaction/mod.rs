//! Changes that land whole or not at all, whatever stops the run.
//!
//! A run that writes holds the tree's `Journal`. Before a `Transaction` touches anything, the journal gets a `Record` of
//! how to undo it, and the record goes when the change is kept or undone. So what a run finds in the journal was left
//! unfinished, and it undoes that first.

mod change;
mod installed;
mod journal;
mod lock_guard;
mod record;
mod undo;

pub use change::{Ending, NEXT_RUN, Transaction, write_groups};
pub use installed::forget_other_releases;
pub use journal::{Journal, Leftover, RecoveryError, is_unfinished};
pub use lock_guard::LockGuard;
pub use undo::{UndoError, Undone};
