//! The steps of each job, in order. Nothing here parses arguments or prints.

pub mod bump;
mod bump_modules;
pub mod catalogue;
pub mod check;
pub mod conclude;
pub mod engines;
pub mod error;
mod fetch;
pub mod gather;
pub mod impact;
mod inventory;
mod library;
pub mod load;
pub mod lock;
pub mod migrate;
pub mod mirror;
pub mod prove;
mod read_states;
mod releases;
pub mod restore;
pub mod scan;
pub mod settings;
pub mod state_plan;
pub mod ui;
pub mod upgrade;
pub mod verify;
