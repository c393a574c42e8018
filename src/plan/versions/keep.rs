//! Locks the provider versions in use, before an `init` can choose newer ones.

use std::collections::BTreeSet;

use super::lock::Locks;
use crate::{
    model::{constraint::Constraint, finding::Finding, location::Region, package::Place, rule::Rule},
    plan::{analysis::RootView, sources::resolve::has_release},
    syntax::lock_file::Locked,
    tree::Tree,
};

/// Locks each provider whose version in use is known and that has no entry at its present address.
/// The entries have no hashes: `init` checks the packages and fills those in.
pub fn keep_versions(tree: &Tree, roots: &[&RootView]) -> Locks {
    let mut locks = Locks::default();
    for view in roots {
        let facts = view.facts;
        let mut file = view.lock_for_engine().unwrap_or_default();
        let mut is_changed = view.is_changing_engine();
        for (address, need) in view.needs.iter().filter(|(address, _)| view.locked(address).is_none()) {
            let Some(in_use) = view.version_in_use(address).filter(|version| need.constraint.allows(version)) else {
                if need.constraint.is_empty() && facts.local_packages(Some(view.root), address).is_empty() {
                    let message = format!(
                        "the version of {} in use is not known and nothing constrains it, so `init` takes the newest",
                        facts.short(address)
                    );
                    locks.findings.push(Finding::new(
                        Rule::Unpinned,
                        need.at().clone(),
                        message,
                        "if the plan is not empty, constrain it to the version that last ran",
                    ));
                }
                continue;
            };
            let exactly = Constraint::exactly(in_use);
            let is_on_disk =
                facts.newest_local(Some(view.root), address, &exactly, |place| place < Place::Old).is_some();
            let listed = facts.answers.listing(address).into_iter().flat_map(|listing| listing.versions());
            let nearest = listed
                .filter(|version| {
                    version.major() == in_use.major() && *version > in_use && need.constraint.allows(version)
                })
                .min();
            let version = if is_on_disk || has_release(facts, address, &exactly) { Some(in_use) } else { nearest };
            if version != Some(in_use) {
                let instead = version.map_or("it was not locked".to_owned(), |version| format!("{version} was locked"));
                let message =
                    format!("{} has no release {in_use}, the version in use, so {instead}", facts.short(address));
                locks.findings.push(Finding::new(
                    Rule::Unpinned,
                    need.at().clone(),
                    message,
                    "read the provider's changelog from that version on",
                ));
            }
            let Some(version) = version else {
                file.providers.remove(address);
                continue;
            };
            let constraints = (!need.constraint.is_empty()).then(|| need.constraint.to_string());
            file.providers.retain(|old, _| old.kind != address.kind || view.needs.contains_key(old));
            file.providers.insert(
                address.clone(),
                Locked { version: version.clone(), constraints, hashes: BTreeSet::new(), region: Region::START },
            );
            is_changed = true;
        }
        if is_changed {
            locks.write(view, file);
        }
    }
    locks.reconcile_shared(tree);
    locks
}
