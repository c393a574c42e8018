//! What a state holds now, and whether its copy may be put back over that.

use std::{fs::File, io, path::Path};

use crate::{
    apply::backup::{CopyMethod, StateCopy},
    engine::{failure::Failure, workdir::Workdir},
    os::archive,
    syntax::state::{Summary, header::StateHeader, summarise_with_content},
};

/// A state as it was when the restore was decided on.
#[derive(Clone, Default)]
pub struct CurrentState {
    /// Of a local state's file, if there is one.
    pub sha256: Option<String>,
    /// `None` for a file that is damaged, or encrypted and not read.
    pub summary: Option<Summary>,
    /// `None` for a file that is empty or damaged.
    pub header: Option<StateHeader>,
}

impl CurrentState {
    /// The bytes are hashed first, so that after a write in between the hash no longer matches.
    pub fn local(file: &Path) -> io::Result<Self> {
        let sha256 = match archive::file_sha256(file) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            sha256 => Some(sha256?),
        };
        let summary = summarise_with_content(File::open(file)?).ok();
        let header = match &summary {
            Some(summary) => header_of(summary),
            None => StateHeader::parse(File::open(file)?),
        };
        Ok(Self { sha256, summary, header })
    }

    pub fn remote(workdir: &Workdir, workspace: &str) -> Result<Self, Failure> {
        let summary = if workspace_exists(workdir, workspace)? {
            workdir.summarise_with_content(workspace, None, false)?
        } else {
            Summary::default()
        };
        Ok(Self { sha256: None, header: header_of(&summary), summary: Some(summary) })
    }

    pub fn lineage(&self) -> &str {
        self.header.as_ref().map_or("", |header| &header.lineage)
    }

    /// Whether a remote state that was saved to `file` is still this one.
    pub fn is_in(&self, file: &Path) -> io::Result<bool> {
        Ok(match summarise_with_content(File::open(file)?) {
            Ok(now) => self.summary.as_ref().is_some_and(|current| now.is_still(current)),
            // The backend's own bytes may be encrypted.
            Err(_) => self.header.is_some() && StateHeader::parse(File::open(file)?) == self.header,
        })
    }
}

/// For a state that does not exist, an engine prints nothing or a blank one.
fn header_of(summary: &Summary) -> Option<StateHeader> {
    let is_blank = summary.lineage.is_empty() && summary.serial == 0 && summary.providers.is_empty();
    (!is_blank).then(|| StateHeader { lineage: summary.lineage.clone(), serial: summary.serial })
}

/// Some backends create a workspace that is merely read.
pub fn workspace_exists(workdir: &Workdir, workspace: &str) -> Result<bool, Failure> {
    Ok(workspace == "default" || workdir.workspaces()?.iter().any(|name| name == workspace))
}

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    Restore,
    AlreadyRestored,
    /// It has been written since the backup, and holds none of the migration's steps.
    NotMigrated,
    WrittenSince,
    OtherLineage,
    /// The backend has no such state, and the backup does not say that it is from this backend.
    Absent,
}

/// All that the decision about one state depends on. Deciding reads nothing more.
pub struct Evidence<'a> {
    /// The copy to put back.
    pub saved: &'a StateCopy,
    /// The records of this state by the later runs of the migration.
    pub later: &'a [StateCopy],
    /// The records of this state in all backups of this backend.
    pub all: &'a [&'a StateCopy],
    pub current: &'a CurrentState,
    pub force: bool,
    /// Whether the user named the backup.
    pub is_named: bool,
    pub is_backend_known: bool,
    pub can_upload: bool,
}

impl Evidence<'_> {
    pub fn decide(&self) -> Decision {
        let Self { saved, current, .. } = self;
        if current.sha256.as_ref() == Some(&saved.sha256) {
            return if saved.restoring.is_some() { Decision::Restore } else { Decision::AlreadyRestored };
        }
        if saved.has_other_lineage_than(current.lineage()) {
            return Decision::OtherLineage;
        }
        if current.header.is_none() && !self.is_backend_known {
            return Decision::Absent;
        }
        let has_old_addresses = |now: &&Summary| !saved.replace.is_empty() && saved.steps_in(now) == 0;
        match current.summary.as_ref().filter(has_old_addresses) {
            Some(now) if saved.has_content_of(now) && self.is_half_restored(now) => Decision::Restore,
            Some(now) if saved.has_content_of(now) => Decision::AlreadyRestored,
            Some(_) if self.force && self.is_named => Decision::Restore,
            Some(_) => Decision::NotMigrated,
            None if self.force || self.is_only_migrated() || self.is_half_written() => Decision::Restore,
            None => Decision::WrittenSince,
        }
    }

    /// Whether an earlier restore is unfinished, although the state has the copy's addresses and values. It may have
    /// left a lock, or have pushed the state where the old engine needs the copy's exact bytes.
    fn is_half_restored(&self, now: &Summary) -> bool {
        let saved = self.saved;
        let was_pushed = saved.pushed == Some(now.serial) || (saved.migrated.is_some() && !saved.restored);
        let lacks_bytes =
            saved.method == CopyMethod::PulledByOldEngine && self.can_upload && now.serial != saved.serial;
        saved.restoring.is_some() || (lacks_bytes && (was_pushed || self.force))
    }

    /// A local state is written in place, so a restore that was killed may leave it in pieces.
    fn is_half_written(&self) -> bool {
        self.saved.restoring.is_some() && self.saved.path.is_some() && self.current.header.is_none()
    }

    /// Whether nothing but the migration has written the state since the copy was made.
    fn is_only_migrated(&self) -> bool {
        let mut runs = self.later.iter().chain([self.saved]);
        let Some(now) = &self.current.summary else { return runs.any(|run| self.is_file_left_by(run)) };
        // A push gives a copy a new serial. Such a state is still the one that the copy was made of.
        let origin = self.all.iter().find(|other| other.pushed == Some(now.serial) && other.has_content_of(now));
        let origin = origin.map(|other| Summary { serial: other.serial, ..now.clone() });
        runs.any(|run| run.explains(now) || origin.as_ref().is_some_and(|origin| run.explains(origin)))
    }

    /// Whether the file has the bytes that `run` left. It is all there is to go by if the content cannot be read.
    fn is_file_left_by(&self, run: &StateCopy) -> bool {
        let expected_serial = run.serial.checked_add(run.replace.len() as u64);
        run.migrated.as_ref().is_some_and(|done| done.sha256.is_some() && done.sha256 == self.current.sha256)
            && self.current.header.as_ref().is_none_or(|header| Some(header.serial) == expected_serial)
    }
}
