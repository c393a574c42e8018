//! Reads every module under the given paths, and every module that those call.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    assemble::{Libraries, Units, assemble, has_terragrunt_states},
    context::Context,
    engines,
    engines::Walked,
    modules::Modules,
    packages::Fetch,
    relevance,
    relevance::Around,
    remote,
    remote::Sources,
    terragrunt::Unit,
    variables::GivenVariables,
    walk,
    walk::Listing,
};
use crate::{
    model::{engine::Engine, finding::Finding, location::Location, words::listed},
    os::file_system::{FileSystem, Kind},
    registry::ConfigError,
    tree::{excludes::Excludes, id::ModuleId, module::Relevance, whole::Tree},
};

pub struct Options<'a> {
    pub fs: &'a dyn FileSystem,
    pub paths: &'a [PathBuf],
    /// Absolute, with no links in it.
    pub cwd: &'a Path,
    pub engine: Option<Engine>,
    pub excludes: &'a Excludes,
    pub around: Around,
    /// What `libraries` in the settings matches.
    pub libraries: &'a Excludes,
    /// provup's own cache, which holds modules too.
    pub cache_dir: Option<&'a Path>,
    /// Where in a module its test files are, besides its top.
    pub test_dir: &'a str,
    pub variables: &'a GivenVariables,
    /// `None` turns the fetching of modules off.
    pub fetch: Option<Fetch<'a>>,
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
    #[error(transparent)]
    CliConfig(#[from] ConfigError),
}

pub fn load(options: &Options) -> Result<Tree, LoadError> {
    let named = Paths::resolve(options)?;
    let scope: HashSet<_> = named.dirs.iter().chain(&named.single).cloned().collect();
    let context = Context {
        fs: options.fs,
        cwd: options.cwd,
        excludes: options.excludes,
        data_dir: options.data_dir,
        backend_config: options.backend_config,
        test_dir: options.test_dir,
        repositories: scope.iter().filter_map(|dir| options.fs.repository_around(dir)).map(PathBuf::from).collect(),
        scope,
    };
    let mut findings = Vec::new();
    let mut listings = list(options, &named, &context, &mut findings);
    let units = read_units(&listings, &context, &mut findings);
    listings.retain(|(listing, _)| !listing.files.is_empty());
    let Walked { modules, engine, tofu_clue } = engines::read(listings, options.engine, &context);
    if !modules.iter().any(|read| read.reading.module.relevance == Relevance::UnderPath) {
        return Err(LoadError::NoModules(listed(options.paths.iter().map(|path| path.display()))));
    }

    let mut modules = Modules::new(modules, findings, &context);
    modules.open(Vec::new());
    let units = attach_units(&mut modules, &units);
    let find_tops = |modules: &Modules| {
        let is_run_by_units = |id: ModuleId| {
            units.get(&id).into_iter().flatten().any(|unit| has_terragrunt_states(&modules.list[id.0], unit))
        };
        relevance::tops(modules, is_run_by_units)
    };
    // Only the roots that matter have their remote modules fetched. A computed source may then make a child of one.
    let likely_tops = find_tops(&modules);
    let likely = relevance::find(&modules, &likely_tops, options.around, true);
    let to_follow: Vec<_> = modules.ids().filter(|id| likely_tops[id.0] && likely.is_kept[id.0]).collect();
    remote::follow(&mut modules, &to_follow, &Sources { fetch: options.fetch, variables: options.variables })?;
    let tops = find_tops(&modules);
    let relevant = relevance::find(&modules, &tops, options.around, false);

    let mut tree = Tree::empty(options.cwd.to_path_buf(), engine);
    tree.engine_clue = tofu_clue;
    assemble(
        &mut tree,
        modules,
        &tops,
        &relevant,
        units,
        &Libraries { patterns: options.libraries, named: &context.scope },
    );
    tree.writable = context.scope.into_iter().chain(context.repositories).collect();
    Ok(tree)
}

/// The real directories that PATH names.
struct Paths {
    dirs: BTreeSet<PathBuf>,
    /// A file stands for its module alone.
    single: BTreeSet<PathBuf>,
}

impl Paths {
    fn resolve(options: &Options) -> Result<Self, LoadError> {
        let fs = options.fs;
        let mut named = Self { dirs: BTreeSet::new(), single: BTreeSet::new() };
        for path in options.paths {
            let failed = |cause| LoadError::Path { path: path.clone(), cause };
            let full = options.cwd.join(path);
            if fs.kind(&full).map_err(failed)? == Kind::Directory {
                named.dirs.insert(fs.real(&full).map_err(failed)?);
            } else {
                named.single.insert(fs.real(full.parent().unwrap_or(options.cwd)).map_err(failed)?);
            }
        }
        Ok(named)
    }
}

/// The directories under PATH and around it, sorted.
fn list(options: &Options, named: &Paths, context: &Context, findings: &mut Vec<Finding>) -> Vec<(Listing, Relevance)> {
    let fs = options.fs;
    let cache = options.cache_dir.and_then(|dir| fs.real(&dir.join("v1")).ok());
    let is_cache = |dir: &Path| cache.as_deref() == Some(dir);
    let is_excluded = |dir: &Path| is_cache(dir) || options.excludes.covers(dir, true);
    let mut found: Vec<_> =
        named.dirs.iter().filter(|dir| !is_excluded(dir)).flat_map(|dir| walk::walk(fs, dir, &is_excluded)).collect();
    found.extend(named.single.iter().map(|dir| Listing::read(fs, dir.clone()).map_err(|error| (dir.clone(), error))));

    let is_included = |listing: &Listing| {
        listing.files.is_empty()
            || listing.files.iter().any(|file| !options.excludes.covers(&listing.dir.join(&file.name), false))
    };
    let mut listings = Vec::new();
    for found in found {
        match found {
            Ok(listing) if is_included(&listing) => listings.push((listing, Relevance::UnderPath)),
            Ok(_) => {}
            Err((dir, error)) => findings.push(context.unlistable(&dir, &error)),
        }
    }
    let reads_excluded =
        matches!(options.around, Around::AllCallers | Around::Everything) && !options.excludes.is_empty();
    let mut around: BTreeSet<_> = context
        .repositories
        .iter()
        .filter(|top| options.around != Around::Nothing && !named.dirs.contains(*top))
        .collect();
    if reads_excluded {
        around.extend(&named.dirs);
    }
    for top in around {
        let found = walk::walk(fs, top, if reads_excluded { &is_cache } else { &is_excluded }).into_iter().flatten();
        listings.extend(
            found.filter(|listing| reads_excluded || is_included(listing)).map(|listing| (listing, Relevance::Around)),
        );
    }
    // Of a directory that was found twice, the listing under PATH stays.
    listings.sort_by(|(a, _), (b, _)| a.dir.cmp(&b.dir));
    listings.dedup_by(|(a, _), (b, _)| a.dir == b.dir);
    listings
}

fn attach_units(modules: &mut Modules, units: &[Unit]) -> Units {
    let context = modules.context;
    let mut attached = Units::new();
    let mut adopted = HashMap::<ModuleId, BTreeSet<Location>>::new();
    for unit in units {
        for engine in Engine::ALL {
            if let Some(id) = unit.module.as_ref().and_then(|dir| modules.in_dir(dir, engine)) {
                let module = &mut modules.list[id.0].reading.module;
                attached.entry(id).or_default().push(unit.attach(module, adopted.entry(id).or_default(), context));
            }
            if let Some(id) = modules.in_dir(&unit.dir, engine) {
                modules.list[id.0].reading.module.text.copied_by = unit.copies_own_files();
            }
        }
    }
    attached
}

fn read_units(listings: &[(Listing, Relevance)], context: &Context, findings: &mut Vec<Finding>) -> Vec<Unit> {
    let read = |(listing, relevance): &(Listing, Relevance)| {
        Some((Unit::read(&listing.dir, listing.terragrunt_file()?, context), *relevance))
    };
    let mut units = Vec::new();
    for (unit, relevance) in listings.par_iter().filter_map(read).collect::<Vec<_>>() {
        match unit {
            Ok(unit) => units.push(unit),
            Err(finding) if relevance == Relevance::UnderPath => findings.push(finding),
            Err(_) => {}
        }
    }
    units
}
