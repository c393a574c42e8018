//! Tests against a loopback server and repositories in a scratch directory.

mod archives;
mod cache;
mod engines;
mod git;
mod registry;
mod world;
