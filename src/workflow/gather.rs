//! What every job starts from: the tree, and the facts, which grow as plans ask for more.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use super::{
    error::Result,
    fetch, inventory, load,
    load::{LoadScope, Registries},
    settings::Settings,
    ui::Ui,
};
use crate::{
    meaning::{Model, Sources},
    model::{
        address::Address,
        engine::{Engine, PerEngine},
        location::Location,
        lookup::Failure,
        package::PackageError,
        words::rough_duration,
    },
    os::{
        file_system::{Disk, FileSystem},
        overlay::Overlay,
    },
    plan::{
        analysis::Analysis,
        edit::change::Change,
        facts::known::{Inputs, Known},
    },
    registry::{Purpose, Registry},
    syntax::error::SyntaxError,
    tree,
    tree::{Around, Module, SourceFile, Tree},
};

pub struct Estate<'a> {
    pub settings: &'a Settings,
    pub ui: &'a dyn Ui,
    pub tree: Tree,
    /// What `tree` was read from.
    files: Overlay<'static>,
    environment: Arc<HashMap<String, String>>,
    known: Arc<PerEngine<Known>>,
    registries: Arc<Registries<'a>>,
    scope: LoadScope,
    /// The mirror being built, if any.
    mirror: Option<PathBuf>,
}

impl<'a> Estate<'a> {
    pub fn load(settings: &'a Settings, ui: &'a dyn Ui, scope: LoadScope) -> Result<Self> {
        Self::load_or(settings, ui, scope, None, None)
    }

    /// `stand_in` is taken if no code can be loaded.
    pub(super) fn load_or(
        settings: &'a Settings,
        ui: &'a dyn Ui,
        scope: LoadScope,
        stand_in: Option<Tree>,
        mirror: Option<PathBuf>,
    ) -> Result<Self> {
        let registries = Registries::new(settings);
        let tree = load::tree(&registries, &Disk, scope, ui).or_else(|error| stand_in.ok_or(error))?;
        match &tree.engine_clue {
            Some(clue) if tree.engine == Engine::Tofu => {
                ui.note(&format!("taking the engine to be tofu because of {clue}; --engine says otherwise"));
            }
            Some(clue) => ui.note(&format!("taking the engine to be tofu only where a root shows it, as {clue} does")),
            None => {}
        }
        if tree.takes_tofu_from_path {
            ui.note("taking the engine to be tofu for units that name none, since Terragrunt prefers the one on PATH; --engine says otherwise");
        }
        Self::new(settings, ui, tree, registries, scope, mirror)
    }

    /// For a mirror that is built from no code.
    pub(super) fn without_code(settings: &'a Settings, ui: &'a dyn Ui, mirror: PathBuf) -> Result<Self> {
        Self::new(settings, ui, settings.no_tree(), Registries::new(settings), LoadScope::LOCAL, Some(mirror))
    }

    fn new(
        settings: &'a Settings,
        ui: &'a dyn Ui,
        tree: Tree,
        registries: Registries<'a>,
        scope: LoadScope,
        mirror: Option<PathBuf>,
    ) -> Result<Self> {
        let known = PerEngine::try_new(|engine| -> Result<Known> {
            if !tree.uses(engine) {
                return Ok(Known::default());
            }
            let installation = registries.open(engine)?.installation();
            Ok(Known {
                policy: settings.policy(engine)?,
                inventory: inventory::find(settings, engine, installation, mirror.as_deref())?,
                is_offline: settings.offline,
                ..Known::default()
            })
        })?;
        Ok(Self {
            settings,
            ui,
            tree,
            files: Overlay::default(),
            environment: load::environment().into(),
            known: known.into(),
            registries: registries.into(),
            scope,
            mirror,
        })
    }

    /// The same facts, for the tree as it is after a write.
    pub(super) fn reload(self) -> Result<Self> {
        Ok(Self { tree: load::tree(&self.registries, &Disk, self.scope, self.ui)?, ..self })
    }

    /// The same facts, with the excluded roots that share code with PATH too. `None` if nothing is excluded.
    pub(super) fn with_excluded_roots(&self) -> Result<Option<Self>> {
        let scope = LoadScope { around: Around::AllCallers, ..self.scope };
        (!self.settings.excludes.is_empty()).then(|| self.read_again(Overlay::default(), scope)).transpose()
    }

    /// The same facts, with the roots elsewhere that run code under PATH too.
    pub(super) fn with_callers(&self) -> Result<Self> {
        self.read_again(Overlay::default(), LoadScope { around: Around::AllCallers, ..LoadScope::LOCAL })
    }

    /// The same facts, with whatever may read the outputs of the units under PATH. `None` if the tree has all that.
    pub fn with_readers(&self) -> Result<Option<Self>> {
        let scope = LoadScope { around: Around::CallersAndReaders, ..self.scope };
        (!self.is_whole_repository()).then(|| self.read_again(Overlay::default(), scope)).transpose()
    }

    /// The same facts, as if PATH also named every root that shares code with it, directly or through other roots. `None`
    /// if there is no such root, unless this tree `is_narrowed` to less than PATH.
    pub(super) fn with_connected_roots(&self, is_narrowed: bool) -> Result<Option<Self>> {
        if !is_narrowed && self.is_whole_repository() {
            return Ok(None);
        }
        let mut wider = self.read_again(Overlay::default(), LoadScope { around: Around::Connected, ..self.scope })?;
        Ok((wider.tree.take_in_around() || is_narrowed).then_some(wider))
    }

    fn is_whole_repository(&self) -> bool {
        let Settings { tops, excludes, .. } = self.settings;
        let is_whole =
            |top: &PathBuf| Disk.repository_around(top).is_none_or(|around| tops.iter().any(|it| it == around));
        excludes.is_empty() && tops.iter().all(is_whole)
    }

    /// The same facts, for the tree as it would be after `changes` to files that exist.
    pub(super) fn after(&self, changes: &[Change]) -> Result<Self> {
        let files = changes.iter().map(|change| (change.file.path().into(), change.after.clone())).collect();
        self.read_again(Overlay { below: &Disk, files }, self.scope)
    }

    fn read_again(&self, files: Overlay<'static>, scope: LoadScope) -> Result<Self> {
        Ok(Self {
            tree: load::tree(&self.registries, &files, scope, self.ui)?,
            files,
            scope,
            environment: self.environment.clone(),
            known: self.known.clone(),
            registries: self.registries.clone(),
            mirror: self.mirror.clone(),
            ..*self
        })
    }

    /// All the files of a module, override files last.
    pub(super) fn read_code(&self, module: &Module) -> std::result::Result<Vec<SourceFile>, (Location, SyntaxError)> {
        tree::read_code(&self.files, module, &self.settings.excludes)
    }

    pub(super) fn sources(&self) -> Sources<'_> {
        let Settings { excludes, libraries, test_dir, variables, .. } = self.settings;
        Sources { fs: &self.files, excludes, libraries, test_dir, variables, environment: &self.environment }
    }

    pub(super) fn model(&self) -> Model<'_> {
        Model::new(&self.tree, self.sources())
    }

    pub(super) fn registries(&self) -> &Registries<'a> {
        &self.registries
    }

    pub(super) fn inputs(&self) -> Inputs<'_> {
        Inputs { tree: &self.tree, known: &self.known }
    }

    pub(super) fn registry(&self, engine: Engine) -> Option<&Registry> {
        self.registries.get(engine)
    }

    /// The analysis of the run, with every lookup that bears on a source made. Later answers do not change it.
    pub(super) fn analyse(&self) -> Analysis<'_> {
        self.complete(|| Analysis::new(self.inputs()))
    }

    /// For a job that leaves the choice of providers to the engine, and so has no need to ask a registry.
    pub(super) fn analyse_without_lookups(&self) -> Analysis<'_> {
        Analysis::new(self.inputs())
    }

    /// Runs `plan` and fetches what it asked for, until it asks for nothing new. Returns its last result.
    pub(super) fn complete<T>(&self, plan: impl Fn() -> T) -> T {
        let purpose = self.mirror.as_deref().map_or(Purpose::Hashes, Purpose::Mirror);
        loop {
            let planned = plan();
            let learnt = Engine::ALL.map(|engine| {
                self.registry(engine)
                    .is_some_and(|registry| fetch::wanted(self.inputs().on(engine), registry, purpose, self.ui))
            });
            if !learnt.contains(&true) {
                return planned;
            }
        }
    }

    fn all_known(&self) -> impl Iterator<Item = &Known> {
        Engine::ALL.into_iter().map(|engine| &self.known[engine])
    }

    /// Says so if a version was chosen from a list that may have grown since.
    pub(super) fn note_cache_age(&self) {
        if let Some(age) = self.all_known().filter_map(|known| known.answers.greatest_age()).max() {
            self.ui.note(&format!("version lists are from the cache, the oldest from {} ago", rough_duration(age)));
        }
    }

    pub fn downloads(&self) -> usize {
        let packages = self.all_known().flat_map(|known| known.packages.iter());
        packages.filter(|(_, package)| package.as_ref().is_ok_and(|package| package.was_downloaded)).count()
    }

    /// The version lists that a host did not give.
    pub(super) fn failed_lookups(&self) -> impl Iterator<Item = (Address, &Failure)> {
        self.all_known().flat_map(|known| known.answers.failures())
    }

    /// Every request that a host did not answer, by the provider that it was about.
    pub(super) fn failures(&self) -> impl Iterator<Item = (Address, &Failure)> {
        let packages = self.all_known().flat_map(|known| known.packages.iter());
        let for_packages = packages.filter_map(|(request, result)| match result {
            Err(PackageError::Unavailable(failure)) => Some((request.id.address, failure)),
            _ => None,
        });
        self.failed_lookups().chain(for_packages)
    }
}
