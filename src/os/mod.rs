//! Operating-system plumbing that several layers need.

pub mod archive;
pub mod atomic;
pub mod file_system;
pub mod git;
pub mod interrupt;
#[cfg(test)]
pub mod memory;
pub mod overlay;
pub mod parallel;
pub mod paths;
pub mod places;
