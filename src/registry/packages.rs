//! Fetches packages and checks them. One enters the cache only after every check has passed.

use std::{
    collections::BTreeSet,
    fs::File,
    io,
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    client::Registry,
    http,
    http::{Attempt, Http},
    protocol,
    protocol::Download,
    signature,
};
use crate::{
    model::{
        hash::Hash,
        host::Host,
        lookup::Failure,
        package::{Form, Hashes, LocalPackage, Package, PackageError, PackageId, PackageRequest},
    },
    os::{archive, atomic},
    syntax::mirror_index::Archives,
};

/// Told the bytes received so far, and the total if it is known.
pub type Progress<'a> = &'a dyn Fn(u64, Option<u64>);

/// What the caller needs of a package.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Hashes,
    /// The file too, for the mirror at this path, which may hold it already.
    Mirror(&'a Path),
}

/// What is remembered of a package that has passed its checks.
#[derive(Clone, Serialize, Deserialize)]
struct Record {
    hashes: Hashes,
    signed: Vec<Hash>,
}

/// Where a zip is, and what it has to match.
struct Offer {
    url: Url,
    /// Any one will do. A network mirror may list none.
    accepted: BTreeSet<Hash>,
    /// `None` from a network mirror, which signs nothing.
    download: Option<(Url, Download)>,
}

fn rejected(why: impl Into<String>) -> PackageError {
    PackageError::Rejected(why.into())
}

impl Registry {
    pub fn package(
        &self,
        request: &PackageRequest,
        purpose: Purpose,
        progress: Progress,
    ) -> Result<Package, PackageError> {
        match &request.local {
            Some(local) => self.local_package(&request.id, local),
            None => self.remote_package(&request.id, purpose, progress),
        }
    }

    pub fn checksums(&self, id: &PackageId) -> Result<BTreeSet<Hash>, PackageError> {
        Ok(self.offer(self.http.as_ref().ok_or(PackageError::NotCached)?, id)?.accepted)
    }

    /// A file's hashes are remembered for as long as its size and times stay the same.
    fn local_package(&self, id: &PackageId, local: &LocalPackage) -> Result<Package, PackageError> {
        let name = format!(
            "local/{:x}.json",
            Sha256::digest(format!("{} {} {}", id.version, id.platform, local.path.display()))
        );
        let stamp = archive::stamp(&local.path, local.form)?;
        let hashes = match self.cache.read::<(String, Hashes)>(&id.address, &name) {
            Some((known, hashes)) if known == stamp => hashes,
            _ => {
                let hashes = archive::inspect(&local.path, local.form, id)?;
                self.cache.write(&id.address, &name, &(stamp, &hashes));
                hashes
            }
        };
        let index = std::fs::read(local.path.with_file_name(format!("{}.json", id.version))).unwrap_or_default();
        let listed = serde_json::from_slice::<Archives>(&index)
            .ok()
            .and_then(|mut index| index.archives.remove(&id.platform.to_string()));
        if listed.is_some_and(|listed| {
            listed.file_name().is_some_and(|name| local.path.ends_with(name))
                && !listed.hashes.is_empty()
                && !hashes.any_in(&listed.hashes)
        }) {
            return Err(rejected("its checksum is none of those in its mirror's index"));
        }
        Ok(Package { hashes, signed: Vec::new(), path: local.path.clone(), form: local.form, was_downloaded: false })
    }

    fn remote_package(&self, id: &PackageId, purpose: Purpose, progress: Progress) -> Result<Package, PackageError> {
        let dir = format!("{}/{}", id.version, id.platform);
        let no_cache = || PackageError::Disk("there is no home directory to keep a cache in".to_owned());
        let path = self.cache.path(&id.address, &format!("{dir}/package.zip")).ok_or_else(no_cache)?;
        let record_name = format!("{dir}/hashes.json");
        let offer = self.http.as_ref().map(|http| self.offer(http, id)).transpose()?;
        let is_current = |record: &Record| {
            offer.as_ref().is_none_or(|offer| {
                record.hashes.any_in(&offer.accepted) && record.signed.is_empty() == offer.download.is_none()
            })
        };
        let package = |Record { hashes, signed }, path: PathBuf, was_downloaded| Package {
            hashes,
            signed,
            path,
            form: Form::Zip,
            was_downloaded,
        };
        let in_mirror = match purpose {
            Purpose::Mirror(mirror) => Some(id.packed_in(mirror)),
            Purpose::Hashes => None,
        };
        let intact = |accepted: &BTreeSet<Hash>| {
            in_mirror
                .iter()
                .chain([&path])
                .find(|path| archive::zh(path).is_ok_and(|zh| accepted.contains(&zh)))
                .cloned()
        };
        if let Some(record) = self.cache.read::<Record>(&id.address, &record_name).filter(is_current) {
            let found = if in_mirror.is_none() {
                Some(path.clone())
            } else {
                intact(&record.hashes.zh.iter().cloned().collect())
            };
            if let Some(path) = found {
                return Ok(package(record, path, false));
            }
        }
        let (http, offer) = self.http.as_ref().zip(offer.as_ref()).ok_or(PackageError::NotCached)?;
        let signed = offer
            .download
            .as_ref()
            .map(|(base, download)| self.signed_hashes(http, id, base, download))
            .transpose()?
            .unwrap_or_default();
        // Another run may be fetching the same package. Once it has, this one finds it.
        let slot = atomic::prepare(&path)?;
        let (hashes, found) = match intact(&offer.accepted) {
            Some(found) => (archive::inspect(&found, Form::Zip, id)?, Some(found)),
            None => (slot.write_with(|file| download(http, offer, id, file, slot.staging(), progress))?, None),
        };
        drop(slot);
        let record = Record { hashes, signed };
        self.cache.write(&id.address, &record_name, &record);
        Ok(package(record, found.clone().unwrap_or(path), found.is_none()))
    }

    fn offer(&self, http: &Http, id: &PackageId) -> Result<Offer, PackageError> {
        let from_mirror = || -> Result<Option<Offer>, Failure> {
            let found = self.mirrored_archive(http, id)?;
            Ok(found.map(|(url, accepted)| Offer { url, accepted, download: None }))
        };
        // A registry's copy comes with signed checksums, so it is preferred wherever it may be asked.
        if !self.may_ask_registry(&id.address)
            && let Some(offer) = from_mirror()?
        {
            return Ok(offer);
        }
        let reply = match self.ask(
            http,
            &id.address,
            &format!("{}/download/{}/{}", id.version, id.platform.os(), id.platform.arch()),
        ) {
            Ok(Some(reply)) => reply,
            other => {
                return from_mirror()?.ok_or(other.err().map_or(PackageError::NotPublished, PackageError::Unavailable));
            }
        };
        let download: Download = protocol::decode(&reply.body)?;
        download.check(id).map_err(rejected)?;
        let accepted = BTreeSet::from([download.zh()]);
        Ok(Offer {
            url: http::resolve(&reply.url, &download.download_url)?,
            accepted,
            download: Some((reply.url, download)),
        })
    }

    /// Checks the release's signature, and that its checksum list vouches for this package.
    fn signed_hashes(
        &self,
        http: &Http,
        id: &PackageId,
        base: &Url,
        download: &Download,
    ) -> Result<Vec<Hash>, PackageError> {
        let get = |reference: &str, what: &str| -> Result<_, PackageError> {
            let url = http::resolve(base, reference)?;
            let body = self
                .documents
                .get_or_init(url.clone(), || Ok(http.fetch(&url, None)?.map(|reply| reply.body.into())))?;
            body.ok_or_else(|| rejected(format!("its {what} is missing")))
        };
        let list = get(&download.shasums_url, "checksum list")?;
        let keys = download.keys();
        // OpenTofu's registry has no key for some publishers, and tofu lets those pass.
        let may_be_unsigned =
            id.address.host == Host::Tofu && std::env::var("OPENTOFU_ENFORCE_GPG_VALIDATION").as_deref() != Ok("true");
        if !(keys.is_empty() && may_be_unsigned) {
            signature::verify(&list, &get(&download.shasums_signature_url, "signature")?, &keys).map_err(rejected)?;
        }
        let checksums = signature::checksums(&list);
        if checksums.iter().find(|(name, _)| *name == download.filename).is_none_or(|(_, zh)| *zh != download.zh()) {
            return Err(rejected("the signed checksum list does not have the checksum that the registry gives for it"));
        }
        Ok(checksums.into_iter().map(|(_, zh)| zh).collect())
    }
}

/// No token goes with a download, whatever its host.
fn download(
    http: &Http,
    offer: &Offer,
    id: &PackageId,
    file: &mut File,
    path: &Path,
    progress: Progress,
) -> Result<Hashes, PackageError> {
    let mut chunk = vec![0; 256 << 10];
    let zh = http.with_retries(|| {
        let Some(mut response) = http.open(&offer.url, None)? else {
            return Ok(Err(rejected("its download is missing")));
        };
        let (total, mut received, mut hasher) = (response.content_length(), 0, Sha256::new());
        let mut stored: io::Result<()> = file.set_len(0).and_then(|()| file.rewind());
        while stored.is_ok() {
            if received.max(total.unwrap_or(0)) > archive::MAX_BYTES {
                return Ok(Err(rejected("it is larger than the limit of 2 GiB")));
            }
            let read = response.read(&mut chunk).map_err(|error| Attempt::cut_off(&error))?;
            if read == 0 {
                break;
            }
            hasher.update(&chunk[..read]);
            stored = file.write_all(&chunk[..read]);
            received += read as u64;
            progress(received, total);
        }
        Ok(stored.map(|()| Hash::zh(&format!("{:x}", hasher.finalize()))).map_err(PackageError::from))
    })??;
    if offer.download.is_some() && !offer.accepted.contains(&zh) {
        return Err(rejected("its checksum is not the one in the signed checksum list"));
    }
    let hashes = Hashes { zh: Some(zh), ..archive::inspect_contents(path, Form::Zip, id)? };
    match offer.accepted.is_empty() || hashes.any_in(&offer.accepted) {
        true => Ok(hashes),
        false => Err(rejected("its checksum is none of those that the mirror lists")),
    }
}
