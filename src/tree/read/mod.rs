//! The loader. `load` has its steps in order.

mod assemble;
mod beside;
mod context;
mod engines;
mod graph;
pub mod load;
mod module;
mod modules;
pub mod packages;
mod reading;
pub mod relevance;
mod remote;
mod requirements;
mod terragrunt;
pub mod variables;
pub mod walk;
