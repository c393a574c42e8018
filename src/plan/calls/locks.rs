//! Brings a lock file in line with new releases of modules. An entry that they do not bear on stays as it is.

use super::root_constraints;
use crate::{
    model::{finding::Finding, platform::Platform, rule::Rule},
    plan::{
        analysis::{Analysis, RootView},
        edit::change::Change,
        versions::{
            bump::{Bump, Step},
            install::Unavailable,
            lock, relock, required,
            required::{Required, UnreadStates},
        },
    },
    syntax::lock_file::LockFile,
};

/// One root, as the tree is and as it would be.
pub struct RootBeforeAndAfter<'p, 'a> {
    pub before: (&'p Analysis<'a>, &'p RootView<'a>),
    pub after: (&'p Analysis<'a>, &'p RootView<'a>),
}

#[derive(Default)]
pub struct LockUpdate {
    change: Option<Change>,
    /// For the providers whose version changes.
    steps: Vec<Step>,
    findings: Vec<Finding>,
}

impl LockUpdate {
    pub fn add_to(self, bump: &mut Bump) {
        if let Some(change) = self.change {
            bump.changes.retain(|planned| planned.file != change.file);
            bump.changes.push(change);
        }
        bump.steps.extend(self.steps);
        bump.findings.extend(self.findings);
    }
}

/// `bump` has what is planned for the providers that were named, and that stands.
pub fn follow(pair: &RootBeforeAndAfter, bump: &Bump, platforms: &[Platform]) -> Result<LockUpdate, Vec<Finding>> {
    let ((old_analysis, old_view), (analysis, view)) = (pair.before, pair.after);
    let mut update = LockUpdate::default();
    let Some(on_disk) = view.lock_for_engine().filter(|_| root_constraints::is_lock_ours(view)) else {
        return Ok(update);
    };
    let planned = bump.changes.iter().find(|change| change.file.path() == view.root.lock_target());
    let mut file = planned.and_then(|change| LockFile::parse(&change.after).ok()).unwrap_or(on_disk.clone());
    let (old_needs, needs) = (old_analysis.needs_today(old_view), analysis.needs_today(view));
    let mut is_changed = false;

    for (address, need) in &needs {
        let old_need = old_needs.get(address);
        let entry =
            |file: &LockFile| file.providers.get(address).map(|it| (it.version.clone(), it.constraints.clone()));
        if old_need.is_some_and(|old| old.constraint == need.constraint) || entry(&file) != entry(&on_disk) {
            continue;
        }
        let required = Required::of(view, address, need);
        let locked = view.locked(address);
        let stays = locked.filter(|locked| need.constraint.allows(locked));
        // What an unread module asks for, only the old entry knows.
        if stays.is_some() && !view.is_complete() {
            continue;
        }
        let Some(version) = stays.cloned().or_else(|| root_constraints::next_version(view, address, &need.constraint))
        else {
            let message = format!("no release of {} meets {}", view.facts.short(address), required.described);
            return Err(vec![Finding::new(Rule::NoMatchingRelease, required.at, message, "loosen a constraint")]);
        };
        let before = old_need.map(|old| old.constraint.clone()).unwrap_or_default();
        let (new, warning) =
            relock::entry(&required, &before, &version, platforms).map_err(Unavailable::into_findings)?;
        update.findings.extend(warning);
        file.providers.insert(address.clone(), new);
        is_changed = true;
        if stays.is_none() {
            update.steps.push(Step {
                root: view.root.id,
                address: address.clone(),
                from: locked.cloned(),
                written_for: locked.cloned(),
                crosses_major: locked.is_some_and(|locked| locked.major() < version.major()),
                to: Some(version),
                reason: None,
            });
        }
    }

    // `init -lockfile=readonly` refuses an entry that nothing needs.
    let needed = required::by_root(analysis, view, UnreadStates::WhatIsLocked);
    for address in old_needs.keys().filter(|old| needed.iter().all(|required| required.address != **old)) {
        is_changed |= file.providers.remove(address).is_some();
    }
    update.change = is_changed.then(|| lock::change(view, &file)).flatten();
    Ok(update)
}
