//! The lock file in a module that units run. Terragrunt gives it to each unit that has none, and so to every new one.

use std::collections::{BTreeMap, HashMap};

use crate::{
    model::{constraint::Constraint, edit::FileId},
    os::file_system::FileSystem,
    plan::edit::change::Change,
    syntax::lock_file::{LockFile, Locked},
    tree::{Root, Tree},
};

/// Raises each entry that all units leave behind and a constraint rules out, to the lowest version that a unit then has.
pub fn follow(tree: &Tree, fs: &dyn FileSystem, changes: &[Change]) -> Vec<Change> {
    let planned: HashMap<_, _> = changes.iter().map(|change| (change.file.path(), &change.after)).collect();
    let mut by_file = BTreeMap::<_, Vec<&Root>>::new();
    for root in tree.all_roots() {
        if let Some(path) = root.module_lock().filter(|path| !planned.contains_key(path)) {
            by_file.entry(path).or_default().push(root);
        }
    }
    by_file.retain(|_, units| units.iter().any(|unit| planned.contains_key(&*unit.lock_target())));
    let lock_of = |unit: &&Root| match planned.get(&*unit.lock_target()) {
        Some(text) => LockFile::parse(text).ok(),
        None => unit.lock_file().cloned(),
    };
    let change = |(path, units): (_, Vec<&Root>)| {
        let before = fs.read(path).ok()?;
        let (mut file, mut is_changed) = (LockFile::parse(&before).ok()?, false);
        let locks: Vec<_> = units.iter().map(lock_of).collect::<Option<_>>()?;
        for (address, old) in &mut file.providers {
            let entries = || locks.iter().filter_map(|lock| lock.providers.get(address));
            let lowest = entries().min_by_key(|entry| &entry.version).filter(|entry| entry.version > old.version);
            if let Some(lowest) = lowest.filter(|_| entries().any(|entry| rules_out(entry, old))) {
                (*old, is_changed) = (lowest.clone(), true);
            }
        }
        let after = file.render(units[0].engine);
        is_changed.then(|| Change { file: FileId::new(path), path: tree.shown(path), before: Some(before), after })
    };
    by_file.into_iter().filter_map(change).collect()
}

fn rules_out(entry: &Locked, old: &Locked) -> bool {
    let constraint = entry.constraints.as_ref().and_then(|text| text.parse::<Constraint>().ok());
    constraint.is_some_and(|constraint| !constraint.allows(&old.version))
}
