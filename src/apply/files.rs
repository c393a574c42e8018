//! Writes planned changes: each file atomically, and never over someone else's edit.

use std::{io, path::Path};

use crate::{
    model::{finding::Finding, location::Location, rule::Rule},
    os::{
        atomic::{Slot, Unnamed},
        file_system::{Disk, FileSystem},
        interrupt, parallel,
    },
    plan::edit::change::Change,
};

/// Most of a write is waiting for the disk, and files that wait together share one commit of the file system.
pub(super) const PARALLEL_WRITES: usize = 16;

/// For files that do not depend on each other. Keeps in `changes` those that were made, and reports the rest.
pub fn write(changes: &mut Vec<Change>) -> Vec<Finding> {
    let mut results = write_each(&Vec::from_iter(&*changes), &|_| Ok(())).into_iter();
    let mut findings = Vec::new();
    changes.retain(|change| {
        let error = results.next().and_then(Result::err);
        findings.extend(error.as_ref().map(|cause| failure(change, cause)));
        error.is_none()
    });
    findings
}

/// Each change is made ready, and is then made if `wait` returns `Ok` for its number.
pub(super) fn write_each(changes: &[&Change], wait: &(dyn Fn(usize) -> io::Result<()> + Sync)) -> Vec<io::Result<()>> {
    parallel::map_on_threads(&Vec::from_iter(changes.iter().enumerate()), PARALLEL_WRITES, |&(number, change)| {
        let path = change.file.path();
        refuse_links(path)?;
        let ready = Unnamed::beside(path, &change.after).ok();
        wait(number)?;
        replace_with(ready, path, change.before.as_deref(), &change.after)
    })
}

/// For a path that had no link in it when it was read.
pub(super) fn refuse_links(path: &Path) -> io::Result<()> {
    if Disk.real_once_made(path) != path || Disk.is_link(path) {
        return Err(io::Error::other("it is reached through a link now"));
    }
    Ok(())
}

pub(super) fn replace(path: &Path, before: Option<&[u8]>, after: &[u8]) -> io::Result<()> {
    refuse_links(path)?;
    replace_with(None, path, before, after)
}

/// `ready` has the bytes of `after`.
fn replace_with(ready: Option<Unnamed>, path: &Path, before: Option<&[u8]>, after: &[u8]) -> io::Result<()> {
    // Ctrl-C puts files back, and so must not find their directory claimed.
    interrupt::uninterrupted(|| {
        let slot = Slot::claim(path);
        match Disk.read_optional(path)?.as_deref() {
            now if now == before => match ready.map(|file| slot.put(&file)) {
                Some(Ok(())) => Ok(()),
                _ => slot.write(after),
            },
            // Someone has made the same change.
            Some(now) if now == after => Ok(()),
            _ => Err(io::Error::other("it changed after provup read it")),
        }
    })
}

pub(super) fn failure(change: &Change, cause: &dyn std::fmt::Display) -> Finding {
    let message = format!("cannot write this file: {cause}");
    let help = "the file is as it was, like any that has to change with it; run again once the cause is gone";
    Finding::new(Rule::WriteFailed, Location::whole(change.path.clone()), message, help)
}
