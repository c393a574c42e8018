//! The user's calls of remote modules: which release each has, which ones hold a provider back, and how to raise them.
//!
//! `remote_call` finds the calls, `callers` their arguments, and `published` has what is known of their releases.
//! `compatibility` holds one release against a provider's version, and `search` finds the first that passes. `raise`
//! decides for each of the `sites` where a release is named, with `root_constraints` for the providers and `mismatch` for
//! the call. Then `locks` follow.

mod arguments;
pub mod blockers;
pub mod callers;
pub mod choice;
pub mod compatibility;
pub mod filter;
pub mod interface;
pub mod locks;
mod mismatch;
mod module_blocks;
pub mod outdated;
mod pin;
pub mod provider_targets;
pub mod published;
pub mod raise;
pub mod remote_call;
mod remote_code;
mod root_constraints;
mod search;
pub mod sites;
mod spelling;
pub mod step;
