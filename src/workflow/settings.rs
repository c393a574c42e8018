//! What the user has set for a run, wherever it was said.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    path::PathBuf,
};

use elsa::sync::FrozenMap;

use super::error::{Error, Result};
use crate::{
    engine::variables::Variables,
    model::{
        address::{Address, Name, Source},
        constraint::Constraint,
        engine::Engine,
        host::Host,
        module_fetch::{Caller, Fetcher},
        rule::Rule,
        version::Version,
    },
    plan::{check::Level, facts::policy::Policy},
    tree::{Excludes, GivenVariables, Tree},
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
    pub libraries: Excludes,
    /// The generated files that `assume-no-requirements` names.
    pub without_requirements: Excludes,
    pub fetch_modules: bool,
    pub test_dir: String,
    pub variables: GivenVariables,
    /// `--var-file` and `--var`, as the engine gets them.
    pub engine_variables: Variables,
    /// The engine that the user has named.
    pub engine: Option<Engine>,
    pub offline: bool,
    pub cache_dir: Option<PathBuf>,
    /// Each `KEY=VALUE` or file that `init` gets as `-backend-config`.
    pub backend_config: Vec<OsString>,
    pub map: BTreeMap<Name, Source>,
    /// The names that were mapped for this run alone, and so ought to be in use.
    pub mapped_now: Vec<Name>,
    pub moves: Vec<(Source, Source)>,
    pub local_namespace: Option<(Host, Name)>,
    pub allowed_versions: Vec<(Source, Constraint)>,
    pub packages: NamedPackages,
    /// Directories with plugins that serve every command.
    pub plugin_dirs: Vec<PathBuf>,
    /// How `module-not-downloaded` is graded, if the settings say.
    pub unread_module_level: Option<Level>,
    /// Directories with a team's own recipes.
    pub recipe_dirs: Vec<PathBuf>,
    pub rules_off: BTreeSet<Rule>,
    /// Whether a warning fails the run too.
    pub fails_on_warning: bool,
}

impl Settings {
    /// For a job that reads no code.
    pub(super) fn no_tree(&self) -> Tree {
        Tree::empty(self.cwd.clone(), self.engine.unwrap_or(Engine::Terraform))
    }

    /// For a release of a module that no root calls yet.
    pub(super) fn caller(&self) -> Caller {
        Caller { fetcher: Fetcher::Engine, dir: self.tops.first().unwrap_or(&self.cwd).clone() }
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
