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
#[derive(Default)]
pub struct Overlay(pub HashMap<PathBuf, Vec<u8>>);

impl FileSystem for Overlay {
    fn list(&self, dir: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        Disk.list(dir)
    }

    fn kind(&self, path: &Path) -> io::Result<Kind> {
        Disk.kind(path)
    }

    fn is_link(&self, path: &Path) -> bool {
        Disk.is_link(path)
    }

    fn real(&self, path: &Path) -> io::Result<PathBuf> {
        Disk.real(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        if !self.0.is_empty()
            && let Some(text) = self.0.get(&Disk.real(path)?)
        {
            return Ok(Box::new(text.as_slice()));
        }
        Disk.open(path)
    }
}
