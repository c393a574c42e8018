//! Where a provider's zip is, and what its registry or mirror vouches for.

use std::{collections::BTreeSet, sync::Arc};

use url::Url;

use super::{
    client::Registry,
    http,
    http::Http,
    protocol,
    protocol::{Download, Listed},
    signature,
    signature::Validity,
};
use crate::model::{
    engine::Engine,
    hash::Hash,
    host::Host,
    lookup::Failure,
    package::{PackageError, PackageId, ReleaseFile},
};

pub struct PackageSource {
    pub url: Url,
    /// Any one will do. A network mirror may list none.
    pub accepted: BTreeSet<Hash>,
    /// The registry's reply and its URL. `None` from a network mirror, which signs nothing.
    download: Option<(Url, Download)>,
    pub listed: Option<Listed>,
}

impl PackageSource {
    pub fn is_from_registry(&self) -> bool {
        self.download.is_some()
    }
}

fn is_set(variable: &str) -> bool {
    std::env::var(variable).as_deref() == Ok("true")
}

/// Whether tofu trusts what this package's registry says without a signature.
pub fn trusts_unsigned(id: &PackageId) -> bool {
    id.address.host == Host::Tofu && !is_set("OPENTOFU_ENFORCE_GPG_VALIDATION")
}

impl Registry {
    fn refuses_expired_keys(&self) -> bool {
        self.engine == Engine::Tofu && is_set("OPENTOFU_ENFORCE_GPG_EXPIRATION")
    }

    /// Whether signatures are checked more strictly than by default. The run that filled the cache may not have done so.
    pub(super) fn is_strict(&self, id: &PackageId) -> bool {
        self.refuses_expired_keys() || (id.address.host == Host::Tofu && !trusts_unsigned(id))
    }

    /// A registry's copy comes with signed checksums, so it is preferred wherever it may be asked.
    pub(super) fn package_source(&self, http: &Http, id: &PackageId) -> Result<PackageSource, PackageError> {
        let endpoint = format!("{}/download/{}/{}", id.version, id.platform.os(), id.platform.arch());
        let from_registry = || -> Result<Option<(Url, Download)>, Failure> {
            let Some(reply) = self.ask(http, &id.address, &endpoint)? else { return Ok(None) };
            Ok(Some((reply.url, protocol::decode(&reply.body)?)))
        };
        let registry_error = match from_registry() {
            Ok(Some((base, download))) => {
                download.check(id)?;
                return Ok(PackageSource {
                    url: http::resolve(&base, &download.download_url)?,
                    accepted: BTreeSet::from([download.zh()]),
                    listed: if self.engine == Engine::Tofu { download.listed(&id.platform)? } else { None },
                    download: Some((base, download)),
                });
            }
            Ok(None) if self.may_ask_registry(&id.address) => PackageError::NotPublished,
            Ok(None) => PackageError::NotMirrored,
            Err(failure) => failure.into(),
        };
        let (url, accepted) = self.mirrored_archive(http, id)?.ok_or(registry_error)?;
        Ok(PackageSource { url, accepted, download: None, listed: None })
    }

    /// Whether the release's checksum list is gone, as every file is once its publisher has deleted a release.
    pub(super) fn is_gone(&self, http: &Http, package_source: &PackageSource) -> bool {
        let Some((base, download)) = &package_source.download else { return false };
        matches!(self.release_file(http, base, &download.shasums_url), Ok(None))
    }

    /// Every platform shares it, so it is fetched once.
    fn release_file(&self, http: &Http, base: &Url, reference: &str) -> Result<Option<Arc<[u8]>>, Failure> {
        let url = http::resolve(base, reference)?;
        self.documents.get_or_init(url.clone(), || Ok(http.fetch(&url, None)?.map(|reply| reply.body.into())))
    }

    /// Checks the release's signature, and that its checksum list vouches for this package.
    pub(super) fn signed_hashes(
        &self,
        http: &Http,
        id: &PackageId,
        package_source: &PackageSource,
    ) -> Result<Vec<Hash>, PackageError> {
        let Some((base, download)) = &package_source.download else { return Ok(Vec::new()) };
        let rejected = |why: &str| PackageError::Rejected(why.to_owned());
        let get = |reference: &str, file: ReleaseFile| -> Result<_, PackageError> {
            self.release_file(http, base, reference)?.ok_or(PackageError::Gone(file))
        };
        let list = get(&download.shasums_url, ReleaseFile::Checksums)?;
        let keys = download.keys();
        // OpenTofu's registry has no key for some publishers, and tofu lets those pass.
        if !(keys.is_empty() && trusts_unsigned(id)) {
            let signature = get(&download.shasums_signature_url, ReleaseFile::Signature)?;
            let validity = signature::verify(&list, &signature, &keys).map_err(rejected)?;
            if validity == Validity::Expired && self.refuses_expired_keys() {
                return Err(rejected("its signature or key has expired, and OPENTOFU_ENFORCE_GPG_EXPIRATION is set"));
            }
        }
        let checksums = signature::checksums(&list);
        if checksums.iter().find(|(name, _)| *name == download.filename).is_none_or(|(_, zh)| *zh != download.zh()) {
            return Err(rejected("the signed checksum list does not have the checksum that the registry gives for it"));
        }
        Ok(checksums.into_iter().map(|(_, zh)| zh).collect())
    }
}
