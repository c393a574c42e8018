//! Finds the engines, and runs them in many roots at once.

use std::{
    collections::BTreeSet,
    env,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::{
    error::{Error, Named, Result},
    settings::Settings,
    ui::Ui,
};
use crate::{
    engine::{program::Program, workdir::Workdir},
    model::{
        engine::{Engine, PerEngine},
        version::Version,
    },
    os,
    os::places,
    plan::analysis::RootView,
    registry::{plugin_cache_dir, read_cli_config},
    tree::Tree,
};

#[derive(Clone)]
pub struct EngineOptions {
    /// The engine's program, in place of the one on PATH.
    pub path: Option<PathBuf>,
    /// The engine that wrote the states.
    pub old_path: Option<PathBuf>,
    pub jobs: NonZeroUsize,
}

/// Asks the program that the user has named what it is. A bare name is also looked for on PATH.
pub fn probe(cwd: &Path, path: &Path, named: Named) -> Result<Program> {
    let on_path = || places::on_path(path.to_str().filter(|_| path.components().count() == 1)?);
    let found = Some(cwd.join(path)).filter(|path| path.is_file()).or_else(on_path);
    let probed = found.ok_or("there is no such file".to_owned()).and_then(|path| Program::probe(cwd.join(path)));
    probed.map_err(|cause| Error::CannotRunEngine { named, path: path.to_path_buf(), cause })
}

pub(super) struct Engines<'a> {
    settings: &'a Settings,
    ui: &'a dyn Ui,
    options: &'a EngineOptions,
    /// Each is looked for when a root first needs it.
    programs: PerEngine<OnceLock<Program>>,
    pub old: Option<Program>,
}

impl<'a> Engines<'a> {
    pub fn new(settings: &'a Settings, ui: &'a dyn Ui, options: &'a EngineOptions) -> Result<Self> {
        let old = options.old_path.as_ref().map(|path| probe(&settings.cwd, path, Named::OldEngine)).transpose()?;
        Ok(Self { settings, ui, options, programs: PerEngine::default(), old })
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
        let mut needed: BTreeSet<_> = tree.roots().filter(|root| root.has_state()).map(|root| root.engine).collect();
        if needed.is_empty() {
            needed.insert(tree.engine);
        }
        PerEngine::try_new(|engine| needed.contains(&engine).then(|| self.program(engine)).transpose())
    }

    pub fn workdir<'w>(&'w self, view: &RootView<'w>) -> Result<Workdir<'w>> {
        self.workdir_with(view, view.root.engine)
    }

    pub fn workdir_with<'w>(&'w self, view: &RootView<'w>, engine: Engine) -> Result<Workdir<'w>> {
        Ok(Workdir {
            program: self.program(engine)?,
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
        let shares_cache = Engine::ALL.iter().filter(|&&engine| self.programs[engine].get().is_some()).any(has_cache);
        let shares_data = env::var_os("TF_DATA_DIR").is_some_and(|dir| Path::new(&dir).is_absolute());
        if shares_cache || shares_data { 1 } else { self.options.jobs.get() }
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
