//! The JSON documents of the provider registry protocol.

use serde::{Deserialize, de::DeserializeOwned};

use crate::model::{
    address::{Address, Source},
    hash::Hash,
    lookup::{Answer, Failure, Listing, Release},
    package::PackageId,
};

/// serde's message is left out, since a misdirected reply may hold anything.
pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(body).map_err(|_| {
        let what =
            if body.trim_ascii_start().starts_with(b"<") { "HTML, not JSON" } else { "not the JSON that was expected" };
        Failure::Broken(format!("its reply is {what}"))
    })
}

pub fn discovery(body: &[u8]) -> Result<Option<String>, Failure> {
    #[derive(Deserialize)]
    struct Services {
        #[serde(rename = "providers.v1")]
        providers: Option<String>,
    }
    Ok(decode::<Services>(body)?.providers)
}

#[derive(Deserialize)]
struct Versions {
    id: Option<String>,
    moved_to: Option<String>,
    versions: Option<Vec<Entry>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Entry {
    version: String,
    platforms: Option<Vec<Target>>,
}

#[derive(Deserialize)]
struct Target {
    os: String,
    arch: String,
}

pub fn versions(body: &[u8], asked: &Address) -> Result<Answer, Failure> {
    let reply: Versions = decode(body)?;
    let release = |entry: Entry| {
        let platforms =
            entry.platforms.into_iter().flatten().filter_map(|t| format!("{}_{}", t.os, t.arch).parse().ok());
        Some(Release { version: entry.version.parse().ok()?, platforms: platforms.collect() })
    };
    let mut releases: Vec<_> = reply.versions.into_iter().flatten().filter_map(release).collect();
    releases.sort_by(|a, b| a.version.cmp(&b.version));
    let mut listing = Listing { id: None, moved_to: None, releases, warnings: reply.warnings.unwrap_or_default() };
    if !asked.is_legacy() {
        return Ok(if listing.releases.is_empty() { Answer::NotFound } else { Answer::Found(listing) });
    }
    let home =
        |text: Option<String>| text.filter(|text| !text.is_empty()).map(|text| same_type(&text, asked)).transpose();
    (listing.id, listing.moved_to) = (home(reply.id)?, home(reply.moved_to)?);
    Ok(if listing.id.is_some() { Answer::Found(listing) } else { Answer::NotFound })
}

/// A legacy lookup may name another namespace, and nothing else.
fn same_type(text: &str, asked: &Address) -> Result<Address, Failure> {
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
    pub fn check(&self, id: &PackageId) -> Result<(), String> {
        let protocols = self.protocols.as_deref().unwrap_or_default();
        if (self.os.as_str(), self.arch.as_str()) != (id.platform.os(), id.platform.arch()) {
            Err(format!("the registry answered with a package for {}_{}", self.os, self.arch))
        } else if self.filename.contains(['/', '\\']) || ["", ".", ".."].contains(&self.filename.as_str()) {
            Err(format!("the registry's file name for it, {:?}, holds a path", self.filename))
        } else if !protocols.is_empty()
            && !protocols.iter().any(|protocol| matches!(protocol.split('.').next(), Some("5" | "6")))
        {
            Err(format!("it speaks plugin protocol {}, and the engine needs 5 or 6", protocols.join(", ")))
        } else {
            Ok(())
        }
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
