//! The directories that `terragrunt stack generate` would make, as views of those that it would copy.

use std::{
    collections::HashMap,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::file_cache::{FileCache, STACK_FILE};
use crate::syntax::eval::{Block, Value};

/// The `autoinclude` block of a unit or nested stack.
#[derive(Clone)]
pub struct Autoinclude {
    /// The stack file in which its expressions are evaluated, where Terragrunt would find that file.
    pub stack_file: PathBuf,
    pub block: Arc<Block>,
}

pub struct Generated {
    pub copy_of: PathBuf,
    pub values: Option<Value>,
    pub autoinclude: Option<Autoinclude>,
}

#[derive(Default)]
pub struct Layout(HashMap<PathBuf, Generated>);

/// Leaves out the values, which may hold secrets.
impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl Layout {
    pub(super) fn insert(&mut self, dir: PathBuf, generated: Generated) {
        self.0.insert(dir, generated);
    }

    pub(super) fn autoinclude(&self, dir: &Path) -> Option<&Autoinclude> {
        self.0.get(dir)?.autoinclude.as_ref()
    }

    /// The files that the nested stacks around the unit in `dir` are copied from.
    pub fn nested_stack_files(&self, dir: &Path) -> Vec<PathBuf> {
        let stacks = dir.ancestors().skip(1).filter_map(|above| self.0.get(above));
        stacks.map(|stack| stack.copy_of.join(STACK_FILE)).collect()
    }

    /// What would be written to `terragrunt.values.hcl` in `dir`.
    pub(super) fn values(&self, dir: &Path) -> Option<&Value> {
        self.0.get(dir)?.values.as_ref()
    }

    /// Where the file or directory that would be at `path` is today. A copy wins over what it would replace.
    pub(super) fn on_disk(&self, path: &Path, file_cache: &FileCache) -> PathBuf {
        if self.0.is_empty() {
            return path.to_path_buf();
        }
        let original = |dir: &Path| {
            let mut original = self.0.get(dir)?.copy_of.clone();
            original.extend(path.strip_prefix(dir).ok()?);
            file_cache.kind(&original).map(|_| original)
        };
        path.ancestors().find_map(original).unwrap_or_else(|| path.to_path_buf())
    }
}
