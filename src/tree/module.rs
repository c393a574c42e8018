//! One module, as one engine reads it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    file::{Origin, SourceFile},
    id::{ModuleId, RootId},
    requirement::Requirement,
};
use crate::{
    model::{
        address::{Address, Name},
        core_constraint::CoreConstraint,
        engine::Engine,
        finding::Finding,
        location::Location,
    },
    syntax::{config::BackendBlock, hcl::layout::Style, ignore::Ignore},
};

#[derive(Clone, Debug)]
pub enum Target {
    Local(ModuleId),
    /// Each root that has run `init` has a copy of its own. Sorted by root.
    Remote(Vec<(RootId, ModuleId)>),
    /// The directory is missing or unreadable, or the call closes a cycle.
    Nowhere,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub at: Location,
    /// The relative path of a local call. Other sources may hold credentials and are not kept.
    pub local_source: Option<String>,
    /// The `providers` map: the child's name, the caller's name, and the place.
    pub handovers: Vec<(Name, Name, Location)>,
    pub target: Target,
}

impl Call {
    /// The module that it runs in `root`. With no root, the one that it runs in any.
    pub fn callee_in(&self, root: impl Into<Option<RootId>>) -> Option<ModuleId> {
        match &self.target {
            Target::Local(id) => Some(*id),
            Target::Remote(copies) => {
                let index = copies.binary_search_by_key(&root.into()?, |(root, _)| *root).ok()?;
                Some(copies[index].1)
            }
            Target::Nowhere => None,
        }
    }

    pub fn callees(&self) -> impl Iterator<Item = ModuleId> {
        let (local, copies) = match &self.target {
            Target::Local(id) => (Some(*id), &[][..]),
            Target::Remote(copies) => (None, &copies[..]),
            Target::Nowhere => (None, &[][..]),
        };
        local.into_iter().chain(copies.iter().map(|(_, copy)| *copy))
    }
}

/// What an edit of a module works on.
#[derive(Debug, Default)]
pub struct Text {
    /// Override files come last. Files that no edit can touch are left out.
    pub files: Vec<SourceFile>,
    /// The names that a new file for `required_providers` may take, best first.
    pub free_names: Vec<&'static str>,
    /// The habits of its files, for a new one to follow.
    pub style: Style,
    /// The Terragrunt unit in this very directory, if it copies these files over another module's.
    pub copied_by: Option<Location>,
}

/// What is wrong with a module, and what its authors have chosen to live with.
#[derive(Debug, Default)]
pub struct Flaws {
    /// Something in it could not be read or is invalid, so it is left whole.
    pub is_broken: bool,
    /// What current engines reject and `upgrade` mends.
    pub mendable: Vec<Finding>,
    /// What look like provider addresses in its unreadable files, lock file and states.
    pub possible_sources: Vec<Address>,
    /// The `provup:ignore` comments of its files and lock file.
    pub ignores: Vec<(Arc<str>, Ignore)>,
}

#[derive(Debug)]
pub struct Module {
    /// Absolute, with no links in it.
    pub dir: PathBuf,
    pub path: Arc<str>,
    /// Decides which files count, and the host of a source that names none.
    pub engine: Engine,
    pub origin: Origin,
    /// Found under PATH, as opposed to reached only through a call.
    pub in_scope: bool,
    pub requirements: BTreeMap<Name, Requirement>,
    pub core_constraints: Vec<(CoreConstraint, Location)>,
    pub calls: Vec<Call>,
    pub text: Text,
    pub flaws: Flaws,
}

impl Module {
    pub(super) fn empty(dir: PathBuf, path: Arc<str>, engine: Engine, origin: Origin) -> Self {
        Self {
            dir,
            path,
            engine,
            origin,
            in_scope: false,
            requirements: BTreeMap::new(),
            core_constraints: Vec::new(),
            calls: Vec::new(),
            text: Text::default(),
            flaws: Flaws::default(),
        }
    }

    pub fn is_broken(&self) -> bool {
        self.flaws.is_broken
    }

    pub fn callees(&self) -> impl Iterator<Item = ModuleId> {
        self.calls.iter().flat_map(Call::callees)
    }

    /// The `required_version` that admits nothing from `0.minor()` on.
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
