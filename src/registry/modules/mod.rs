//! Fetches remote modules into the cache. A module is someone else's data, and nothing in it is run.

mod archive;
mod contents;
mod fetch;
mod git;
mod git_process;
mod listing;
mod locations;
mod releases;
pub(super) mod store;
#[cfg(all(test, unix))]
mod tests;
mod web;
