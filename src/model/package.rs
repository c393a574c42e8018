//! Provider packages: where one lies on this machine, what it is called, and its hashes.

use std::{
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    address::{Address, Name},
    disk_error::DiskError,
    hash::Hash,
    lookup::Failure,
    on_demand::OnDemand,
    platform::Platform,
    version::Version,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    Zip,
    Directory,
    /// A plugin by itself, as 0.12 loaded it.
    Binary,
}

/// Why a package on this machine was looked at, in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// `--plugin`, `--plugin-dir` or `--from`.
    Named,
    /// In a directory that the engine takes for a mirror by itself.
    Implicit,
    /// In a `filesystem_mirror` of the CLI configuration.
    Configured,
    /// Where 0.12 looked, in the root or beside the engine.
    Old,
    OldHome,
    /// In the mirror that is being built.
    Target,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalPackage {
    pub place: Place,
    pub path: PathBuf,
    pub form: Form,
    pub kind: Name,
    /// `None` for an old-style plugin, which has only a name.
    pub address: Option<Address>,
    /// `None` for an old-style plugin whose name has none.
    pub version: Option<Version>,
    pub platform: Platform,
    /// What its header says, if that contradicts the directory it is in.
    pub built_for: Option<Platform>,
}

/// One release of a provider for one platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageId {
    pub address: Address,
    pub version: Version,
    pub platform: Platform,
}

pub const PREFIX: &str = "terraform-provider-";

/// Whether the engine takes `name`, at the top of a package, for the provider's executable.
pub fn is_executable_name(name: &str, kind: &Name) -> bool {
    let rest = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_prefix(kind.as_str()));
    rest.is_some_and(|rest| (rest.is_empty() || rest.starts_with(['_', '.'])) && !rest.contains('/'))
}

/// `HOST/NAMESPACE/TYPE` under a mirror.
pub fn provider_dir(mirror: &Path, address: &Address) -> PathBuf {
    mirror.join(address.host.as_str()).join(address.namespace.as_str()).join(address.kind.as_str())
}

impl PackageId {
    pub fn zip_name(&self) -> String {
        format!("{PREFIX}{}_{}_{}.zip", self.address.kind, self.version, self.platform)
    }

    pub fn packed_in(&self, mirror: &Path) -> PathBuf {
        provider_dir(mirror, &self.address).join(self.zip_name())
    }

    pub fn unpacked_in(&self, mirror: &Path) -> PathBuf {
        provider_dir(mirror, &self.address).join(self.version.to_string()).join(self.platform.to_string())
    }

    /// The name that a bare plugin gets inside the package. It is part of the `h1:` hash, so the
    /// file's own name is kept wherever the engine accepts it.
    pub fn executable_name(&self, binary: &Path) -> String {
        let own = binary
            .file_name()
            .and_then(|name| name.to_str())
            .filter(|name| is_executable_name(name, &self.address.kind));
        let name = own.map_or_else(|| format!("{PREFIX}{}_v{}", self.address.kind, self.version), String::from);
        if self.platform.os() == "windows" && !name.ends_with(".exe") { name + ".exe" } else { name }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hashes {
    /// Of the unpacked files. This is what a lock file records.
    pub h1: Hash,
    /// Of a zip's entries. It differs from `h1` if the zip lists directories.
    pub zip_h1: Option<Hash>,
    /// Of a zip's bytes.
    pub zh: Option<Hash>,
}

impl Hashes {
    pub fn all(&self) -> impl Iterator<Item = &Hash> {
        [&self.h1].into_iter().chain(&self.zip_h1).chain(&self.zh)
    }

    /// Whether `init` accepts the package under a lock file with these hashes. It checks a zip by the
    /// hash of its entries, and cannot check a directory against a `zh:`.
    pub fn pass(&self, locked: &BTreeSet<Hash>) -> bool {
        let checked = self.zip_h1.as_ref().unwrap_or(&self.h1);
        let can_tell = locked.iter().any(|hash| hash.is_h1() || self.zh.is_some());
        !can_tell || self.zh.iter().chain([checked]).any(|hash| locked.contains(hash))
    }

    pub fn any_in(&self, known: &BTreeSet<Hash>) -> bool {
        self.all().any(|hash| known.contains(hash))
    }
}

/// A request for a package, from this machine or else from its registry or network mirror.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageRequest {
    pub id: PackageId,
    pub local: Option<LocalPackage>,
}

/// A package that has passed its checks.
#[derive(Clone, Debug)]
pub struct Package {
    pub hashes: Hashes,
    /// What a lock file records on the registry's word: a `zh:` for every line of the release's signed
    /// checksum list, and the hashes that OpenTofu's registry lists for all of its platforms.
    pub signed: Vec<Hash>,
    /// Where it is. A package that was wanted only for its hashes may not be there.
    pub path: PathBuf,
    pub form: Form,
    pub was_downloaded: bool,
}

/// One of the files that a registry points to for a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReleaseFile {
    Zip,
    Checksums,
    Signature,
}

impl fmt::Display for ReleaseFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Zip => "zip",
            Self::Checksums => "checksum list",
            Self::Signature => "signature",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PackageError {
    NotPublished,
    /// No network mirror has it, and the CLI configuration does not let its registry be asked.
    NotMirrored,
    NotCached,
    /// It speaks only these plugin protocols, which no engine from 0.13 on does.
    UnusableProtocol(Vec<String>),
    /// The release is listed, and this file of it is no longer there.
    Gone(ReleaseFile),
    Unavailable(Failure),
    /// The host of the zip wants a login. A registry's token is never one for it.
    LoginRefused {
        host: String,
        status: u16,
    },
    /// It arrived, and failed a check.
    Rejected(String),
    Disk(DiskError),
}

impl From<Failure> for PackageError {
    fn from(failure: Failure) -> Self {
        Self::Unavailable(failure)
    }
}

impl From<std::io::Error> for PackageError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::InvalidData => Self::Rejected(error.to_string()),
            _ => Self::Disk(error.into()),
        }
    }
}

/// The packages that have been asked for.
pub type Packages = OnDemand<PackageRequest, Result<Package, PackageError>>;

/// The hashes that a registry or network mirror gives for a package, without the package.
pub type Checksums = OnDemand<PackageId, Result<BTreeSet<Hash>, PackageError>>;
