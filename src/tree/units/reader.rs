//! The way in: reads units and stacks, on any number of threads.

use std::path::{Path, PathBuf};

use super::{
    layout::Layout,
    shelf::{Environment, FileError, Shelf},
    stack::{Fetched, Stack},
    unit::Unit,
    wiring::Wiring,
};
use crate::{os::file_system::FileSystem, syntax::eval::Budget};

/// It remembers the files that it has read, so make a new one after any of them is written.
pub struct Reader<'a>(Shelf<'a>);

impl<'a> Reader<'a> {
    /// Outside the directories `within`, only Terragrunt's own `.hcl` files are read.
    pub fn new(disk: &'a dyn FileSystem, environment: &'a Environment, within: &[PathBuf]) -> Self {
        Self(Shelf::new(disk, environment, within))
    }

    /// `file` is the absolute path of a `terragrunt.hcl` or `terragrunt.hcl.json`.
    pub fn unit(&self, file: &Path) -> Result<Unit, FileError> {
        Unit::read(file, &self.0, &Layout::default(), &Budget::default())
    }

    /// `file` is as for `unit`.
    pub fn wiring(&self, file: &Path) -> Result<Wiring, FileError> {
        Wiring::read(file, &self.0, &Layout::default(), &Budget::default())
    }

    /// `file` is the absolute path of a `terragrunt.stack.hcl`. Call it again once more has been fetched.
    pub fn stack(&self, file: &Path, fetched: Fetched) -> Result<Stack, FileError> {
        Stack::read(file, &self.0, fetched)
    }
}
