//! The directory `.provup-journal` at the top of a tree. Holding it is a run's turn to write, and it is there only while
//! a run does, or has left something unfinished.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashSet},
    fs,
    fs::{File, TryLockError},
    io,
    io::Write,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use same_file::Handle;

use super::{
    record::Record,
    undo::{UndoError, Undone, undo},
};
use crate::{
    apply::files,
    os::{
        atomic::Slot,
        file_system::{Disk, FileSystem},
        git, interrupt,
        interrupt::Cleanup,
    },
    tree::JOURNAL,
};

/// It keeps the directory out of `git status`, and is what a run locks.
const IGNORE: &str = ".gitignore";

pub struct Journal {
    /// Each directory that this run writes under, and why it has no journal, if so.
    tops: Vec<(PathBuf, Option<io::Error>)>,
    /// The journals of those, and of any that overlap with them.
    held: Vec<Held>,
    next_number: AtomicU64,
}

struct Held {
    dir: PathBuf,
    _cleanup: Cleanup,
    lock: Handle,
}

/// What became of a change that an earlier run left unfinished.
pub enum Leftover {
    /// With the files that this changed.
    PutBack(Vec<PathBuf>),
    /// Someone has edited the same lines of this file, or committed it.
    Stays(PathBuf),
}

#[derive(Debug, thiserror::Error)]
#[error("an earlier run left a change unfinished, and {} cannot be {what}: {cause}", path.display())]
pub struct RecoveryError {
    pub journal: PathBuf,
    path: PathBuf,
    what: &'static str,
    cause: String,
}

/// Oldest first.
fn records_in(dir: &Path) -> Vec<PathBuf> {
    let is_record = |name: &str| name.strip_suffix(".json").is_some_and(|number| number.parse::<u64>().is_ok());
    Disk.children(dir).into_iter().filter(|(name, _)| is_record(name)).map(|(_, path)| path).collect()
}

/// Whether the journal `dir` has a change that is neither kept nor undone.
pub fn is_unfinished(dir: &Path) -> bool {
    !records_in(dir).is_empty()
}

enum Attempt {
    Taken(Held),
    Busy(File),
    /// The run before has just removed the directory.
    Gone,
}

impl Held {
    fn take(dir: &Path, announce_wait: &dyn Fn(&Path)) -> io::Result<Self> {
        let mut has_waited = false;
        loop {
            match interrupt::uninterrupted(|| Self::attempt(dir))? {
                Attempt::Taken(held) => return Ok(held),
                Attempt::Busy(file) => {
                    if !has_waited {
                        announce_wait(dir.parent().unwrap_or(dir));
                    }
                    has_waited = true;
                    file.lock()?;
                }
                Attempt::Gone => {}
            }
        }
    }

    fn attempt(dir: &Path) -> io::Result<Attempt> {
        let path = dir.join(IGNORE);
        files::refuse_links(&path)?;
        let mut builder = fs::DirBuilder::new();
        // A record holds whole files, and those may hold secrets.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        if let Err(cause) = builder.create(dir)
            && cause.kind() != io::ErrorKind::AlreadyExists
        {
            return Err(cause);
        }
        let file = match File::options().append(true).create(true).open(&path) {
            Ok(file) => file,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Attempt::Gone),
            Err(cause) => {
                let _ = fs::remove_dir(dir);
                return Err(cause);
            }
        };
        // On a file system without locks, each write still looks at its file first.
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Ok(Attempt::Busy(file));
        }
        let lock = Handle::from_file(file)?;
        if !Handle::from_path(&path).is_ok_and(|named| named == lock) {
            return Ok(Attempt::Gone);
        }
        let to_remove = dir.to_path_buf();
        let held =
            Self { dir: dir.to_path_buf(), _cleanup: Cleanup::new(move || remove_if_finished(&to_remove)), lock };
        if held.lock.as_file().metadata()?.len() == 0 {
            held.lock.as_file().write_all(b"*\n")?;
        }
        Ok(Attempt::Taken(held))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        interrupt::uninterrupted(|| remove_if_finished(&self.dir));
    }
}

/// What cannot be removed does no harm.
fn remove_if_finished(dir: &Path) {
    if is_unfinished(dir) {
        return;
    }
    for (_, half_written) in Disk.children(dir).into_iter().filter(|(name, _)| name != IGNORE) {
        let _ = fs::remove_file(half_written);
    }
    let _ = fs::remove_file(dir.join(IGNORE));
    let _ = fs::remove_dir(dir);
}

/// What a person has committed since is meant to stay.
fn undo_unless_committed(mut record: Record, committed: &HashSet<PathBuf>) -> Result<Leftover, UndoError> {
    record.locks.retain(|(path, _)| !committed.contains(path));
    let files = record.files.iter().map(|file| (&file.path, &file.before));
    let all = files.chain(record.locks.iter().map(|(path, before)| (path, before)));
    let changed = all.filter(|(path, before)| Disk.read_optional(path).is_ok_and(|now| now != **before));
    let changed: Vec<_> = changed.map(|(path, _)| path.clone()).collect();
    if let Some(file) = changed.iter().find(|file| committed.contains(*file)) {
        return Ok(Leftover::Stays(file.clone()));
    }
    Ok(match undo(&record)? {
        Undone::Wholly => Leftover::PutBack(changed),
        Undone::NotAtAll(edited) => Leftover::Stays(edited),
    })
}

impl Journal {
    /// Waits for the turn to write under each of `tops`. `overlapping` are journals above or below those.
    pub fn take(tops: &[PathBuf], overlapping: &BTreeSet<PathBuf>, announce_wait: &dyn Fn(&Path)) -> Self {
        let mut journal = Self { tops: Vec::new(), held: Vec::new(), next_number: AtomicU64::new(1) };
        // All runs take them in one order, so that no two wait for each other.
        let dirs: BTreeSet<_> = tops.iter().map(|top| top.join(JOURNAL)).chain(overlapping.iter().cloned()).collect();
        for dir in dirs {
            let failure = Held::take(&dir, announce_wait).map(|held| journal.held.push(held)).err();
            if let Some(top) = tops.iter().find(|top| dir.parent() == Some(top)) {
                journal.tops.push((top.clone(), failure));
            }
        }
        journal
    }

    /// Undoes what earlier runs left unfinished, the latest first.
    pub fn recover(&self) -> Result<Vec<Leftover>, RecoveryError> {
        let mut leftovers = Vec::new();
        for Held { dir, .. } in &self.held {
            let error = |path: &Path, what, cause: &dyn ToString| RecoveryError {
                journal: dir.clone(),
                path: path.to_path_buf(),
                what,
                cause: cause.to_string(),
            };
            let top = dir.parent().unwrap_or(dir);
            // Outside a repository, nothing is committed.
            let committed = LazyCell::new(|| {
                top.join(".git").exists().then(|| git::committed(top).ok()).flatten().unwrap_or_default()
            });
            for path in records_in(dir).into_iter().rev() {
                let bytes = fs::read(&path).map_err(|cause| error(&path, "read", &cause))?;
                for record in Record::parse(&bytes, top).map_err(|cause| error(&path, "read", &cause))? {
                    let leftover = undo_unless_committed(record, &committed);
                    leftovers.push(leftover.map_err(|UndoError { path, cause }| error(&path, "put back", &cause))?);
                }
                fs::remove_file(&path).map_err(|cause| error(&path, "removed", &cause))?;
            }
        }
        Ok(leftovers)
    }

    /// Waits until the names of the records are on the disk too. Not every system can sync a directory.
    pub(super) fn sync(&self) {
        for Held { dir, .. } in &self.held {
            let _ = File::open(dir).and_then(|dir| dir.sync_all());
        }
    }

    /// Puts `records` on the disk as one file, and adds to `stored` where. What lies under no top is not stored.
    pub(super) fn store(&self, records: &[Record], stored: &mut Vec<PathBuf>) -> io::Result<()> {
        let name = format!("{:08}.json", self.next_number.fetch_add(1, Ordering::SeqCst));
        for (top, failure) in &self.tops {
            let Some(bytes) = Record::to_bytes(records, top) else { continue };
            let dir = top.join(JOURNAL);
            let in_journal = |cause: &io::Error| io::Error::other(format!("{}: {cause}", dir.display()));
            if let Some(cause) = failure {
                return Err(in_journal(cause));
            }
            let path = dir.join(&name);
            Slot::in_own_dir(&path).write(&bytes).map_err(|cause| in_journal(&cause))?;
            stored.push(path);
        }
        Ok(())
    }
}
