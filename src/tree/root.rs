//! One root: where it is run and by what, and its lock file, backend and states.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    id::{ModuleId, RootId},
    module::Module,
    origin::Origin,
    plugins::Installed,
    units::Layout,
};
use crate::{
    model::{engine::Engine, package::LocalPackage},
    os::file_system::FileSystem,
    syntax::{
        config::{Backend, BackendBlock},
        lock_file,
        lock_file::LockFile,
        state,
        state::{BackendRecord, State},
    },
};

#[derive(Clone, Debug)]
pub struct StateFile {
    pub workspace: String,
    pub file: PathBuf,
    pub path: Arc<str>,
    /// `None` if it is damaged, which a finding reports.
    pub state: Option<State>,
}

impl StateFile {
    pub fn summary(&self) -> Option<&state::Summary> {
        match &self.state {
            Some(State::Plain(summary)) => Some(summary),
            _ => None,
        }
    }
}

/// How the backend that an earlier `init` recorded compares with the code. Another engine version
/// may call an unchanged backend changed, and this tells whether `-reconfigure` would lose anything.
#[derive(Debug)]
pub struct RecordedBackend {
    pub by_old_engine: bool,
    /// The code's type and plain values are the recorded ones.
    pub agrees: bool,
    /// The names of recorded settings that the code lacks, which came from `-backend-config`.
    pub extra: Vec<String>,
}

impl RecordedBackend {
    pub(super) fn compare(backend_record: &BackendRecord, block: &BackendBlock) -> Self {
        let is_recorded = |(key, value): &(String, Option<String>)| {
            value.as_ref().is_none_or(|value| backend_record.text(key).unwrap_or_default() == *value)
        };
        Self {
            by_old_engine: backend_record.is_old,
            agrees: backend_record.kind == block.kind && block.settings.iter().all(is_recorded),
            extra: backend_record
                .settings
                .keys()
                .filter(|key| block.settings.iter().all(|(known, _)| known != *key))
                .cloned()
                .collect(),
        }
    }

    pub fn may_reconfigure(&self, has_backend_config: bool) -> bool {
        self.agrees && (self.extra.is_empty() || has_backend_config)
    }
}

#[derive(Debug)]
pub struct Lock {
    pub path: Arc<str>,
    /// Where its bytes are, past any link.
    pub real: PathBuf,
    /// Whose the file at `real` is.
    pub origin: Origin,
    /// Whether other roots may use the same file, through links, a stack or a module.
    pub is_shared: bool,
    /// Whether a unit has none of its own, and runs with its module's. Then `real` is where its own would be.
    pub is_inherited: bool,
    pub engine: Option<Engine>,
    pub text: Vec<u8>,
    /// `None` if it is damaged, which a finding reports.
    pub file: Option<LockFile>,
}

/// What an earlier `init` left in the data directory.
#[derive(Debug, Default)]
pub struct EarlierInit {
    /// `.terraform`, or what `TF_DATA_DIR` says.
    pub data_dir: PathBuf,
    pub backend: Option<RecordedBackend>,
    pub providers: Vec<Installed>,
    /// Whether something beside the code shows that 0.12 or older last ran here.
    pub was_by_old_engine: bool,
}

impl EarlierInit {
    /// The backend's settings as they are recorded now.
    pub fn read_backend_record(&self, fs: &dyn FileSystem) -> Option<BackendRecord> {
        BackendRecord::parse(fs.open(&self.data_dir.join("terraform.tfstate")).ok()?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Root,
    /// Nobody runs it, and it is checked only because nothing here calls it.
    Library,
    /// It lies elsewhere in the repository.
    Around,
}

/// What a person types to run a root.
#[derive(Debug)]
pub enum Runner {
    /// `terraform` or `tofu` itself.
    Engine,
    Terragrunt(Box<UnitRun>),
    /// Terraform Stacks, which run on a server.
    Stacks,
}

/// What it takes to run a Terragrunt unit.
#[derive(Debug)]
pub struct UnitRun {
    /// The engine's program that its configuration or the environment names.
    pub binary: Option<String>,
    /// The directories of the units in which Terragrunt runs the engine too, for their outputs.
    pub dependencies: Vec<PathBuf>,
    /// Whether its configuration chooses the workspace.
    pub sets_workspace: bool,
    /// Whether its directory exists. That of a stack's unit does only after `stack generate`.
    pub exists: bool,
    /// Whether it runs with the lock file of its module, which Terragrunt does not copy back to it.
    pub keeps_lock_in_module: bool,
    pub(super) module_lock: Option<PathBuf>,
    pub layout: Arc<Layout>,
}

/// What one `init` runs. Many roots may run one module.
#[derive(Debug)]
pub struct Root {
    pub id: RootId,
    /// Where it is run. Absolute, with no links in it.
    pub dir: PathBuf,
    pub path: Arc<str>,
    pub role: Role,
    /// Whose its directory is. A unit may run a module of another origin.
    pub origin: Origin,
    /// Whether it is meant to be called. Such a root is never given a constraint that would bind its callers.
    pub is_library: bool,
    pub module: ModuleId,
    pub engine: Engine,
    pub runner: Runner,
    pub lock: Option<Lock>,
    /// The directory that a stack copies this unit from.
    pub template: Option<(PathBuf, Origin)>,
    /// Where a new lock file goes, if that is not `dir`: the template, or the module of a unit that sets
    /// `copy_terraform_lock_file = false`.
    pub lock_dir: Option<(PathBuf, Origin)>,
    pub backend: Option<Backend>,
    /// The local ones.
    pub states: Vec<StateFile>,
    /// Its own plugin files and plugin directory.
    pub plugins: Vec<LocalPackage>,
    pub earlier_init: EarlierInit,
    /// Those of its states and backup directories that are links to where provup may not write.
    pub links_out: Vec<PathBuf>,
}

impl Root {
    /// A root that the engine runs in the module's own directory, with nothing beside the code.
    pub(super) fn bare(id: RootId, module_id: ModuleId, module: &Module) -> Self {
        Self {
            id,
            dir: module.dir.clone(),
            path: module.path.clone(),
            role: Role::Root,
            origin: module.origin,
            is_library: false,
            module: module_id,
            engine: module.engine,
            runner: Runner::Engine,
            template: None,
            lock_dir: None,
            lock: None,
            backend: None,
            states: Vec::new(),
            plugins: Vec::new(),
            earlier_init: EarlierInit::default(),
            links_out: Vec::new(),
        }
    }

    /// The program that a person types to run it.
    pub fn program(&self) -> &'static str {
        match self.runner {
            Runner::Engine | Runner::Stacks => self.engine.program(),
            Runner::Terragrunt(_) => "terragrunt",
        }
    }

    pub fn unit(&self) -> Option<&UnitRun> {
        match &self.runner {
            Runner::Terragrunt(unit) => Some(unit),
            Runner::Engine | Runner::Stacks => None,
        }
    }

    /// Where its lock file is written.
    pub fn lock_target(&self) -> PathBuf {
        let dir = self.lock_dir.as_ref().map_or(&self.dir, |(dir, _)| dir);
        self.lock.as_ref().map_or_else(|| dir.join(lock_file::NAME), |lock| lock.real.clone())
    }

    /// The lock file in a unit's module, if there is one that may be written.
    pub fn module_lock(&self) -> Option<&Path> {
        self.unit()?.module_lock.as_deref()
    }

    pub fn has_state(&self) -> bool {
        self.backend.is_some() || !self.states.is_empty()
    }

    /// The engine's command that the state commands need first: they want the backend and the modules.
    pub fn preparation(&self, module: &Module, has_backend_config: bool) -> Option<&'static str> {
        match &self.earlier_init.backend {
            Some(earlier) if earlier.by_old_engine && earlier.may_reconfigure(has_backend_config) => {
                Some("init -reconfigure")
            }
            // With a lock file they also want its providers installed.
            _ if self.needs_init() => Some("init"),
            _ => (!module.calls.is_empty()).then_some("get"),
        }
    }

    pub fn needs_init(&self) -> bool {
        self.backend.is_some() || self.unit().is_some() || self.lock.is_some()
    }

    /// The engine puts its own backup of a workspace's state under `terraform.tfstate.d`, and fails
    /// if `workspace_dir` has put the state elsewhere. This is a place that exists.
    pub fn engine_backup(&self, workspace: &str) -> Option<String> {
        match &self.backend {
            Some(Backend::Local { workspace_dir: Some(dir), .. }) if workspace != "default" => {
                Some(format!("-backup={dir}/{workspace}/terraform.tfstate.replaced.backup"))
            }
            _ => None,
        }
    }

    pub fn lock_file(&self) -> Option<&LockFile> {
        self.lock.as_ref()?.file.as_ref()
    }

    pub fn remote_backend(&self) -> Option<&str> {
        match &self.backend {
            Some(Backend::Remote(kind)) => Some(kind),
            _ => None,
        }
    }

    pub fn summaries(&self) -> impl Iterator<Item = &state::Summary> {
        self.states.iter().filter_map(StateFile::summary)
    }

    /// Whether a state is remote, encrypted or damaged.
    pub fn has_unread_state(&self) -> bool {
        self.remote_backend().is_some() || self.summaries().count() < self.states.len()
    }
}
