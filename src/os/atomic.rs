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
        copy_access(self.path, &file)?;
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

    /// Like `write`, for bytes that are on the disk already.
    pub fn put(&self, file: &Unnamed) -> io::Result<()> {
        Temporary::create(self.staging.clone(), |path| file.name(path))?.0.persist(self.path)
    }

    /// Like `write_with`, and the bytes are on the disk before they take the old ones' place.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.write_with(|file| file.write_all(bytes).and_then(|()| file.sync_data()))
    }
}

/// Gives `file` the mode and owner of what is at `path`, if anything is.
fn copy_access(path: &Path, file: &File) -> io::Result<()> {
    let Ok(old) = fs::metadata(path) else { return Ok(()) };
    let new = file.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and only root would otherwise take it over.
        if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
            let _ = fchown(file, Some(old.uid()), Some(old.gid()));
        }
    }
    if old.permissions() == new.permissions() { Ok(()) } else { file.set_permissions(old.permissions()) }
}

/// The next contents of a path, in a file that has no name yet. Nothing sees it and a kill leaves nothing of it, so it
/// can be written before the path is claimed. Only Linux has such files, and not on every file system.
pub struct Unnamed(File);

#[cfg(target_os = "linux")]
impl Unnamed {
    /// Waits until the bytes are on the disk.
    pub fn beside(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        use rustix::fs::{Mode, OFlags, open};
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let mut file = File::from(open(path.parent().unwrap_or(Path::new(".")), flags, Mode::from(0o666))?);
        copy_access(path, &file)?;
        file.write_all(bytes).and_then(|()| file.sync_data()).map(|()| Self(file))
    }

    fn name(&self, path: &Path) -> io::Result<()> {
        use rustix::{
            fd::AsRawFd,
            fs::{AtFlags, CWD, linkat},
        };
        Ok(linkat(CWD, format!("/proc/self/fd/{}", self.0.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
impl Unnamed {
    pub fn beside(_: &Path, _: &[u8]) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn name(&self, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Claims `path` after making its directory.
pub fn prepare(path: &Path) -> io::Result<Slot<'_>> {
    fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
    Ok(Slot::claim(path))
}
