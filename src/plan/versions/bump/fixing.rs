//! `--fix`: which modules a planned bump has to fix, and what that asks of the next plan.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use super::{floors::CodeFixes, options::Options, planner::Bump};
use crate::{
    model::{address::Address, engine::Engine, finding::Finding, version::Version},
    plan::{
        analysis::{Analysis, RootView},
        breaking::{
            fixer::AllowedFixes,
            survey,
            survey::{ModuleUpgrades, Surveyed, Surveyor},
            upgrades,
            upgrades::{RootUpgrade, Versions},
        },
        edit::restriction::Restriction,
    },
    tree::{ModuleId, Tree},
};

pub fn upgrades(analysis: &Analysis, bump: &Bump, options: &Options) -> Vec<RootUpgrade> {
    let targets: BTreeMap<_, _> =
        bump.steps.iter().filter_map(|step| Some(((step.root, &step.address), step.to.clone()?))).collect();
    let chosen = upgrades::chosen(analysis, &options.filter).into_iter();
    let step = |(view, address, need): (&RootView, Address, _)| {
        let to = targets.get(&(view.root.id, &address))?;
        let earlier = options.earlier.get(&(view.root.dir.clone(), address.clone()));
        let from = options.from.as_ref().or(earlier.and_then(|earlier| earlier.from.as_ref()));
        let mut step = RootUpgrade::new(view, &address, &need, from, to.clone());
        step.versions.oldest = earlier.map_or(step.versions.oldest, |earlier| earlier.oldest.clone());
        Some(step)
    };
    chosen.filter_map(step).collect()
}

/// A directory is fixed once, from the oldest version that any root has to the newest that any gets.
fn by_module(tree: &Tree, upgrades: &[RootUpgrade]) -> BTreeMap<ModuleId, ModuleUpgrades> {
    let key = |module: ModuleId, address: &Address| (tree[module].dir.as_path(), address.rehosted(Engine::Terraform));
    let mut widest = BTreeMap::<_, Versions>::new();
    for (step, (module, _)) in
        upgrades.iter().flat_map(|step| step.users.iter().map(move |user| (&step.versions, user)))
    {
        let known = widest.entry(key(*module, &step.address)).or_insert(step.clone());
        known.from = known.from.iter().chain(&step.from).min().cloned();
        known.oldest = step.oldest.clone().min(known.oldest.clone());
        known.ahead = known.ahead.take().max(Some(step.oldest.clone()));
        known.to = step.to.clone().max(known.to.clone());
    }
    let moving: BTreeSet<_> = upgrades.iter().map(|step| step.root).collect();
    for root in tree.all_roots().filter(|root| !moving.contains(&root.id)) {
        let Some(lock) = root.lock_file() else { continue };
        for (module, (address, locked)) in
            tree.closure(root).into_iter().flat_map(|module| lock.providers.iter().map(move |entry| (module, entry)))
        {
            if let Some(known) = widest.get_mut(&key(module, address)) {
                known.ahead = known.ahead.take().max(Some(locked.version.clone()));
            }
        }
    }
    let mut by_module = BTreeMap::<_, ModuleUpgrades>::new();
    for step in upgrades {
        for (module, name) in &step.users {
            let address = step.versions.address.clone();
            let versions = Versions { address: address.clone(), ..widest[&key(*module, &address)].clone() };
            by_module.entry(*module).or_default().entry(versions).or_default().insert(name.clone());
        }
    }
    by_module
}

/// What the modules of the latest plan came to.
#[derive(Default)]
pub struct Fixing(BTreeMap<ModuleId, (ModuleUpgrades, Surveyed)>);

impl Fixing {
    /// Surveys each module whose passage is not the one that it had in the plan before.
    pub fn update(&mut self, surveyor: &Surveyor, upgrades: &[RootUpgrade], allowed: AllowedFixes) {
        let by_module = by_module(surveyor.tree, upgrades);
        self.0.retain(|module, (module_upgrades, _)| by_module.get(module) == Some(module_upgrades));
        let jobs: Vec<_> = by_module
            .iter()
            .filter(|(module, _)| !self.0.contains_key(module))
            .map(|(module, module_upgrades)| (*module, module_upgrades))
            .collect();
        let surveyed = surveyor.each(&jobs, allowed, true);
        self.0.extend(
            jobs.into_iter()
                .zip(surveyed)
                .map(|((module, module_upgrades), surveyed)| (module, (module_upgrades.clone(), surveyed))),
        );
    }

    /// For each fixed module, every directory that has one of its changed files, with each floor that they bring.
    fn floors(&self, tree: &Tree) -> Vec<(ModuleId, PathBuf, Address, Version)> {
        let mut linking = HashMap::<_, Vec<&Path>>::new();
        for (_, module) in tree.all_modules() {
            module
                .text
                .files
                .iter()
                .filter(|file| file.link.is_some())
                .for_each(|file| linking.entry(&file.id).or_default().push(&module.dir));
        }
        let mut found = Vec::new();
        for (&module, (_, surveyed)) in &self.0 {
            let mut dirs = BTreeSet::from([tree[module].dir.as_path()]);
            for file in surveyed.files.iter().map(|edited| &edited.base) {
                dirs.extend(
                    linking
                        .get(&file.id)
                        .into_iter()
                        .flatten()
                        .copied()
                        .chain(file.id.path().parent().filter(|_| file.link.is_some())),
                );
            }
            for (address, floor) in &surveyed.floors {
                found.extend(
                    dirs.iter()
                        .map(|dir| (module, dir.to_path_buf(), address.rehosted(Engine::Terraform), floor.clone())),
                );
            }
        }
        found
    }

    /// Adds the floors that the fixed code needs. Returns whether any is new, so that the bump has to be planned again.
    pub fn add_floors(&self, tree: &Tree, code_fixes: &mut CodeFixes) -> bool {
        let add = |(_, dir, address, floor)| {
            code_fixes.floors.entry(address).or_default().entry(dir).or_default().insert(floor)
        };
        self.floors(tree).into_iter().map(add).filter(|is_new| *is_new).count() > 0
    }

    /// Gives `code_fixes` the files, and returns what was fixed and what is left. A module stays as it is if a root that
    /// runs it does not get the version that its new code would need.
    pub fn finish(
        mut self,
        surveyor: &Surveyor,
        bump: &Bump,
        upgrades: &[RootUpgrade],
        allowed: AllowedFixes,
        code_fixes: &mut CodeFixes,
    ) -> (Vec<Finding>, Vec<Finding>) {
        let is_unmet = |(_, dir, address, floor): &(_, PathBuf, Address, Version)| {
            bump.unmet.contains(&(address.clone(), dir.clone(), floor.clone()))
        };
        let held: BTreeSet<_> =
            self.floors(surveyor.tree).into_iter().filter(is_unmet).map(|(module, ..)| module).collect();
        for (&module, (module_upgrades, surveyed)) in self.0.iter_mut().filter(|(module, _)| held.contains(module)) {
            *surveyed = surveyor.module(module, module_upgrades, allowed, Some(Restriction::RootStaysBehind));
        }
        let (mut fixed, mut left) = (Vec::new(), survey::unchecked(surveyor.tree, surveyor.knowledge, upgrades));
        for (_, surveyed) in self.0.into_values() {
            code_fixes.files.extend(surveyed.files);
            left.extend(surveyed.follow_ups);
            surveyed
                .findings
                .into_iter()
                .for_each(|(finding, is_fixed)| if is_fixed { fixed.push(finding) } else { left.push(finding) });
        }
        (fixed, left)
    }
}
