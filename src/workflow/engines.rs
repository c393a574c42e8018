//! Finds the engines, and runs them in many roots at once.

use std::{
    env,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{
        OnceLock,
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
        terragrunt::{Flags, Terragrunt},
        workdir::Workdir,
    },
    model::{
        engine::{Engine, PerEngine},
        version::Version,
    },
    os,
    os::places,
    plan::{analysis::RootView, state::replace::StatePlan},
    registry::{plugin_cache_dir, read_cli_config},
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
    let probed = locate(cwd, path).and_then(Program::probe);
    probed.map_err(|cause| Error::CannotRunEngine { named, path: path.to_path_buf(), cause })
}

/// The one that the user has named, or else any on PATH.
pub fn find_terragrunt(cwd: &Path, options: &EngineOptions) -> Result<Option<Terragrunt>> {
    let Some(path) = options.terragrunt_path.clone().or_else(|| places::on_path("terragrunt")) else { return Ok(None) };
    let probed = locate(cwd, &path).and_then(Terragrunt::probe);
    probed.map(Some).map_err(|cause| Error::CannotRunEngine { named: Named::Terragrunt, path, cause })
}

/// The flags for printed commands: those of the Terragrunt here, if a command is for a unit and there is one.
pub fn terragrunt_flags(tree: &Tree, states: &[StatePlan], options: &EngineOptions) -> Flags {
    let is_needed = states.iter().any(|state| !state.replace.is_empty() && tree[state.root].unit().is_some());
    let found = is_needed.then(|| find_terragrunt(&tree.cwd, options).ok().flatten()).flatten();
    found.map(|terragrunt| terragrunt.flags).unwrap_or_default()
}

pub(super) struct Engines<'a> {
    settings: &'a Settings,
    ui: &'a dyn Ui,
    options: &'a EngineOptions,
    /// Each is looked for when a root first needs it.
    programs: PerEngine<OnceLock<Program>>,
    /// Those that units name for themselves. `None` if one cannot be run.
    of_units: FrozenMap<PathBuf, Box<Option<Program>>>,
    terragrunt: OnceLock<Terragrunt>,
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
            programs: PerEngine::default(),
            of_units: FrozenMap::new(),
            terragrunt: OnceLock::new(),
            has_dependencies: AtomicBool::new(false),
            old,
        })
    }

    pub fn program(&self, engine: Engine) -> Result<&Program> {
        if let Some(program) = self.programs[engine].get() {
            return Ok(program);
        }
        let path =
            self.options.path.clone().or_else(|| places::on_path(engine.program())).ok_or(Error::NoEngine(engine))?;
        let program = probe(&self.settings.cwd, &path, Named::Engine)?;
        if program.engine != engine {
            return Err(Error::OtherEngine { path, found: program.engine, wanted: engine });
        }
        if program.version < Version::new(0, 13, 0) {
            return Err(Error::EngineTooOld { path, engine, version: program.version });
        }
        Ok(self.programs[engine].get_or_init(|| program))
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
            programs[tree.engine] = Some(self.program(tree.engine)?);
        }
        Ok(programs)
    }

    /// A unit keeps the program that it names, unless that is too old or the user has named another.
    pub fn program_for(&self, root: &Root, engine: Engine) -> Result<&Program> {
        let named = root.unit().and_then(|unit| unit.binary.as_deref()).filter(|_| self.options.path.is_none());
        let own = named.and_then(|name| locate(&root.dir, Path::new(name)).ok()).and_then(|path| {
            let probe = || self.of_units.insert(path.clone(), Box::new(Program::probe(path.clone()).ok()));
            self.of_units.get(&path).unwrap_or_else(probe).as_ref()
        });
        let fits = |program: &&Program| program.engine == engine && program.version >= Version::new(0, 13, 0);
        own.filter(fits).map_or_else(|| self.program(engine), Ok)
    }

    fn terragrunt_for(&self, root: &Root) -> Result<Option<&Terragrunt>> {
        let Some(unit) = root.unit() else { return Ok(None) };
        self.has_dependencies.fetch_or(!unit.dependencies.is_empty(), Ordering::Relaxed);
        if let Some(terragrunt) = self.terragrunt.get() {
            return Ok(Some(terragrunt));
        }
        let found = find_terragrunt(&self.settings.cwd, self.options)?;
        let found = found.ok_or_else(|| Error::NoTerragrunt(root.path.to_string()))?;
        Ok(Some(self.terragrunt.get_or_init(|| found)))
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
        Ok(Workdir {
            program: self.program_for(view.root, engine)?,
            terragrunt: self.terragrunt_for(view.root)?,
            module: view.module,
            root: view.root,
            cwd: &self.settings.cwd,
            variables: &self.settings.engine_variables,
            backend_config: &self.settings.backend_config,
            needs: view.needs.keys().cloned().collect(),
            scratch: None,
        })
    }

    fn jobs(&self) -> usize {
        // The engine's shared plugin cache is not safe for two `init`s at once.
        let has_cache = |&engine: &Engine| plugin_cache_dir(&read_cli_config(engine).unwrap_or_default()).is_some();
        let shares_cache = Engine::ALL
            .iter()
            .filter(|&&engine| self.programs[engine].get().is_some() || !self.of_units.is_empty())
            .any(has_cache);
        let shares_data = env::var_os("TF_DATA_DIR").is_some_and(|dir| Path::new(&dir).is_absolute());
        if shares_cache || shares_data || self.has_dependencies.load(Ordering::Relaxed) {
            1
        } else {
            self.options.jobs.get()
        }
    }

    pub fn each<T: Sync, R: Send>(&self, label: &'static str, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let progress = self.ui.progress(label, items.len());
        os::in_parallel(items, self.jobs(), |item| {
            let result = work(item);
            progress.step();
            result
        })
    }
}
