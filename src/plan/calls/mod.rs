//! The user's calls of remote modules: which release each has, which ones hold a provider back, and how to raise them.
//!
//! `uses` finds the calls, and `published` has what is known of their releases. `verdict` holds one release against a
//! provider's version, and `search` finds the first that passes. `raise` decides for each of the `sites` where a
//! release is named, with `fit` for the providers and `interface` for the call. Then `locks` follow.

pub mod aims;
pub mod blockers;
pub mod choice;
mod code;
pub mod filter;
mod fit;
pub mod interface;
pub mod locks;
mod mismatch;
pub mod outdated;
pub mod published;
pub mod raise;
mod search;
pub mod sites;
mod spelling;
pub mod step;
pub mod usage;
pub mod uses;
pub mod verdict;
