//! The loader. `load` has its steps in order.

mod assemble;
mod beside;
mod context;
mod follow;
mod graph;
pub mod load;
mod module;
mod reading;
mod requirements;
mod terragrunt;
mod walk;
