//! The network mirrors of the CLI configuration, as a source of versions and packages.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use url::Url;

use super::{client::Registry, credentials, http, http::Http, protocol};
use crate::{
    model::{
        address::Address,
        hash::Hash,
        lookup::{Failure, Release},
        package::PackageId,
    },
    syntax::mirror_index::{Archives, INDEX, Index},
};

impl Registry {
    pub(super) fn may_ask_registry(&self, address: &Address) -> bool {
        self.config.installation.as_ref().is_none_or(|installation| installation.is_direct(address))
    }

    /// The document `name` from each mirror that has it, with its URL.
    fn mirror_documents<T: DeserializeOwned>(
        &self,
        http: &Http,
        address: &Address,
        name: &str,
    ) -> Result<Vec<(Url, T)>, Failure> {
        let mut found = Vec::new();
        for base in self.config.installation.iter().flat_map(|installation| installation.network_mirrors(address)) {
            let base =
                Url::parse(base).map_err(|_| Failure::Unreachable("a network_mirror has no valid url".to_owned()))?;
            let host = base[url::Position::BeforeHost..url::Position::AfterPort].parse().ok();
            let token = host.map(|host| credentials::token(&self.config, &host)).transpose()?.flatten();
            if let Some(reply) = http.fetch(&http::resolve(&base, &format!("./{address}/{name}"))?, token.as_ref())? {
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
        Ok(versions
            .filter_map(|version| Some(Release { version: version.parse().ok()?, platforms: Vec::new() }))
            .collect())
    }

    /// The URL of a package and the hashes listed for it.
    pub(super) fn mirrored_archive(
        &self,
        http: &Http,
        id: &PackageId,
    ) -> Result<Option<(Url, BTreeSet<Hash>)>, Failure> {
        let documents = self.mirror_documents::<Archives>(http, &id.address, &format!("{}.json", id.version))?;
        let found = documents
            .into_iter()
            .find_map(|(url, mut document)| Some((url, document.archives.remove(&id.platform.to_string())?)));
        found.map(|(url, archive)| Ok((http::resolve(&url, &archive.url)?, archive.hashes))).transpose()
    }
}
