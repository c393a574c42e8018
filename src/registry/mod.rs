//! The one gate to the network. `http` makes every connection.

pub mod backend;
mod cache;
pub mod catalogue;
mod client;
mod credentials;
mod download;
mod http;
mod memo;
mod modules;
mod netrc;
mod network_mirror;
mod package_source;
mod packages;
mod protocol;
pub mod recipes;
mod schemas;
mod search;
mod signature;
mod tls;
mod versions;

pub use client::Registry;
pub use credentials::{ConfigError, plugin_cache_dir, read_cli_config};
pub use packages::Purpose;
