//! What mirrors and plugin directories have to hold.

pub mod contents;
pub mod coverage;
pub mod plugin_layout;
pub mod prune;
