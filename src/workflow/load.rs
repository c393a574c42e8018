//! Reads the tree, and fetches the modules that it calls on the way.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::{error::Result, settings::Settings, ui::Ui};
use crate::{
    model::{
        engine::{Engine, PerEngine},
        module_fetch::{FetchedModule, ModuleError, ModuleRequest},
    },
    os::file_system::{Disk, FileSystem},
    os::parallel,
    registry::{ConfigError, Registry, read_cli_config},
    syntax::cli_config::CliConfig,
    tree,
    tree::{Around, Fetch, ReleaseTree, Requests, RootId, Tree, Wiring},
};

pub(super) const PARALLEL_MODULES: usize = 12;

/// The registry client of each engine. It is made when it is first needed, and serves the whole run.
pub(super) struct Registries<'a> {
    settings: &'a Settings,
    open: PerEngine<OnceLock<Registry>>,
}

impl<'a> Registries<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, open: PerEngine::default() }
    }

    pub fn open(&self, engine: Engine) -> std::result::Result<&Registry, ConfigError> {
        if let Some(registry) = self.open[engine].get() {
            return Ok(registry);
        }
        let Settings { offline, cache_dir, .. } = self.settings;
        let config = match read_cli_config(engine) {
            // Offline, a damaged CLI configuration is no reason to stop.
            Err(_) if *offline => CliConfig::default(),
            config => config?,
        };
        Ok(self.open[engine].get_or_init(|| Registry::new(engine, config, cache_dir.clone(), *offline)))
    }

    pub fn get(&self, engine: Engine) -> Option<&Registry> {
        self.open[engine].get()
    }

    fn fetch(
        &self,
        requests: &Requests,
        ui: Option<&dyn Ui>,
    ) -> std::result::Result<Vec<std::result::Result<FetchedModule, ModuleError>>, ConfigError> {
        let mut jobs = Vec::new();
        for (engine, request, caller) in requests {
            jobs.push((self.open(*engine)?, request, caller));
        }
        let Some(ui) = ui.filter(|_| !self.settings.offline && !jobs.is_empty()) else {
            return Ok(jobs.iter().map(|(registry, request, caller)| registry.module(request, caller)).collect());
        };
        let progress = ui.progress("Fetching modules", jobs.len());
        Ok(parallel::map_on_threads(&jobs, PARALLEL_MODULES, |(registry, request, caller)| {
            let module = registry.module(request, caller);
            progress.step();
            module
        }))
    }
}

/// What a job reads besides the modules under PATH.
#[derive(Clone, Copy)]
pub struct LoadScope {
    pub around: Around,
    pub fetches_modules: bool,
}

impl LoadScope {
    pub const USUAL: Self = Self { around: Around::Units, fetches_modules: true };
    /// For a job that leaves the code to the engine.
    pub const LOCAL: Self = Self { fetches_modules: false, ..Self::USUAL };

    pub const fn with(around: Around) -> Self {
        Self { around, ..Self::USUAL }
    }
}

pub(super) fn tree(registries: &Registries, fs: &dyn FileSystem, scope: LoadScope, ui: &dyn Ui) -> Result<Tree> {
    let fetch = |requests: &Requests| registries.fetch(requests, Some(ui));
    Ok(with_options(registries.settings, fs, scope, &fetch, tree::load)?)
}

/// One release of a module, with all that it calls.
pub(super) fn release(registries: &Registries, engine: Engine, request: ModuleRequest) -> Result<ReleaseTree> {
    let fetch = |requests: &Requests| registries.fetch(requests, None);
    let load = |options: &tree::Options| tree::load_release(options, engine, request);
    Ok(with_options(registries.settings, &Disk, LoadScope::USUAL, &fetch, load)?)
}

pub(super) fn wirings(tree: &Tree) -> BTreeMap<RootId, Wiring> {
    tree::read_wirings(&Disk, &environment(), tree)
}

pub(super) fn environment() -> HashMap<String, String> {
    let as_text = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    env::vars_os().filter_map(as_text).collect()
}

fn with_options<T>(
    settings: &Settings,
    fs: &dyn FileSystem,
    scope: LoadScope,
    fetch: Fetch,
    load: impl FnOnce(&tree::Options) -> T,
) -> T {
    let data_dir = env::var_os("TF_DATA_DIR").filter(|dir| !dir.is_empty()).unwrap_or(".terraform".into());
    let options = tree::Options {
        fs,
        paths: if settings.paths.is_empty() { &[PathBuf::from(".")] } else { &settings.paths },
        cwd: &settings.cwd,
        engine: settings.engine,
        excludes: &settings.excludes,
        around: scope.around,
        libraries: &settings.libraries,
        without_requirements: &settings.without_requirements,
        cache_dir: settings.cache_dir.as_deref(),
        test_dir: &settings.test_dir,
        variables: &settings.variables,
        fetch: settings.fetch_modules.then_some(fetch),
        fetches_calls: scope.fetches_modules,
        environment: &environment(),
        data_dir: Path::new(&data_dir),
        backend_config: &settings.backend_config,
    };
    load(&options)
}
