//! Tests of the built binary. Each runs in a scratch directory with a scratch HOME,
//! and no request can leave this machine.
#![cfg(unix)]

mod bump;
mod bump_modules;
mod bump_reach;
mod bump_verify;
mod check;
mod check_in_ci;
mod cli_config;
mod crossing;
mod end_to_end;
mod engine_choice;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod faults;
mod file_encodings;
mod from_plan;
mod hcl_syntax;
mod html_report;
mod impact;
mod layers;
mod libraries;
mod links;
mod lock;
mod lock_and_mirror_prune;
mod mirror;
mod module_sources;
mod modules;
mod modules_unread;
mod registry;
mod registry_quirks;
mod rollout;
mod secrets;
mod shared_lookups;
mod shared_providers;
mod snapshots;
mod state_apply;
#[cfg(target_os = "linux")]
mod state_races;
mod state_restore;
mod stored;
mod support;
mod terragrunt;
mod transaction;
mod unusable_releases;
mod upgrade;
mod upgrade_cases;
mod upgrade_fix;
mod upgrade_plugins;
mod upgrade_properties;
mod upgrade_rewrite;
mod upgrade_sources;
mod upgrade_states;
mod verify;
mod wrappers;
