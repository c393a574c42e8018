//! Files in memory, for the tests of what reads and decides. There are no links.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    io,
    io::Read,
    path::{Path, PathBuf},
};

use super::{
    file_system::{FileSystem, Kind},
    paths,
};

#[derive(Clone, Default)]
pub struct Memory {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Memory {
    /// The directory that the paths given to `with` are relative to.
    pub const TOP: &str = "/tree";

    pub fn with(files: &[(&str, &str)]) -> Self {
        let mut memory = Self::default();
        for (path, text) in files {
            memory.write(&paths::joined(Path::new(Self::TOP), path), text.as_bytes());
        }
        memory
    }

    pub fn write(&mut self, path: &Path, bytes: &[u8]) {
        self.files.insert(path.to_path_buf(), bytes.to_vec());
    }
}

impl FileSystem for Memory {
    fn list(&self, dir: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let dir = self.real(dir)?;
        let names: BTreeSet<_> =
            self.files.keys().filter_map(|file| file.strip_prefix(&dir).ok()?.iter().next()).collect();
        names.into_iter().map(|name| Ok((name.to_owned(), self.kind(&dir.join(name))?))).collect()
    }

    fn kind(&self, path: &Path) -> io::Result<Kind> {
        Ok(if self.files.contains_key(&self.real(path)?) { Kind::File } else { Kind::Directory })
    }

    fn is_link(&self, _: &Path) -> bool {
        false
    }

    fn real(&self, path: &Path) -> io::Result<PathBuf> {
        let path = paths::joined(Path::new(Self::TOP), path);
        match self.files.keys().any(|file| file.starts_with(&path)) {
            true => Ok(path),
            false => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.files.get(&self.real(path)?).ok_or(io::ErrorKind::IsADirectory)?.as_slice()))
    }
}
