//! Reads what lies beside a root's code: its lock file, local states, plugins and data directory.

use std::{
    collections::BTreeMap,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    context::{Context, Folder, Reached},
    reading::{Reading, unreadable},
    walk::Listing,
};
use crate::{
    model::{
        engine::Engine,
        module_constraint::listed_version,
        module_fetch::ModuleRequest,
        module_source::ModuleSource,
        package::{LocalPackage, PREFIX, Place},
        version::Version,
    },
    os::{file_system::FileSystem, paths},
    syntax::{
        config::Backend,
        error::SyntaxError,
        hcl::{document::Document, node::Dialect},
        lock_file,
        lock_file::LockFile,
        state,
    },
    tree::{
        mirror::Mirror,
        module::Module,
        plugins,
        root::{EarlierInit, Lock, RecordedBackend, StateFile},
    },
};

#[derive(Default)]
pub struct RootFiles {
    pub backend: Option<Backend>,
    pub states: Vec<StateFile>,
    pub lock: Option<Lock>,
    /// Whether `lock` is that of a unit's module, or would be.
    pub is_lock_in_module: bool,
    /// As `Root::module_lock`.
    pub module_lock: Option<PathBuf>,
    pub plugins: Vec<LocalPackage>,
    pub earlier_init: EarlierInit,
    /// The copies of modules that `init` made, by the names of the calls that lead to each, joined by dots.
    pub downloads: BTreeMap<String, ModuleRecord>,
    pub links_out: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<ModuleRecord>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ModuleRecord {
    key: String,
    #[serde(default)]
    source: String,
    version: Option<String>,
    /// Relative to the root.
    pub dir: String,
}

impl ModuleRecord {
    pub fn version(&self) -> Option<Version> {
        listed_version(self.version.as_ref()?)
    }

    /// Whether the copy is still what the call asks for. `init` leaves it as it is when the code changes.
    pub fn matches(&self, request: &ModuleRequest, engine: Engine) -> bool {
        let is_versioned = matches!(request.source, ModuleSource::Registry { .. }) && !request.constraint.is_empty();
        request.source.is_recorded_as(&self.source, engine)
            && (!is_versioned || self.version().is_some_and(|version| request.constraint.allows(&version)))
    }
}

impl RootFiles {
    pub fn read(
        folder: &Folder,
        mut listing: Listing,
        backend: Option<Backend>,
        reading: &mut Reading,
        context: &Context,
    ) -> Self {
        let fs = context.fs;
        let mut root_files =
            Self { backend, lock: read_lock(folder, &mut listing, reading, context), ..Self::default() };
        root_files.earlier_init.data_dir = listing.dir.join(context.data_dir);
        if listing.has("terraform.d") {
            let dir = listing.dir.join("terraform.d").join("plugins");
            root_files.plugins.extend(Mirror::read(fs, &dir).into_local(Place::Implicit));
            root_files.plugins.extend(plugins::in_plugin_dir(fs, &dir, Place::Old));
        }
        if listing.others.iter().any(|name| name.starts_with(PREFIX)) {
            root_files.plugins.extend(plugins::loose(fs, &listing.dir, Place::Old));
        }
        if listing.has(".terraform") || context.data_dir != Path::new(".terraform") {
            root_files.read_data_dir(fs, &reading.module);
        }
        root_files.apply_backend_config(&listing.dir, context);
        if listing.has(".terraform-version") {
            let text = fs.read(&listing.dir.join(".terraform-version")).unwrap_or_default();
            let version = String::from_utf8_lossy(&text).trim().parse::<Version>();
            root_files.earlier_init.was_by_old_engine |= version.is_ok_and(|version| version < Version::new(0, 13, 0));
        }
        for (workspace, file) in root_files.state_paths(fs, &listing) {
            let path = paths::relative(&file, context.cwd);
            let parsed = match fs.open(&file) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
                opened => opened.map_err(SyntaxError::whole).and_then(state::parse),
            };
            if let Err(error) = &parsed {
                let help = "restore the state from a backup; no commands are given for it until then";
                reading.report_unreadable(fs, &file, unreadable(&path, error, help));
            }
            root_files.states.push(StateFile { workspace, file, path, state: parsed.ok() });
        }
        let mut written: Vec<_> = root_files.states.iter().map(|state| state.file.clone()).collect();
        if listing.has(".provup") {
            written.extend([".provup", ".provup/backups"].map(|name| listing.dir.join(name)));
        }
        root_files.links_out = written.into_iter().filter(|path| context.leads_out(path)).collect();
        root_files
    }

    /// Whether the module is run in its own right, even if another module calls it.
    pub fn is_run_by_itself(&self) -> bool {
        self.backend.is_some() || !self.states.is_empty() || self.lock.is_some()
    }

    /// `-backend-config` may say where a local backend keeps its states.
    fn apply_backend_config(&mut self, dir: &Path, context: &Context) {
        let Some(Backend::Local { path, workspace_dir }) = &mut self.backend else { return };
        for setting in context.backend_config {
            let text = context.fs.read(&dir.join(setting)).unwrap_or_default();
            let file = Document::parse(&text, Dialect::of(&setting.to_string_lossy())).ok();
            for (key, value) in [("path", &mut *path), ("workspace_dir", &mut *workspace_dir)] {
                let inline = setting.to_str().and_then(|setting| setting.strip_prefix(key)?.strip_prefix('='));
                let in_file = || Some(file.as_ref()?.root().string(key)?.into_owned());
                if let Some(given) = inline.map(String::from).or_else(in_file) {
                    *value = Some(given);
                }
            }
        }
    }

    pub fn read_data_dir(&mut self, fs: &dyn FileSystem, module: &Module) {
        if let Some(backend_record) = self.earlier_init.read_backend_record(fs) {
            self.earlier_init.backend =
                module.backend_block().map(|block| RecordedBackend::compare(&backend_record, block));
            self.earlier_init.was_by_old_engine |= backend_record.is_old;
            // `-backend-config` may have supplied the paths that the code leaves out.
            self.backend = match (self.backend.take(), backend_record.backend()) {
                (
                    Some(Backend::Local { path, workspace_dir }),
                    Backend::Local { path: used, workspace_dir: used_dir },
                ) => Some(Backend::Local { path: used.or(path), workspace_dir: used_dir.or(workspace_dir) }),
                (None, remote @ Backend::Remote(_)) => Some(remote),
                (written, _) => written,
            };
        }
        let data = &self.earlier_init.data_dir;
        self.earlier_init.providers = plugins::installed(fs, data);
        self.plugins.extend(plugins::in_plugin_dir(fs, &data.join("plugins"), Place::Old));
        self.earlier_init.was_by_old_engine |=
            self.earlier_init.providers.iter().any(|plugin| plugin.address.is_none());
        let manifest = fs.read(&data.join("modules/modules.json")).unwrap_or_default();
        let records =
            serde_json::from_slice::<Manifest>(&manifest).map(|manifest| manifest.modules).unwrap_or_default();
        self.downloads = records
            .into_iter()
            .filter(|record| !record.key.is_empty())
            .map(|record| (record.key.clone(), record))
            .collect();
    }

    fn state_paths(&self, fs: &dyn FileSystem, listing: &Listing) -> Vec<(String, PathBuf)> {
        let (path, workspace_dir) = match &self.backend {
            Some(Backend::Remote(_)) => return Vec::new(),
            Some(Backend::Local { path, workspace_dir }) => (path.as_deref(), workspace_dir.as_deref()),
            None => (None, None),
        };
        let place = |setting: Option<&str>, default: &str| match setting {
            Some(path) if !path.is_empty() => Some(paths::joined(&listing.dir, path)),
            _ => listing.has(default).then(|| listing.dir.join(default)),
        };
        let default = place(path, "terraform.tfstate").map(|file| ("default".to_owned(), file));
        let others = place(workspace_dir, "terraform.tfstate.d").map(|dir| fs.children(&dir)).unwrap_or_default();
        default.into_iter().chain(others.into_iter().map(|(name, dir)| (name, dir.join("terraform.tfstate")))).collect()
    }
}

pub fn read_lock(folder: &Folder, listing: &mut Listing, reading: &mut Reading, context: &Context) -> Option<Lock> {
    let text = listing.lock.take()?;
    let file = listing.dir.join(lock_file::NAME);
    let mut lock = Lock {
        path: paths::shown_in(&folder.path, lock_file::NAME),
        real: file.clone(),
        origin: folder.origin,
        is_inherited: false,
        is_shared: listing.lock_is_link,
        engine: text.as_deref().ok().and_then(LockFile::engine_of),
        text: Vec::new(),
        file: None,
    };
    if listing.lock_is_link
        && let Ok(target) = context.fs.real(&file)
    {
        lock.origin = context.origin(&target, false, Reached::FromOwnCode);
        lock.real = target;
    }
    match text.map_err(SyntaxError::whole).and_then(|text| Ok((LockFile::parse(&text)?, text))) {
        Ok((parsed, text)) => {
            reading
                .module
                .flaws
                .ignores
                .extend(parsed.ignores.iter().map(|ignore| (lock.path.clone(), ignore.clone())));
            // A copy of the exact size, since the buffer that it was read into is larger.
            lock.text = text.as_slice().to_vec();
            lock.file = Some(parsed);
        }
        Err(error) => {
            let help = "restore it from version control, or delete it and lock again";
            reading.report_unreadable(context.fs, &file, unreadable(&lock.path, &error, help));
        }
    }
    Some(lock)
}
