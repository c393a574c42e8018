//! Reads every module under the given paths, and every module that those call.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    Tree, graph,
    module::{Access, Module},
    terragrunt::Unit,
    walk,
    walk::{Excludes, Found, Listing},
};
use crate::{
    model::{engine::Engine, finding::Finding, location::Location, rule::Rule, words::listed},
    os::{
        file_system::{Disk, FileSystem},
        paths,
    },
    syntax::{lock_file, lock_file::LockFile},
};

pub struct Options<'a> {
    pub paths: &'a [PathBuf],
    /// Absolute, with no links in it.
    pub cwd: &'a Path,
    pub engine: Option<Engine>,
    pub excludes: &'a Excludes,
    /// Also find the excluded roots. They are never written.
    pub reads_excluded: bool,
    /// `.terraform`, or what `TF_DATA_DIR` says.
    pub data_dir: &'a Path,
    /// Each `KEY=VALUE` or file that `init` will get as `-backend-config`.
    pub backend_config: &'a [OsString],
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot open {}: {cause}", path.display())]
    Path { path: PathBuf, cause: io::Error },
    #[error("no module under {0}")]
    NoModules(String),
}

/// What reading any one module needs to know.
pub(super) struct Reader<'a> {
    pub cwd: &'a Path,
    pub engine: Engine,
    pub excludes: &'a Excludes,
    pub data_dir: &'a Path,
    pub backend_config: &'a [OsString],
    scope: HashSet<PathBuf>,
    repositories: HashSet<PathBuf>,
}

impl Reader<'_> {
    pub fn in_scope(&self, path: &Path) -> bool {
        path.ancestors().any(|dir| self.scope.contains(dir))
    }

    pub fn access(&self, path: &Path, is_dir: bool) -> Access {
        let data_dir = self.data_dir.file_name().unwrap_or_default();
        let names = || path.iter();
        if names().zip(names().skip(1)).any(|(a, b)| (a == ".terraform" || a == data_dir) && b == "modules") {
            Access::Downloaded
        } else if self.excludes.covers(path, is_dir) {
            Access::Excluded
        } else if self.in_scope(path) || path.ancestors().any(|dir| self.repositories.contains(dir)) {
            Access::Editable
        } else {
            Access::Outside
        }
    }

    fn unlistable(&self, dir: &Path, error: &io::Error) -> Finding {
        let (at, message) =
            (Location::whole(paths::relative(dir, self.cwd)), format!("cannot list this directory: {error}"));
        Finding::new(Rule::UnreadableFile, at, message, "make it readable, or leave it out with --exclude")
    }
}

pub fn load(options: &Options) -> Result<Tree, LoadError> {
    let (scope, found) = list(options)?;
    let (mut listings, mut unlistable) = (Vec::new(), Vec::new());
    found.into_iter().for_each(|found| match found {
        Ok(listing) => listings.push(listing),
        Err(failure) => unlistable.push(failure),
    });
    listings.sort_by(|a, b| a.dir.cmp(&b.dir));
    listings.dedup_by(|a, b| a.dir == b.dir);

    let engine_clue = options.engine.is_none().then(|| tofu_clue(&listings, options.cwd)).flatten();
    let engine = options.engine.unwrap_or(if engine_clue.is_some() { Engine::Tofu } else { Engine::Terraform });
    let repositories = scope.iter().filter_map(|dir| Disk.repository_around(dir)).map(Path::to_path_buf).collect();
    let reader = Reader {
        cwd: options.cwd,
        engine,
        excludes: options.excludes,
        data_dir: options.data_dir,
        backend_config: options.backend_config,
        scope,
        repositories,
    };
    let mut findings: Vec<_> = unlistable.iter().map(|(dir, error)| reader.unlistable(dir, error)).collect();

    let units: Vec<_> = (listings.par_iter())
        .filter_map(|listing| Some(Unit::read(&listing.dir, listing.terragrunt_file()?, &reader)))
        .collect();
    listings.retain(|listing| {
        listing
            .files_for(engine)
            .any(|file| options.reads_excluded || !reader.excludes.covers(&listing.dir.join(&file.name), false))
    });
    if listings.is_empty() {
        return Err(LoadError::NoModules(listed(options.paths.iter().map(|path| path.display()))));
    }
    let mut modules: Vec<_> = listings.into_par_iter().map(|listing| Module::read(listing, true, &reader)).collect();
    let real = read_called(&mut modules, &reader, &mut findings);
    drop_link_libraries(&mut modules, &real);
    modules.sort_by(|a, b| a.dir.cmp(&b.dir));

    let find = |modules: &[Module], dir: &Path| modules.binary_search_by(|module| module.dir.as_path().cmp(dir)).ok();
    for unit in units.into_iter().filter_map(|unit| unit.map_err(|finding| findings.push(finding)).ok()) {
        if let Some(index) = unit.module.as_ref().and_then(|dir| find(&modules, dir)) {
            unit.attach(&mut modules[index], &reader);
        }
        if let Some((index, at)) = unit.overlay().and_then(|(dir, at)| Some((find(&modules, dir)?, at))) {
            modules[index].terragrunt.overlay = Some(at);
        }
    }

    let callers_first = graph::connect(&mut modules, &real);
    for module in &mut modules {
        let is_excluded = module.access == Access::Excluded;
        findings.extend(
            module.findings.drain(..).map(|finding| if is_excluded { finding.into_warning() } else { finding }),
        );
    }
    Ok(Tree { cwd: options.cwd.to_path_buf(), engine, engine_clue, modules, callers_first, findings })
}

/// The directories that PATH names, and the listings under them. A file stands for its module alone.
fn list(options: &Options) -> Result<(HashSet<PathBuf>, Vec<Found>), LoadError> {
    let (mut scope, mut found) = (HashSet::new(), Vec::new());
    let (mut single, none) = (BTreeSet::new(), Excludes::default());
    let excludes = if options.reads_excluded { &none } else { options.excludes };
    for path in options.paths {
        let failed = |cause| LoadError::Path { path: path.clone(), cause };
        let full = options.cwd.join(path);
        if full.metadata().map_err(failed)?.is_dir() {
            let dir = dunce::canonicalize(&full).map_err(failed)?;
            if !excludes.covers(&dir, true) {
                found.extend(walk::walk(&dir, excludes));
            }
            scope.insert(dir);
        } else {
            single.insert(dunce::canonicalize(full.parent().unwrap_or(options.cwd)).map_err(failed)?);
        }
    }
    found.extend(single.iter().map(|dir| Listing::read(dir.clone()).map_err(|error| (dir.clone(), error))));
    scope.extend(single);
    Ok((scope, found))
}

fn tofu_clue(listings: &[Listing], cwd: &Path) -> Option<String> {
    listings.iter().find_map(|listing| {
        let by_tofu = matches!(&listing.lock, Some(Ok(text)) if LockFile::is_by_tofu(text));
        let mut names = listing.files.iter().map(|file| file.name.as_str());
        let name = names.find(|name| walk::is_tofu(name)).or(by_tofu.then_some(lock_file::NAME))?;
        Some(paths::relative(&listing.dir.join(name), cwd).to_string())
    })
}

/// Reads the modules that calls lead to. Returns the real directory of each one named.
fn read_called(
    modules: &mut Vec<Module>,
    reader: &Reader,
    findings: &mut Vec<Finding>,
) -> HashMap<PathBuf, Option<PathBuf>> {
    let mut known: HashSet<PathBuf> = modules.iter().map(|module| module.dir.clone()).collect();
    let mut real = HashMap::new();
    let mut followed = 0;
    while followed < modules.len() {
        let mut fresh = Vec::new();
        for module in &modules[followed..] {
            let calls =
                module.calls.iter().filter_map(|call| Some(paths::joined(&module.dir, call.local_source.as_ref()?)));
            for named in calls.chain(module.root.iter().flat_map(|root| &root.downloads).map(|(_, dir)| dir.clone())) {
                real.entry(named).or_insert_with_key(|named| {
                    if known.contains(named) {
                        return Some(named.clone());
                    }
                    let dir = dunce::canonicalize(named).ok().filter(|dir| dir.is_dir())?;
                    if known.insert(dir.clone()) {
                        fresh.push(dir.clone());
                    }
                    Some(dir)
                });
            }
        }
        followed = modules.len();
        let read = |dir: PathBuf| match Listing::read(dir.clone()) {
            Ok(listing) => Ok(Module::read(listing, false, reader)),
            Err(error) => Err(reader.unlistable(&dir, &error)),
        };
        for module in fresh.into_par_iter().map(read).collect::<Vec<_>>() {
            modules.extend(module.map_err(|finding| findings.push(finding)));
        }
    }
    real
}

/// A directory that only holds settings for other modules to link to is no module itself.
fn drop_link_libraries(modules: &mut Vec<Module>, real: &HashMap<PathBuf, Option<PathBuf>>) {
    let linked: HashSet<PathBuf> = (modules.iter())
        .flat_map(|module| {
            module
                .files
                .iter()
                .filter_map(|file| file.link.as_ref().filter(|link| link.target.parent() != Some(&module.dir)))
        })
        .map(|link| link.target.clone())
        .collect();
    if linked.is_empty() {
        return;
    }
    let called: HashSet<&PathBuf> = real.values().flatten().collect();
    modules.retain(|module| {
        let all_linked = module
            .fragments
            .as_ref()
            .is_some_and(|names| names.iter().all(|name| linked.contains(&module.dir.join(name))));
        let is_used = called.contains(&module.dir)
            || module.root.as_ref().is_some_and(|root| !root.states.is_empty() || root.lock.is_some());
        !all_linked || is_used || module.is_broken
    });
}
