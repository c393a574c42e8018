//! State backends: which one a root uses, and a direct upload to `http` and `s3`.
//! No engine can write a backup's exact bytes, since each stamps what it writes with its own version.

mod http;
mod identity;
mod object;
mod s3;
mod settings;
mod signer;

use std::time::Duration;

pub use identity::BackendId;
pub use object::{Error, Lock, StateObject};

use self::settings::Settings;
use super::tls;
use crate::syntax::state::BackendRecord;

/// A workspace's state in its backend, or why provup cannot reach it directly. No request is made yet.
pub fn open(backend_record: Option<BackendRecord>, workspace: &str) -> Result<Box<dyn StateObject>, String> {
    let settings = Settings { recorded: backend_record.ok_or("the backend's settings were not recorded")? };
    let client = || tls::client(Duration::from_secs(10), Duration::from_secs(600));
    match settings.recorded.kind.as_str() {
        "http" => Ok(Box::new(http::Http::new(client()?, &settings)?)),
        "s3" => Ok(Box::new(s3::S3::new(client()?, &settings, workspace)?)),
        other => Err(format!("only the new engine can write to a `{other}` backend, and it stamps its own version")),
    }
}
