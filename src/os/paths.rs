//! Paths as people see them.

use std::{
    path::{Component, Path, PathBuf},
    sync::Arc,
};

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
            Component::ParentDir => {
                path.pop();
            }
            other => path.push(other),
        }
    }
    path
}

/// The file that `value` names from `dir`, or else `value` as it is.
pub fn file_from(dir: &Path, value: impl AsRef<Path>) -> PathBuf {
    let file = dir.join(&value);
    if file.is_file() { file } else { value.as_ref().to_path_buf() }
}

/// What a path is sure to end with, wherever it starts.
pub fn known_ending(path: &str) -> PathBuf {
    let parts = Path::new(path).components().rev().take_while(|part| *part != Component::ParentDir);
    parts.filter(|part| *part != Component::CurDir).collect::<Vec<_>>().into_iter().rev().collect()
}
