//! The lock file that each root should have.

use super::{
    advice,
    analysis::{Analysis, RootView},
    change::Change,
    supply,
    supply::{Delivery, Demand, Refusal, Supply},
};
use crate::{
    model::{finding::Finding, location::Region, package::Package, platform::Platform},
    os::paths,
    syntax::{
        lock_file,
        lock_file::{LockFile, Locked},
    },
    tree::{ModuleId, Tree},
};

pub struct Options {
    pub platforms: Vec<Platform>,
    pub upgrade: bool,
}

#[derive(Default)]
pub struct Locks {
    /// The roots whose lock file is right, or will be.
    pub roots: Vec<(ModuleId, LockFile)>,
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
}

pub fn plan(analysis: &Analysis, supply: Supply, options: &Options) -> Locks {
    let mut locks = Locks { findings: analysis.facts.tree.findings.clone(), ..Locks::default() };
    for view in analysis.roots.iter().filter(|view| view.is_readable(analysis.facts.tree)) {
        let mut refusal = Vec::new();
        let demands = supply::demands(analysis, view, &mut refusal);
        let deliver =
            |demand: &Demand| supply.deliver(demand, supply.version(demand, options.upgrade)?, &options.platforms);
        match entries(&demands, deliver) {
            Ok(file) if refusal.is_empty() => locks.add(analysis, view, file),
            result => locks.findings.extend(refusal.into_iter().chain(result.err().into_iter().flatten())),
        }
    }
    locks.findings.extend(advice::not_downloaded(
        analysis.facts.tree,
        &analysis.roots,
        "a remote module is not downloaded, so its providers and constraints were not counted",
    ));
    locks
}

/// One entry for each demand, or every reason why that cannot be.
fn entries<'a>(
    demands: &[Demand],
    deliver: impl Fn(&Demand) -> Result<Delivery<'a>, Refusal>,
) -> Result<LockFile, Refusal> {
    let (mut file, mut refusal) = (LockFile::default(), None);
    // Like `providers lock`, this adds nothing for a state alone. Like `init`, it keeps what a state needs.
    for demand in demands.iter().filter(|demand| !demand.is_state_only || demand.locked().is_some()) {
        match deliver(demand) {
            Ok(delivery) => drop(file.providers.insert(demand.address.clone(), entry(demand, delivery))),
            Err(findings) => refusal.get_or_insert_with(Vec::new).extend(findings),
        }
    }
    refusal.map_or(Ok(file), Err)
}

pub fn entry(demand: &Demand, Delivery { version, packages }: Delivery) -> Locked {
    // With no `zh:`, a zip that lists directories would fail the engine's own lock file, so its other `h1:` is added.
    let fresh = packages.iter().flat_map(|(_, Package { hashes, signed, .. })| {
        signed.iter().chain([&hashes.h1]).chain(hashes.zip_h1.iter().filter(|_| signed.is_empty()))
    });
    Locked {
        hashes: demand.locked_hashes(&version).into_iter().flatten().chain(fresh).cloned().collect(),
        constraints: (!demand.constraint.is_empty()).then(|| demand.constraint.to_string()),
        version,
        region: Region::START,
    }
}

impl Locks {
    pub fn add(&mut self, analysis: &Analysis, view: &RootView, mut file: LockFile) {
        let tree = analysis.facts.tree;
        // What a module that is not downloaded needs, and with which constraints, only the old file knows.
        for (address, old) in view
            .root
            .lock_file()
            .iter()
            .flat_map(|old| &old.providers)
            .filter(|_| !tree.is_complete(view.id, &view.closure))
        {
            let entry = file.providers.entry(address.clone()).or_insert_with(|| old.clone());
            if entry.version == old.version && old.constraints.is_some() {
                entry.constraints.clone_from(&old.constraints);
            }
        }
        self.write(tree, view, file);
    }

    pub fn write(&mut self, tree: &Tree, view: &RootView, file: LockFile) {
        let (old, after) = (view.root.lock.as_ref(), file.render(tree.engine));
        // The same entries are left in the bytes that they have, comments and line ends included.
        if old.is_none_or(|old| {
            old.file.as_ref().is_none_or(|old| old.misspelt.is_some() || old.render(tree.engine) != after)
        }) {
            let target = old.map_or_else(|| view.module.dir.join(lock_file::NAME), |old| old.real.clone());
            let (path, before) = (paths::relative(&target, &tree.cwd), old.map(|old| old.text.clone()));
            self.changes.push(Change { file: target, path, before, after, follows: Vec::new() });
        }
        self.roots.push((view.id, file));
    }
}
