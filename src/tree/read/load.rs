//! Reads every module under the given paths, and every module that those call.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use super::{
    assemble::{Libraries, assemble},
    context::Context,
    engines,
    engines::Walked,
    modules::Modules,
    packages::Fetch,
    relevance,
    relevance::Around,
    remote,
    remote::Sources,
    run_by_units, stacks, unit_modules,
    unit_modules::UnitEngine,
    unit_sources::UnitSources,
    units::Finder,
    unread_callers,
    variables::GivenVariables,
    walk,
    walk::Listing,
};
use crate::{
    model::{engine::Engine, finding::Finding, words::listed},
    os::{
        file_system::{FileSystem, Kind},
        parallel,
    },
    registry::ConfigError,
    tree::{
        excludes::Excludes,
        module::Relevance,
        whole::{JOURNAL, Tree},
    },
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
    /// What `assume-no-requirements` in the settings matches.
    pub without_requirements: &'a Excludes,
    /// provup's own cache, which holds modules too.
    pub cache_dir: Option<&'a Path>,
    /// Where in a module its test files are, besides its top.
    pub test_dir: &'a str,
    pub variables: &'a GivenVariables,
    /// `None` turns the fetching of modules off.
    pub fetch: Option<Fetch<'a>>,
    /// Whether that goes for what modules call too, and not only for what units run.
    pub fetches_calls: bool,
    /// What Terragrunt's `get_env` reads.
    pub environment: &'a HashMap<String, String>,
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
        without_requirements: options.without_requirements,
        data_dir: options.data_dir,
        backend_config: options.backend_config,
        test_dir: options.test_dir,
        cache: options.cache_dir.map(|dir| options.fs.real_once_made(&dir.join("v1"))),
        repositories: scope.iter().filter_map(|dir| options.fs.repository_around(dir)).map(PathBuf::from).collect(),
        scope,
    };
    let mut findings = Vec::new();
    let listings = list(options, &named, &context, &mut findings);
    let with_journal = listings.iter().filter(|(listing, _)| listing.has(JOURNAL));
    let journals = with_journal.map(|(listing, _)| listing.dir.join(JOURNAL)).collect();
    let mut sources = UnitSources::new(options.fetch);
    let Walked { modules, engine, tofu_clue, takes_tofu_from_path } =
        read_walked(listings, options, &mut sources, &context)?;
    if !modules.iter().any(|read| read.reading.module.relevance == Relevance::UnderPath) {
        return Err(LoadError::NoModules(listed(options.paths.iter().map(|path| path.display()))));
    }

    let mut modules = Modules::new(modules, findings, &context);
    modules.open(Vec::new());
    // Only the roots that matter have their remote modules fetched. A computed source may then make a child of one.
    let likely_tops = relevance::tops(&modules);
    let likely = relevance::find(&modules, &likely_tops, options.around, true);
    let to_follow: Vec<_> = modules.ids().filter(|id| likely_tops[id.0] && likely.is_kept[id.0]).collect();
    let fetch = options.fetch.filter(|_| options.fetches_calls);
    remote::follow(&mut modules, &to_follow, sources.packages, &Sources { fetch, variables: options.variables })?;
    let tops = relevance::tops(&modules);
    let relevant = relevance::find(&modules, &tops, options.around, false);

    let mut tree = Tree::empty(options.cwd.to_path_buf(), engine);
    tree.journals = journals;
    tree.engine_clue = tofu_clue;
    tree.takes_tofu_from_path = takes_tofu_from_path;
    let is_narrowed = tops.iter().zip(&relevant.is_kept).any(|(is_top, is_kept)| *is_top && !is_kept);
    tree.narrowed_to = is_narrowed.then(|| context.scope.clone());
    let mut held = run_by_units::hold_uncertain(&mut modules);
    held.extend(run_by_units::parents(&modules));
    if matches!(options.around, Around::AllCallers | Around::CallersAndReaders) {
        unread_callers::hold_possible_callees(&mut modules, &tops);
    }
    let libraries = Libraries { patterns: options.libraries, named: &context.scope, held };
    assemble(&mut tree, modules, &tops, &relevant, &libraries);
    tree.writable = context.scope.into_iter().chain(context.repositories).collect();
    Ok(tree)
}

/// The module of each directory, then that of each unit.
fn read_walked(
    mut listings: Vec<(Listing, Relevance)>,
    options: &Options,
    sources: &mut UnitSources,
    context: &Context,
) -> Result<Walked, ConfigError> {
    let finder = Finder {
        context,
        environment: options.environment,
        engine: options.engine.unwrap_or(Engine::Terraform),
        fetches_around: options.around != Around::Units,
    };
    let mut units = finder.find(&listings, sources)?;
    units.extend(listings.iter().filter_map(|listing| stacks::find(listing, context)));
    listings.retain(|(listing, _)| !listing.files.is_empty());

    let has_tofu = !units.is_empty() && unit_modules::is_tofu_on_path(options.environment, context);
    let choices = parallel::map(&units, |unit| unit_modules::engine(unit, has_tofu, context));
    let votes = units.iter().zip(&choices).filter_map(|(unit, choice)| match choice {
        UnitEngine::Shown(clue) if unit.is_under_path => Some((Some(clue.clone()), Relevance::UnderPath)),
        _ => None,
    });
    let mut walked = engines::read(listings, votes.collect(), options.engine, context);
    let mut with_engines = Vec::new();
    for (unit, choice) in units.into_iter().zip(choices) {
        let engine = match (options.engine, choice) {
            (Some(engine), _) | (None, UnitEngine::Shown((engine, _))) => engine,
            (None, UnitEngine::NotShown) => walked.engine,
            (None, UnitEngine::TofuOnPath) => {
                walked.takes_tofu_from_path |= unit.is_under_path;
                Engine::Tofu
            }
        };
        with_engines.push((unit, engine));
    }
    walked.modules.extend(unit_modules::read(with_engines, options.around, sources, context)?);
    Ok(walked)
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
    let is_cache = |dir: &Path| context.cache.as_deref() == Some(dir);
    // A hidden directory is never under PATH. A root there is part of its repository all the same, and a bump can reach it.
    let enters_hidden = options.around.is_for_a_bump() && !context.repositories.is_empty();
    let is_skipped = |dir: &Path| is_cache(dir) || (!enters_hidden && walk::is_hidden(dir));
    let is_excluded = |dir: &Path| is_cache(dir) || options.excludes.covers(dir, true);
    let is_left_out = |dir: &Path| is_skipped(dir) || is_excluded(dir);
    let mut found: Vec<_> =
        named.dirs.iter().filter(|dir| !is_excluded(dir)).flat_map(|dir| walk::walk(fs, dir, &is_left_out)).collect();
    found.extend(named.single.iter().map(|dir| Listing::read(fs, dir.clone()).map_err(|error| (dir.clone(), error))));

    let is_included = |listing: &Listing| {
        listing.files.is_empty()
            || listing.files.iter().any(|file| !options.excludes.covers(&listing.dir.join(&file.name), false))
    };
    let is_hidden = |dir: &Path| {
        enters_hidden && dir.ancestors().take_while(|it| !context.scope.contains(*it)).any(walk::is_hidden)
    };
    let mut listings = Vec::new();
    for found in found {
        match found {
            Ok(listing) if is_hidden(&listing.dir) => listings.push((listing, Relevance::Around)),
            Err((dir, _)) if is_hidden(&dir) => {}
            Ok(listing) if is_included(&listing) => listings.push((listing, Relevance::UnderPath)),
            Ok(_) => {}
            Err((dir, error)) => findings.push(context.unlistable(&dir, &error)),
        }
    }
    // A module that a unit runs is no root, and a unit's generated files must not be clashed with, even if it is excluded.
    let has_bare_module = listings.iter().any(|(listing, _)| !listing.files.is_empty() && !listing.has_other_runner());
    let (reads_modules, reads_excluded_modules) = match options.around {
        Around::Units if !has_bare_module => return sorted(listings),
        Around::Units => (false, false),
        Around::Callers => (true, false),
        Around::AllCallers | Around::CallersAndReaders | Around::Connected | Around::Everything => (true, true),
    };
    let enters_excluded = options.around != Around::Units && !options.excludes.is_empty();
    let mut around: BTreeSet<_> = context.repositories.iter().filter(|top| !named.dirs.contains(*top)).collect();
    if enters_excluded {
        around.extend(&named.dirs);
    }
    for top in around {
        for mut listing in
            walk::walk(fs, top, if enters_excluded { &is_skipped } else { &is_left_out }).into_iter().flatten()
        {
            if !reads_modules || (!reads_excluded_modules && (is_excluded(&listing.dir) || !is_included(&listing))) {
                listing.files.clear();
            }
            listings.push((listing, Relevance::Around));
        }
    }
    sorted(listings)
}

fn sorted(mut listings: Vec<(Listing, Relevance)>) -> Vec<(Listing, Relevance)> {
    // Of a directory that was found twice, the listing under PATH stays.
    listings.sort_by(|(a, _), (b, _)| a.dir.cmp(&b.dir));
    listings.dedup_by(|(a, _), (b, _)| a.dir == b.dir);
    listings
}
