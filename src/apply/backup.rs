//! `.provup/backups/ID/` in a root: a copy of each state, and a manifest of what was done to it.
//! A backup appears whole or not at all, and its copies are never written again.

use std::{
    fs,
    fs::File,
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::{
    model::{address::Address, engine::Engine, version::Version},
    os::{
        atomic::Slot,
        file_system::{Disk, FileSystem},
        interrupt::Temporary,
    },
    plan::state::replace::Replacement,
    syntax::state::{Stored, Summary},
};

const FORMAT: u32 = 1;
const MANIFEST: &str = "manifest.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The file's own bytes.
    Copied,
    /// `state pull` of the engine that wrote the state.
    PulledByOldEngine,
    /// `state pull` of the new engine, which re-encodes it.
    Pulled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    pub workspace: String,
    /// The copy's name in the backup.
    pub file: String,
    pub sha256: String,
    pub method: Method,
    /// A local state's path, relative to the root.
    pub path: Option<String>,
    pub encrypted: bool,
    pub lineage: String,
    pub serial: u64,
    pub replace: Vec<Replacement>,
    /// Set once the migration of this state is confirmed.
    pub migrated: Option<Migrated>,
    pub restored: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Migrated {
    pub serial: u64,
    /// Of a local state's file.
    pub sha256: Option<String>,
}

pub fn holds(summary: &Summary, address: &Address) -> bool {
    summary.providers.keys().any(|stored| match stored {
        Stored::Bare(name) => address.is_legacy() && name == address.kind.as_str(),
        Stored::Full(full) => full == address,
    })
}

impl Saved {
    /// Whether nothing but the migration has written the state. Each of its steps adds one to the serial.
    pub fn accounts_for(&self, now: &Summary) -> bool {
        let steps_done = self.replace.iter().filter(|step| !holds(now, &step.from)).count() as u64;
        let expected = self
            .migrated
            .as_ref()
            .map_or(self.serial..=self.serial.saturating_add(steps_done), |done| done.serial..=done.serial);
        (self.lineage.is_empty() || now.lineage == self.lineage) && expected.contains(&now.serial)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub engine: Engine,
    pub engine_version: Version,
    pub states: Vec<Saved>,
}

#[derive(Clone, Debug)]
pub struct Backup {
    pub id: String,
    pub dir: PathBuf,
    pub manifest: Manifest,
}

/// Sorts by time, and is a valid file name everywhere.
pub fn new_id(now: SystemTime) -> String {
    humantime::format_rfc3339_millis(now).to_string().replace([':', '-'], "")
}

/// Makes a new file that only this user can read, and waits until it is on the disk.
pub fn save(from: &mut dyn io::Read, path: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    io::copy(from, &mut file).and_then(|_| file.sync_all())
}

/// The ids of a root's backups, oldest first.
pub fn ids(root: &Path) -> Vec<String> {
    let backups = Disk.children(&root.join(".provup").join("backups")).into_iter();
    backups.filter(|(name, dir)| !name.starts_with('.') && dir.join(MANIFEST).exists()).map(|(name, _)| name).collect()
}

impl Backup {
    pub fn open(root: &Path, id: &str) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let dir = root.join(".provup").join("backups").join(id);
        let bytes = fs::read(dir.join(MANIFEST))?;
        let damaged = |error: serde_json::Error| {
            io::Error::other(format!("the manifest of backup {id} is damaged at line {}", error.line()))
        };
        match serde_json::from_slice::<Head>(&bytes).map_err(damaged)?.format {
            FORMAT => Ok(Self { id: id.to_owned(), dir, manifest: serde_json::from_slice(&bytes).map_err(damaged)? }),
            other => Err(io::Error::other(format!("backup {id} has format {other}, and this provup reads {FORMAT}"))),
        }
    }

    pub fn latest(root: &Path) -> io::Result<Option<Self>> {
        ids(root).last().map(|id| Self::open(root, id)).transpose()
    }

    pub fn save_manifest(&self) -> io::Result<()> {
        Slot::claim(&self.dir.join(MANIFEST)).write(&serde_json::to_vec_pretty(&self.manifest)?)
    }
}

/// A root's `.provup` directory, held against other provup runs.
pub struct Store {
    backups: PathBuf,
    _lock: Option<File>,
}

impl Store {
    pub fn open(root: &Path) -> io::Result<Self> {
        let (top, mut builder) = (root.join(".provup"), fs::DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let backups = top.join("backups");
        builder.recursive(true).create(&backups)?;
        let lock = File::open(&top).ok().filter(|dir| dir.lock().is_ok());
        if fs::read(top.join(".gitignore")).unwrap_or_default().is_empty() {
            let _ = fs::remove_file(top.join(".gitignore"));
            save(&mut &b"*\n"[..], &top.join(".gitignore"))?;
        }
        for (_, leftover) in
            Disk.children(&backups).into_iter().filter(|(name, _)| lock.is_some() && name.starts_with(".provup-tmp"))
        {
            fs::remove_dir_all(leftover)?;
        }
        Ok(Self { backups, _lock: lock })
    }

    pub fn dir(&self) -> &Path {
        &self.backups
    }

    /// Makes a backup of the copies in `staging`.
    pub fn commit(
        &self,
        staging: Temporary,
        id: &str,
        engine: Engine,
        engine_version: Version,
        states: Vec<Saved>,
    ) -> io::Result<Backup> {
        let manifest = Manifest { format: FORMAT, engine, engine_version, states };
        save(&mut &serde_json::to_vec_pretty(&manifest)?[..], &staging.path().join(MANIFEST))?;
        let dir = self.backups.join(id);
        staging.persist(&dir)?;
        // The state is about to change, so the backup's name must be on the disk too.
        let _ = File::open(&self.backups).and_then(|dir| dir.sync_all());
        Ok(Backup { id: id.to_owned(), dir, manifest })
    }
}
