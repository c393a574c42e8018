//! Puts a backup's states back.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use super::{
    backup,
    backup::{Backup, Method, Saved, Store},
    migrate::{backup_failure, changed},
    prepare,
};
use crate::{
    engine::{failure::Failure, program::Program, workdir::Workdir},
    model::{finding::Finding, location::Location, rule::Rule},
    os::{archive, atomic, file_system::Disk, paths},
    registry::backend,
    syntax::state::summarise,
    tree::Root,
};

pub struct Restore<'a> {
    pub root: &'a Root,
    /// Needed only for remote states, and to judge an encrypted one whose migration did not finish.
    pub workdir: Option<Workdir<'a>>,
    pub backup: Backup,
}

impl Backup {
    pub fn needs_engine(&self) -> bool {
        self.manifest.states.iter().any(|saved| saved.path.is_none() || (saved.encrypted && saved.migrated.is_none()))
    }
}

impl Restore<'_> {
    fn local_file(&self, saved: &Saved) -> Option<PathBuf> {
        saved.path.as_ref().map(|path| paths::joined(&self.root.dir, path))
    }

    /// The states that are not yet as the backup has them. Any doubt about one stops the whole root.
    pub fn pending(&self, force: bool) -> Result<Vec<usize>, Finding> {
        if let Some(workdir) = &self.workdir {
            prepare::for_state_commands(workdir).map_err(|failure| workdir.explain(&failure, None))?;
        }
        let mut pending = Vec::new();
        for (index, saved) in self.backup.manifest.states.iter().enumerate() {
            if archive::file_sha256(&self.backup.dir.join(&saved.file)).ok().as_ref() != Some(&saved.sha256) {
                return Err(changed(
                    self.root,
                    &saved.workspace,
                    &format!("has a damaged copy in backup {}", self.backup.id),
                    "name another backup with --backup",
                ));
            }
            let file = self.local_file(saved);
            let bytes_now = file.as_ref().and_then(|file| archive::file_sha256(file).ok());
            if bytes_now.as_ref() == Some(&saved.sha256) {
                continue;
            }
            let is_untouched = match (saved.migrated.as_ref().and_then(|done| done.sha256.as_ref()), &self.workdir) {
                _ if force => true,
                (Some(migrated), _) => bytes_now.as_ref() == Some(migrated),
                (None, Some(workdir)) => {
                    let now = workdir
                        .read(&saved.workspace, file.as_deref(), saved.encrypted)
                        .map_err(|failure| workdir.explain(&failure, Some(&saved.workspace)))?;
                    let is_unmigrated = now.lineage == saved.lineage
                        && saved.replace.iter().all(|step| backup::holds(&now, &step.from));
                    if is_unmigrated && (saved.restored || now.serial == saved.serial) {
                        continue;
                    }
                    saved.accounts_for(&now)
                }
                (None, None) => file
                    .is_some_and(|file| File::open(file).and_then(summarise).is_ok_and(|now| saved.accounts_for(&now))),
            };
            if !is_untouched {
                let help = "nothing was restored; --force restores it all the same, and keeps the present state beside the backup";
                return Err(changed(self.root, &saved.workspace, "has been written since the migration", help));
            }
            pending.push(index);
        }
        Ok(pending)
    }

    /// Saves what a forced restore is about to overwrite, beside the backup's own copy.
    fn keep_present(&self, saved: &Saved) -> Result<(), Finding> {
        let to = self.backup.dir.join(format!(
            "overwritten-{}-{}",
            backup::new_id(std::time::SystemTime::now()),
            saved.file
        ));
        match (self.local_file(saved), &self.workdir) {
            (Some(file), _) => File::open(file)
                .map_or(Ok(()), |mut file| backup::save(&mut file, &to))
                .map_err(|cause| backup_failure(self.root, cause)),
            (None, Some(workdir)) => workdir
                .pull(&saved.workspace, |mut state| backup::save(&mut state, &to))
                .map_err(|failure| workdir.explain(&failure, Some(&saved.workspace))),
            (None, None) => Ok(()),
        }
    }

    /// Returns the workspaces that were restored.
    pub fn run(
        &mut self,
        pending: &[usize],
        force: bool,
        old_engine: Option<&Program>,
        findings: &mut Vec<Finding>,
    ) -> Vec<String> {
        let root = self.root;
        let Ok(store) = Store::open(&root.dir).map_err(|cause| findings.push(backup_failure(root, cause))) else {
            return Vec::new();
        };
        let mut restored = Vec::new();
        for &index in pending {
            let saved = &self.backup.manifest.states[index];
            let copy = self.backup.dir.join(&saved.file);
            if force && let Err(finding) = self.keep_present(saved) {
                findings.push(finding);
                continue;
            }
            let result = match (self.local_file(saved), &self.workdir) {
                (Some(file), _) => put_back(&copy, &file).map_err(|cause| {
                    changed(
                        root,
                        &saved.workspace,
                        &format!("cannot be restored: {cause}"),
                        "it is as it was; run this again",
                    )
                }),
                (None, Some(workdir)) => push(workdir, saved, &copy, old_engine, &store, findings)
                    .map_err(|failure| workdir.explain(&failure, Some(&saved.workspace))),
                (None, None) => continue,
            };
            if result.map_err(|finding| findings.push(finding)).is_ok() {
                restored.push(saved.workspace.clone());
                self.backup.manifest.states[index].restored = true;
                findings.extend(self.backup.save_manifest().err().map(|cause| backup_failure(root, cause)));
            }
        }
        restored
    }
}

/// Holds the lock that the engine takes on a local state.
fn put_back(copy: &Path, file: &Path) -> io::Result<()> {
    let file = dunce::canonicalize(file).unwrap_or(file.to_path_buf());
    #[cfg(unix)]
    let _held = match File::options().write(true).open(&file) {
        Ok(held) if rustix::fs::fcntl_lock(&held, rustix::fs::FlockOperation::NonBlockingLockExclusive).is_err() => {
            return Err(io::Error::other("an engine holds its state lock"));
        }
        opened => opened.ok(),
    };
    atomic::prepare(&file)?.write_with(|new| io::copy(&mut File::open(copy)?, new).and_then(|_| new.sync_data()))
}

/// The engine's push restores the contents under the backend's lock, but stamps them with its own version.
/// The old engine refuses to read or overwrite that, so its own copy then goes up directly.
fn push(
    workdir: &Workdir,
    saved: &Saved,
    copy: &Path,
    old_engine: Option<&Program>,
    store: &Store,
    findings: &mut Vec<Finding>,
) -> Result<(), Failure> {
    workdir.push(&saved.workspace, copy)?;
    let at = Location::whole(workdir.root.path.clone());
    let mut warn = |why: String, help: String| {
        let message = format!(
            "workspace {} has its old addresses again, but the old engine will refuse it: {why}",
            saved.workspace
        );
        findings.push(Finding::new(Rule::BackupFormat, at.clone(), message, help));
    };
    if saved.method == Method::PulledByOldEngine {
        let by_hand = format!("put .provup/backups/ID/{} in the backend with the backend's own tools", saved.file);
        let confirm = |old| {
            workdir.for_old_engine(old, store.dir()).and_then(|(_scratch, old)| old.read(&saved.workspace, None, false))
        };
        let is_restored = |object: &mut dyn io::Read| {
            summarise(object).is_ok_and(|now| {
                now.lineage == saved.lineage && saved.replace.iter().all(|step| backup::holds(&now, &step.from))
            })
        };
        match backend::overwrite(workdir.root.earlier.read_stub(&Disk), &saved.workspace, &is_restored, copy) {
            Err(why) => warn(why, by_hand),
            Ok(()) => old_engine
                .and_then(|old| confirm(old).err())
                .into_iter()
                .for_each(|failure| warn(failure.summary().to_owned(), by_hand.clone())),
        }
    } else if saved.replace.iter().any(|step| step.from.is_legacy()) {
        warn(
            "the backup was made without --old-engine".to_owned(),
            "to go back to 0.12, use the backend's own version history".to_owned(),
        );
    }
    Ok(())
}
