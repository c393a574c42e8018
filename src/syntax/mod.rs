//! Bytes to structure and back. Nothing here touches the disk or the network.

pub mod binary;
pub mod cli_config;
pub mod config;
pub mod dependency_read;
pub mod engine_log;
pub mod engine_output;
pub mod entry_edits;
pub mod error;
pub mod eval;
pub mod hcl;
mod hcl1;
pub mod ignore;
pub mod lock_file;
pub mod mask;
pub mod mirror_index;
pub mod outdated;
pub mod plan_json;
pub mod plan_stream;
pub mod recipe;
pub mod schema_json;
pub mod state;
pub mod terragrunt;
pub mod url;
pub mod version_file;
