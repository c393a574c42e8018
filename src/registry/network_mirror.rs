//! The network mirrors of the CLI configuration, as a source of versions and packages.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    client::Registry,
    credentials, http,
    http::{Http, Login},
    protocol,
};
use crate::{
    model::{
        address::Address,
        hash::Hash,
        lookup::{Failure, Release},
        package::PackageId,
    },
    syntax::{
        mirror_index::{Archives, INDEX, Index},
        url::without_credentials,
    },
};

impl Registry {
    fn mirror_urls(&self, address: &Address) -> impl Iterator<Item = &str> {
        self.installation().into_iter().flat_map(|installation| installation.network_mirrors(address))
    }

    /// Names the mirrors that serve `address`, so that the cache keeps their answers apart from a registry's.
    pub(super) fn mirrors_key(&self, address: &Address) -> Option<String> {
        let urls: Vec<_> = self.mirror_urls(address).map(without_credentials).collect();
        (!urls.is_empty()).then(|| format!("mirrors-{:.16x}", Sha256::digest(urls.join("\n"))))
    }

    /// The document `name` from each mirror that has it, with its URL.
    fn mirror_documents<T: DeserializeOwned>(
        &self,
        http: &Http,
        address: &Address,
        name: &str,
    ) -> Result<Vec<(Url, T)>, Failure> {
        let mut found = Vec::new();
        for base in self.mirror_urls(address) {
            let base =
                Url::parse(base).map_err(|_| Failure::Unreachable("a network_mirror has no valid url".to_owned()))?;
            let login = match base[url::Position::BeforeHost..url::Position::AfterPort].parse() {
                Ok(host) => credentials::token(&self.config, &host)?.map(Login::Bearer),
                Err(_) => None,
            };
            if let Some(reply) = http.fetch(&http::resolve(&base, &format!("./{address}/{name}"))?, login.as_ref())? {
                found.push((reply.url, protocol::decode(&reply.body)?));
            }
        }
        Ok(found)
    }

    pub(super) fn mirrored_releases(&self, http: &Http, address: &Address) -> Result<Vec<Release>, Failure> {
        let versions = self
            .mirror_documents::<Index>(http, address, INDEX)?
            .into_iter()
            .flat_map(|(_, index)| index.versions.into_keys());
        Ok(versions.filter_map(|version| Some(Release::new(version.parse().ok()?, Vec::new()))).collect())
    }

    /// The URL of a package and the hashes listed for it.
    pub(super) fn mirrored_archive(
        &self,
        http: &Http,
        id: &PackageId,
    ) -> Result<Option<(Url, BTreeSet<Hash>)>, Failure> {
        let documents = self.mirror_documents::<Archives>(http, &id.address, &format!("{}.json", id.version))?;
        for (url, mut document) in documents {
            if let Some(archive) = document.archives.remove(&id.platform.to_string()) {
                return Ok(Some((http::resolve(&url, &archive.url)?, archive.hashes)));
            }
        }
        Ok(None)
    }
}
