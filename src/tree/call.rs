//! A call of a module, and where it leads.

use std::sync::Arc;

use super::id::{ModuleId, RootId};
use crate::model::{
    address::Name, engine::Engine, location::Location, module_constraint::ModuleConstraint,
    module_fetch::ModuleRequest, module_source::ModuleSource, version::Version,
};

#[derive(Clone, Debug)]
pub enum CallSource {
    /// A relative path.
    Local(String),
    Remote(Arc<ModuleRequest>),
    /// Its source or version is built from variables or locals, so each root may get another.
    Computed,
    /// Why the engine would refuse it. This never quotes the source, which may hold a token.
    Invalid(String),
}

impl CallSource {
    pub(super) fn parse(source: &str, version: Option<&str>, engine: Engine) -> Self {
        let source = match ModuleSource::parse(source, engine) {
            Ok(ModuleSource::Local(path)) => return Self::Local(path),
            Ok(source) => source,
            Err(cause) => return Self::Invalid(format!("its `source` is not valid: {cause}")),
        };
        match version.map_or(Ok(ModuleConstraint::default()), str::parse) {
            Ok(constraint) => Self::Remote(Arc::new(ModuleRequest { source, constraint })),
            Err(_) => Self::Invalid("its `version` is not a version constraint".to_owned()),
        }
    }
}

/// Why the code of a call is not in the tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unread {
    /// Its directory is missing or unreadable, or it closes a cycle. The tree has a finding for that.
    Nowhere,
    NotFetched {
        cause: Arc<str>,
        help: Arc<str>,
    },
}

impl Unread {
    pub(super) fn because(cause: impl ToString, help: impl Into<Arc<str>>) -> Self {
        Self::NotFetched { cause: cause.to_string().into(), help: help.into() }
    }
}

/// What a call resolves to.
#[derive(Clone, Debug)]
pub struct Target {
    /// `None` stands for every root that has no target of its own in this call.
    pub root: Option<RootId>,
    /// The value of a computed source.
    pub source: Option<CallSource>,
    /// The release of a registry module.
    pub version: Option<Version>,
    pub commit: Option<Arc<str>>,
    pub callee: Result<ModuleId, Unread>,
}

impl From<Result<ModuleId, Unread>> for Target {
    fn from(callee: Result<ModuleId, Unread>) -> Self {
        Self { root: None, source: None, version: None, commit: None, callee }
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub at: Location,
    pub source: CallSource,
    /// The `providers` map: the child's name, the caller's name, and the place.
    pub passed_providers: Vec<(Name, Name, Location)>,
    /// Sorted by root. A root has targets of its own where `init` left it a copy, or where the source is computed:
    /// then one for each value that it takes.
    pub targets: Vec<Target>,
}

impl Call {
    /// With no root, the targets that all roots share.
    pub fn targets_in(&self, root: impl Into<Option<RootId>>) -> &[Target] {
        let of = |root: Option<RootId>| {
            let from = &self.targets[self.targets.partition_point(|target| target.root < root)..];
            &from[..from.partition_point(|target| target.root == root)]
        };
        match of(root.into()) {
            [] => of(None),
            own => own,
        }
    }

    pub fn callees_in(&self, root: impl Into<Option<RootId>>) -> impl Iterator<Item = ModuleId> {
        self.targets_in(root).iter().filter_map(|target| target.callee.as_ref().ok().copied())
    }

    pub fn is_read_in(&self, root: impl Into<Option<RootId>>) -> bool {
        let targets = self.targets_in(root);
        !targets.is_empty() && targets.iter().all(|target| target.callee.is_ok())
    }

    /// In any root.
    pub fn callees(&self) -> impl Iterator<Item = ModuleId> {
        self.targets.iter().filter_map(|target| target.callee.as_ref().ok().copied())
    }
}
