//! What `init` installs in a root's data directory, so that a change that is put back leaves none of it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::record::{DataDir, Modules};
use crate::{
    apply::files,
    engine::providers::OWN_CACHE,
    model::version::Version,
    os::{
        atomic::Slot,
        file_system::{Disk, FileSystem, Kind},
    },
};

const MODULES: &str = "modules";
const MODULES_COPY: &str = "modules.provup-old";

/// Notes what is in `data_dir`. `init` replaces a module in place, so with `has_new_modules` those are copied.
pub(super) fn note(data_dir: &Path, has_new_modules: bool) -> io::Result<DataDir> {
    let path = Disk.real_once_made(data_dir);
    let modules = if !Disk.is_dir(&path.join(MODULES)) {
        Modules::Absent
    } else if has_new_modules {
        Slot::claim(&path.join(MODULES_COPY)).write_dir(|copy| copy_dir(&path.join(MODULES), copy))?;
        Modules::Copied
    } else {
        Modules::Unaffected
    };
    Ok(DataDir { providers: providers(&path), path, modules })
}

/// Has the next `init` choose anew the release of each module that is installed in another than the `wanted` one. It
/// keeps one that a raised range still admits, and a fresh checkout would not.
pub fn forget_other_releases(data_dir: &Path, wanted: &[(&str, &Version)]) -> io::Result<()> {
    let path = data_dir.join(MODULES).join("modules.json");
    let manifest = Disk.read_optional(&path)?.and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    let Some(mut manifest) = manifest else { return Ok(()) };
    let Some(modules) = manifest.get_mut("Modules").and_then(Value::as_array_mut) else { return Ok(()) };
    let is_other_release = |module: &Value| {
        let (Some(source), Some(version)) = (module["Source"].as_str(), module["Version"].as_str()) else {
            return false;
        };
        let source = source.to_lowercase();
        wanted.iter().any(|(name, to)| source.ends_with(&name.to_lowercase()) && to.to_string() != version)
    };
    let count = modules.len();
    modules.retain(|module| !is_other_release(module));
    if modules.len() == count { Ok(()) } else { Slot::claim(&path).write(manifest.to_string().as_bytes()) }
}

/// Each `HOST/NAMESPACE/TYPE/VERSION`, from `data_dir`. 0.13 has them in `plugins`.
fn providers(data_dir: &Path) -> Vec<PathBuf> {
    let subdirs = |dir: &PathBuf| -> Vec<_> {
        let full = data_dir.join(dir);
        // A link leads to what other roots share.
        let children = if Disk.is_link(&full) { Vec::new() } else { Disk.children(&full) };
        children.into_iter().map(|(name, _)| dir.join(name)).collect()
    };
    let mut level = vec![PathBuf::from("providers"), PathBuf::from("plugins")];
    for _ in 0..4 {
        level = level.iter().flat_map(subdirs).collect();
    }
    let is_version =
        |dir: &PathBuf| dir.file_name().is_some_and(|name| name.to_string_lossy().parse::<Version>().is_ok());
    level.into_iter().filter(is_version).collect()
}

fn copy_dir(from: &Path, to: &Path) -> io::Result<()> {
    for (name, kind) in Disk.list(from)? {
        let (from, to) = (from.join(&name), to.join(&name));
        match kind {
            Kind::Directory => fs::create_dir(&to).and_then(|()| copy_dir(&from, &to))?,
            #[cfg(unix)]
            Kind::Link => std::os::unix::fs::symlink(fs::read_link(&from)?, &to)?,
            Kind::Special => {}
            _ => drop(fs::copy(&from, &to)?),
        }
    }
    Ok(())
}

/// Any step may have been taken already, by a run that was killed.
pub(super) fn put_back(dir: &DataDir) -> io::Result<()> {
    files::refuse_links(&dir.path)?;
    for added in providers(&dir.path).iter().filter(|version| !dir.providers.contains(version)) {
        fs::remove_dir_all(dir.path.join(added))?;
        // As far as they are empty.
        let _ = added.ancestors().skip(1).try_for_each(|above| fs::remove_dir(dir.path.join(above)));
    }
    // It is there only if `init` was stopped.
    if Disk.is_dir(&dir.path.join(OWN_CACHE)) {
        fs::remove_dir_all(dir.path.join(OWN_CACHE))?;
    }
    let (modules, copy) = (dir.path.join(MODULES), dir.path.join(MODULES_COPY));
    let has_copy = dir.modules == Modules::Copied && Disk.is_dir(&copy);
    // Whatever a record says, a directory of the user's own that is called `modules` stays.
    let is_from_init = dir.path.ends_with(".terraform") || modules.join("modules.json").is_file();
    if (has_copy || dir.modules == Modules::Absent) && is_from_init && Disk.is_dir(&modules) {
        Slot::claim(&modules).remove()?;
    }
    if has_copy {
        fs::rename(&copy, &modules)?;
    }
    let _ = fs::remove_dir(&dir.path);
    Ok(())
}

/// For a change that stays.
pub(super) fn discard_copy(dir: &DataDir) {
    if dir.modules == Modules::Copied {
        // The next copy takes the place of one that stays.
        let _ = fs::remove_dir_all(dir.path.join(MODULES_COPY));
    }
}
