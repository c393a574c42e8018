//! One module, as one engine reads it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    call::{Call, Unread},
    file::SourceFile,
    id::ModuleId,
    origin::Origin,
    remote_source::RemoteSource,
    requirement::Requirement,
};
use crate::{
    model::{
        address::{Address, Name},
        core_constraint::CoreConstraint,
        engine::Engine,
        finding::Finding,
        location::Location,
        rule::Rule,
    },
    syntax::{config::BackendBlock, hcl::layout::Style, ignore::Ignore, outdated::Outdated},
};

/// Why a module is in the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relevance {
    UnderPath,
    /// Calls lead to it from under PATH.
    Called,
    /// It lies elsewhere in the repository, and is read only as evidence, or so that it keeps working.
    Around,
    /// It is how the other engine would read a module with twin files, and is there only to be edited with that.
    Twin,
}

/// What an edit of a module works on.
#[derive(Debug, Default)]
pub struct Text {
    /// Override files come last. Files that no edit can touch are left out.
    pub files: Vec<SourceFile>,
    /// The names that a new file for `required_providers` may take, best first.
    pub free_names: Vec<&'static str>,
    /// The files that only this engine reads, because the other has a twin of each or does not know their kind.
    pub unshared: Vec<String>,
    /// What may give it entries that are not seen here, so that none is added: a hook, or a block that is generated
    /// otherwise in another environment.
    pub may_get_entries_from: Option<Location>,
    /// The layout of its files, for a new one to follow.
    pub style: Style,
}

/// A `provider` block that sets nothing, in any file.
#[derive(Debug)]
pub struct EmptyBlock {
    pub name: String,
    pub alias: Option<String>,
    pub at: Location,
}

/// What is wrong with a module, and what its authors have chosen to live with.
#[derive(Debug, Default)]
pub struct Flaws {
    /// Something in it could not be read or is invalid, so none of its files is changed.
    pub is_broken: bool,
    /// What current engines reject and `upgrade` fixes.
    pub fixable: Vec<Finding>,
    /// What 0.12 ran and 1.x rejects, which only `upgrade --fix` fixes. Excluded files are left out.
    pub outdated: Vec<(Location, Outdated)>,
    pub empty_blocks: Vec<EmptyBlock>,
    /// What look like provider addresses in its unreadable files, lock file and states.
    pub possible_sources: Vec<Address>,
    /// What look like the directories of local modules in its unreadable files, and the start of each `source` of its calls
    /// that is local as far as it is known. Each with its place.
    pub possible_callees: Vec<(PathBuf, Location)>,
    /// The `provup:ignore` comments of its files and lock file.
    pub ignores: Vec<(Arc<str>, Ignore)>,
    /// The place of something that might run it and whose code is not known. Then its own files are not written.
    pub held_by: Option<Location>,
}

/// What sets apart the module of one Terragrunt unit: the files that its `source` names, with its own laid over them.
/// Each unit has its own, so one directory may be in the tree many times.
#[derive(Debug, Default)]
pub struct UnitCode {
    /// Where the unit is run.
    pub dir: PathBuf,
    /// The place of a remote `source`.
    pub remote_at: Option<Location>,
    /// What that names, if it is valid.
    pub remote: Option<RemoteSource>,
    /// Why that was not fetched.
    pub unread: Option<Unread>,
    /// Whether its `source`, or generated text that concerns providers, is unknown. The tree has a finding for that.
    pub is_partial: bool,
    /// Whether a generated file is not known, and the settings say that it holds no requirements.
    pub has_assumed_file: bool,
    /// All its files that are on the disk, without their contents.
    pub files: Vec<SourceFile>,
}

#[derive(Debug)]
pub struct Module {
    /// Absolute, with no links in it.
    pub dir: PathBuf,
    pub path: Arc<str>,
    /// Decides which files count, and the host of a source that names none.
    pub engine: Engine,
    pub origin: Origin,
    pub relevance: Relevance,
    /// The same directory as the other engine reads it, if that engine runs it too or it has twin files.
    pub other_reading: Option<ModuleId>,
    pub requirements: BTreeMap<Name, Requirement>,
    pub core_constraints: Vec<(CoreConstraint, Location)>,
    pub calls: Vec<Call>,
    /// The modules that its test files run. They count only where it is a root.
    pub test_calls: Vec<Call>,
    /// Tests are read only in the directories that were walked.
    pub has_tests: bool,
    pub text: Text,
    pub flaws: Flaws,
    pub unit: Option<Box<UnitCode>>,
    /// Whether an earlier module has the same directory, because several units run it.
    pub(super) is_repeat: bool,
}

impl Module {
    pub(super) fn empty(dir: PathBuf, path: Arc<str>, engine: Engine, origin: Origin) -> Self {
        Self {
            dir,
            path,
            engine,
            origin,
            relevance: Relevance::Called,
            other_reading: None,
            requirements: BTreeMap::new(),
            core_constraints: Vec::new(),
            calls: Vec::new(),
            test_calls: Vec::new(),
            has_tests: false,
            text: Text::default(),
            flaws: Flaws::default(),
            unit: None,
            is_repeat: false,
        }
    }

    /// Whether the command is about it.
    pub fn is_concerned(&self) -> bool {
        matches!(self.relevance, Relevance::UnderPath | Relevance::Called)
    }

    /// Its calls, then those of its tests.
    pub fn all_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().chain(&self.test_calls)
    }

    pub(super) fn all_calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.calls.iter_mut().chain(&mut self.test_calls)
    }

    /// Whether a `provup:ignore` comment silences `rule` there.
    pub fn ignores(&self, rule: Rule, at: &Location) -> bool {
        let mut in_file = self.flaws.ignores.iter().filter(|(path, _)| *path == at.path);
        at.region.is_some_and(|region| in_file.any(|(_, ignore)| ignore.covers(rule, region)))
    }

    pub fn is_broken(&self) -> bool {
        self.flaws.is_broken
    }

    /// Whether some of what a unit runs at its top is not known.
    pub fn is_partial(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.is_partial || unit.unread.is_some())
    }

    /// The file with its first `required_providers` block.
    pub fn file_with_requirements(&self) -> Option<&SourceFile> {
        self.text.files.iter().find(|file| !file.is_override && !file.config.requirements.is_empty())
    }

    pub fn callees(&self) -> impl Iterator<Item = ModuleId> {
        self.calls.iter().flat_map(Call::callees)
    }

    /// The `required_version` that admits nothing from `0.minor` on.
    pub fn pinned_before(&self, minor: u64) -> Option<&Location> {
        self.core_constraints.iter().find(|(constraint, _)| !constraint.allows_any_from(0, minor)).map(|(_, at)| at)
    }

    pub fn backend_block(&self) -> Option<&BackendBlock> {
        self.text.files.iter().rev().find_map(|file| file.config.backend_block.as_deref())
    }

    pub fn contains(&self, dir: &Path) -> bool {
        dir.starts_with(&self.dir)
    }
}
