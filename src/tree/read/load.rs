//! Reads every module under the given paths, and every module that those call.

use std::{
    collections::{BTreeSet, HashSet},
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    assemble::assemble,
    context::{Context, Reached},
    follow,
    module::read_module,
    terragrunt::Unit,
    walk,
    walk::{Found, Listing},
};
use crate::{
    model::{engine::Engine, finding::Finding, words::listed},
    os::{
        file_system::{FileSystem, Kind},
        paths,
    },
    syntax::{lock_file, lock_file::LockFile},
    tree::{excludes::Excludes, whole::Tree},
};

pub struct Options<'a> {
    pub fs: &'a dyn FileSystem,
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

pub fn load(options: &Options) -> Result<Tree, LoadError> {
    let (scope, found) = list(options)?;
    let repositories = scope.iter().filter_map(|dir| options.fs.repository_around(dir)).map(PathBuf::from).collect();
    let context = Context {
        fs: options.fs,
        cwd: options.cwd,
        excludes: options.excludes,
        data_dir: options.data_dir,
        backend_config: options.backend_config,
        scope,
        repositories,
    };
    let mut findings = Vec::new();
    let mut listings = Vec::new();
    for found in found {
        match found {
            Ok(listing) => listings.push(listing),
            Err((dir, error)) => findings.push(context.unlistable(&dir, &error)),
        }
    }
    listings.sort_by(|a, b| a.dir.cmp(&b.dir));
    listings.dedup_by(|a, b| a.dir == b.dir);

    let engine_clue = options.engine.is_none().then(|| tofu_clue(&listings, options.cwd)).flatten();
    let engine = options.engine.unwrap_or(if engine_clue.is_some() { Engine::Tofu } else { Engine::Terraform });
    let units = read_units(&listings, &context, &mut findings);
    listings.retain(|listing| {
        listing
            .files_for(engine)
            .any(|file| options.reads_excluded || !context.excludes.covers(&listing.dir.join(&file.name), false))
    });
    if listings.is_empty() {
        return Err(LoadError::NoModules(listed(options.paths.iter().map(|path| path.display()))));
    }
    let mut modules: Vec<_> =
        listings.into_par_iter().map(|listing| read_module(listing, engine, Reached::ByWalk, &context)).collect();
    let real = follow::read_called(&mut modules, &context, &mut findings);
    follow::drop_link_libraries(&mut modules, &real);
    let mut tree = Tree::empty(options.cwd.to_path_buf(), engine);
    tree.engine_clue = engine_clue;
    tree.findings = findings;
    assemble(&mut tree, modules, &units, &real, &context);
    Ok(tree)
}

fn read_units(listings: &[Listing], context: &Context, findings: &mut Vec<Finding>) -> Vec<Unit> {
    let read = |listing: &Listing| Some(Unit::read(&listing.dir, listing.terragrunt_file()?, context));
    let mut units = Vec::new();
    for unit in listings.par_iter().filter_map(read).collect::<Vec<_>>() {
        match unit {
            Ok(unit) => units.push(unit),
            Err(finding) => findings.push(finding),
        }
    }
    units
}

/// The directories that PATH names, and the listings under them. A file stands for its module alone.
fn list(options: &Options) -> Result<(HashSet<PathBuf>, Vec<Found>), LoadError> {
    let fs = options.fs;
    let mut scope = HashSet::new();
    let mut found = Vec::new();
    let mut single = BTreeSet::new();
    let none = Excludes::default();
    let excludes = if options.reads_excluded { &none } else { options.excludes };
    for path in options.paths {
        let failed = |cause| LoadError::Path { path: path.clone(), cause };
        let full = options.cwd.join(path);
        if fs.kind(&full).map_err(failed)? == Kind::Directory {
            let dir = fs.real(&full).map_err(failed)?;
            if !excludes.covers(&dir, true) {
                found.extend(walk::walk(fs, &dir, excludes));
            }
            scope.insert(dir);
        } else {
            single.insert(fs.real(full.parent().unwrap_or(options.cwd)).map_err(failed)?);
        }
    }
    found.extend(single.iter().map(|dir| Listing::read(fs, dir.clone()).map_err(|error| (dir.clone(), error))));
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
