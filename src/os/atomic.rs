//! Replaces a file so that it is always wholly old or wholly new.

use std::{
    ffi::OsString,
    fs,
    fs::{File, TryLockError},
    io,
    io::Write,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use super::{interrupt, interrupt::Temporary};

/// The sole right to replace one path, among the provup processes on this machine.
pub struct Slot<'a> {
    path: &'a Path,
    staging: PathBuf,
    _lock: Option<File>,
}

impl<'a> Slot<'a> {
    /// Waits for other writers in the directory, and clears what a killed one left for this path. After Ctrl-C it
    /// waits no longer, since the writer may be a thread of this run that has been stopped.
    pub fn claim(path: &'a Path) -> Self {
        let dir = path.parent().unwrap_or(Path::new("."));
        let is_locked = |dir: &File| loop {
            match dir.try_lock() {
                Err(TryLockError::WouldBlock) if !interrupt::has_come() => thread::sleep(Duration::from_millis(1)),
                result => break result.is_ok(),
            }
        };
        Self::new(path, File::open(dir).ok().filter(is_locked))
    }

    /// For a directory that no other process writes to. Its files can then be written side by side.
    pub fn in_own_dir(path: &'a Path) -> Self {
        Self::new(path, None)
    }

    fn new(path: &'a Path, lock: Option<File>) -> Self {
        let mut name = OsString::from(".");
        name.push(path.file_name().unwrap_or_default());
        // Where a directory cannot be locked, a name of our own keeps two runs apart.
        name.push(if lock.is_some() {
            ".provup-tmp".to_owned()
        } else {
            format!(".{}.provup-tmp", std::process::id())
        });
        let staging = path.with_file_name(name);
        if staging.symlink_metadata().is_ok() {
            interrupt::remove(&staging);
        }
        Self { path, staging, _lock: lock }
    }

    /// Puts in place what `fill` writes. An existing file's mode and owner are kept.
    pub fn write_with<T, E: From<io::Error>>(&self, fill: impl FnOnce(&mut File) -> Result<T, E>) -> Result<T, E> {
        let (temporary, mut file) = Temporary::create(self.staging.clone(), |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(self.path) {
            let new = file.metadata()?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and only root would otherwise take it over.
                if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
                    let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
                }
            }
            if old.permissions() != new.permissions() {
                file.set_permissions(old.permissions())?;
            }
        }
        let result = fill(&mut file)?;
        drop(file);
        temporary.persist(self.path)?;
        Ok(result)
    }

    /// Where the new bytes are while `write_with` runs.
    pub fn staging(&self) -> &Path {
        &self.staging
    }

    /// Puts in place the directory that `fill` fills.
    pub fn write_dir(&self, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let (temporary, ()) = Temporary::create(self.staging.clone(), |path| fs::create_dir(path))?;
        fill(&self.staging)?;
        if self.path.symlink_metadata().is_ok() {
            self.remove()?;
        }
        temporary.persist(self.path)
    }

    /// Takes a file or a whole directory away in one step, and then deletes it.
    pub fn remove(&self) -> io::Result<()> {
        let grave = self.staging.with_extension("provup-old");
        interrupt::remove(&grave);
        Temporary::create(grave, |grave| fs::rename(self.path, grave)).map(drop)
    }

    /// Like `write_with`, and the bytes are on the disk before they take the old ones' place.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.write_with(|file| file.write_all(bytes).and_then(|()| file.sync_data()))
    }
}

/// Claims `path` after making its directory.
pub fn prepare(path: &Path) -> io::Result<Slot<'_>> {
    fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
    Ok(Slot::claim(path))
}
