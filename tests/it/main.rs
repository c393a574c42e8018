//! Tests of the built binary. Each runs in a scratch directory with a scratch HOME,
//! and no request can leave this machine.
#![cfg(unix)]

mod bump;
mod cases;
mod check;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod faults;
mod gathering;
mod habits;
mod layers;
mod lock;
mod migration;
mod mirror;
mod module_fixtures;
mod outside;
mod plugins;
mod properties;
#[cfg(target_os = "linux")]
mod races;
mod registry;
mod restore;
mod rewrite;
mod snapshots;
mod sources;
mod states;
mod stored;
mod support;
mod traps;
mod upgrade;
mod verify;
