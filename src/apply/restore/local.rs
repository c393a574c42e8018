//! Puts a local state back, under the lock that the engine takes on it.
//!
//! The file is written in place, as the engine does: after a rename, an engine that has the old file open would lock
//! and write that one. And it is opened only once, since closing any descriptor of it would drop the lock.

use std::{fs, fs::File, io, io::Seek, path::Path};

use super::StateRestore;
use crate::{
    apply::backup,
    model::{finding::Finding, rule::Rule},
    os::{archive, interrupt},
};

const PRESENT: &str = "present";

pub(super) fn put_back(restore: &mut StateRestore, path: &Path) -> Result<(), Finding> {
    let not_written = |restore: &StateRestore, cause: io::Error| {
        restore.finding(Rule::WriteFailed, &format!("cannot be restored: {cause}"), "it is as it was; run this again")
    };
    let mut file = open(path).map_err(|cause| not_written(restore, cause))?;
    if !try_lock(&file).map_err(|cause| not_written(restore, cause))? {
        let help = "it is as it was; wait until that run ends, then run this again";
        return Err(restore.finding(Rule::StateChanged, "cannot be restored: an engine holds its state lock", help));
    }
    let present = restore.staged(PRESENT);
    let sha256 = backup::save(&mut file, &present).and_then(|()| archive::file_sha256(&present));
    let sha256 = sha256.map_err(|cause| restore.backup_error(cause))?;
    let is_empty = file.metadata().is_ok_and(|meta| meta.len() == 0);
    let is_unchanged = match &restore.current.sha256 {
        Some(expected) => *expected == sha256,
        None => is_empty,
    };
    if !is_unchanged || !is_at(&file, path) {
        return Err(restore.written_meanwhile());
    }
    if sha256 == restore.saved.sha256 {
        return restore.record_done(None);
    }
    if !is_empty {
        restore.back_up_current(PRESENT)?;
    }
    interrupt::uninterrupted(|| {
        restore.record_start()?;
        overwrite(&mut file, &restore.copy).map_err(|cause| {
            let help = "run this again before any engine; what it held is in the backup's `overwritten` directory";
            restore.finding(Rule::WriteFailed, &format!("was only partly restored: {cause}"), help)
        })?;
        restore.record_done(None)
    })
}

fn open(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

/// Cutting the file last reuses its blocks, so a full disk seldom stops this half-way.
fn overwrite(file: &mut File, copy: &Path) -> io::Result<()> {
    file.rewind()?;
    let length = io::copy(&mut File::open(copy)?, file)?;
    file.set_len(length)?;
    file.sync_all()
}

#[cfg(unix)]
fn try_lock(file: &File) -> io::Result<bool> {
    use rustix::{fs::FlockOperation, io::Errno};
    match rustix::fs::fcntl_lock(file, FlockOperation::NonBlockingLockExclusive) {
        Err(Errno::AGAIN | Errno::ACCESS) => Ok(false),
        result => Ok(result.map(|()| true)?),
    }
}

#[cfg(not(unix))]
fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Ok(false),
        result => Ok(result.map(|()| true)?),
    }
}

/// Whether nobody has put another file in its place since it was opened.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |meta: fs::Metadata| (meta.dev(), meta.ino());
    file.metadata().map(identity).ok() == path.metadata().map(identity).ok()
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}
