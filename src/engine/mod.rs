//! Runs `terraform` or `tofu`, also through `terragrunt`, and turns their failures into types.

pub mod advice;
pub mod failure;
pub mod plan;
mod process;
pub mod program;
mod schema;
mod scratch;
pub mod terragrunt;
mod validate;
pub mod variables;
pub mod workdir;
