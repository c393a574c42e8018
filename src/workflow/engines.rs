//! Finds the engines, and runs them in many roots at once.

use std::{
    collections::BTreeSet,
    env,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use elsa::sync::FrozenMap;

use super::{
    error::{Error, Named, Result},
    settings::Settings,
    ui::Ui,
};
use crate::{
    engine::{
        program::Program,
        providers::SharedProviders,
        shim,
        terragrunt::{Flags, Terragrunt},
        workdir::Workdir,
    },
    model::{
        engine::{Engine, PerEngine},
        package::Place,
        version::Version,
    },
    os::{parallel, places},
    plan::{analysis::RootView, state::replace::StatePlan},
    tree::{Root, Tree},
};

#[derive(Clone)]
pub struct EngineOptions {
    /// The engine's program, in place of the one on PATH.
    pub path: Option<PathBuf>,
    /// The engine that wrote the states.
    pub old_path: Option<PathBuf>,
    pub terragrunt_path: Option<PathBuf>,
    pub jobs: NonZeroUsize,
}

/// The program that the user has named. A bare name is also looked for on PATH.
fn locate(cwd: &Path, path: &Path) -> std::result::Result<PathBuf, String> {
    let on_path = || places::on_path(path.to_str().filter(|_| path.components().count() == 1)?);
    let found = Some(cwd.join(path)).filter(|path| path.is_file()).or_else(on_path);
    found.map(|path| cwd.join(path)).ok_or("there is no such file".to_owned())
}

/// Asks the program that the user has named what it is.
pub fn probe(cwd: &Path, path: &Path, named: Named) -> Result<Program> {
    let probed = locate(cwd, path).and_then(|found| Program::probe(found, cwd));
    probed.map_err(|cause| Error::CannotRunEngine { named, path: path.to_path_buf(), cause })
}

/// The one that the user has named, or else any on PATH, as it is in `root`.
fn find_terragrunt(cwd: &Path, options: &EngineOptions, root: &Root) -> Result<Option<Terragrunt>> {
    let Some(path) = options.terragrunt_path.clone().or_else(|| places::on_path("terragrunt")) else { return Ok(None) };
    let probed = locate(cwd, &path).and_then(|found| Terragrunt::probe(found, existing_dir(root)));
    probed.map(Some).map_err(|cause| Error::CannotRunEngine { named: Named::Terragrunt, path, cause })
}

/// A stack's unit may have no directory yet.
fn existing_dir(root: &Root) -> &Path {
    root.dir.ancestors().find(|dir| dir.is_dir()).unwrap_or(&root.dir)
}

/// The flags for printed commands: those of the Terragrunt here, if a command is for a unit and there is one.
pub fn terragrunt_flags(tree: &Tree, states: &[StatePlan], options: &EngineOptions) -> Flags {
    let mut pending = states.iter().filter(|state| !state.replace.is_empty()).map(|state| &tree[state.root]);
    let unit = pending.find(|root| root.unit().is_some());
    let found = unit.and_then(|root| find_terragrunt(&tree.cwd, options, root).ok().flatten());
    found.map(|terragrunt| terragrunt.flags).unwrap_or_default()
}

/// `Err` says why the program cannot be run.
type Probed = std::result::Result<Program, String>;

pub(super) struct Engines<'a> {
    settings: &'a Settings,
    ui: &'a dyn Ui,
    options: &'a EngineOptions,
    /// Each is asked what it is when a root first needs it: by its path, and by the directory of the root's version files.
    programs: FrozenMap<(PathBuf, Option<PathBuf>), Box<Probed>>,
    /// By the directory of the unit's version files.
    terragrunts: FrozenMap<Option<PathBuf>, Box<Terragrunt>>,
    providers: SharedProviders,
    /// Whether a root's engine has a plugin cache, which is not safe for two `init`s at once.
    shares_plugin_cache: AtomicBool,
    /// Whether Terragrunt would run the engine in one unit on behalf of another.
    has_dependencies: AtomicBool,
    pub old: Option<Program>,
}

impl<'a> Engines<'a> {
    pub fn new(settings: &'a Settings, ui: &'a dyn Ui, options: &'a EngineOptions) -> Result<Self> {
        let old = options.old_path.as_ref().map(|path| probe(&settings.cwd, path, Named::OldEngine)).transpose()?;
        Ok(Self {
            settings,
            ui,
            options,
            programs: FrozenMap::new(),
            terragrunts: FrozenMap::new(),
            providers: SharedProviders::new(settings.cache_dir.clone()),
            shares_plugin_cache: AtomicBool::new(false),
            has_dependencies: AtomicBool::new(false),
            old,
        })
    }

    fn probe_in(&self, path: PathBuf, dir: &Path) -> &Probed {
        let key = (path.clone(), shim::version_dir(dir).map(PathBuf::from));
        self.programs.get(&key).unwrap_or_else(|| self.programs.insert(key, Box::new(Program::probe(path, dir))))
    }

    /// The one that the user has named, or else the one on PATH, as it is in `dir`.
    fn program(&self, engine: Engine, dir: &Path) -> Result<&Program> {
        let path =
            self.options.path.clone().or_else(|| places::on_path(engine.program())).ok_or(Error::NoEngine(engine))?;
        let probed = locate(&self.settings.cwd, &path)
            .and_then(|found| self.probe_in(found, dir).as_ref().map_err(String::clone));
        let program =
            probed.map_err(|cause| Error::CannotRunEngine { named: Named::Engine, path: path.clone(), cause })?;
        if program.engine != engine {
            return Err(Error::OtherEngine { path, found: program.engine, wanted: engine });
        }
        if program.version < Version::new(0, 13, 0) {
            return Err(Error::EngineTooOld { path, engine, version: program.version.clone() });
        }
        Ok(program)
    }

    /// The program of each engine that runs a root with a state, or else of the tree's.
    pub fn for_tree(&self, tree: &Tree) -> Result<PerEngine<Option<&Program>>> {
        let mut programs = PerEngine::<Option<&Program>>::default();
        for root in tree.roots().filter(|root| root.has_state()) {
            self.terragrunt_for(root)?;
            let program = self.program_for(root, root.engine)?;
            programs[root.engine].get_or_insert(program);
        }
        if Engine::ALL.iter().all(|&engine| programs[engine].is_none()) {
            let root = tree.roots().find(|root| root.engine == tree.engine);
            programs[tree.engine] = Some(self.program(tree.engine, root.map_or(&tree.cwd, existing_dir))?);
        }
        Ok(programs)
    }

    /// A unit keeps the program that it names, unless that is too old or the user has named another.
    pub fn program_for(&self, root: &Root, engine: Engine) -> Result<&Program> {
        let named = root.unit().and_then(|unit| unit.binary.as_deref()).filter(|_| self.options.path.is_none());
        let dir = existing_dir(root);
        let own = named.and_then(|name| locate(&root.dir, Path::new(name)).ok());
        let own = own.and_then(|path| self.probe_in(path, dir).as_ref().ok());
        let fits = |program: &&Program| program.engine == engine && program.version >= Version::new(0, 13, 0);
        own.filter(fits).map_or_else(|| self.program(engine, dir), Ok)
    }

    fn terragrunt_for(&self, root: &Root) -> Result<Option<&Terragrunt>> {
        let Some(unit) = root.unit() else { return Ok(None) };
        self.has_dependencies.fetch_or(!unit.dependencies.is_empty(), Ordering::Relaxed);
        let key = shim::version_dir(&root.dir).map(PathBuf::from);
        if let Some(terragrunt) = self.terragrunts.get(&key) {
            return Ok(Some(terragrunt));
        }
        let found = find_terragrunt(&self.settings.cwd, self.options, root)?;
        let found = found.ok_or_else(|| Error::NoTerragrunt(root.path.to_string()))?;
        Ok(Some(self.terragrunts.insert(key, Box::new(found))))
    }

    /// One for each root, in an order in which they can be run.
    pub fn workdirs<'w>(&'w self, views: &[&RootView<'w>]) -> Result<Vec<Workdir<'w>>> {
        let mut workdirs: Vec<_> = views.iter().map(|view| self.workdir(view)).collect::<Result<_>>()?;
        if let Some(view) = views.first() {
            view.facts.tree.put_dependencies_first(&mut workdirs, |workdir| workdir.root.id);
        }
        Ok(workdirs)
    }

    pub fn workdir<'w>(&'w self, view: &RootView<'w>) -> Result<Workdir<'w>> {
        self.workdir_with(view, view.root.engine)
    }

    pub fn workdir_with<'w>(&'w self, view: &RootView<'w>, engine: Engine) -> Result<Workdir<'w>> {
        self.shares_plugin_cache.fetch_or(self.providers.users_plugin_cache(engine).is_some(), Ordering::Relaxed);
        let local = view.facts.inventory.packages.iter().chain(&view.root.plugins);
        let local = local.filter(|package| matches!(package.place, Place::Implicit | Place::Configured));
        let overridden = view.needs.keys().filter(|address| view.facts.is_overridden(address));
        let local: BTreeSet<_> = local.filter_map(|package| package.address.as_ref()).chain(overridden).collect();
        Ok(Workdir {
            program: self.program_for(view.root, engine)?,
            terragrunt: self.terragrunt_for(view.root)?,
            module: view.module,
            root: view.root,
            cwd: &self.settings.cwd,
            variables: &self.settings.engine_variables,
            backend_config: &self.settings.backend_config,
            needs: view.needs.keys().cloned().collect(),
            local_providers: local.into_iter().cloned().collect(),
            shared_providers: &self.providers,
            secrets: Arc::default(),
            scratch: None,
        })
    }

    fn jobs(&self) -> usize {
        let shares_cache = self.shares_plugin_cache.load(Ordering::Relaxed);
        let shares_data = env::var_os("TF_DATA_DIR").is_some_and(|dir| Path::new(&dir).is_absolute());
        if shares_cache || shares_data || self.has_dependencies.load(Ordering::Relaxed) {
            1
        } else {
            self.options.jobs.get()
        }
    }

    /// Like `each`, and the progress bar names the roots under way.
    pub fn each_root<R: Send>(&self, label: &str, roots: &[Workdir], work: impl Fn(&Workdir) -> R + Sync) -> Vec<R> {
        let progress = self.ui.progress(label, roots.len());
        parallel::map_on_threads(roots, self.jobs(), |workdir| {
            let end = progress.begin(&workdir.root.path);
            let result = work(workdir);
            end();
            progress.step();
            result
        })
    }

    pub fn each<T: Sync, R: Send>(&self, label: &'static str, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let progress = self.ui.progress(label, items.len());
        parallel::map_on_threads(items, self.jobs(), |item| {
            let result = work(item);
            progress.step();
            result
        })
    }
}
