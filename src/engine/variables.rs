//! The input variables that a run was given, as options of the engine. No type here has `Debug`: a value may be a secret.

use std::{
    collections::HashMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use crate::os::{
    file_system::{Disk, FileSystem},
    paths,
};

/// In a file's name, this stands for the workspace.
pub const WORKSPACE: &str = "{workspace}";

#[derive(Clone)]
pub struct Assignment {
    pub name: String,
    value: String,
}

impl Assignment {
    pub fn parse(text: &str) -> Option<Self> {
        let (name, value) = text.split_once('=')?;
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        is_name.then(|| Self { name: name.to_owned(), value: value.to_owned() })
    }
}

#[derive(Clone, Default)]
pub struct Variables {
    /// Each is looked for from the working directory first, and otherwise in each root.
    pub files: Vec<String>,
    pub values: Vec<Assignment>,
}

impl Variables {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.values.is_empty()
    }

    /// The files of the default workspace. Each is absolute, or else is looked for in every root.
    pub fn default_files(&self, cwd: &Path) -> Vec<PathBuf> {
        self.files.iter().map(|name| paths::file_from(cwd, name.replace(WORKSPACE, "default"))).collect()
    }

    pub fn by_name(&self) -> HashMap<String, String> {
        self.values.iter().map(|Assignment { name, value }| (name.clone(), value.clone())).collect()
    }

    pub fn differ_by_workspace(&self) -> bool {
        self.files.iter().any(|name| name.contains(WORKSPACE))
    }

    pub(super) fn for_plan(&self, cwd: &Path, workspace: &str) -> Vec<OsString> {
        self.options(cwd, self.files.iter(), workspace)
    }

    /// For a command that only loads the code. Most code needs no variable for that, so a workspace may lack its file.
    pub(super) fn for_loading(&self, cwd: &Path, root: &Path, workspace: &str) -> Vec<OsString> {
        let files = self.files.iter().filter(|name| !name.contains(WORKSPACE) || exists(cwd, root, name, workspace));
        self.options(cwd, files, workspace)
    }

    /// For a command that runs before the workspaces are known: the selected one's files, or else another's.
    pub(super) fn for_any_workspace(&self, cwd: &Path, root: &Path, selected: &str) -> Vec<OsString> {
        let stand_in = self.files.iter().find(|name| name.contains(WORKSPACE)).and_then(|pattern| {
            let others = [cwd, root].into_iter().flat_map(|dir| names_in(dir, pattern));
            [selected.to_owned()].into_iter().chain(others).find(|name| exists(cwd, root, pattern, name))
        });
        self.for_loading(cwd, root, stand_in.as_deref().unwrap_or(selected))
    }

    /// The last option for a variable wins.
    fn options<'a>(&self, cwd: &Path, files: impl Iterator<Item = &'a String>, workspace: &str) -> Vec<OsString> {
        let file = |name: &String| {
            let mut option = OsString::from("-var-file=");
            option.push(paths::file_from(cwd, name.replace(WORKSPACE, workspace)));
            option
        };
        let values = self.values.iter().map(|Assignment { name, value }| format!("-var={name}={value}").into());
        files.map(file).chain(values).collect()
    }

    /// The files of every workspace.
    pub fn all_files(&self, cwd: &Path, root: &Path) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for dir in [cwd, root] {
            for pattern in &self.files {
                let workspaces = if pattern.contains(WORKSPACE) { names_in(dir, pattern) } else { vec![String::new()] };
                files.extend(workspaces.iter().map(|workspace| dir.join(pattern.replace(WORKSPACE, workspace))));
            }
        }
        files
    }
}

fn exists(cwd: &Path, root: &Path, pattern: &str, workspace: &str) -> bool {
    [cwd, root].iter().any(|dir| dir.join(pattern.replace(WORKSPACE, workspace)).is_file())
}

/// The names that `pattern` may stand for in `dir`.
fn names_in(dir: &Path, pattern: &str) -> Vec<String> {
    let (before, after) = pattern.split_once(WORKSPACE).unwrap_or_default();
    let (parent, prefix) = before.split_at(before.rfind('/').map_or(0, |slash| slash + 1));
    let suffix = after.split('/').next().unwrap_or_default();
    let name = |(entry, _): (String, _)| Some(entry.strip_prefix(prefix)?.strip_suffix(suffix)?.to_owned());
    Disk.children(&dir.join(parent)).into_iter().filter_map(name).collect()
}
