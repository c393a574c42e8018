//! Runs `terraform` or `tofu`, also through `terragrunt`, and turns their failures into types.

pub mod advice;
pub mod failure;
pub mod plan;
mod process;
pub mod program;
pub mod providers;
mod schema;
mod scratch;
pub mod secrets;
pub mod shim;
pub mod terragrunt;
mod validate;
pub mod variables;
pub mod workdir;
