//! The lock file that each root should have.

use std::{collections::BTreeMap, path::PathBuf};

use super::{
    install::{Selected, Unavailable},
    required,
    required::{Described, Reason, Required, UnreadStates},
};
use crate::{
    model::{
        constraint::Constraint,
        edit::FileId,
        finding::Finding,
        location::{Location, Region},
        package::Package,
        platform::Platform,
        rule::Rule,
        version::Version,
        words::listed,
    },
    plan::{
        analysis::{Analysis, RootView},
        edit::change::Change,
    },
    syntax::lock_file::{LockFile, Locked},
    tree::{Root, RootId, Tree},
};

#[derive(Clone)]
pub struct Options {
    pub platforms: Vec<Platform>,
    pub upgrade: bool,
    /// Drop what the code does not need, even if a state that was not read may need it.
    pub prune: bool,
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
        let mut findings = required::unwritten_sources(analysis, view);
        let may_lock = findings.is_empty();
        let unread_states = if options.prune { UnreadStates::Nothing } else { UnreadStates::WhatIsLocked };
        let mut all = required::by_root(analysis, view, unread_states);
        // A constraint may be among what is unknown of a unit, so no version is chosen for it.
        if view.module.is_partial() {
            all.retain(|required| required.locked().is_some());
            if all.is_empty() {
                continue;
            }
        }
        let options = &Options { upgrade: options.upgrade && !view.module.is_partial(), ..options.clone() };
        let file = entries(view, all, options, &mut findings);
        locks.findings.extend(view.relocate(findings));
        if let Some(file) = file.filter(|_| may_lock) {
            locks.write(view, file);
        }
    }
    locks.reconcile_shared(analysis.tree);
    locks
}

/// `None` unless every provider has its entry.
fn entries(view: &RootView, all: Vec<Required>, options: &Options, findings: &mut Vec<Finding>) -> Option<LockFile> {
    let old_file = view.lock_for_engine().unwrap_or_default();
    let is_shared = view.root.lock.as_ref().is_some_and(|lock| lock.is_shared);
    let mut file = LockFile::default();
    let mut is_whole = true;
    for mut required in all {
        let address = required.address.clone();
        let old = old_file.providers.get(&address);
        // Like `providers lock`, this adds nothing for a state alone. Like `init`, it keeps what a state needs.
        if required.reason == Reason::State && required.locked().is_none() {
            continue;
        }
        // Recorded terms that contradict the code are the code's own, from before it changed.
        if let Some(recorded) = view.recorded_constraint(&address).filter(|_| required.reason == Reason::Code) {
            let both: Constraint = [&required.constraint, &recorded].into_iter().collect();
            if options.upgrade && both.allows_any_from(&Version::new(0, 0, 0)) {
                required.described =
                    Described::Text(format!("`{both}`, as its lock file records for modules that were not read"));
                required.constraint = both;
            }
        }
        let selected = if view.facts.is_overridden(&address) {
            Err(Unavailable::Refused(Vec::new()))
        } else {
            required.select(options.upgrade && required.reason != Reason::Locked, &options.platforms)
        };
        let mut new = match (selected, old) {
            (Ok(mut selected), _) => {
                findings.extend(selected.warning.take());
                entry(&required, selected)
            }
            // It may well be needed no more, so it is no obstacle, unless its package has changed.
            (Err(Unavailable::Refused(refusal)), Some(old))
                if required.reason == Reason::Locked
                    && refusal.iter().all(|finding| finding.rule != Rule::HashMismatch) =>
            {
                old.clone()
            }
            (Err(unavailable), _) => {
                is_whole = false;
                findings.extend(unavailable.into_findings());
                continue;
            }
        };
        // With which constraints an unread module or another root needs it, only the old file knows.
        if let Some(old) = old.filter(|old| old.version == new.version) {
            let has_unseen_users = is_shared || !view.is_complete();
            if required.reason == Reason::Locked || (has_unseen_users && old.constraints.is_some()) {
                new.constraints.clone_from(&old.constraints);
            }
        }
        file.providers.insert(address, new);
    }
    is_whole.then_some(file)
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

/// The change that gives a root `file`. The same entries are left in the bytes that they have, comments and line ends
/// included.
pub fn change(view: &RootView, file: &LockFile) -> Option<Change> {
    let root = view.root;
    let after = file.render(root.engine);
    let own = root.lock.as_ref().filter(|lock| !lock.is_inherited);
    if own
        .and_then(|lock| lock.file.as_ref())
        .is_some_and(|old| old.misspelt.is_none() && old.render(root.engine) == after)
    {
        return None;
    }
    let target = root.lock_target();
    let before = own.map(|old| old.text.clone());
    Some(Change { file: FileId::new(&target), path: view.facts.tree.shown(&target), before, after })
}

/// Why a root's lock file may not be written.
pub fn read_only(view: &RootView) -> Option<Finding> {
    if view.root.lock_dir.as_ref().is_some_and(|(_, origin)| !origin.is_writable()) {
        let (message, help) = match view.root.unit().is_some_and(|unit| unit.keeps_lock_in_module) {
            true => (
                "this unit's lock file needs a change, but `copy_terraform_lock_file = false` keeps it in a module that is not ours to write",
                "run `provup lock` where that module is kept, or remove the setting",
            ),
            false => (
                "this unit's lock file needs a change, but its stack copies it from code that is not ours to write",
                "run `provup lock` where that unit is kept",
            ),
        };
        return Some(
            Finding::new(Rule::ReadOnlyModule, Location::whole(view.root.path.clone()), message, help).into_warning(),
        );
    }
    let lock = view.root.lock.as_ref().filter(|lock| !lock.origin.is_writable())?;
    let message = "this lock file needs a change, but it is a link to a file that is excluded, or outside PATH and its repository";
    let help = "replace the link with a copy of the file, or lock it where it lives";
    Some(Finding::new(Rule::ReadOnlyModule, Location::whole(lock.path.clone()), message, help))
}

impl Locks {
    pub fn write(&mut self, view: &RootView, file: LockFile) {
        let change = change(view, &file);
        if let Some(finding) = change.as_ref().and_then(|_| read_only(view)) {
            self.findings.push(finding);
            return;
        }
        self.changes.extend(change);
        self.roots.push((view.root.id, file));
    }

    /// A lock file that roots share, through links, a stack or a module, changes only if they all need the same change.
    pub fn reconcile_shared(&mut self, tree: &Tree) {
        let mut sharers = BTreeMap::<PathBuf, Vec<&Root>>::new();
        let is_shared = |root: &&Root| root.lock_dir.is_some() || root.lock.as_ref().is_some_and(|lock| lock.is_shared);
        for root in tree.all_roots().filter(is_shared) {
            sharers.entry(root.lock_target()).or_default().push(root);
        }
        for (file, roots) in sharers {
            let wanted: Vec<_> = self.changes.extract_if(.., |change| change.file.path() == file).collect();
            let Some(first) = wanted.first() else { continue };
            if wanted.len() == roots.len() && wanted.iter().all(|change| change.after == first.after) {
                self.changes.push(first.clone());
                continue;
            }
            let message = format!(
                "{} share this lock file, and need different things in it",
                listed(roots.iter().map(|root| &root.path))
            );
            self.findings.push(Finding::new(
                Rule::SharedFile,
                Location::whole(first.path.clone()),
                message,
                "run the command on all of them, or give each root a copy of its own",
            ));
            self.roots.retain(|(id, _)| roots.iter().all(|root| root.id != *id));
        }
    }
}
