//! Tells whether the files that some roots run are still those that were there before their plans.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use crate::{
    os::file_system::{Disk, FileSystem},
    plan::groups::Group,
    syntax::{lock_file, lock_file::LockFile},
    tree::SourceFile,
    workflow::settings::Settings,
};

/// A digest of each file that can be read.
pub(super) struct Fingerprint(BTreeMap<PathBuf, [u8; 32]>);

impl Fingerprint {
    pub fn of(group: &Group, settings: &Settings) -> Self {
        let mut files: BTreeSet<_> = group.changes.iter().map(|change| change.file.path().to_path_buf()).collect();
        let mut dirs = BTreeSet::new();
        let mut unit_dirs = BTreeSet::new();
        for view in &group.roots {
            files.insert(view.root.lock_target());
            files.extend(settings.engine_variables.all_files(&settings.cwd, &view.root.dir));
            files.extend(settings.backend_config.iter().map(|setting| view.root.dir.join(setting)));
            for module in view.modules() {
                match &module.unit {
                    // Terragrunt and its hooks write files of their own there, so only the known ones count.
                    Some(unit) => {
                        let own = unit.files.iter().chain(&module.text.files).filter(|file| !file.origin.is_remote());
                        files.extend(own.flat_map(SourceFile::stored_in).map(|file| file.path().to_path_buf()));
                        // Those above it are the ones that it may include.
                        let top = Disk.repository_around(&unit.dir).unwrap_or(&settings.cwd);
                        unit_dirs
                            .extend(unit.dir.ancestors().take_while(|dir| *dir == unit.dir || dir.starts_with(top)));
                    }
                    None if module.origin.is_remote() => {}
                    None => drop(dirs.insert(&module.dir)),
                }
            }
        }
        let listed = dirs.into_iter().flat_map(|dir| Disk.children(dir));
        files.extend(listed.filter(|(name, _)| is_code_or_variables(name)).map(|(_, file)| file));
        let listed = unit_dirs.into_iter().flat_map(|dir| Disk.children(dir));
        files.extend(listed.filter(|(name, _)| name.ends_with(".hcl") && !name.starts_with('.')).map(|(_, file)| file));
        Self(files.into_iter().filter_map(|file| digest(&file).map(|digest| (file, digest))).collect())
    }

    /// A file that was changed, added or removed in between.
    pub fn first_difference<'f>(&'f self, later: &'f Self) -> Option<&'f Path> {
        let mut files = self.0.keys().chain(later.0.keys());
        files.find(|file| self.0.get(*file) != later.0.get(*file)).map(PathBuf::as_path)
    }
}

fn is_code_or_variables(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && [".tf", ".tofu", ".tfvars"].iter().any(|ending| native.ends_with(ending))
}

/// Of a lock file, only the versions bear on a plan.
fn digest(file: &Path) -> Option<[u8; 32]> {
    let mut bytes = Disk.read(file).ok()?;
    if file.ends_with(lock_file::NAME)
        && let Ok(lock) = LockFile::parse(&bytes)
    {
        let versions = lock.providers.iter().map(|(address, locked)| format!("{address} {}\n", locked.version));
        bytes = versions.collect::<String>().into_bytes();
    }
    Some(Sha256::digest(bytes).into())
}
