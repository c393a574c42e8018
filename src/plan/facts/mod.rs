//! What decisions rest on: the user's policy, the packages on this machine, and what registries said.

pub mod known;
mod local_packages;
pub mod policy;
