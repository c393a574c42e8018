//! What reading any one module needs to know, and where each comes from.

use std::{
    collections::HashSet,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    model::{engine::Engine, finding::Finding, location::Location, rule::Rule},
    os::{file_system::FileSystem, paths},
    tree::{excludes::Excludes, origin::Origin},
};

/// How the loader came to a module or file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reached {
    /// It lies under PATH, or around it.
    ByWalk,
    /// Through a call or link in the user's code.
    FromOwnCode,
    /// Through `init`'s record of a remote call, or from a module that came that way.
    FromDownload,
    /// Through a remote call that provup fetched, or from a module that came that way.
    FromFetch,
}

impl From<Origin> for Reached {
    /// For what a module of this origin calls or links to.
    fn from(origin: Origin) -> Self {
        match origin {
            Origin::Downloaded => Self::FromDownload,
            Origin::Fetched => Self::FromFetch,
            Origin::Own | Origin::Excluded | Origin::Outside => Self::FromOwnCode,
        }
    }
}

pub struct Context<'a> {
    pub fs: &'a dyn FileSystem,
    pub cwd: &'a Path,
    pub excludes: &'a Excludes,
    /// The generated files that are assumed to hold no requirements.
    pub without_requirements: &'a Excludes,
    pub data_dir: &'a Path,
    pub backend_config: &'a [OsString],
    pub test_dir: &'a str,
    /// provup's own.
    pub cache: Option<PathBuf>,
    /// The directories that PATH names.
    pub scope: HashSet<PathBuf>,
    /// The git repositories around them.
    pub repositories: HashSet<PathBuf>,
}

impl Context<'_> {
    pub fn in_scope(&self, path: &Path) -> bool {
        path.ancestors().any(|dir| self.scope.contains(dir))
    }

    pub fn origin(&self, path: &Path, is_dir: bool, reached: Reached) -> Origin {
        if reached == Reached::FromFetch || self.cache.as_ref().is_some_and(|cache| path.starts_with(cache)) {
            Origin::Fetched
        } else if reached == Reached::FromDownload || self.is_among_downloads(path) {
            Origin::Downloaded
        } else if self.excludes.covers(path, is_dir) {
            Origin::Excluded
        } else if self.in_scope(path) || path.ancestors().any(|dir| self.repositories.contains(dir)) {
            Origin::Own
        } else {
            Origin::Outside
        }
    }

    /// Whether `path` is named as if it were the user's own, and links lead from there to where nothing may be written.
    pub fn leads_out(&self, path: &Path) -> bool {
        let origin = |path: &Path| self.origin(path, false, Reached::FromOwnCode);
        self.fs
            .real(path)
            .is_ok_and(|real| real != path && origin(path) != Origin::Outside && origin(&real) == Origin::Outside)
    }

    /// What `init` fetched does not become the user's own because PATH, a call or a link names it.
    fn is_among_downloads(&self, path: &Path) -> bool {
        let data_dir = self.data_dir.file_name().unwrap_or_default();
        let mut pairs = path.iter().zip(path.iter().skip(1));
        pairs.any(|(parent, name)| (parent == ".terraform" || parent == data_dir) && name == "modules")
    }

    pub fn unlistable(&self, dir: &Path, error: &io::Error) -> Finding {
        let at = Location::whole(paths::relative(dir, self.cwd));
        let message = format!("cannot list this directory: {error}");
        Finding::new(Rule::UnreadableFile, at, message, "make it readable, or leave it out with --exclude")
    }
}

/// A directory that files are read from.
#[derive(Clone)]
pub struct Folder {
    /// Absolute, with no links in it.
    pub dir: PathBuf,
    pub path: Arc<str>,
    pub origin: Origin,
}

impl Folder {
    pub fn new(dir: &Path, reached: Reached, package: Option<&Package>, context: &Context) -> Self {
        let path = match package {
            Some(package) if package.dir == dir => package.label.as_str().into(),
            Some(package) => format!("{}//{}", package.label, paths::relative(dir, &package.dir)).into(),
            None => paths::relative(dir, context.cwd),
        };
        Self { dir: dir.to_path_buf(), path, origin: context.origin(dir, true, reached) }
    }
}

/// The whole of what a remote source stands for.
pub struct Package {
    pub dir: PathBuf,
    /// What people see in place of `dir`.
    pub label: String,
}

/// A directory that something names as a module.
#[derive(Clone)]
pub struct ModuleDir {
    /// Absolute. It may have links in it.
    pub dir: PathBuf,
    pub engine: Engine,
    pub reached: Reached,
    pub package: Option<Arc<Package>>,
}
