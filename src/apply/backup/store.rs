//! A root's `.provup` directory: private, ignored by git, and locked against other provup runs.

use std::{
    fs,
    fs::File,
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::os::{
    atomic::Slot,
    file_system::{Disk, FileSystem},
    interrupt::Temporary,
};

/// Sorts by time, and is a valid file name everywhere.
pub fn new_id(now: SystemTime) -> String {
    humantime::format_rfc3339_millis(now.max(SystemTime::UNIX_EPOCH)).to_string().replace([':', '-'], "")
}

/// Makes a new file that only this user can read, and waits until it is on the disk.
pub fn save(from: &mut dyn io::Read, path: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    io::copy(from, &mut file).and_then(|_| file.sync_all())
}

pub(super) fn backups_in(root: &Path) -> PathBuf {
    root.join(".provup").join("backups")
}

pub struct Store {
    backups: PathBuf,
    _lock: Option<File>,
}

impl Store {
    pub fn open(root: &Path) -> io::Result<Self> {
        let top = root.join(".provup");
        let backups = backups_in(root);
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&backups)?;
        // It may have been there already. Some file systems know no modes, and each copy has its own besides.
        #[cfg(unix)]
        let _ = fs::set_permissions(&top, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let ignore = top.join(".gitignore");
        let rules = fs::read_to_string(&ignore).unwrap_or_default();
        if rules.lines().last() != Some("*") {
            Slot::claim(&ignore).write(format!("{}\n*\n", rules.trim_end()).trim_start().as_bytes())?;
        }
        let lock = File::open(&top).ok().filter(|dir| dir.lock().is_ok());
        // Without the lock, another run may be using a staging directory.
        for (name, path) in Disk.children(&backups) {
            if lock.is_some() && name.starts_with(".provup-tmp") {
                fs::remove_dir_all(path)?;
            }
        }
        Ok(Self { backups, _lock: lock })
    }

    /// A place for copies that are not to be kept yet. If the run is killed, the next one clears it.
    pub fn staging(&self) -> io::Result<Temporary> {
        Temporary::private_dir(&self.backups)
    }

    /// Returns the new backup's directory.
    pub(super) fn commit(&self, staging: Temporary, id: &str) -> io::Result<PathBuf> {
        let dir = self.backups.join(id);
        staging.persist(&dir)?;
        // The state is about to change, so the backup's name must be on the disk too.
        let _ = File::open(&self.backups).and_then(|dir| dir.sync_all());
        Ok(dir)
    }
}
