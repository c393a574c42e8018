//! Answers a request for a module with a directory.

use std::path::{Path, PathBuf};

use globset::Glob;

use super::git;
use crate::{
    model::{
        module_address::Subdir,
        module_fetch::{Caller, FetchedModule, Fetcher, Missing, ModuleError, ModuleRequest},
        module_source::ModuleSource,
    },
    os::file_system::{Disk, FileSystem},
    registry::client::Registry,
};

impl Registry {
    /// Any number of threads may call this. Each package is fetched once in a run, and the others wait for it.
    pub fn module(&self, request: &ModuleRequest, caller: &Caller) -> Result<FetchedModule, ModuleError> {
        match self.fetch_module(request, caller) {
            // Offline, a copy with only the configuration files is better than none.
            Err(ModuleError::NotCached) if caller.fetcher == Fetcher::Stack => {
                self.fetch_module(request, &Caller { fetcher: Fetcher::Unit, ..caller.clone() })
            }
            result => result,
        }
    }

    fn fetch_module(&self, request: &ModuleRequest, caller: &Caller) -> Result<FetchedModule, ModuleError> {
        let (stored, version) = match &request.source {
            ModuleSource::Registry { address, subdir } => {
                let (version, stored) = self.release(address, &request.constraint, caller)?;
                (stored.inside(subdir), Some(version))
            }
            ModuleSource::Git { url, subdir } => {
                (git::package(&self.modules, url, caller, self.is_offline())?.inside(subdir), None)
            }
            ModuleSource::Archive { url, subdir } => (self.web_package(url, caller)?.inside(subdir), None),
            ModuleSource::Absolute { package, subdir } => return locate(package, subdir),
            ModuleSource::Unsupported { kind, .. } => return Err(ModuleError::Unsupported(kind.clone())),
            ModuleSource::Local(_) => return Err(ModuleError::Unsupported("local".to_owned())),
        };
        let found = locate(&self.modules.dir_of(&stored)?, &stored.subdir)?;
        Ok(FetchedModule { version, commit: stored.commit, age: stored.age, ..found })
    }
}

fn locate(package: &Path, subdir: &Subdir) -> Result<FetchedModule, ModuleError> {
    let package = Disk.real(package).ok().filter(|dir| dir.is_dir()).ok_or(ModuleError::NotFound(Missing::File))?;
    let mut dirs = vec![package.clone()];
    for part in subdir.parts() {
        let named = dirs.iter().flat_map(|dir| matching(dir, part));
        dirs = named
            .filter_map(|path| Disk.real(&path).ok())
            .filter(|dir| dir.starts_with(&package) && dir.is_dir())
            .collect();
        // Links to one directory would otherwise multiply at every `*`.
        dirs.sort();
        dirs.dedup();
    }
    match &dirs[..] {
        [dir] => Ok(FetchedModule { dir: dir.clone(), package, version: None, commit: None, age: None }),
        [] => Err(ModuleError::NotFound(Missing::Subdir)),
        _ => Err(ModuleError::AmbiguousSubdir),
    }
}

/// An archive's top directory is often named after its version, so a source may say `*` for it.
fn matching(dir: &Path, part: &str) -> Vec<PathBuf> {
    const MAX_PATTERN: usize = 255;
    let is_pattern = part.contains(['*', '[']) && part.len() <= MAX_PATTERN;
    let Some(Ok(glob)) = is_pattern.then(|| Glob::new(&part.replace('{', "[{]").replace('}', "[}]"))) else {
        return vec![dir.join(part)];
    };
    let glob = glob.compile_matcher();
    Disk.children(dir).into_iter().filter(|(name, _)| glob.is_match(name)).map(|(_, path)| path).collect()
}
