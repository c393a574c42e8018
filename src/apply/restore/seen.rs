//! A state as it was when the restore was decided on.

use std::{fs::File, io, path::Path};

use crate::{
    engine::{failure::Failure, workdir::Workdir},
    os::archive,
    syntax::state::{Summary, examine, head::Head},
};

#[derive(Clone, Default)]
pub struct Seen {
    /// Of a local state's file, if there is one.
    pub sha256: Option<String>,
    /// `None` for a file that is damaged, or encrypted and not read.
    pub summary: Option<Summary>,
    /// `None` for a file that is empty or damaged.
    pub head: Option<Head>,
}

impl Seen {
    /// The bytes are hashed first, so a write during this look keeps the hash from matching later.
    pub fn local(file: &Path) -> io::Result<Self> {
        let sha256 = match archive::file_sha256(file) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            sha256 => Some(sha256?),
        };
        let summary = examine(File::open(file)?).ok();
        let head = match &summary {
            Some(summary) => head_of(summary),
            None => Head::parse(File::open(file)?),
        };
        Ok(Self { sha256, summary, head })
    }

    pub fn remote(workdir: &Workdir, workspace: &str) -> Result<Self, Failure> {
        let summary =
            if exists(workdir, workspace)? { workdir.examine(workspace, None, false)? } else { Summary::default() };
        Ok(Self { sha256: None, head: head_of(&summary), summary: Some(summary) })
    }

    pub fn lineage(&self) -> &str {
        self.head.as_ref().map_or("", |head| &head.lineage)
    }

    /// Whether a remote state that was saved to `file` is still this one.
    pub fn is_in(&self, file: &Path) -> io::Result<bool> {
        Ok(match examine(File::open(file)?) {
            Ok(now) => self.summary.as_ref().is_some_and(|seen| now.is_still(seen)),
            // The backend's own bytes may be encrypted.
            Err(_) => self.head.is_some() && Head::parse(File::open(file)?) == self.head,
        })
    }
}

/// For a state that does not exist, an engine prints nothing or a blank one.
fn head_of(summary: &Summary) -> Option<Head> {
    let is_blank = summary.lineage.is_empty() && summary.serial == 0 && summary.providers.is_empty();
    (!is_blank).then(|| Head { lineage: summary.lineage.clone(), serial: summary.serial })
}

/// Some backends create a workspace that is merely read.
pub fn exists(workdir: &Workdir, workspace: &str) -> Result<bool, Failure> {
    Ok(workspace == "default" || workdir.workspaces()?.iter().any(|name| name == workspace))
}
