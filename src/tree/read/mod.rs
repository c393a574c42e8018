//! The loader. `load` has its steps in order.

mod assemble;
mod beside;
pub mod code;
mod context;
mod engines;
mod generate;
mod graph;
mod holds;
mod holes;
pub mod load;
mod module;
mod modules;
mod overlay;
pub mod packages;
mod reading;
pub mod relevance;
mod remote;
mod requirements;
mod stacks;
mod unit_beside;
mod unit_modules;
mod unit_plan;
mod unit_sources;
mod units;
pub mod variables;
pub mod walk;
