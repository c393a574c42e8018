//! The command line. A command's file parses its arguments, calls a workflow, and renders the result.
//! Only this layer prints or exits.

mod annotate;
mod args;
mod assignment;
mod bump;
mod carried;
mod catalogue;
mod check;
mod commands;
mod config_file;
mod console;
mod engine_args;
mod error;
mod impact;
mod lock;
mod manual;
mod mirror;
mod pick;
mod progress;
mod restore;
mod scan;
mod session;
mod state;
mod upgrade;
mod verify;

pub use commands::run;
