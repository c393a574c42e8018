//! Keeps a root's lock file around `init`, which locks providers at versions that nobody chose.

use std::{collections::BTreeSet, path::PathBuf};

use super::{
    change::Transaction,
    journal::Journal,
    record::{ChangedFile, Record},
    undo::Undone,
};
use crate::{
    engine::{
        failure::Failure,
        workdir::{LockUse, Workdir},
    },
    os::{
        file_system::{Disk, FileSystem},
        interrupt,
    },
    syntax::lock_file,
};

/// Until `restore`, the engine's other commands have the lock file as `init` left it.
#[must_use]
pub struct LockGuard<'j> {
    journal: Option<&'j Journal>,
    /// Terragrunt keeps a copy where it runs the engine.
    paths: BTreeSet<PathBuf>,
    /// What each `init` so far has changed.
    changes: Vec<Transaction>,
}

fn failed(cause: impl ToString) -> Failure {
    Failure::new("keeping the lock file", cause)
}

impl<'j> LockGuard<'j> {
    pub fn new(workdir: &Workdir, journal: Option<&'j Journal>) -> Self {
        let dirs = [&workdir.root.dir, workdir.dir()];
        let paths = dirs.map(|dir| Disk.real_once_made(&dir.join(lock_file::NAME))).into();
        Self { journal, paths, changes: Vec::new() }
    }

    pub fn around_init(&mut self, init: impl FnOnce() -> Result<LockUse, Failure>) -> Result<(), Failure> {
        let read = |path: &PathBuf| Ok((path.clone(), Disk.read_optional(path).map_err(failed)?));
        let mut locks: Vec<_> = self.paths.iter().map(read).collect::<Result<_, Failure>>()?;
        let during = Transaction::begin(self.journal, Record { locks: locks.clone(), ..Record::default() });
        let during = during.map_err(failed)?;
        let result = init();
        if matches!(result, Ok(LockUse::OnlyRead)) {
            // Terragrunt may still have made a copy.
            locks.retain(|(_, before)| before.is_none());
        }
        // From here on, it is known what `init` wrote, and anything else is a person's edit.
        interrupt::uninterrupted(|| match self.note_changes(locks) {
            Ok(()) => during.keep().map_err(failed),
            Err(failure) => during.undo().map_err(failed).and(Err(failure)),
        })?;
        result.map(drop)
    }

    fn note_changes(&mut self, before_init: Vec<(PathBuf, Option<Vec<u8>>)>) -> Result<(), Failure> {
        let mut files = Vec::new();
        for (path, before) in before_init {
            let after = Disk.read_optional(&path).map_err(failed)?;
            if let Some(after) = after.filter(|after| Some(after) != before.as_ref()) {
                files.push(ChangedFile { path, before, after });
            }
        }
        self.changes.push(Transaction::begin(self.journal, Record { files, ..Record::default() }).map_err(failed)?);
        Ok(())
    }

    /// Leaves what `init` wrote.
    pub fn keep(self) -> Result<(), Failure> {
        self.changes.into_iter().try_for_each(|change| change.keep().map_err(failed))
    }

    /// Takes out what `init` wrote. That stays only where a person has edited the same lines since, which is a failure.
    pub fn restore(self) -> Result<(), Failure> {
        let mut result = Ok(());
        for change in self.changes.into_iter().rev() {
            result = result.and(match change.undo() {
                Ok(Undone::Wholly) => Ok(()),
                Ok(Undone::NotAtAll(_)) => Err(failed("someone has edited what `init` wrote in it, so both stay")),
                Err(error) => Err(failed(error)),
            });
        }
        result
    }
}
