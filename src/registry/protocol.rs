//! The JSON documents of the provider registry protocol.

use std::collections::BTreeMap;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::model::{
    address::{Address, Source},
    hash::Hash,
    lookup,
    lookup::{Answer, Failure, Listing, Release},
    package::{PackageError, PackageId},
    platform::Platform,
};

/// Neither serde's message nor the registry's is kept, since a misdirected reply may hold anything.
pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    if is_error_report(body) {
        return Err(Failure::Broken("its reply has status 200 and reports errors".to_owned()));
    }
    serde_json::from_slice(body).map_err(|_| {
        let what =
            if body.trim_ascii_start().starts_with(b"<") { "HTML, not JSON" } else { "not the JSON that was expected" };
        Failure::Broken(format!("its reply is {what}"))
    })
}

/// Whether a reply has `errors` in place of an answer, as a gateway may send under any status.
fn is_error_report(body: &[u8]) -> bool {
    const ANSWERS: [&str; 7] =
        ["versions", "download_url", "archives", "modules", "location", "providers.v1", "modules.v1"];
    if memchr::memmem::find(body, b"\"errors\"").is_none() {
        return false;
    }
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let has = |key: &str| match &reply[key] {
        Value::Array(items) => !items.is_empty(),
        Value::Object(items) => !items.is_empty(),
        Value::String(text) => !text.is_empty(),
        _ => false,
    };
    has("errors") && !ANSWERS.into_iter().any(has)
}

#[derive(Deserialize)]
struct Versions {
    id: Option<String>,
    moved_to: Option<String>,
    versions: Option<Vec<ListedVersion>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ListedVersion {
    version: String,
    platforms: Option<Vec<ListedPlatform>>,
    protocols: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ListedPlatform {
    os: String,
    arch: String,
}

pub fn versions(body: &[u8], asked: &Address) -> Result<Answer, Failure> {
    let reply: Versions = decode(body)?;
    let release = |entry: ListedVersion| {
        let platforms = entry
            .platforms
            .into_iter()
            .flatten()
            .filter_map(|platform| format!("{}_{}", platform.os, platform.arch).parse().ok());
        let protocols = entry.protocols.unwrap_or_default();
        Some(Release { version: entry.version.parse().ok()?, platforms: platforms.collect(), protocols })
    };
    let mut releases: Vec<_> = reply.versions.into_iter().flatten().filter_map(release).collect();
    releases.sort_by(|a, b| a.version.cmp(&b.version));
    let mut listing = Listing { id: None, moved_to: None, releases, warnings: reply.warnings.unwrap_or_default() };
    if !asked.is_legacy() {
        return Ok(if listing.releases.is_empty() { Answer::NotFound } else { Answer::Found(listing) });
    }
    let address_in = |field: Option<String>| match field.as_deref() {
        None | Some("") => Ok(None),
        Some(text) => legacy_target(text, asked).map(Some),
    };
    listing.id = address_in(reply.id)?;
    listing.moved_to = address_in(reply.moved_to)?;
    Ok(if listing.id.is_some() { Answer::Found(listing) } else { Answer::NotFound })
}

/// The address in the answer to a legacy lookup. It may differ from the one asked for only in its namespace.
fn legacy_target(text: &str, asked: &Address) -> Result<Address, Failure> {
    let source =
        text.parse::<Source>().ok().filter(|source| text.contains('/') && !source.has_host() && !source.is_legacy());
    let address = source.map(|source| source.at(asked.host.clone())).filter(|address| address.kind == asked.kind);
    address.ok_or_else(|| Failure::Broken(format!("its legacy lookup names another provider than `{}`", asked.kind)))
}

/// The reply of `VERSION/download/OS/ARCH`.
#[derive(Deserialize)]
pub struct Download {
    protocols: Option<Vec<String>>,
    os: String,
    arch: String,
    pub filename: String,
    pub download_url: String,
    shasum: String,
    pub shasums_url: String,
    pub shasums_signature_url: String,
    signing_keys: Option<SigningKeys>,
    /// By platform. OpenTofu reads this from 1.12 on.
    packages: Option<BTreeMap<String, ListedPackage>>,
}

#[derive(Deserialize)]
struct ListedPackage {
    hashes: Option<Vec<Hash>>,
    package_size: Option<i64>,
}

/// What `packages` says. No signature covers it.
pub struct Listed {
    /// Of the package that was asked for.
    pub size: u64,
    pub h1: Option<Hash>,
    /// The `h1:` and `zh:` hashes of every platform.
    pub all: Vec<Hash>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

impl Download {
    pub fn check(&self, id: &PackageId) -> Result<(), PackageError> {
        let protocols = self.protocols.as_deref().unwrap_or_default();
        let rejected = |why| Err(PackageError::Rejected(why));
        if (self.os.as_str(), self.arch.as_str()) != (id.platform.os(), id.platform.arch()) {
            rejected(format!("the registry answered with a package for {}_{}", self.os, self.arch))
        } else if self.filename.contains(['/', '\\']) || ["", ".", ".."].contains(&self.filename.as_str()) {
            rejected(format!("the registry's file name for it, {:?}, holds a path", self.filename))
        } else if !lookup::has_usable_protocol(protocols) {
            Err(PackageError::UnusableProtocol(protocols.to_vec()))
        } else {
            Ok(())
        }
    }

    /// `packages`, if it is there, once it has passed the checks that OpenTofu makes.
    pub fn listed(&self, platform: &Platform) -> Result<Option<Listed>, PackageError> {
        let Some(packages) = self.packages.as_ref().filter(|packages| !packages.is_empty()) else { return Ok(None) };
        let rejected = |what: &str| PackageError::Rejected(format!("the registry's list of packages {what}"));
        let own = packages.get(&platform.to_string()).ok_or_else(|| rejected("lacks its platform"))?;
        let size = own.package_size.filter(|&size| size > 0).ok_or_else(|| rejected("gives it no size"))?;
        let zips: Vec<_> = own.hashes.iter().flatten().filter(|hash| hash.is_zh()).collect();
        if zips.is_empty() || zips.iter().any(|&zh| *zh != self.zh()) {
            return Err(rejected("does not have the checksum that the registry gives for it"));
        }
        let hashes = packages.values().flat_map(|package| &package.hashes).flatten();
        let all: Vec<_> = hashes.filter(|hash| hash.is_h1() || hash.is_zh()).cloned().collect();
        // These go into a lock file as they are.
        let is_plain = |hash: &Hash| hash.as_str().chars().all(|c| c.is_ascii_alphanumeric() || ":+/=".contains(c));
        if !all.iter().all(is_plain) {
            return Err(rejected("has a malformed hash"));
        }
        let h1 = own.hashes.iter().flatten().find(|hash| hash.is_h1()).cloned();
        Ok(Some(Listed { size: size.unsigned_abs(), h1, all }))
    }

    pub fn zh(&self) -> Hash {
        Hash::zh(&self.shasum)
    }

    pub fn keys(&self) -> Vec<&str> {
        self.signing_keys
            .iter()
            .flat_map(|keys| &keys.gpg_public_keys)
            .flatten()
            .map(|key| key.ascii_armor.as_str())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_can_run_unless_it_lists_only_other_protocols() {
        let body = br#"{"errors": [], "versions": [
            {"version": "1.0.0", "protocols": ["4", "5.0"]}, {"version": "2.0.0", "protocols": ["4.0"]},
            {"version": "3.0.0", "protocols": null}, {"version": "4.0.0", "protocols": ["6"]}]}"#;
        let answer = versions(body, &"example.com/a/b".parse().unwrap()).unwrap();
        let can_run: Vec<_> = answer.listing().unwrap().releases.iter().map(Release::can_run).collect();
        assert_eq!(can_run, [true, false, true, true]);
    }
}
