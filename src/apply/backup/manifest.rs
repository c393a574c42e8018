//! What a backup records of each state, and how to tell from that whether anything else has written it.

use std::{fs::File, io, io::BufReader, path::Path};

use serde::{Deserialize, Serialize};

use crate::{
    model::{engine::Engine, version::Version},
    plan::state::replace::Replacement,
    registry::backend::BackendId,
    syntax::{engine_output, state::Summary},
};

/// Format 1 lacks `backend`, `content`, `restoring` and `pushed`.
pub(super) const FORMAT: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub engine: Engine,
    /// Unknown for a script's copies.
    pub engine_version: Option<Version>,
    /// Where the remote states came from, if that is known.
    pub backend: Option<BackendId>,
    pub states: Vec<StateCopy>,
}

impl Manifest {
    pub fn new(engine: Engine, version: Option<Version>, backend: Option<BackendId>, states: Vec<StateCopy>) -> Self {
        Self { format: FORMAT, engine, engine_version: version, backend, states }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CopyMethod {
    /// The file's own bytes.
    #[default]
    Copied,
    /// `state pull` of the engine that wrote the state.
    PulledByOldEngine,
    /// `state pull` of the new engine, which re-encodes it.
    Pulled,
}

impl CopyMethod {
    /// Opens a copy at its state. What the script pulled may begin with the engine's warnings.
    pub fn open(self, copy: &Path) -> io::Result<BufReader<File>> {
        let mut reader = BufReader::new(File::open(copy)?);
        if self == Self::Pulled {
            engine_output::skip_to_json(&mut reader)?;
        }
        Ok(reader)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StateCopy {
    pub workspace: String,
    /// The copy's name in the backup.
    pub file: String,
    pub sha256: String,
    pub method: CopyMethod,
    /// A local state's path, relative to the root.
    pub path: Option<String>,
    pub encrypted: bool,
    pub lineage: String,
    pub serial: u64,
    /// The digest of its instances and outputs, as in `Summary`.
    pub content: Option<String>,
    pub replace: Vec<Replacement>,
    /// Set once it is confirmed that the migration, and nothing else, has written this state.
    pub migrated: Option<Migrated>,
    /// The lock id of a restore that has begun and not ended. It is recorded before the lock is taken.
    pub restoring: Option<String>,
    pub restored: bool,
    /// The serial that the state had after the engine pushed this copy.
    pub pushed: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Migrated {
    pub serial: u64,
    /// Of a local state's file.
    pub sha256: Option<String>,
}

impl StateCopy {
    /// How many of the replacements a state has had.
    pub fn steps_in(&self, now: &Summary) -> u64 {
        self.replace.iter().filter(|step| !now.holds(&step.from)).count() as u64
    }

    /// A state that does not exist has no lineage, and neither have some from before 0.7.
    pub fn has_other_lineage_than(&self, lineage: &str) -> bool {
        !self.lineage.is_empty() && !lineage.is_empty() && lineage != self.lineage
    }

    /// Whether a state is known to have the copy's instances and values.
    pub fn has_content_of(&self, now: &Summary) -> bool {
        self.content.is_some() && self.content == now.content
    }

    /// Whether nothing but the migration has written the state. Each of its steps adds one to the serial.
    pub fn explains(&self, now: &Summary) -> bool {
        let steps = self.steps_in(now);
        let mut starts = std::iter::once(self.serial).chain(self.pushed);
        let has_expected_serial = starts.any(|start| start.checked_add(steps) == Some(now.serial));
        let may_be_same = self.content.is_none() || now.content.is_none() || self.has_content_of(now);
        has_expected_serial && may_be_same && (self.lineage.is_empty() || now.lineage == self.lineage)
    }

    pub fn shares_a_step_with(&self, other: &Self) -> bool {
        let is_shared = |step: &Replacement| {
            other
                .replace
                .iter()
                .any(|theirs| theirs.from.namespace == step.from.namespace && theirs.from.kind == step.from.kind)
        };
        self.replace.iter().any(is_shared)
    }
}
