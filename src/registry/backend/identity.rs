//! Tells one backend from another by the settings that say where its states are. No credential goes into that,
//! so a new password is the same backend. Backups store the result, so the way it is made never changes.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::settings::Settings;
use crate::syntax::state::BackendRecord;

/// The settings, of any backend type, that say where the states are.
const LOCATION_SETTINGS: [&str; 19] = [
    "bucket",
    "container",
    "container_name",
    "datacenter",
    "hostname",
    "key",
    "namespace",
    "organization",
    "path",
    "prefix",
    "repo",
    "schema_name",
    "secret_suffix",
    "state_name",
    "storage_account_name",
    "subpath",
    "table_name",
    "url",
    "workspace_key_prefix",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BackendId {
    #[serde(rename = "type")]
    kind: String,
    sha256: String,
}

impl BackendId {
    pub fn of(backend_record: BackendRecord) -> Self {
        let settings = Settings { recorded: backend_record };
        let mut locations: Vec<_> =
            LOCATION_SETTINGS.into_iter().map(|key| (key, settings.recorded.text(key))).collect();
        locations.push(match settings.recorded.kind.as_str() {
            "http" => ("address", settings.get("address", &["TF_HTTP_ADDRESS"])),
            "s3" => ("endpoint", settings.endpoint("s3", "endpoint")),
            "pg" => ("database", settings.get("conn_str", &["PG_CONN_STR"]).map(|text| database(&text))),
            _ => ("address", settings.recorded.text("address")),
        });
        if let Some(workspaces) = settings.recorded.settings.get("workspaces") {
            // Some versions record a block as a list of one.
            let block = workspaces.get(0).unwrap_or(workspaces);
            locations.extend(["name", "prefix", "project"].map(|key| (key, block[key].as_str().map(String::from))));
        }
        let line = |(key, value): (&str, Option<String>)| Some(format!("{key}={:?}\n", without_login(&value?)));
        let text: String = locations.into_iter().filter_map(line).collect();
        Self { kind: settings.recorded.kind, sha256: format!("{:x}", Sha256::digest(text)) }
    }
}

/// A URL without its user, password and query. Any other text stays as it is.
fn without_login(text: &str) -> String {
    match url::Url::parse(text).ok().filter(url::Url::has_host) {
        Some(url) => url[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/').to_owned(),
        None if text.contains("://") => String::new(),
        None => text.to_owned(),
    }
}

/// PostgreSQL takes a URL, or `KEY=VALUE` words with the password among them.
fn database(connection: &str) -> String {
    if connection.contains("://") {
        return connection.to_owned();
    }
    let is_location = |word: &&str| ["host=", "port=", "dbname="].iter().any(|key| word.starts_with(key));
    connection.split_whitespace().filter(is_location).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn id(kind: &str, config: Value) -> BackendId {
        BackendId::of(
            BackendRecord::parse(json!({"backend": {"type": kind, "config": config}}).to_string().as_bytes()).unwrap(),
        )
    }

    #[test]
    fn a_backend_is_known_by_its_place_and_not_by_its_credentials() {
        let plain = id("http", json!({"address": "https://h/prod"}));
        assert_eq!(plain, id("http", json!({"address": "https://me:pw@h/prod?token=x", "password": "pw"})));
        let stored = "75fa0e6a1490d607786ac45176b2fa50697d1d349aaa65220d5f611e9985fadf";
        assert_eq!(json!(plain), json!({"type": "http", "sha256": stored}));
        assert_ne!(plain, id("http", json!({"address": "https://h/dev"})));
        assert_eq!(id("pg", json!({"conn_str": "host=h password=a"})), id("pg", json!({"conn_str": "host=h"})));
        assert_ne!(id("gcs", json!({"bucket": "b", "prefix": "a"})), id("gcs", json!({"bucket": "b", "prefix": "c"})));
        assert_eq!(
            id("s3", json!({"key": "k", "endpoint": "h:9000"})),
            id("s3", json!({"key": "k", "endpoints": {"s3": "https://h:9000/"}, "use_lockfile": true}))
        );
    }
}
