//! Reading files, behind a trait, so that a tree can come from the disk or from memory.

use std::{
    ffi::OsString,
    fs,
    fs::File,
    io,
    io::Read,
    path::{Path, PathBuf},
};

/// The largest configuration, lock or settings file that is read.
const MAX_FILE: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    Link,
    /// A pipe, socket or device.
    Special,
}

impl From<fs::FileType> for Kind {
    fn from(kind: fs::FileType) -> Self {
        if kind.is_file() {
            Self::File
        } else if kind.is_dir() {
            Self::Directory
        } else if kind.is_symlink() {
            Self::Link
        } else {
            Self::Special
        }
    }
}

pub trait FileSystem: Sync {
    /// The entries of a directory, in no order. Links are not followed.
    fn list(&self, dir: &Path) -> io::Result<Vec<(OsString, Kind)>>;

    /// What is at the end of any links.
    fn kind(&self, path: &Path) -> io::Result<Kind>;

    fn is_link(&self, path: &Path) -> bool;

    /// The absolute path with no links in it.
    fn real(&self, path: &Path) -> io::Result<PathBuf>;

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>>;

    fn is_file(&self, path: &Path) -> bool {
        self.kind(path).is_ok_and(|kind| kind == Kind::File)
    }

    fn is_dir(&self, path: &Path) -> bool {
        self.kind(path).is_ok_and(|kind| kind == Kind::Directory)
    }

    /// The names and paths in `dir`, sorted. A directory that cannot be listed has none.
    fn children(&self, dir: &Path) -> Vec<(String, PathBuf)> {
        let mut names: Vec<_> =
            self.list(dir).into_iter().flatten().filter_map(|(name, _)| name.into_string().ok()).collect();
        names.sort();
        names.into_iter().map(|name| (name.clone(), dir.join(name))).collect()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        // Most files fit this buffer, which saves asking for their size.
        let mut text = Vec::with_capacity(16 << 10);
        self.open(path)?.take(MAX_FILE + 1).read_to_end(&mut text)?;
        match text.len() as u64 > MAX_FILE {
            true => Err(io::Error::other("it is larger than the limit of 64 MiB")),
            false => Ok(text),
        }
    }

    /// `None` if there is no such file.
    fn read_optional(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        match self.read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }

    /// Like `real`, for a path that may not exist yet. Links are followed in the part that does.
    fn real_once_made(&self, path: &Path) -> PathBuf {
        let resolved = |existing: &Path| {
            let mut real = self.real(existing).ok()?;
            real.extend(path.strip_prefix(existing).ok()?);
            Some(real)
        };
        path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_path_buf())
    }

    /// The top of the git repository that holds `path`.
    fn repository_around<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.ancestors().find(|dir| self.kind(&dir.join(".git")).is_ok())
    }
}

pub struct Disk;

impl FileSystem for Disk {
    fn list(&self, dir: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        dir.read_dir()?
            .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?.into()))))
            .collect()
    }

    fn kind(&self, path: &Path) -> io::Result<Kind> {
        Ok(path.metadata()?.file_type().into())
    }

    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }

    fn real(&self, path: &Path) -> io::Result<PathBuf> {
        dunce::canonicalize(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(File::open(path)?))
    }
}
