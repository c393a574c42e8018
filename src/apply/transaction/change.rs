//! A change that is being made: it is kept or undone, and Ctrl-C or the next run undoes it otherwise.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use super::{
    installed,
    journal::Journal,
    record::{ChangedFile, Record},
    undo::{UndoError, Undone, undo},
};
use crate::{
    apply::files,
    model::{finding::Finding, location::Location, rule::Rule},
    os::{interrupt, interrupt::Cleanup, parallel},
    plan::edit::change::Change,
};

/// The next step after a change could be neither kept nor undone.
pub const NEXT_RUN: &str = "run this again once the cause is gone, which first puts back what is unfinished";

#[must_use]
pub struct Transaction {
    open: Arc<Open>,
    cleanup: Cleanup,
}

struct Open {
    record: Record,
    stored: Arc<Stored>,
}

/// The files in the journal that have some records, and how many of those are still open.
struct Stored {
    paths: Vec<PathBuf>,
    open: AtomicUsize,
}

impl Stored {
    fn remove(&self) -> Result<(), UndoError> {
        let remove = |path: &PathBuf| fs::remove_file(path).map_err(|cause| UndoError { path: path.clone(), cause });
        self.paths.iter().try_for_each(remove)
    }
}

impl Open {
    fn close(&self) -> Result<(), UndoError> {
        if self.stored.open.fetch_sub(1, Ordering::SeqCst) == 1 { self.stored.remove() } else { Ok(()) }
    }

    fn undo(&self) -> Result<Undone, UndoError> {
        let undone = undo(&self.record)?;
        self.close().map(|()| undone)
    }
}

impl Transaction {
    /// With no journal, a kill leaves the change as it is.
    pub(super) fn begin(journal: Option<&Journal>, record: Record) -> io::Result<Self> {
        Ok(Self::begin_all(journal, vec![record])?.remove(0))
    }

    /// They share one file in the journal, which goes when the last of them is kept or undone.
    fn begin_all(journal: Option<&Journal>, records: Vec<Record>) -> io::Result<Vec<Self>> {
        interrupt::uninterrupted(|| {
            let mut stored = Stored { paths: Vec::new(), open: records.len().into() };
            if let Some(Err(cause)) = journal.map(|journal| journal.store(&records, &mut stored.paths)) {
                // A record that stays asks for nothing to be changed.
                let _ = stored.remove();
                return Err(cause);
            }
            let stored = Arc::new(stored);
            Ok(records.into_iter().map(|record| Self::new(Open { record, stored: stored.clone() })).collect())
        })
    }

    fn new(open: Open) -> Self {
        let open = Arc::new(open);
        let interrupted = open.clone();
        let cleanup = Cleanup::new(move || match interrupted.undo() {
            Ok(Undone::Wholly) => {}
            Ok(Undone::NotAtAll(edited)) => {
                eprintln!("error: an unverified change stays, since {} was edited meanwhile", edited.display());
            }
            Err(UndoError { path, cause }) => eprintln!("error: cannot put back {}: {cause}", path.display()),
        });
        Self { open, cleanup }
    }

    /// Covers what `init` is about to install in `data_dir`.
    pub fn of_installs(journal: &Journal, data_dir: &Path, has_new_modules: bool) -> io::Result<Self> {
        interrupt::uninterrupted(|| {
            let noted = installed::note(data_dir, has_new_modules)?;
            let record = Record { data_dirs: vec![noted.clone()], ..Record::default() };
            Self::begin(Some(journal), record).inspect_err(|_| installed::discard_copy(&noted))
        })
    }

    fn end<T>(self, step: impl FnOnce(&Open) -> T) -> T {
        interrupt::uninterrupted(|| {
            drop(self.cleanup);
            step(&self.open)
        })
    }

    /// If this fails, the next run undoes the change.
    pub fn keep(self) -> Result<(), UndoError> {
        self.end(|open| open.close().inspect(|()| open.record.data_dirs.iter().for_each(installed::discard_copy)))
    }

    /// If this fails, the next run tries again.
    pub fn undo(self) -> Result<Undone, UndoError> {
        self.end(Open::undo)
    }

    /// Like `undo`, where it is known that the `unwritten` files were not touched.
    fn undo_except(self, unwritten: &HashSet<&Path>) -> Result<(), UndoError> {
        self.end(|open| {
            let written = open.record.files.iter().filter(|file| !unwritten.contains(&*file.path));
            match undo(&Record { files: written.cloned().collect(), ..Record::default() })? {
                Undone::Wholly => open.close(),
                // The change is half made, so its record stays.
                Undone::NotAtAll(path) => Err(UndoError { path, cause: io::Error::other("it was edited meanwhile") }),
            }
        })
    }
}

/// When the transactions of several groups end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// All at once, so that one wait for the disk records them all.
    Together,
    OneByOne,
}

/// Writes each group of changes whole. One that cannot be is left as it was, and its `Err` says why.
pub fn write_groups(
    journal: &Journal,
    groups: &[&[&Change]],
    ending: Ending,
) -> Vec<Result<Transaction, Vec<Finding>>> {
    let record = |changes: &&[&Change]| {
        let file = |change: &&Change| ChangedFile {
            path: change.file.path().to_path_buf(),
            before: change.before.clone(),
            after: change.after.clone(),
        };
        Record { files: changes.iter().map(file).collect(), ..Record::default() }
    };
    let together = || Transaction::begin_all(Some(journal), groups.iter().map(record).collect());
    let begin = || {
        let begun: Vec<_> = match (ending == Ending::Together).then(together) {
            Some(Ok(all)) => all.into_iter().map(Ok).collect(),
            // Some may lie under another top, whose journal can be written.
            _ => parallel::map_on_threads(groups, files::PARALLEL_WRITES, |it| {
                Transaction::begin(Some(journal), record(it))
            }),
        };
        journal.sync();
        begun
    };
    // The first files are made ready while the records go to the disk. None is put in place before its record is there.
    let numbered = groups.iter().enumerate().flat_map(|(number, changes)| changes.iter().map(move |it| (number, *it)));
    let (group_of, changes): (Vec<_>, Vec<_>) = numbered.unzip();
    let begun = OnceLock::new();
    let wait = |change: usize| match &begun.get_or_init(begin)[group_of[change]] {
        Ok(_) => Ok(()),
        Err(cause) => Err(io::Error::other(format!("its old text cannot be kept in {cause}"))),
    };
    let mut results = thread::scope(|scope| {
        let _ = thread::Builder::new().spawn_scoped(scope, || begun.get_or_init(begin));
        files::write_each(&changes, &wait).into_iter()
    });

    let finish = |(changes, transaction): (&&[&Change], io::Result<Transaction>)| {
        let outcomes = changes.iter().zip(results.by_ref());
        let failed: Vec<_> = outcomes.filter_map(|(change, result)| Some((change, result.err()?))).collect();
        let mut findings: Vec<_> = failed.iter().map(|(change, cause)| files::failure(change, cause)).collect();
        let Ok(transaction) = transaction else { return Err(findings) };
        if failed.is_empty() {
            return Ok(transaction);
        }
        let unwritten = failed.iter().map(|(change, _)| change.file.path()).collect();
        if let Err(UndoError { path, cause }) = transaction.undo_except(&unwritten) {
            let change = changes.iter().find(|change| change.file.path() == path).unwrap_or(&changes[0]);
            let message = format!("cannot put this file back, so the change is half made: {cause}");
            findings.push(Finding::new(Rule::WriteFailed, Location::whole(change.path.clone()), message, NEXT_RUN));
        }
        Err(findings)
    };
    groups.iter().zip(begun.into_inner().unwrap_or_else(begin)).map(finish).collect()
}
