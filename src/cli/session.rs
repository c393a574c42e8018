//! Turns flags, variables and `provup.toml` into the checked settings that a job starts from.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;

use super::{
    args::{Changes, Common, FailOn, LocalNamespace, Mapping, Move, Moves, PackageOptions, Platforms, selectable},
    config_file,
    config_file::ConfigFile,
    console::Console,
    engine_args::EngineArgs,
    error::{Error, Result},
};
use crate::{
    engine::variables::Variables,
    model::{
        platform::Platform,
        rule::{Rule, Severity},
        version::Version,
    },
    os::paths,
    plan::check::Level,
    tree::{Excludes, GivenVariables},
    workflow::{
        changes::ChangedSince,
        engines,
        error::Named,
        gather::Estate,
        load::LoadScope,
        mode::Mode,
        settings::{NamedPackages, Settings},
        turn,
        turn::Turn,
    },
};

/// Flags win over the environment, which wins over `provup.toml`.
pub struct Session<'a> {
    pub console: &'a Console,
    pub config: ConfigFile,
    pub settings: Settings,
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
        let meant = if paths.is_empty() { &[PathBuf::from(".")] } else { paths };
        let tops: Vec<_> = meant.iter().filter_map(|path| dunce::canonicalize(cwd.join(path)).ok()).collect();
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

        let mut libraries = Excludes::default();
        libraries.add(config.dir(), &settings.libraries).map_err(|cause| {
            Error::new(cause, "a pattern in `libraries` has the syntax of .gitignore, such as 'components/*'")
        })?;
        let mut without_requirements = Excludes::default();
        without_requirements.add(config.dir(), &settings.assume_no_requirements).map_err(|cause| {
            Error::new(
                cause,
                "a pattern in `assume-no-requirements` has the syntax of .gitignore, such as 'provider.tf'",
            )
        })?;
        let variable = |(name, value): (OsString, OsString)| {
            Some((name.to_str()?.strip_prefix("TF_VAR_")?.to_owned(), value.into_string().ok()?))
        };

        let cache_dir = (common.cache_dir.as_ref().map(|dir| cwd.join(dir)))
            .or_else(|| settings.cache_dir.as_ref().map(|dir| config.dir().join(dir)))
            .or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("provup")));
        let engine_variables = Variables { files: common.var_file.clone(), values: common.var.clone() };
        let variables = GivenVariables {
            environment: env::vars_os().filter_map(variable).collect(),
            files: engine_variables.default_files(&cwd),
            values: engine_variables.by_name(),
        };
        let settings = Settings {
            cwd,
            paths: paths.to_vec(),
            tops,
            excludes,
            libraries,
            without_requirements,
            fetch_modules: common.fetch_modules.or(settings.fetch_modules).unwrap_or(true),
            test_dir: common.test_directory.clone().or(settings.test_directory.clone()).unwrap_or("tests".to_owned()),
            variables,
            engine_variables,
            mapped_now: common.map.iter().map(|Mapping(name, _)| name.clone()).collect(),
            plugin_dirs: settings.plugin_dirs.iter().map(|dir| paths::joined(config.dir(), dir)).collect(),
            recipe_dirs: settings.recipes.iter().map(|dir| paths::joined(config.dir(), dir)).collect(),
            rules_off: settings
                .rules
                .iter()
                .filter(|(_, level)| **level == Level::Off)
                .map(|(rule, _)| *rule)
                .collect(),
            unread_module_level: settings.rules.get(&Rule::ModuleNotDownloaded).copied(),
            engine: common.engine.or(settings.engine),
            offline: common.offline.or(settings.offline).unwrap_or(false),
            cache_dir,
            map,
            local_namespace: settings.local_namespace.clone().map(|LocalNamespace(host, namespace)| (host, namespace)),
            allowed_versions: settings
                .allowed_versions
                .iter()
                .map(|(source, allowed)| (source.0.clone(), allowed.clone()))
                .collect(),
            ..Settings::default()
        };
        Ok(Self { console, config, settings })
    }

    /// Adds what bears on reading the tree: the backend's settings, and which engine `--engine-path` is.
    pub fn add_engine(&mut self, args: &EngineArgs) -> Result<()> {
        let Settings { cwd, backend_config, .. } = &mut self.settings;
        // A file is looked for from the working directory first, and otherwise in each root.
        *backend_config = args.backend_config.iter().map(|setting| paths::file_from(cwd, setting).into()).collect();
        self.add_engine_path(args.engine_path.as_deref())
    }

    pub fn add_engine_path(&mut self, path: Option<&Path>) -> Result<()> {
        let Settings { cwd, engine, .. } = &mut self.settings;
        if let Some(path) = path.filter(|_| engine.is_none()) {
            *engine = Some(engines::probe(cwd, path, Named::Engine)?.engine);
        }
        Ok(())
    }

    /// `fail-on` in the settings is for `check` alone, which takes it by itself.
    pub fn add_fail_on(&mut self, args: &FailOn) {
        self.settings.fails_on_warning = args.fail_on == Severity::Warning;
    }

    pub fn add_moves(&mut self, args: &Moves) {
        self.settings.moves = args.moves.iter().map(|Move(old, new)| (old.0.clone(), new.0.clone())).collect();
    }

    pub fn add_packages(&mut self, args: &PackageOptions) {
        self.settings.packages = NamedPackages {
            mirrors: args.from.clone(),
            plugin_dirs: args.plugin_dir.clone(),
            plugins: args.plugin.clone(),
            versions: args.versions.plugin_version.iter().cloned().collect(),
        };
    }

    /// For a command whose `--from` also takes a version, which this returns. A directory of that name comes first.
    pub fn add_packages_and_version(&mut self, args: &PackageOptions) -> Result<Option<Version>> {
        self.add_packages(args);
        let Settings { cwd, packages, .. } = &mut self.settings;
        let mut versions = BTreeSet::new();
        packages.mirrors.retain(|path| {
            let version = path.to_str().and_then(|text| selectable(text).ok()).filter(|_| !cwd.join(path).is_dir());
            version.map(|version| versions.insert(version)).is_none()
        });
        match versions.len() {
            0 | 1 => Ok(versions.pop_first()),
            _ => Err(Error::new("--from names more than one version", "name the one that the code was written for")),
        }
    }

    pub fn changed_since(&self, args: &Changes) -> Option<ChangedSince> {
        let reference = args.changed_since.clone().filter(|name| !name.is_empty())?;
        let mut settings_files = vec![self.config.file.clone()];
        settings_files.extend(self.config.settings.baseline.iter().map(|file| paths::joined(self.config.dir(), file)));
        // A file that was deleted may have been the nearest one.
        let starts = self.settings.tops.iter().chain([&self.settings.cwd]);
        let places = starts.flat_map(|start| start.ancestors()).map(|dir| dir.join(config_file::NAME));
        settings_files.extend(places.filter(|file| !file.exists()));
        Some(ChangedSince { reference, settings_files })
    }

    pub fn load(&self, scope: LoadScope) -> Result<Estate<'_>> {
        Ok(Estate::load(&self.settings, self.console, scope)?)
    }

    /// A run that writes first waits for its turn in the tree.
    pub fn load_for(&self, mode: Mode, scope: LoadScope) -> Result<(Estate<'_>, Option<Turn>)> {
        if mode != Mode::Write {
            return Ok((self.load(scope)?, None));
        }
        let (estate, turn) = turn::load(&self.settings, self.console, scope)?;
        Ok((estate, Some(turn)))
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
