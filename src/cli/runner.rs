//! Finding the engine, and running it in many roots at once.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use super::{
    error::{Error, Result},
    session::Session,
};
use crate::{
    apply::{engine::Program, workdir::Workdir},
    model::{engine::Engine, version::Version},
    os,
    os::{paths, places},
    plan::analysis::RootView,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// The engine's program [default: terraform or tofu on PATH]
    #[arg(long, env = "PROVUP_ENGINE_PATH", value_name = "PATH")]
    pub engine_path: Option<PathBuf>,
    /// Passed on to init as -backend-config; repeatable
    #[arg(long, value_name = "KEY=VALUE|FILE")]
    backend_config: Vec<OsString>,
    /// How many roots to work on at once
    #[arg(short, long, env = "PROVUP_JOBS", default_value = "4", value_name = "N")]
    jobs: std::num::NonZeroUsize,
}

fn locate(cwd: &Path, named: &Path) -> Option<PathBuf> {
    let on_path = || (named.components().count() == 1).then(|| places::on_path(named.to_str()?))?;
    Some(cwd.join(named)).filter(|path| path.is_file()).or_else(on_path).map(|path| cwd.join(path))
}

/// The program that `flag` names.
pub fn probe(cwd: &Path, named: &Path, flag: &str) -> Result<Program> {
    let probed = locate(cwd, named).ok_or("there is no such file".to_owned()).and_then(Program::probe);
    probed.map_err(|cause| {
        Error::new(format!("cannot run the engine {}: {cause}", named.display()), format!("check {flag}"))
    })
}

impl EngineArgs {
    /// Tells the session what bears on reading the tree: the backend's settings, and which engine `--engine-path` is.
    pub fn inform(&self, session: &mut Session) -> Result<()> {
        // A file is looked for from the working directory first, and otherwise in each root.
        session.backend_config = self
            .backend_config
            .iter()
            .map(|setting| paths::file_from(&session.cwd, setting).into_os_string())
            .collect();
        if let Some(path) = self.engine_path.as_ref().filter(|_| session.engine.is_none()) {
            session.engine = Some(probe(&session.cwd, path, "--engine-path")?.engine);
        }
        Ok(())
    }
}

pub struct Runner<'a> {
    session: &'a Session<'a>,
    pub program: Program,
    jobs: usize,
}

impl<'a> Runner<'a> {
    pub fn new(session: &'a Session, args: &EngineArgs, engine: Engine) -> Result<Self> {
        let missing = || {
            Error::new(
                format!("cannot find `{engine}` on PATH"),
                "install it, name it with --engine-path, or choose the other with --engine",
            )
        };
        let path = args.engine_path.clone().or_else(|| places::on_path(engine.program())).ok_or_else(missing)?;
        let program = probe(&session.cwd, &path, "--engine-path")?;
        if program.engine != engine {
            return Err(Error::new(
                format!("{} is {}, not {engine}", path.display(), program.engine),
                format!("pass --engine {}", program.engine),
            ));
        }
        if program.version < Version::new(0, 13, 0) {
            let message =
                format!("{} is {engine} {}, which knows no provider addresses", path.display(), program.version);
            return Err(Error::new(message, "name 0.13 or later with --engine-path, and this one with --old-engine"));
        }
        // The engine's shared plugin cache is not safe for two `init`s at once.
        let shares_cache = std::env::var_os("TF_PLUGIN_CACHE_DIR").is_some_and(|dir| !dir.is_empty());
        let shares_data = std::env::var_os("TF_DATA_DIR").is_some_and(|dir| Path::new(&dir).is_absolute());
        let jobs = if shares_cache || shares_data { 1 } else { args.jobs.get() };
        Ok(Self { session, program, jobs })
    }

    pub fn workdir<'w>(&'w self, view: &RootView<'w>) -> Workdir<'w> {
        let (needs, dir) = (view.needs.keys().cloned().collect(), view.module.dir.clone());
        Workdir {
            program: &self.program,
            module: view.module,
            root: view.root,
            backend_config: &self.session.backend_config,
            needs,
            dir,
        }
    }

    pub fn each<T: Sync, R: Send>(&self, label: &'static str, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let bar = self.session.console.progress(label, items.len());
        bar.tick();
        os::in_parallel(items, self.jobs, |item| {
            let result = work(item);
            bar.inc(1);
            result
        })
    }
}
