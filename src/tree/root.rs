//! What lies beside a root's code: its backend, local states, lock file and data directory.

use std::{
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Deserialize;

use super::{
    load::Reader,
    mirror::Mirror,
    module::{Module, unreadable},
    plugins,
    plugins::Installed,
    walk::Listing,
};
use crate::{
    model::{
        package::{LocalPackage, PREFIX, Place},
        version::Version,
    },
    os::{
        file_system::{Disk, FileSystem},
        paths,
    },
    syntax::{
        config::{Backend, BackendBlock},
        error::SyntaxError,
        hcl::{document::Document, node::Dialect},
        lock_file,
        lock_file::LockFile,
        state,
        state::{State, Stub},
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
pub struct Initialised {
    pub by_old_engine: bool,
    /// The code's type and plain values are the recorded ones.
    pub agrees: bool,
    /// The names of recorded settings that the code lacks, which came from `-backend-config`.
    pub extra: Vec<String>,
}

impl Initialised {
    fn compare(stub: &Stub, block: &BackendBlock) -> Self {
        let is_recorded = |(key, value): &(String, Option<String>)| {
            value.as_ref().is_none_or(|value| stub.text(key).unwrap_or_default() == *value)
        };
        Self {
            by_old_engine: stub.is_old,
            agrees: stub.kind == block.kind && block.settings.iter().all(is_recorded),
            extra: stub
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
    pub text: Vec<u8>,
    /// `None` if it is damaged, which a finding reports.
    pub file: Option<LockFile>,
}

#[derive(Debug, Default)]
pub struct Root {
    pub backend: Option<Backend>,
    pub data_dir: PathBuf,
    pub initialised: Option<Initialised>,
    pub states: Vec<StateFile>,
    pub lock: Option<Lock>,
    /// The providers that an earlier `init` put in the data directory.
    pub installed: Vec<Installed>,
    /// Its own plugin files and plugin directory.
    pub plugins: Vec<LocalPackage>,
    /// Whether something beside the code shows that 0.12 or older last ran here.
    pub shows_old_engine: bool,
    /// The local modules that its test files run. `init` counts them with the root.
    pub(super) test_dirs: Vec<PathBuf>,
    /// The call path and directory of each module that `init` recorded.
    pub(super) downloads: Vec<(String, PathBuf)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    dir: String,
}

impl Root {
    pub(super) fn read(mut listing: Listing, backend: Option<Backend>, module: &mut Module, reader: &Reader) -> Self {
        let lock = listing.lock.take().map(|text| {
            let (path, file) = (paths::shown_in(&module.path, lock_file::NAME), listing.dir.join(lock_file::NAME));
            let parsed = text
                .map_err(SyntaxError::whole)
                .and_then(|text| Ok((LockFile::parse(&text)?, text.as_slice().to_vec())));
            let help = "restore it from version control, or delete it and lock again";
            let (parsed, text) = parsed
                .map_err(|error| module.give_up_on(&file, unreadable(&path, &error, help), reader.engine))
                .ok()
                .unzip();
            module.ignores.extend(
                parsed.iter().flat_map(|file: &LockFile| &file.ignores).map(|ignore| (path.clone(), ignore.clone())),
            );
            let real = if listing.lock_is_link { dunce::canonicalize(&file).unwrap_or(file) } else { file };
            Lock { path, real, text: text.unwrap_or_default(), file: parsed }
        });
        let mut root = Self { backend, lock, data_dir: listing.dir.join(reader.data_dir), ..Self::default() };
        if listing.has("terraform.d") {
            let dir = listing.dir.join("terraform.d").join("plugins");
            root.plugins
                .extend(Mirror::read(&dir).into_local(Place::Implicit).chain(plugins::in_plugin_dir(&dir, Place::Old)));
        }
        if listing.others.iter().any(|name| name.starts_with(PREFIX)) {
            root.plugins.extend(plugins::loose(&listing.dir, Place::Old));
        }
        if listing.has(".terraform") || reader.data_dir != Path::new(".terraform") {
            root.read_data_dir(module);
        }
        if let Some(Backend::Local { path, workspace_dir }) = &mut root.backend {
            for setting in reader.backend_config {
                let text = Disk.read(&listing.dir.join(setting)).unwrap_or_default();
                let file = Document::parse(&text, Dialect::of(&setting.to_string_lossy())).ok();
                for (key, value) in [("path", &mut *path), ("workspace_dir", &mut *workspace_dir)] {
                    let inline = setting.to_str().and_then(|setting| setting.strip_prefix(key)?.strip_prefix('='));
                    *value = inline
                        .map(String::from)
                        .or_else(|| Some(file.as_ref()?.root().string(key)?.into_owned()))
                        .or(value.take());
                }
            }
        }
        if listing.has(".terraform-version") {
            let text = std::fs::read_to_string(listing.dir.join(".terraform-version")).unwrap_or_default();
            root.shows_old_engine |= text.trim().parse().is_ok_and(|version: Version| version < Version::new(0, 13, 0));
        }
        for (workspace, file) in root.state_paths(&listing) {
            let path = paths::relative(&file, reader.cwd);
            let parsed = match File::open(&file) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
                opened => opened.map_err(SyntaxError::whole).and_then(state::parse),
            };
            let help = "restore the state from a backup; no commands are given for it until then";
            let state =
                parsed.map_err(|error| module.give_up_on(&file, unreadable(&path, &error, help), reader.engine)).ok();
            root.states.push(StateFile { workspace, file, path, state });
        }
        root
    }

    pub fn read_stub(&self) -> Option<Stub> {
        Stub::parse(File::open(self.data_dir.join("terraform.tfstate")).ok()?)
    }

    fn read_data_dir(&mut self, module: &Module) {
        let (dir, data) = (&module.dir, &self.data_dir.clone());
        if let Some(stub) = self.read_stub() {
            self.initialised = module.backend_block().map(|block| Initialised::compare(&stub, block));
            self.shows_old_engine |= stub.is_old;
            // `-backend-config` may have supplied the paths that the code leaves out.
            self.backend = match (self.backend.take(), stub.backend()) {
                (
                    Some(Backend::Local { path, workspace_dir }),
                    Backend::Local { path: used, workspace_dir: used_dir },
                ) => Some(Backend::Local { path: used.or(path), workspace_dir: used_dir.or(workspace_dir) }),
                (None, remote @ Backend::Remote(_)) => Some(remote),
                (written, _) => written,
            };
        }
        self.installed = plugins::installed(data);
        self.plugins.extend(plugins::in_plugin_dir(&data.join("plugins"), Place::Old));
        self.shows_old_engine |= self.installed.iter().any(|plugin| plugin.address.is_none());
        let manifest = Disk.read(&data.join("modules/modules.json")).unwrap_or_default();
        let records =
            serde_json::from_slice::<Manifest>(&manifest).map(|manifest| manifest.modules).unwrap_or_default();
        self.downloads = (records.into_iter().filter(|record| !record.key.is_empty()))
            .map(|record| (record.key, paths::joined(dir, record.dir.replace('\\', "/"))))
            .collect();
    }

    fn state_paths(&self, listing: &Listing) -> Vec<(String, PathBuf)> {
        let (path, workspace_dir) = match &self.backend {
            Some(Backend::Remote(_)) => return Vec::new(),
            Some(Backend::Local { path, workspace_dir }) => (path.as_deref(), workspace_dir.as_deref()),
            None => (None, None),
        };
        let place = |set: Option<&str>, usual: &str| {
            set.filter(|set| !set.is_empty())
                .or(listing.has(usual).then_some(usual))
                .map(|path| paths::joined(&listing.dir, path))
        };
        let default = place(path, "terraform.tfstate").map(|file| ("default".to_owned(), file));
        let others = place(workspace_dir, "terraform.tfstate.d").map(|dir| Disk.children(&dir)).unwrap_or_default();
        default.into_iter().chain(others.into_iter().map(|(name, dir)| (name, dir.join("terraform.tfstate")))).collect()
    }

    /// The engine's command that the state commands need first: they want the backend and the modules.
    pub fn preparation(&self, module: &Module, has_backend_config: bool) -> Option<&'static str> {
        match &self.initialised {
            Some(earlier) if earlier.by_old_engine && earlier.may_reconfigure(has_backend_config) => {
                Some("init -reconfigure")
            }
            // With a lock file they also want its providers installed.
            _ if self.backend.is_some() || self.lock.is_some() => Some("init"),
            _ => (!module.calls.is_empty()).then_some("get"),
        }
    }

    /// Whether it is run in its own right, even if another module calls it.
    pub(super) fn stands_alone(&self) -> bool {
        self.backend.is_some() || !self.states.is_empty() || self.lock.is_some()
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
