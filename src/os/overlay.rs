//! The disk as it would be with some of its files rewritten.

use std::{
    collections::HashMap,
    ffi::OsString,
    io,
    io::Read,
    path::{Path, PathBuf},
};

use super::file_system::{Disk, FileSystem, Kind};

/// The new contents of files that exist, by their real paths.
pub struct Overlay<'a> {
    pub below: &'a dyn FileSystem,
    pub files: HashMap<PathBuf, Vec<u8>>,
}

impl Default for Overlay<'_> {
    fn default() -> Self {
        Self { below: &Disk, files: HashMap::new() }
    }
}

impl FileSystem for Overlay<'_> {
    fn list(&self, dir: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        self.below.list(dir)
    }

    fn kind(&self, path: &Path) -> io::Result<Kind> {
        self.below.kind(path)
    }

    fn is_link(&self, path: &Path) -> bool {
        self.below.is_link(path)
    }

    fn real(&self, path: &Path) -> io::Result<PathBuf> {
        self.below.real(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        if !self.files.is_empty()
            && let Some(text) = self.files.get(&self.below.real(path)?)
        {
            return Ok(Box::new(text.as_slice()));
        }
        self.below.open(path)
    }
}
