//! What a command starts from: checked settings, the tree, and the registries' answers.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;

use super::{
    args::{Common, Mapping, Move, Platforms, PluginVersions},
    config_file::ConfigFile,
    console::Console,
    error::{Error, Result},
};
use crate::{
    model::{
        address::{Address, Name, Source},
        constraint::Constraint,
        engine::Engine,
        lookup::Answers,
        platform::Platform,
    },
    os::{
        file_system::{Disk, FileSystem},
        paths,
    },
    plan::Policy,
    registry,
    registry::Registry,
    tree,
    tree::{Excludes, Tree},
};

/// Flags win over the environment, which wins over `provup.toml`.
pub struct Session<'a> {
    pub console: &'a Console,
    pub cwd: PathBuf,
    paths: Vec<PathBuf>,
    /// The real path of each PATH.
    pub tops: Vec<PathBuf>,
    pub config: ConfigFile,
    pub engine: Option<Engine>,
    pub offline: bool,
    pub backend_config: Vec<std::ffi::OsString>,
    pub map: BTreeMap<Name, Source>,
    cache_dir: Option<PathBuf>,
    excludes: Excludes,
}

/// A comma-separated list from the environment.
fn listed_in(variable: &str) -> Vec<String> {
    let text = env::var(variable).unwrap_or_default();
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}

impl<'a> Session<'a> {
    pub fn new(common: &Common, paths: &[PathBuf], console: &'a Console) -> Result<Self> {
        let cwd = env::current_dir().and_then(dunce::canonicalize);
        let cwd = cwd.map_err(|cause| {
            Error::new(format!("cannot open the working directory: {cause}"), "change to one that exists")
        })?;
        let paths = if paths.is_empty() { vec![PathBuf::from(".")] } else { paths.to_vec() };
        let tops: Vec<_> = paths.iter().filter_map(|path| dunce::canonicalize(cwd.join(path)).ok()).collect();
        let shared =
            tops.first().and_then(|first| first.ancestors().find(|dir| tops.iter().all(|top| top.starts_with(dir))));
        let config = ConfigFile::find(common.config.as_deref(), &[shared.unwrap_or(&cwd), &cwd], &cwd)?;
        let settings = &config.settings;

        let mut map: BTreeMap<_, _> =
            settings.map.iter().map(|(name, source)| (name.clone(), source.0.clone())).collect();
        let parse = |text: &String| {
            text.parse().map_err(|cause| Error::new(format!("PROVUP_MAP: {cause}"), "write NAME=SOURCE,NAME=SOURCE"))
        };
        let from_environment: Vec<Mapping> = listed_in("PROVUP_MAP").iter().map(parse).collect::<Result<_>>()?;
        map.extend(
            from_environment.iter().chain(&common.map).map(|Mapping(name, source)| (name.clone(), source.0.clone())),
        );

        // A pattern on the command line may be relative to the working directory or to a PATH.
        let mut excludes = Excludes::default();
        let given = [listed_in("PROVUP_EXCLUDE"), common.exclude.clone()].concat();
        let bases: BTreeSet<&Path> =
            tops.iter().filter(|top| !given.is_empty() && top.is_dir()).chain([&cwd]).map(PathBuf::as_path).collect();
        for (base, patterns) in bases.into_iter().map(|base| (base, &given)).chain([(config.dir(), &settings.exclude)])
        {
            excludes.add(base, patterns).map_err(|cause| {
                Error::new(cause, "an exclude pattern has the syntax of .gitignore, such as 'archive/**'")
            })?;
        }

        let cache_dir = (common.cache_dir.as_ref().map(|dir| cwd.join(dir)))
            .or_else(|| settings.cache_dir.as_ref().map(|dir| config.dir().join(dir)))
            .or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("provup")));
        let (engine, offline) =
            (common.engine.or(settings.engine), common.offline.or(settings.offline).unwrap_or(false));
        Ok(Self {
            console,
            cwd,
            paths,
            tops,
            config,
            engine,
            offline,
            backend_config: Vec::new(),
            map,
            cache_dir,
            excludes,
        })
    }

    pub fn load(&self) -> Result<Tree> {
        self.load_for(self.engine)
    }

    pub fn load_for(&self, engine: Option<Engine>) -> Result<Tree> {
        self.read(&self.paths, engine, false)
    }

    /// The whole repository around PATH with its excluded roots, unless that is no more than `load` reads.
    pub fn load_surroundings(&self, engine: Engine) -> Result<Option<Tree>> {
        let repositories = self.tops.iter().filter_map(|top| Disk.repository_around(top)).map(PathBuf::from);
        let more: BTreeSet<_> = repositories.filter(|top| !self.tops.contains(top)).collect();
        let paths: Vec<_> = self.paths.iter().chain(&more).cloned().collect();
        (!more.is_empty() || !self.excludes.is_empty()).then(|| self.read(&paths, Some(engine), true)).transpose()
    }

    fn read(&self, paths: &[PathBuf], engine: Option<Engine>, reads_excluded: bool) -> Result<Tree> {
        let data_dir =
            env::var_os("TF_DATA_DIR").filter(|dir| !dir.is_empty()).map_or_else(|| ".terraform".into(), PathBuf::from);
        let options = tree::Options {
            paths,
            reads_excluded,
            cwd: &self.cwd,
            engine,
            excludes: &self.excludes,
            data_dir: &data_dir,
            backend_config: &self.backend_config,
        };
        let tree = tree::load(&options)?;
        if let Some(clue) = &tree.engine_clue {
            self.console.note(&format!("taking the engine to be tofu because of {clue}; --engine says otherwise"));
        }
        Ok(tree)
    }

    pub fn shown(&self, path: &Path) -> String {
        paths::relative(&paths::joined(&self.cwd, path), &self.cwd).to_string()
    }

    pub fn policy(&self, tree: &Tree, moves: &[Move], versions: &PluginVersions) -> Result<Policy> {
        let engine = tree.engine;
        let map = self.map.iter().map(|(name, source)| (name.clone(), source.on(engine))).collect();
        let local_namespace = self.config.settings.local_namespace.clone().map(|own| (own.0, own.1));
        let mut policy = Policy {
            map,
            moves: BTreeMap::new(),
            local_namespace,
            plugin_versions: versions.plugin_version.iter().cloned().collect(),
        };
        for Move(old, new) in moves {
            if policy
                .moves
                .insert(old.0.on(engine).rehosted(engine), new.0.on(engine))
                .is_some_and(|other| other != new.0.on(engine))
            {
                return Err(Error::new(
                    format!("--move sends {} to two places", old.0),
                    "give one destination for each source",
                ));
            }
        }
        let is_chained = |(old, new): &(&Address, &Address)| {
            **old != new.rehosted(engine) && policy.moves.contains_key(&new.rehosted(engine))
        };
        match policy.moves.iter().find(is_chained) {
            Some((_, new)) => Err(Error::new(
                format!("--move names {} as both OLD and NEW", new.source(engine)),
                "name the final source in each --move",
            )),
            None => Ok(policy),
        }
    }

    pub fn registry(&self, engine: Engine) -> Result<Registry> {
        // Offline, a damaged CLI configuration is no reason to stop.
        let config = registry::read_cli_config(engine)
            .or_else(|error| if self.offline { Ok(Default::default()) } else { Err(error) })?;
        Ok(Registry::new(engine, config, self.cache_dir.clone(), self.offline))
    }

    /// Fetches the next wave of answers. Returns whether there was anything to learn.
    pub fn look_up(&self, registry: &Registry, mut wanted: BTreeSet<Address>, answers: &mut Answers) -> bool {
        if wanted.is_empty() || !registry.can_answer() {
            return false;
        }
        // Legacy lookups go first: they decide which addresses matter, and bring their versions along.
        if wanted.iter().any(Address::is_legacy) {
            wanted.retain(Address::is_legacy);
        }
        let bar = (!registry.is_offline()).then(|| self.console.progress("Asking registries", wanted.len()));
        bar.iter().for_each(|bar| bar.tick());
        registry.look_up(wanted, answers, &|| bar.iter().for_each(|bar| bar.inc(1)));
        true
    }

    pub fn allowed_versions(&self, engine: Engine) -> BTreeMap<Address, Constraint> {
        self.config
            .settings
            .allowed_versions
            .iter()
            .map(|(source, constraint)| (source.0.on(engine), constraint.clone()))
            .collect()
    }

    pub fn no_tree(&self) -> Tree {
        Tree::empty(self.cwd.clone(), self.engine.unwrap_or(Engine::Terraform))
    }

    /// The platforms that the user has named, sorted.
    pub fn platforms(&self, given: &Platforms) -> Vec<Platform> {
        let named = if given.platform.is_empty() { &self.config.settings.platforms } else { &given.platform };
        named.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn platforms_or_current(&self, given: &Platforms) -> Vec<Platform> {
        Some(self.platforms(given)).filter(|named| !named.is_empty()).unwrap_or_else(|| vec![Platform::current()])
    }
}
