//! Tests of the built binary. Each runs in a scratch directory with a scratch HOME,
//! and no request can leave this machine.
#![cfg(unix)]

mod adoption;
mod bump;
mod bump_reach;
mod calls;
mod cases;
mod check;
mod cli_config;
mod engine_choice;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod faults;
mod gathering;
mod habits;
mod impact;
mod layers;
mod legacy;
mod libraries;
mod links;
mod lock;
mod migration;
mod mirror;
mod module_sources;
mod modules;
mod modules_unread;
mod outside;
mod page;
mod plugins;
mod proof;
mod properties;
mod pruning;
#[cfg(target_os = "linux")]
mod races;
mod registry;
mod releases;
mod restore;
mod rewrite;
mod secrets;
mod shared_providers;
mod snapshots;
mod sources;
mod states;
mod stored;
mod support;
mod terragrunt;
mod transaction;
mod traps;
mod upgrade;
mod verify;
mod whole_way;
mod wrappers;
