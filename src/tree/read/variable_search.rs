//! The variable files in directories without code, anywhere in the repository. Nothing says which roots run with them.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::{variables, walk};
use crate::{
    os::file_system::FileSystem,
    syntax::eval::{ModuleCode, VariableFile},
    tree::{excludes::Excludes, whole::Tree},
};

/// If more files fit one root, most are those of other roots with the same variables.
const MAX_FITTING: usize = 32;

/// They are looked for when they are first needed.
pub struct VariableFileSearch<'a> {
    tree: &'a Tree,
    fs: &'a dyn FileSystem,
    excludes: &'a Excludes,
    test_dir: &'a str,
    all: OnceLock<Vec<FoundFile>>,
}

struct FoundFile {
    path: PathBuf,
    /// The nearest directory above it that has code.
    owner: Option<PathBuf>,
    names: Vec<String>,
}

impl<'a> VariableFileSearch<'a> {
    pub fn new(tree: &'a Tree, fs: &'a dyn FileSystem, excludes: &'a Excludes, test_dir: &'a str) -> Self {
        Self { tree, fs, excludes, test_dir, all: OnceLock::new() }
    }

    /// Those that set variables of the root in `dir`, and nothing else.
    pub(super) fn fitting(&self, dir: &Path, code: &ModuleCode) -> Vec<PathBuf> {
        let fitting = self.near(dir).filter(|file| file.names.iter().all(|name| code.has_variable(name)));
        let paths: Vec<_> = fitting.take(MAX_FITTING + 1).map(|file| file.path.clone()).collect();
        if paths.len() > MAX_FITTING { Vec::new() } else { paths }
    }

    /// Whether any that the root in `dir` could run with sets one of `names`.
    pub(super) fn set_any(&self, dir: &Path, names: &HashSet<&str>) -> bool {
        !names.is_empty() && self.near(dir).flat_map(|file| &file.names).any(|name| names.contains(&**name))
    }

    /// Without those that lie in another root.
    fn near(&self, dir: &Path) -> impl Iterator<Item = &FoundFile> {
        let all = self.all.get_or_init(|| self.find());
        all.iter().filter(move |file| file.owner.as_ref().is_none_or(|owner| dir.starts_with(owner)))
    }

    fn find(&self) -> Vec<FoundFile> {
        let Self { fs, excludes, test_dir, .. } = *self;
        let dirs = self.tree.own_dirs();
        let tops = dirs.iter().filter(|dir| !dirs.iter().any(|other| other != *dir && dir.starts_with(other)));
        let listings =
            tops.flat_map(|top| walk::walk(fs, top, &|dir| dir.ends_with(test_dir) || walk::is_hidden(dir))).flatten();
        let (without_code, with_code): (Vec<_>, Vec<_>) =
            listings.partition(|it| it.files.is_empty() && !it.has_other_runner());
        let with_code: HashSet<_> = with_code.iter().map(|listing| &*listing.dir).collect();
        let mut paths: Vec<_> = without_code
            .iter()
            .flat_map(|listing| listing.variable_files().map(|name| listing.dir.join(name)))
            .collect();
        paths.sort();
        let read = |path: PathBuf| {
            let names = variables::read_file(fs, &path).map(VariableFile::into_names)?.collect();
            let owner = path.ancestors().find(|dir| with_code.contains(dir)).map(PathBuf::from);
            Some(FoundFile { path, owner, names })
        };
        paths.into_iter().filter(|path| !excludes.covers(path, false)).filter_map(read).collect()
    }
}
