//! Paths as people see them, and reading a file within a limit.

use std::{
    fs::File,
    io,
    io::Read,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

/// The largest configuration, lock or settings file that is read.
const MAX_FILE: u64 = 64 << 20;

/// `path` relative to `base`, with `/`.
pub fn relative(path: &Path, base: &Path) -> Arc<str> {
    let diffed;
    let relative = match path.strip_prefix(base) {
        Ok(inside) => inside,
        Err(_) => {
            diffed = pathdiff::diff_paths(path, base);
            diffed.as_deref().unwrap_or(path)
        }
    };
    match relative.to_string_lossy() {
        text if text.is_empty() => ".".into(),
        text if cfg!(windows) => text.replace('\\', "/").into(),
        text => text.into(),
    }
}

/// The shown path of `name` in the directory shown as `dir`.
pub fn shown_in(dir: &str, name: &str) -> Arc<str> {
    if dir == "." { name.into() } else { [dir, name].join("/").into() }
}

/// Joins and resolves `..` by the text alone, as the engine does with a module source.
pub fn joined(base: &Path, relative: impl AsRef<Path>) -> PathBuf {
    let mut path = base.to_path_buf();
    for component in relative.as_ref().components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(path.pop()),
            other => path.push(other),
        }
    }
    path
}

/// The file that `value` names from `dir`, or else `value` as it is.
pub fn file_from(dir: &Path, value: impl AsRef<Path>) -> PathBuf {
    Some(dir.join(&value)).filter(|file| file.is_file()).unwrap_or_else(|| value.as_ref().to_path_buf())
}

pub fn repository_around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|dir| dir.join(".git").exists())
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    // Most files fit this buffer, which saves asking for their size.
    let mut text = Vec::with_capacity(16 << 10);
    File::open(path)?.take(MAX_FILE + 1).read_to_end(&mut text)?;
    match text.len() as u64 > MAX_FILE {
        true => Err(io::Error::other("it is larger than the limit of 64 MiB")),
        false => Ok(text),
    }
}

/// `None` if there is no such file.
pub fn read_optional(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
