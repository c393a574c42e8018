//! Fetches packages and checks them. One enters the cache only after every check has passed.

use std::{
    collections::BTreeSet,
    fs::File,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{
    client::Registry,
    download::{Download, DownloadError, Progress},
    http::Http,
    netrc, package_source,
    package_source::PackageSource,
};
use crate::{
    model::{
        address::Address,
        disk_error::DiskError,
        hash::Hash,
        lookup::Failure,
        package::{Form, Hashes, LocalPackage, Package, PackageError, PackageId, PackageRequest, ReleaseFile},
        version::Version,
    },
    os::{
        archive, atomic,
        file_system::{Disk, FileSystem},
    },
    syntax::mirror_index::Archives,
};

/// What the caller needs of a package.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Hashes,
    /// The file too.
    File,
    /// The file too, for the mirror at this path, which may hold it already.
    Mirror(&'a Path),
}

/// What is remembered of a package that has passed its checks.
#[derive(Clone, Serialize, Deserialize)]
struct Record {
    hashes: Hashes,
    signed: Vec<Hash>,
    /// What the registry lists for every platform, unsigned.
    #[serde(default)]
    listed: Vec<Hash>,
    /// Whether `hashes` is the registry's word alone, and the zip was never read.
    #[serde(default)]
    is_unread: bool,
}

impl Record {
    fn into_package(self, id: &PackageId, path: PathBuf, was_downloaded: bool) -> Package {
        let Self { hashes, mut signed, listed, .. } = self;
        if package_source::trusts_unsigned(id) {
            signed.extend(listed);
        }
        Package { hashes, signed, path, form: Form::Zip, was_downloaded }
    }
}

/// Where the cache keeps one package from one kind of source.
struct Entry {
    record: String,
    zip: PathBuf,
}

impl Entry {
    /// The zip with one of these checksums, from the mirror that is being built or else from here.
    fn intact_zip(&self, id: &PackageId, purpose: Purpose, accepted: &BTreeSet<Hash>) -> Option<PathBuf> {
        let in_mirror = match purpose {
            Purpose::Mirror(mirror) => Some(id.packed_in(mirror)),
            Purpose::Hashes | Purpose::File => None,
        };
        let mut places = in_mirror.into_iter().chain([self.zip.clone()]);
        places.find(|path| archive::zh(path).is_ok_and(|zh| accepted.contains(&zh)))
    }

    /// The package, if `record` and what is on the disk are enough for `purpose`.
    fn serve(&self, record: Record, id: &PackageId, purpose: Purpose) -> Option<Package> {
        let path = match purpose {
            _ if record.is_unread && !may_stay_unread(id, purpose) => return None,
            Purpose::Hashes => self.zip.clone(),
            Purpose::File | Purpose::Mirror(_) => {
                self.intact_zip(id, purpose, &record.hashes.zh.iter().cloned().collect())?
            }
        };
        Some(record.into_package(id, path, false))
    }
}

fn may_stay_unread(id: &PackageId, purpose: Purpose) -> bool {
    matches!(purpose, Purpose::Hashes) && package_source::trusts_unsigned(id)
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
        match (&request.local, &self.http) {
            (Some(local), _) => self.local_package(&request.id, local),
            (None, Some(http)) => self.remote_package(http, &request.id, purpose, progress),
            (None, None) => self.cached_package(&request.id, purpose),
        }
    }

    /// The stable versions of which the cache may hold a package, oldest first.
    pub fn cached_versions(&self, address: &Address) -> Vec<Version> {
        let sources = [Some(String::new()), self.mirrors_key(address)].into_iter().flatten();
        let dirs = sources.filter_map(|source| self.cache.path(address, &source));
        let names = dirs.flat_map(|dir| Disk.children(&dir)).map(|(name, _)| name);
        let versions = names.filter_map(|name| name.parse::<Version>().ok());
        Vec::from_iter(versions.filter(|version| *version == version.release()).collect::<BTreeSet<_>>())
    }

    pub fn checksums(&self, id: &PackageId) -> Result<BTreeSet<Hash>, PackageError> {
        let http = self.http.as_ref().ok_or(PackageError::NotCached)?;
        let package_source = self.package_source(http, id)?;
        if self.is_gone(http, &package_source) {
            Err(PackageError::Gone(ReleaseFile::Checksums))
        } else {
            Ok(package_source.accepted)
        }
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

    /// `mirrors` is their key, for a package that is not from its registry.
    fn entry(&self, id: &PackageId, mirrors: Option<String>) -> Result<Entry, PackageError> {
        let dir = format!("{}{}/{}", mirrors.map(|key| key + "/").unwrap_or_default(), id.version, id.platform);
        let zip = self.cache.path(&id.address, &format!("{dir}/package.zip"));
        Ok(Entry { record: format!("{dir}/hashes.json"), zip: zip.ok_or(PackageError::Disk(DiskError::no_cache()))? })
    }

    /// Only what came from a source that this run would ask counts.
    fn cached_package(&self, id: &PackageId, purpose: Purpose) -> Result<Package, PackageError> {
        let mut entries = Vec::new();
        if self.may_ask_registry(&id.address) {
            entries.push(self.entry(id, None)?);
        }
        if let Some(mirrors) = self.mirrors_key(&id.address) {
            entries.push(self.entry(id, Some(mirrors))?);
        }
        let serve = |entry: &Entry| entry.serve(self.cache.read(&id.address, &entry.record)?, id, purpose);
        let missing = if entries.is_empty() { PackageError::NotMirrored } else { PackageError::NotCached };
        entries.iter().find_map(serve).ok_or(missing)
    }

    fn remote_package(
        &self,
        http: &Http,
        id: &PackageId,
        purpose: Purpose,
        progress: Progress,
    ) -> Result<Package, PackageError> {
        let package_source = self.package_source(http, id)?;
        let entry = self.entry(id, self.mirrors_key(&id.address).filter(|_| !package_source.is_from_registry()))?;
        let listed = package_source.listed.as_ref().map(|listed| listed.all.clone()).unwrap_or_default();
        let is_current = |record: &Record| {
            record.hashes.any_in(&package_source.accepted)
                && record.signed.is_empty() != package_source.is_from_registry()
                && record.listed == listed
        };
        let known = self.cache.read::<Record>(&id.address, &entry.record).filter(is_current);
        let signed = match &known {
            Some(record) if !self.is_strict(id) => record.signed.clone(),
            _ => self.signed_hashes(http, id, &package_source)?,
        };
        if let Some(package) = known.and_then(|record| entry.serve(record, id, purpose)) {
            return Ok(package);
        }
        let listed_h1 = package_source.listed.as_ref().and_then(|listed| listed.h1.clone());
        if let Some(h1) = listed_h1.filter(|_| may_stay_unread(id, purpose)) {
            let hashes = Hashes { h1, zip_h1: None, zh: package_source.accepted.first().cloned() };
            let record = Record { hashes, signed, listed, is_unread: true };
            self.cache.write(&id.address, &entry.record, &record);
            return Ok(record.into_package(id, entry.zip, false));
        }
        // Another run may be fetching the same package. Once it has, this one finds it.
        let slot = atomic::prepare(&entry.zip)?;
        let found = entry.intact_zip(id, purpose, &package_source.accepted);
        let hashes = match &found {
            Some(found) => archive::inspect(found, Form::Zip, id)?,
            None => slot.write_with(|file| download(http, &package_source, id, file, slot.staging(), progress))?,
        };
        drop(slot);
        let record = Record { hashes, signed, listed, is_unread: false };
        self.cache.write(&id.address, &entry.record, &record);
        let was_downloaded = found.is_none();
        Ok(record.into_package(id, found.unwrap_or(entry.zip), was_downloaded))
    }
}

/// No token goes with a download, whatever its host.
fn download(
    http: &Http,
    package_source: &PackageSource,
    id: &PackageId,
    file: &mut File,
    path: &Path,
    progress: Progress,
) -> Result<Hashes, PackageError> {
    let url = &package_source.url;
    let download = Download { url, login: netrc::login(url), max_bytes: archive::MAX_BYTES, progress };
    let sha256 = download.write_to(file, http).map_err(|error| match error {
        DownloadError::Gone => PackageError::Gone(ReleaseFile::Zip),
        DownloadError::TooLarge => rejected("it is larger than the limit of 2 GiB"),
        DownloadError::Failed(Failure::Refused(status)) => {
            PackageError::LoginRefused { host: netrc::machine(url).to_owned(), status }
        }
        DownloadError::Failed(failure) => failure.into(),
        DownloadError::Disk(error) => error.into(),
    })?;
    let zh = Hash::zh(&sha256);
    if package_source.is_from_registry() && !package_source.accepted.contains(&zh) {
        return Err(rejected("its checksum is not the one in the signed checksum list"));
    }
    let size = file.metadata()?.len();
    if package_source.listed.as_ref().is_some_and(|listed| listed.size != size) {
        return Err(rejected("its size is not the one in the registry's list of packages"));
    }
    let hashes = Hashes { zh: Some(zh), ..archive::inspect_contents(path, Form::Zip, id)? };
    match package_source.accepted.is_empty() || hashes.any_in(&package_source.accepted) {
        true => Ok(hashes),
        false => Err(rejected("its checksum is none of those that the mirror lists")),
    }
}
