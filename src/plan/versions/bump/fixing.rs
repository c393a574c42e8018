//! `--fix`: which modules a planned bump has to mend, and what that asks of the next plan.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use super::{floors::Mends, options::Options, planner::Bump};
use crate::{
    model::{address::Address, engine::Engine, finding::Finding, version::Version},
    plan::{
        analysis::{Analysis, RootView},
        breaking::{
            mender::Allowed,
            moves,
            moves::{Move, Versions},
            survey,
            survey::{Passage, Surveyed, Surveyor},
        },
        edit::restriction::Restriction,
    },
    tree::{ModuleId, Tree},
};

pub fn moves(analysis: &Analysis, bump: &Bump, options: &Options) -> Vec<Move> {
    let targets: BTreeMap<_, _> =
        bump.steps.iter().filter_map(|step| Some(((step.root, &step.address), step.to.clone()?))).collect();
    let chosen = moves::chosen(analysis, &options.filter).into_iter();
    let step = |(view, address, need): (&RootView, Address, _)| {
        let to = targets.get(&(view.root.id, &address))?;
        let earlier = options.earlier.get(&(view.root.dir.clone(), address.clone()));
        let from = options.from.as_ref().or(earlier.and_then(|earlier| earlier.from.as_ref()));
        let mut step = Move::new(view, &address, &need, from, to.clone());
        step.versions.oldest = earlier.map_or(step.versions.oldest, |earlier| earlier.oldest.clone());
        Some(step)
    };
    chosen.filter_map(step).collect()
}

/// A directory is mended once, from the oldest version that any root has to the newest that any gets.
fn passages(tree: &Tree, moves: &[Move]) -> BTreeMap<ModuleId, Passage> {
    let key = |module: ModuleId, address: &Address| (tree[module].dir.as_path(), address.rehosted(Engine::Terraform));
    let mut widest = BTreeMap::<_, Versions>::new();
    for (step, (module, _)) in moves.iter().flat_map(|step| step.users.iter().map(move |user| (&step.versions, user))) {
        let known = widest.entry(key(*module, &step.address)).or_insert(step.clone());
        known.from = known.from.iter().chain(&step.from).min().cloned();
        known.oldest = step.oldest.clone().min(known.oldest.clone());
        known.ahead = known.ahead.take().max(Some(step.oldest.clone()));
        known.to = step.to.clone().max(known.to.clone());
    }
    let moving: BTreeSet<_> = moves.iter().map(|step| step.root).collect();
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
    let mut passages = BTreeMap::<_, Passage>::new();
    for step in moves {
        for (module, name) in &step.users {
            let address = step.versions.address.clone();
            let versions = Versions { address: address.clone(), ..widest[&key(*module, &address)].clone() };
            passages.entry(*module).or_default().entry(versions).or_default().insert(name.clone());
        }
    }
    passages
}

/// What the modules of the latest plan came to.
#[derive(Default)]
pub struct Fixing(BTreeMap<ModuleId, (Passage, Surveyed)>);

impl Fixing {
    /// Surveys each module whose passage is not the one that it had in the plan before.
    pub fn update(&mut self, surveyor: &Surveyor, moves: &[Move], allowed: Allowed) {
        let passages = passages(surveyor.tree, moves);
        self.0.retain(|module, (passage, _)| passages.get(module) == Some(passage));
        let jobs: Vec<_> = passages
            .iter()
            .filter(|(module, _)| !self.0.contains_key(module))
            .map(|(module, passage)| (*module, passage))
            .collect();
        let surveyed = surveyor.each(&jobs, allowed, true);
        self.0.extend(
            jobs.into_iter().zip(surveyed).map(|((module, passage), surveyed)| (module, (passage.clone(), surveyed))),
        );
    }

    /// For each mended module, every directory that has one of its changed files, with each floor that they bring.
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

    /// Adds the floors that the mended code needs. Returns whether any is new, so that the bump has to be planned again.
    pub fn add_floors(&self, tree: &Tree, mends: &mut Mends) -> bool {
        let add =
            |(_, dir, address, floor)| mends.floors.entry(address).or_default().entry(dir).or_default().insert(floor);
        self.floors(tree).into_iter().map(add).filter(|is_new| *is_new).count() > 0
    }

    /// Gives `mends` the files, and returns what was mended and what is left. A module stays as it is if a root that
    /// runs it does not get the version that its new code would need.
    pub fn finish(
        mut self,
        surveyor: &Surveyor,
        bump: &Bump,
        moves: &[Move],
        allowed: Allowed,
        mends: &mut Mends,
    ) -> (Vec<Finding>, Vec<Finding>) {
        let is_unmet = |(_, dir, address, floor): &(_, PathBuf, Address, Version)| {
            bump.unmet.contains(&(address.clone(), dir.clone(), floor.clone()))
        };
        let held: BTreeSet<_> =
            self.floors(surveyor.tree).into_iter().filter(is_unmet).map(|(module, ..)| module).collect();
        for (&module, (passage, surveyed)) in self.0.iter_mut().filter(|(module, _)| held.contains(module)) {
            *surveyed = surveyor.module(module, passage, allowed, Some(Restriction::RootStaysBehind));
        }
        let (mut mended, mut left) = (Vec::new(), survey::unchecked(surveyor.tree, surveyor.library, moves));
        for (_, surveyed) in self.0.into_values() {
            mends.files.extend(surveyed.files);
            left.extend(surveyed.sequels);
            surveyed
                .findings
                .into_iter()
                .for_each(|(finding, is_mended)| if is_mended { mended.push(finding) } else { left.push(finding) });
        }
        (mended, left)
    }
}
