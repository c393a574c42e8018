//! The directories that `terragrunt stack generate` would make, as views of those that it would copy.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::shelf::Shelf;
use crate::syntax::eval::Value;

struct Generated {
    copy_of: PathBuf,
    values: Option<Value>,
}

#[derive(Default)]
pub struct Layout(HashMap<PathBuf, Generated>);

impl Layout {
    pub fn insert(&mut self, dir: PathBuf, copy_of: PathBuf, values: Option<Value>) {
        self.0.insert(dir, Generated { copy_of, values });
    }

    /// What would be written to `terragrunt.values.hcl` in `dir`.
    pub fn values(&self, dir: &Path) -> Option<&Value> {
        self.0.get(dir)?.values.as_ref()
    }

    /// Where the file or directory that would be at `path` is today. A copy wins over what it would replace.
    pub fn on_disk(&self, path: &Path, shelf: &Shelf) -> PathBuf {
        if self.0.is_empty() {
            return path.to_path_buf();
        }
        let original = |dir: &Path| {
            let mut original = self.0.get(dir)?.copy_of.clone();
            original.extend(path.strip_prefix(dir).ok()?);
            shelf.kind(&original).map(|_| original)
        };
        path.ancestors().find_map(original).unwrap_or_else(|| path.to_path_buf())
    }
}
