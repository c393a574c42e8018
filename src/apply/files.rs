//! Writes planned changes: atomically, additions before removals, and never over someone else's edit.

use std::{collections::HashSet, io};

use crate::{
    model::{finding::Finding, location::Location, rule::Rule},
    os,
    os::{
        atomic::Slot,
        file_system::{Disk, FileSystem},
    },
    plan::edit::change::Change,
};

/// Most of a write is waiting for the disk, and files that wait together share one journal commit.
const PARALLEL_WRITES: usize = 16;

/// Keeps in `changes` those that were made, and reports the rest.
pub fn write(changes: &mut Vec<Change>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut written = HashSet::new();
    let mut waiting: Vec<&Change> = changes.iter().collect();
    loop {
        let ready: Vec<_> =
            waiting.extract_if(.., |change| change.follows.iter().all(|file| written.contains(file))).collect();
        if ready.is_empty() {
            break;
        }
        for (change, result) in ready.iter().zip(os::in_parallel(&ready, PARALLEL_WRITES, |change| replace(change))) {
            match result {
                Ok(()) => {
                    written.insert(change.file.clone());
                }
                Err(error) => findings.push(failure(change, &error)),
            }
        }
    }
    findings.extend(waiting.iter().map(|change| failure(change, &"a file that has to change first was not written")));
    changes.retain(|change| written.contains(&change.file));
    findings
}

fn replace(change: &Change) -> io::Result<()> {
    // The path had no link in it when it was read.
    if Disk.real_once_made(change.file.path()) != change.file.path() || Disk.is_link(change.file.path()) {
        return Err(io::Error::other("it is reached through a link now"));
    }
    let slot = Slot::claim(change.file.path());
    match Disk.read_optional(change.file.path())? {
        now if now == change.before => slot.write(&change.after),
        // Another run has made the same change.
        Some(now) if now == change.after => Ok(()),
        _ => Err(io::Error::other("it changed after provup read it")),
    }
}

fn failure(change: &Change, cause: &dyn std::fmt::Display) -> Finding {
    let help = "the file is as it was; run again once the cause is gone";
    Finding::new(
        Rule::WriteFailed,
        Location::whole(change.path.clone()),
        format!("cannot write this file: {cause}"),
        help,
    )
}
