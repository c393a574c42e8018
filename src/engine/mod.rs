//! Runs `terraform` or `tofu`, and turns their failures into types.

pub mod advice;
pub mod failure;
mod process;
pub mod program;
pub mod workdir;
