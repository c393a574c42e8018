//! Turns plans and findings into text. Each format does its own escaping.

pub mod annotations;
pub mod bump;
pub mod check;
pub mod diff;
pub mod excerpt;
pub mod findings;
pub mod html;
pub mod impact;
pub mod json;
pub mod lock;
mod long_list;
mod markdown;
pub mod mirror;
pub mod proof;
pub mod pull_request;
pub mod restore;
pub mod rollout;
pub mod scan;
pub mod script;
pub mod shell;
pub mod state;
pub mod text;
pub mod upgrade;
pub mod verify;
