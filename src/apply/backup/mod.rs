//! `.provup/backups/ID/` in a root: a copy of each state, and a manifest of what was done to it.
//! A backup appears whole or not at all, and its copies are never written again.

mod manifest;
mod script;
mod store;

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use manifest::FORMAT;
pub use manifest::{CopyMethod, Manifest, Migrated, StateCopy};
pub use store::{Store, new_id, save};

use crate::{
    os::{
        atomic::Slot,
        file_system::{Disk, FileSystem},
        interrupt::Temporary,
        paths,
    },
    registry::backend::BackendId,
    syntax::config::Backend,
    tree::Root,
};

const MANIFEST: &str = "manifest.json";

#[derive(Clone, Debug)]
pub struct Backup {
    pub id: String,
    pub dir: PathBuf,
    pub manifest: Manifest,
}

/// The ids of a root's backups, oldest first.
pub fn ids(root: &Root) -> Vec<String> {
    let dated = |(name, dir): (String, PathBuf)| {
        if name.starts_with(script::PREFIX) {
            let times = script::copies(&dir).into_iter().filter_map(|(_, copy)| copy.metadata().ok()?.modified().ok());
            return Some((store::new_id(times.min()?), name));
        }
        (!name.starts_with('.') && dir.join(MANIFEST).exists()).then(|| (name.clone(), name))
    };
    let mut all: Vec<_> = Disk.children(&store::backups_in(&root.dir)).into_iter().filter_map(dated).collect();
    all.sort();
    all.into_iter().map(|(_, id)| id).collect()
}

/// Where the backend in use keeps a workspace's state, relative to the root. `None` if it is remote.
fn local_path(root: &Root, workspace: &str) -> Option<String> {
    let (path, dir) = match &root.backend {
        Some(Backend::Remote(_)) => return None,
        Some(Backend::Local { path, workspace_dir }) => (path.as_deref(), workspace_dir.as_deref()),
        None => (None, None),
    };
    let path_or = |setting: Option<&str>, default| {
        paths::joined(&root.dir, setting.filter(|setting| !setting.is_empty()).unwrap_or(default))
    };
    let file = match workspace {
        "default" => path_or(path, "terraform.tfstate"),
        _ => path_or(dir, "terraform.tfstate.d").join(workspace).join("terraform.tfstate"),
    };
    Some(paths::relative(&file, &root.dir).to_string())
}

fn parse(bytes: &[u8], id: &str) -> io::Result<Manifest> {
    #[derive(serde::Deserialize)]
    struct Header {
        format: u32,
    }
    let damaged = |error: serde_json::Error| {
        io::Error::other(format!("the manifest of backup {id} is damaged at line {}", error.line()))
    };
    match serde_json::from_slice::<Header>(bytes).map_err(damaged)?.format {
        1..=FORMAT => serde_json::from_slice(bytes).map_err(damaged),
        other => Err(io::Error::other(format!("backup {id} has format {other}, and this provup reads up to {FORMAT}"))),
    }
}

impl Backup {
    /// Makes a backup of the copies in `staging`.
    pub fn commit(store: &Store, staging: Temporary, id: &str, manifest: Manifest) -> io::Result<Self> {
        store::save(&mut &serde_json::to_vec_pretty(&manifest)?[..], &staging.path().join(MANIFEST))?;
        Ok(Self { id: id.to_owned(), dir: store.commit(staging, id)?, manifest })
    }

    pub fn open(root: &Root, id: &str) -> io::Result<Self> {
        let dir = store::backups_in(&root.dir).join(id);
        let is_from_script = id.starts_with(script::PREFIX);
        let mut manifest = match fs::read(dir.join(MANIFEST)) {
            Err(_) if is_from_script => Manifest::new(root.engine, None, None, Vec::new()),
            bytes => parse(&bytes?, id)?,
        };
        // A script that is run again may add copies after a restore has written the manifest.
        let script_copies = if is_from_script { script::copies(&dir) } else { Vec::new() };
        for (workspace, copy) in script_copies {
            if manifest.states.iter().all(|saved| saved.workspace != workspace) {
                let path = local_path(root, &workspace);
                manifest.states.push(script::describe(workspace, &copy, path, root.engine)?);
            }
        }
        Ok(Self { id: id.to_owned(), dir, manifest })
    }

    /// The last that `state apply` made of the backend in use.
    pub fn latest(root: &Root, backend: Option<&BackendId>) -> io::Result<Option<Self>> {
        for id in ids(root).iter().rev().filter(|id| !id.starts_with(script::PREFIX)) {
            let backup = Self::open(root, id)?;
            if backup.manifest.states.iter().any(|saved| backup.may_be_from(saved, root, backend)) {
                return Ok(Some(backup));
            }
        }
        Ok(None)
    }

    /// Whether a copy may be from the backend in use. Where the manifest does not say, only the lineage can tell.
    pub fn may_be_from(&self, saved: &StateCopy, root: &Root, backend: Option<&BackendId>) -> bool {
        let is_other = saved.path.is_none() && self.manifest.backend.as_ref().is_some_and(|id| Some(id) != backend);
        saved.path == local_path(root, &saved.workspace) && !is_other
    }

    pub fn saved(&self, workspace: &str) -> Option<&StateCopy> {
        self.manifest.states.iter().find(|saved| saved.workspace == workspace)
    }

    /// Changes the record of a workspace, on the disk too.
    pub fn record(&mut self, workspace: &str, change: impl FnOnce(&mut StateCopy)) -> io::Result<()> {
        if let Some(saved) = self.manifest.states.iter_mut().find(|saved| saved.workspace == workspace) {
            change(saved);
        }
        Slot::claim(&self.dir.join(MANIFEST)).write(&serde_json::to_vec_pretty(&self.manifest)?)
    }

    /// Moves the staged copy of a state that is about to be overwritten into the backup.
    pub fn add_overwritten(&self, state: &Path, saved: &StateCopy) -> io::Result<()> {
        let dir = self.dir.join("overwritten");
        fs::create_dir_all(&dir)?;
        fs::rename(state, dir.join(format!("{}-{}", store::new_id(SystemTime::now()), saved.file)))?;
        let _ = fs::File::open(&dir).and_then(|dir| dir.sync_all());
        Ok(())
    }
}
