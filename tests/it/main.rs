//! Tests of the built binary. Each runs in a scratch directory with a scratch HOME,
//! and no request can leave this machine.
#![cfg(unix)]

mod bump;
mod cases;
mod check;
mod lock;
mod migration;
mod mirror;
mod plugins;
mod properties;
mod registry;
mod rewrite;
mod sources;
mod states;
mod support;
mod traps;
mod upgrade;
mod verify;
