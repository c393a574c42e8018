//! The way in: reads units and stacks, on any number of threads.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    file_cache::{Environment, FileCache, FileError, UNIT_FILES},
    inputs::UnitInputs,
    layout::Layout,
    stack::{Fetched, Stack},
    unit::Unit,
    wiring::Wiring,
};
use crate::{os::file_system::FileSystem, syntax::eval::Budget};

/// It remembers the files that it has read, so make a new one after any of them is written.
pub struct Reader<'a>(FileCache<'a>);

impl<'a> Reader<'a> {
    /// Outside the directories `within`, only Terragrunt's own `.hcl` files are read.
    pub fn new(disk: &'a dyn FileSystem, environment: &'a Environment, within: &[PathBuf]) -> Self {
        Self(FileCache::new(disk, environment, within))
    }

    /// `file` is the absolute path of a `terragrunt.hcl` or `terragrunt.hcl.json`.
    pub fn unit(&self, file: &Path) -> Result<Unit, FileError> {
        self.unit_in(file, &Arc::default())
    }

    /// Like `unit`, where `file` may be one that a stack with this layout would generate.
    pub fn unit_in(&self, file: &Path, layout: &Arc<Layout>) -> Result<Unit, FileError> {
        Unit::read(file, &self.0, layout, &Budget::default())
    }

    /// The configuration of the unit that is run in `dir`, for `unit_in` and `wiring`.
    pub fn unit_file(&self, dir: &Path, layout: &Layout) -> Option<PathBuf> {
        let mut files = UNIT_FILES.iter().map(|name| dir.join(name));
        files.find(|file| self.0.disk.is_file(&layout.on_disk(file, &self.0)))
    }

    pub fn wiring(&self, file: &Path, layout: &Layout) -> Result<Wiring, FileError> {
        Wiring::read(file, &self.0, layout, &Budget::default())
    }

    pub fn inputs(&self, file: &Path, layout: &Layout) -> Result<UnitInputs, FileError> {
        UnitInputs::read(file, &self.0, layout, &Budget::default())
    }

    /// `file` is the absolute path of a `terragrunt.stack.hcl`. Call it again once more has been fetched.
    pub fn stack(&self, file: &Path, fetched: Fetched) -> Result<Stack, FileError> {
        Stack::read(file, &self.0, fetched)
    }
}
