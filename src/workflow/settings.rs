//! What the user has set for a run, wherever it was said, and reading the tree by it.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use elsa::sync::FrozenMap;

use super::{
    error::{Error, Result},
    ui::Ui,
};
use crate::{
    model::{
        address::{Address, Name, Source},
        constraint::Constraint,
        engine::Engine,
        host::Host,
        version::Version,
    },
    os::file_system::{Disk, FileSystem},
    plan::facts::policy::Policy,
    tree,
    tree::{Excludes, Tree},
};

/// A binary or release zip that the user gives for a provider.
#[derive(Clone, Debug)]
pub struct Plugin {
    pub source: Source,
    pub version: Option<Version>,
    pub file: PathBuf,
}

/// Packages on this machine that the user names.
#[derive(Clone, Default)]
pub struct NamedPackages {
    pub mirrors: Vec<PathBuf>,
    pub plugin_dirs: Vec<PathBuf>,
    pub plugins: Vec<Plugin>,
    /// The versions of plugin files that have none in their names.
    pub versions: BTreeMap<Name, Version>,
}

#[derive(Default)]
pub struct Settings {
    /// Absolute, with no links in it.
    pub cwd: PathBuf,
    /// Each PATH as it was given. With none, the working directory is meant.
    pub paths: Vec<PathBuf>,
    /// The real path of each that is meant.
    pub tops: Vec<PathBuf>,
    pub excludes: Excludes,
    /// The engine that the user has named.
    pub engine: Option<Engine>,
    pub offline: bool,
    pub cache_dir: Option<PathBuf>,
    /// Each `KEY=VALUE` or file that `init` gets as `-backend-config`.
    pub backend_config: Vec<OsString>,
    pub map: BTreeMap<Name, Source>,
    pub moves: Vec<(Source, Source)>,
    pub local_namespace: Option<(Host, Name)>,
    pub allowed_versions: Vec<(Source, Constraint)>,
    pub packages: NamedPackages,
}

impl Settings {
    pub(super) fn load(&self, ui: &dyn Ui) -> Result<Tree> {
        let tree = self.read(&[], self.engine, false)?;
        if let Some(clue) = &tree.engine_clue {
            ui.note(&format!("taking the engine to be tofu because of {clue}; --engine says otherwise"));
        }
        Ok(tree)
    }

    /// The tree as it is after a write.
    pub(super) fn reload(&self, before: &Tree) -> Result<Tree> {
        self.read(&[], Some(before.engine), false)
    }

    /// The whole repository around PATH with its excluded roots, unless that is no more than `load` reads.
    pub(super) fn load_surroundings(&self, engine: Engine) -> Result<Option<Tree>> {
        let repositories = self.tops.iter().filter_map(|top| Disk.repository_around(top)).map(PathBuf::from);
        let more = Vec::from_iter(repositories.filter(|top| !self.tops.contains(top)).collect::<BTreeSet<_>>());
        (!more.is_empty() || !self.excludes.is_empty()).then(|| self.read(&more, Some(engine), true)).transpose()
    }

    fn read(&self, more: &[PathBuf], engine: Option<Engine>, reads_excluded: bool) -> Result<Tree> {
        let data_dir = env::var_os("TF_DATA_DIR").filter(|dir| !dir.is_empty()).unwrap_or(".terraform".into());
        let named = if self.paths.is_empty() { &[PathBuf::from(".")] } else { &self.paths[..] };
        let options = tree::Options {
            fs: &Disk,
            paths: &[named, more].concat(),
            reads_excluded,
            cwd: &self.cwd,
            engine,
            excludes: &self.excludes,
            data_dir: Path::new(&data_dir),
            backend_config: &self.backend_config,
        };
        Ok(tree::load(&options)?)
    }

    /// For a job that reads no code.
    pub(super) fn no_tree(&self) -> Tree {
        Tree::empty(self.cwd.clone(), self.engine.unwrap_or(Engine::Terraform))
    }

    pub(super) fn policy(&self, engine: Engine) -> Result<Policy> {
        let mut moves = BTreeMap::new();
        for (old, new) in &self.moves {
            let earlier = moves.insert(old.on(engine).rehosted(engine), new.on(engine));
            if earlier.is_some_and(|other| other != new.on(engine)) {
                return Err(Error::AmbiguousMove(old.clone()));
            }
        }
        let is_chained = |(old, new): &(&Address, &Address)| {
            **old != new.rehosted(engine) && moves.contains_key(&new.rehosted(engine))
        };
        if let Some((_, new)) = moves.iter().find(is_chained) {
            return Err(Error::ChainedMove(new.source(engine)));
        }
        let map = FrozenMap::new();
        for (name, source) in &self.map {
            map.insert(name.clone(), Box::new(source.on(engine)));
        }
        Ok(Policy {
            map,
            moves,
            local_namespace: self.local_namespace.clone(),
            plugin_versions: self.packages.versions.clone(),
            allowed_versions: self
                .allowed_versions
                .iter()
                .map(|(source, allowed)| (source.on(engine), allowed.clone()))
                .collect(),
        })
    }
}
