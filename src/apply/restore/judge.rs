//! Decides whether one state may be put back. It reads nothing.

use super::seen::Seen;
use crate::{
    apply::backup::{Method, Saved},
    syntax::state::Summary,
};

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Restore,
    AsSaved,
    /// It has been written since the backup, and holds none of the migration's steps.
    NotMigrated,
    WrittenSince,
    OtherLineage,
    /// The backend has no such state, and the backup does not say that it is from this backend.
    Absent,
}

pub struct Case<'a> {
    /// The copy to put back.
    pub saved: &'a Saved,
    /// The records of this state by the later runs of the migration.
    pub later: &'a [Saved],
    /// Its records in all backups of this backend.
    pub all: &'a [&'a Saved],
    pub seen: &'a Seen,
    pub force: bool,
    /// Whether the user named the backup.
    pub is_named: bool,
    pub is_backend_known: bool,
    pub can_upload: bool,
}

impl Case<'_> {
    pub fn verdict(&self) -> Verdict {
        let Self { saved, seen, .. } = self;
        if seen.sha256.as_ref() == Some(&saved.sha256) {
            return if saved.restoring.is_some() { Verdict::Restore } else { Verdict::AsSaved };
        }
        if saved.is_stranger_to(seen.lineage()) {
            return Verdict::OtherLineage;
        }
        if seen.head.is_none() && !self.is_backend_known {
            return Verdict::Absent;
        }
        let has_old_addresses = |now: &&Summary| !saved.replace.is_empty() && saved.steps_in(now) == 0;
        match seen.summary.as_ref().filter(has_old_addresses) {
            Some(now) if saved.has_content_of(now) && self.is_half_restored(now) => Verdict::Restore,
            Some(now) if saved.has_content_of(now) => Verdict::AsSaved,
            Some(_) if self.force && self.is_named => Verdict::Restore,
            Some(_) => Verdict::NotMigrated,
            None if self.force || self.is_only_migrated() || self.is_half_written() => Verdict::Restore,
            None => Verdict::WrittenSince,
        }
    }

    /// For a state with the copy's addresses and values: whether a lock, a record or the exact bytes are still due.
    fn is_half_restored(&self, now: &Summary) -> bool {
        let saved = self.saved;
        let was_pushed = saved.pushed == Some(now.serial) || (saved.migrated.is_some() && !saved.restored);
        let lacks_bytes = saved.method == Method::PulledByOldEngine && self.can_upload && now.serial != saved.serial;
        saved.restoring.is_some() || (lacks_bytes && (was_pushed || self.force))
    }

    /// A local state is written in place, so a restore that was killed may leave it in pieces.
    fn is_half_written(&self) -> bool {
        self.saved.restoring.is_some() && self.saved.path.is_some() && self.seen.head.is_none()
    }

    fn is_only_migrated(&self) -> bool {
        let mut runs = self.later.iter().chain([self.saved]);
        let Some(now) = &self.seen.summary else { return runs.any(|run| self.has_bytes_after(run)) };
        // A push gives a copy a new serial. Such a state is still the one that the copy was made of.
        let origin = self.all.iter().find(|other| other.pushed == Some(now.serial) && other.has_content_of(now));
        let origin = origin.map(|other| Summary { serial: other.serial, ..now.clone() });
        runs.any(|run| run.accounts_for(now) || origin.as_ref().is_some_and(|origin| run.accounts_for(origin)))
    }

    /// For a file whose content cannot be read.
    fn has_bytes_after(&self, run: &Saved) -> bool {
        let due = run.serial.checked_add(run.replace.len() as u64);
        run.migrated.as_ref().is_some_and(|done| done.sha256.is_some() && done.sha256 == self.seen.sha256)
            && self.seen.head.as_ref().is_none_or(|head| Some(head.serial) == due)
    }
}
