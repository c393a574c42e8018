//! The cache of modules, and what this run has already fetched.
//!
//! `packages/DIGEST/` holds files, named by their contents, so a package never changes once it is there.
//! `answers/DIGEST.json` says what a source resolved to, named by the source. No URL is stored.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    time::{Duration, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use url::Url;

use super::contents::{Contents, Keep};
use crate::{
    model::{
        disk_error::DiskError,
        module_address::{ModuleAddress, Subdir},
        module_fetch::ModuleError,
        source_url,
        version::Version,
    },
    os::{atomic, interrupt::Temporary},
    registry::memo::Memo,
};

const FORMAT: u32 = 1;

/// What an entry of the cache is about. It may hold credentials, so it cannot be printed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Versions(ModuleAddress),
    Release(ModuleAddress, Version),
    /// A repository, and a commit or the name of a ref.
    Git(Url, String),
    /// The names of a repository's tags.
    Tags(Url),
    /// An archive or a page.
    Web(Url),
    /// The same package with its data files too.
    WithData(Box<Key>),
}

impl Key {
    /// The key of a package with the files that `keep` asks for.
    pub fn keeping(self, keep: Keep) -> Self {
        match keep {
            Keep::Code => self,
            Keep::CodeAndData => Self::WithData(Box::new(self)),
        }
    }

    fn file_name(&self) -> String {
        format!("{:.32x}.json", Sha256::digest(self.text()))
    }

    /// A login is left out, since it changes from job to job. A query may say which archive is meant, so it counts.
    fn text(&self) -> String {
        match self {
            Self::Versions(address) => format!("versions {address}"),
            Self::Release(address, version) => format!("release {address} {version}"),
            Self::Git(url, reference) => format!("git {} {reference}", source_url::without_login(url)),
            Self::Tags(url) => format!("tags {}", source_url::without_login(url)),
            Self::Web(url) => format!("web {}", source_url::without_login(url)),
            Self::WithData(key) => format!("with-data {}", key.text()),
        }
    }
}

/// What git is run with for one repository.
#[derive(Clone)]
pub struct GitSettings {
    /// The directory below which a real run would clone it.
    pub clone_dir: PathBuf,
    /// The user's own `ssh` command there, if there is one.
    pub ssh_command: Option<String>,
}

/// A package in the cache.
#[derive(Clone, Serialize, Deserialize)]
pub struct CachedPackage {
    package: String,
    /// Where in it a registry or a page said that the module is.
    pub subdir: Subdir,
    pub commit: Option<String>,
    /// Set for an answer from the cache that could have changed since.
    #[serde(skip)]
    pub age: Option<Duration>,
}

impl CachedPackage {
    pub fn inside(self, subdir: &Subdir) -> Self {
        Self { subdir: self.subdir.join(subdir), ..self }
    }
}

#[derive(Serialize, Deserialize)]
struct Answer<T> {
    format: u32,
    /// In seconds since 1970.
    stored: u64,
    value: T,
}

pub struct Store {
    dir: Option<PathBuf>,
    pub packages: Memo<Key, Result<CachedPackage, ModuleError>>,
    pub versions: Memo<ModuleAddress, Result<Vec<Version>, ModuleError>>,
    /// By repository, as they are for the first caller. Its other releases are asked for in the same way.
    pub git_settings: Memo<Url, GitSettings>,
    /// Whether the first caller of a registry's module was Terragrunt, which has a token of its own.
    pub is_for_terragrunt: Memo<ModuleAddress, bool>,
}

impl Store {
    pub fn new(dir: Option<PathBuf>) -> Self {
        Self {
            dir,
            packages: Memo::new(),
            versions: Memo::new(),
            git_settings: Memo::new(),
            is_for_terragrunt: Memo::new(),
        }
    }

    fn path(&self, kind: &str, name: &str) -> Result<PathBuf, ModuleError> {
        Ok(self.dir.as_ref().ok_or_else(|| ModuleError::Disk(DiskError::no_cache()))?.join(kind).join(name))
    }

    pub fn dir_of(&self, stored: &CachedPackage) -> Result<PathBuf, ModuleError> {
        self.path("packages", &stored.package)
    }

    /// An answer and its age. One that is damaged, or of another format, counts as missing.
    pub fn read<T: DeserializeOwned>(&self, key: &Key) -> Option<(T, Duration)> {
        let bytes = fs::read(self.path("answers", &key.file_name()).ok()?).ok()?;
        let answer: Answer<T> = serde_json::from_slice(&bytes).ok()?;
        let age = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(Duration::from_secs(answer.stored));
        (answer.format == FORMAT).then_some((answer.value, age))
    }

    /// An answer that cannot be written costs only time, so a failure here is not reported.
    pub fn write<T: Serialize>(&self, key: &Key, value: &T) {
        let answer = Answer { format: FORMAT, stored: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(), value };
        if let (Ok(path), Ok(bytes)) = (self.path("answers", &key.file_name()), serde_json::to_vec(&answer)) {
            let _ = atomic::prepare(&path).and_then(|slot| slot.write_with(|file| file.write_all(&bytes)));
        }
    }

    /// The package that `key` last resolved to, if it is still there.
    pub fn last_known(&self, key: &Key) -> Option<CachedPackage> {
        let (stored, age) = self.read::<CachedPackage>(key)?;
        let is_digest = stored.package.len() == 32 && stored.package.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_digest && self.dir_of(&stored).ok()?.is_dir()).then_some(CachedPackage { age: Some(age), ..stored })
    }

    /// Like `last_known`, for a version, commit or checksum, which cannot come to mean something else.
    pub fn immutable(&self, key: &Key) -> Option<CachedPackage> {
        Some(CachedPackage { age: None, ..self.last_known(key)? })
    }

    /// Answers `key` once in a run: from the cache if it `is_immutable`, and else with `fetch`.
    /// Offline there is no `fetch`, and the last answer is used.
    pub fn resolve(
        &self,
        key: Key,
        is_immutable: bool,
        fetch: Option<impl FnOnce() -> Result<CachedPackage, ModuleError>>,
    ) -> Result<CachedPackage, ModuleError> {
        self.packages.get_or_init(key.clone(), || {
            if is_immutable && let Some(stored) = self.immutable(&key) {
                return Ok(stored);
            }
            match fetch {
                Some(fetch) => fetch().inspect(|stored| self.write(&key, stored)),
                None => self.last_known(&key).ok_or(ModuleError::NotCached),
            }
        })
    }

    /// A package appears whole or not at all. If another run puts it there first, that copy is as good.
    pub fn add(&self, contents: &Contents, commit: Option<String>) -> Result<CachedPackage, ModuleError> {
        let stored = CachedPackage { package: contents.digest(), subdir: Subdir::default(), commit, age: None };
        let dir = self.dir_of(&stored)?;
        if !dir.is_dir() {
            let packages = self.path("packages", "")?;
            fs::create_dir_all(&packages)?;
            let staging = Temporary::private_dir(&packages)?;
            let filled = staging.path().join("package");
            fs::create_dir(&filled)?;
            contents.write(&filled)?;
            fs::rename(filled, &dir).or_else(|error| if dir.is_dir() { Ok(()) } else { Err(error) })?;
        }
        Ok(stored)
    }
}
