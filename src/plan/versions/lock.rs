//! The lock file that each root should have.

use super::{install::Selected, required, required::Required};
use crate::{
    model::{edit::FileId, finding::Finding, location::Region, package::Package, platform::Platform},
    plan::{
        analysis::{Analysis, RootView},
        edit::change::Change,
    },
    syntax::{
        lock_file,
        lock_file::{LockFile, Locked},
    },
    tree::RootId,
};

pub struct Options {
    pub platforms: Vec<Platform>,
    pub upgrade: bool,
}

#[derive(Default)]
pub struct Locks {
    /// The roots whose lock file is right, or will be.
    pub roots: Vec<(RootId, LockFile)>,
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
}

pub fn plan(analysis: &Analysis, options: &Options) -> Locks {
    let mut locks = Locks::default();
    for view in analysis.roots.iter().filter(|view| view.is_readable()) {
        let unwritten = required::unwritten_sources(analysis, view);
        let mut file = LockFile::default();
        let mut is_whole = unwritten.is_empty();
        locks.findings.extend(unwritten);
        // Like `providers lock`, this adds nothing for a state alone. Like `init`, it keeps what a state needs.
        let all = required::by_root(analysis, view);
        for required in all.iter().filter(|required| !required.is_state_only || required.locked().is_some()) {
            match required.select(options.upgrade, &options.platforms) {
                Ok(mut selected) => {
                    locks.findings.extend(selected.warning.take());
                    file.providers.insert(required.address.clone(), entry(required, selected));
                }
                Err(unavailable) => {
                    is_whole = false;
                    locks.findings.extend(unavailable.into_findings());
                }
            }
        }
        if is_whole {
            keep_unseen_needs(view, &mut file);
            locks.write(view, file);
        }
    }
    locks
}

pub fn entry(required: &Required, Selected { version, packages, .. }: Selected) -> Locked {
    // With no `zh:`, a zip that lists directories would fail the engine's own lock file, so its other `h1:` is added.
    let fresh = packages.iter().flat_map(|(_, Package { hashes, signed, .. })| {
        signed.iter().chain([&hashes.h1]).chain(hashes.zip_h1.iter().filter(|_| signed.is_empty()))
    });
    Locked {
        hashes: required.locked_hashes(&version).into_iter().flatten().chain(fresh).cloned().collect(),
        constraints: (!required.constraint.is_empty()).then(|| required.constraint.to_string()),
        version,
        region: Region::START,
    }
}

/// What a module that is not downloaded needs, and with which constraints, only the old file knows.
fn keep_unseen_needs(view: &RootView, file: &mut LockFile) {
    let Some(old_file) = view.root.lock_file().filter(|_| !view.is_complete()) else { return };
    for (address, old) in &old_file.providers {
        let entry = file.providers.entry(address.clone()).or_insert_with(|| old.clone());
        if entry.version == old.version && old.constraints.is_some() {
            entry.constraints.clone_from(&old.constraints);
        }
    }
}

/// The change that gives a root `file`. The same entries are left in the bytes that they have, comments and line ends
/// included.
pub fn change(view: &RootView, file: &LockFile) -> Option<Change> {
    let root = view.root;
    let after = file.render(root.engine);
    if root.lock_file().is_some_and(|old| old.misspelt.is_none() && old.render(root.engine) == after) {
        return None;
    }
    let target = root.lock.as_ref().map_or_else(|| root.dir.join(lock_file::NAME), |old| old.real.clone());
    let before = root.lock.as_ref().map(|old| old.text.clone());
    Some(Change {
        file: FileId::new(&target),
        path: view.facts.tree.shown(&target),
        before,
        after,
        follows: Vec::new(),
    })
}

impl Locks {
    pub fn write(&mut self, view: &RootView, file: LockFile) {
        self.changes.extend(change(view, &file));
        self.roots.push((view.root.id, file));
    }
}
