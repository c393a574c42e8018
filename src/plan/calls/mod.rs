//! The user's calls of remote modules: which release each has, which ones hold a provider back, and how to raise them.
//!
//! `remote_call` finds the calls, `pins` where they name their releases, and `published` has what is known of those.
//! `compatibility` holds one release against a provider's version, and `search` finds the first that passes. `raise`
//! decides for each of the `sites` where a release is named, with `root_constraints` for the providers and `crossings` for
//! the call. Then `locks` follow. `preview` says the same for `impact`.

pub mod blockers;
pub mod choice;
pub mod compatibility;
pub mod crossings;
mod engine_clash;
pub mod filter;
pub mod locks;
pub mod outdated;
mod pin;
pub mod pins;
pub mod preview;
pub mod provider_targets;
pub mod published;
pub mod raise;
pub mod remote_call;
pub mod remote_code;
mod root_constraints;
pub mod search;
pub mod sites;
mod spelling;
pub mod step;
