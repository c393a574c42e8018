//! `--fix`: which modules a planned bump has to fix, and what that asks of the next plan.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use super::{
    floors::CodeFixes,
    holds,
    holds::Holds,
    older_versions::{PlacedFix, Slowest},
    options::Options,
    planner::{Bump, Step},
};
use crate::{
    model::{address::Address, engine::Engine, finding::Finding, rule::Rule, version::Version},
    plan::{
        analysis::{Analysis, RootView},
        breaking::{
            AllowedFixes, needs_plan, survey,
            survey::{Surveyed, Surveyor},
        },
        edit::restriction::Restriction,
        upgrades,
        upgrades::{ModuleUpgrades, RootUpgrade, Versions},
    },
    tree::{ModuleId, RootId, SourceFile, Tree},
};

/// Those of the roots under PATH. One that is held in place has none.
pub fn upgrades(analysis: &Analysis, bump: &Bump, options: &Options) -> Vec<RootUpgrade> {
    let targets: BTreeMap<_, _> =
        bump.steps.iter().filter_map(|step| Some(((step.root, &step.address), step.to.clone()?))).collect();
    let chosen = upgrades::chosen(analysis, &options.filter).into_iter();
    let step = |(view, address, need): (&RootView, Address, _)| {
        let to = targets.get(&(view.root.id, &address))?;
        let key = (view.root.dir.clone(), address.clone());
        if options.holds.get(&key).is_some_and(|hold| hold.is_in_place()) {
            return None;
        }
        let earlier = options.earlier.get(&key);
        let from = options.from.as_ref().or(earlier.and_then(|earlier| earlier.from.as_ref()));
        let mut step = RootUpgrade::new(view, &address, &need, from, to.clone());
        step.versions.oldest = earlier.map_or(step.versions.oldest, |earlier| earlier.oldest.clone());
        Some(step)
    };
    chosen.filter_map(step).collect()
}

/// Those of the roots outside PATH that follow a shared constraint.
pub fn outside_upgrades(analysis: &Analysis, bump: &Bump, options: &Options) -> Vec<RootUpgrade> {
    let views: HashMap<_, _> = analysis.around.iter().map(|view| (view.root.id, view)).collect();
    let upgrade = |step: &Step| {
        let view = views.get(&step.root)?;
        let needs = analysis.needs_today(view);
        Some(RootUpgrade::new(view, &step.address, needs.get(&step.address)?, options.from.as_ref(), step.to.clone()?))
    };
    bump.outside_steps.iter().filter_map(upgrade).collect()
}

/// A directory is fixed once, from the oldest version that any root has to the newest that any gets.
fn by_module(analysis: &Analysis, upgrades: &[RootUpgrade]) -> BTreeMap<ModuleId, ModuleUpgrades> {
    let tree = analysis.tree;
    let key = |module: ModuleId, address: &Address| (tree[module].dir.as_path(), address.rehosted(Engine::Terraform));
    let mut widest = BTreeMap::<_, Versions>::new();
    for (step, module) in
        upgrades.iter().flat_map(|step| step.modules.iter().map(move |module| (&step.versions, module)))
    {
        let known = widest.entry(key(*module, &step.address)).or_insert(step.clone());
        known.from = known.from.iter().chain(&step.from).min().cloned();
        known.oldest = step.oldest.clone().min(known.oldest.clone());
        known.ahead = known.ahead.take().max(Some(step.oldest.clone()));
        known.to = step.to.clone().max(known.to.clone());
    }
    // A root that stays where it is may be past a change already, and then an old default would be new to it.
    let moving: BTreeSet<_> = upgrades.iter().map(|step| (step.root, &step.versions.address)).collect();
    let providers: BTreeSet<_> = widest.keys().map(|(_, address)| address.clone()).collect();
    for view in analysis.under_path().chain(&analysis.around) {
        for (address, need) in &analysis.needs_today(view) {
            if moving.contains(&(view.root.id, address)) || !providers.contains(&address.rehosted(Engine::Terraform)) {
                continue;
            }
            let version = upgrades::oldest(view, address, need, None);
            for &module in view.closure.iter() {
                if let Some(known) = widest.get_mut(&key(module, address)) {
                    known.ahead = known.ahead.take().max(Some(version.clone()));
                }
            }
        }
    }
    let mut by_module = BTreeMap::<_, ModuleUpgrades>::new();
    for step in upgrades {
        let address = &step.versions.address;
        step.add_to(&mut by_module, |module| Versions {
            address: address.clone(),
            ..widest[&key(module, address)].clone()
        });
    }
    by_module
}

/// What the modules of the latest plan came to.
#[derive(Default)]
pub struct Fixing {
    modules: BTreeMap<ModuleId, (ModuleUpgrades, Surveyed)>,
    /// It is empty without `--staged`.
    pub slowest: Slowest,
}

impl Fixing {
    /// Surveys each module whose upgrades are not those that it had in the plan before.
    pub fn update(
        &mut self,
        analysis: &Analysis,
        surveyor: &Surveyor,
        upgrades: &[RootUpgrade],
        allowed: AllowedFixes,
    ) {
        let by_module = by_module(analysis, upgrades);
        // Which values change also depends on which roots give them.
        self.modules.retain(|module, (known, surveyed)| {
            by_module.get(module) == Some(known) && surveyed.value_edits.is_empty()
        });
        let jobs: Vec<_> = by_module
            .iter()
            .filter(|(module, _)| !self.modules.contains_key(module))
            .map(|(module, module_upgrades)| (*module, module_upgrades))
            .collect();
        let surveyed = surveyor.each(&jobs, allowed, true);
        self.modules.extend(
            jobs.into_iter()
                .zip(surveyed)
                .map(|((module, module_upgrades), surveyed)| (module, (module_upgrades.clone(), surveyed))),
        );
    }

    /// Every fix, with the directories that have one of its files.
    pub fn fixes<'f>(&'f self, tree: &'f Tree) -> Vec<PlacedFix<'f>> {
        // Modules share a file by links to it, or as the place where their generated text is written.
        let mut sharing = HashMap::<_, BTreeSet<&Path>>::new();
        for (_, module) in tree.all_modules() {
            let shared = module.text.files.iter().filter(|file| file.link.is_some() || file.generation().is_some());
            for file in shared.flat_map(SourceFile::stored_in) {
                sharing.entry(file).or_default().insert(&module.dir);
            }
        }
        let mut found = Vec::new();
        for (&module, (_, surveyed)) in &self.modules {
            for fix in &surveyed.fixes {
                let mut dirs = BTreeSet::from([tree[module].dir.as_path()]);
                dirs.extend(fix.files.iter().filter_map(|file| sharing.get(file)).flatten());
                dirs.extend(fix.link_targets.iter().filter_map(|file| file.path().parent()));
                let slowest = self.slowest.among(&fix.address, &dirs).filter(|it| it.version < fix.portability.since);
                found.push(PlacedFix { module, fix, dirs, slowest });
            }
        }
        found
    }

    /// The floors that changed values bring, each with its module and directory.
    pub fn value_floors(&self) -> impl Iterator<Item = (ModuleId, PathBuf, Address, Version)> {
        self.modules.iter().flat_map(|(&module, (_, surveyed))| {
            let floors = surveyed.value_floors.iter().cloned();
            floors.map(move |(dir, address, floor)| (module, dir, address.rehosted(Engine::Terraform), floor))
        })
    }

    /// For each fixed module, every directory that has one of its changed files, with each floor that they bring.
    fn floors(&self, tree: &Tree) -> BTreeSet<(ModuleId, PathBuf, Address, Version)> {
        let mut found: BTreeSet<_> = self.value_floors().collect();
        for placed in self.fixes(tree).into_iter().filter(|placed| placed.fix.is_made) {
            let address = placed.fix.address.rehosted(Engine::Terraform);
            found.extend(
                placed.dirs.iter().map(|dir| (placed.module, dir.to_path_buf(), address.clone(), placed.floor())),
            );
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

    /// A module stays as it is if a root that runs it does not get the version that its new code would need. Then no
    /// other root may get that version either.
    pub fn drop_unmet(
        &mut self,
        surveyor: &Surveyor,
        bump: &Bump,
        upgrades: &[RootUpgrade],
        allowed: AllowedFixes,
    ) -> Holds {
        let (mut holds, users) = (Holds::default(), holds::users(upgrades));
        let mut dropped = BTreeSet::new();
        for (module, dir, address, floor) in self.floors(surveyor.tree) {
            let unmet = (address, dir, floor);
            if bump.unmet.contains(&unmet) {
                holds.for_unmet_floor(surveyor.tree, &users[&module], &unmet);
                dropped.insert(module);
            }
        }
        for (&module, (module_upgrades, surveyed)) in
            self.modules.iter_mut().filter(|(module, _)| dropped.contains(module))
        {
            *surveyed = surveyor.module(module, module_upgrades, allowed, Some(Restriction::RootStaysBehind));
        }
        holds
    }

    /// Adds the roots under PATH that have to stay because of their modules.
    pub fn add_holds(
        &self,
        holds: &mut Holds,
        analysis: &Analysis,
        surveyor: &Surveyor,
        upgrades: &[RootUpgrade],
        options: &Options,
        allowed: AllowedFixes,
    ) {
        let users = holds::users(upgrades);
        let run_outside = holds::run_outside(analysis);
        for (&module, (module_upgrades, surveyed)) in &self.modules {
            // With --verify the plans have the last word, where every root has a state to plan.
            let is_planned = options.verifies && users[&module].iter().all(|it| surveyor.tree[it.root].has_state());
            if !options.force && !is_planned {
                holds.for_changed_defaults(surveyor, allowed, (module, module_upgrades, surveyed), &users[&module]);
            }
            let left = surveyed.findings.iter().filter(|(_, is_fixed)| !is_fixed && !options.force).map(|(it, _)| it);
            for error in left.filter(|it| it.rule == Rule::BreakingChange && it.is_error()) {
                let own = &surveyor.tree[module];
                let is_there = |file: &&SourceFile| error.at.as_ref().is_some_and(|at| at.path == file.path);
                let linked = own.text.files.iter().filter(is_there).filter_map(|file| file.id.path().parent());
                let dirs = linked.chain([own.dir.as_path()]).collect();
                for slowest in module_upgrades.keys().filter_map(|it| self.slowest.among(&it.address, &dirs)) {
                    holds.for_unfixed_code(surveyor.tree, error, &users[&module], slowest);
                }
            }
            if let Some(root) =
                run_outside.get(&surveyor.tree[module].dir).filter(|_| options.staged || !options.verifies)
            {
                holds.for_unsafe_fixes(surveyor.tree, surveyed, &users[&module], root);
            }
        }
    }

    pub fn needs_plan(&self, surveyor: &Surveyor, upgrades: &[RootUpgrade]) -> Vec<(RootId, Finding)> {
        let of_upgrade =
            |number: usize| upgrades[number].modules.iter().filter_map(|id| Some(&self.modules.get(id)?.1));
        needs_plan::findings(surveyor, upgrades, of_upgrade)
    }

    /// Gives `code_fixes` the files, and returns what was fixed and what is left.
    pub fn finish(
        self,
        surveyor: &Surveyor,
        upgrades: &[RootUpgrade],
        code_fixes: &mut CodeFixes,
    ) -> (Vec<Finding>, Vec<Finding>) {
        let (mut fixed, mut left) = (Vec::new(), survey::unchecked(surveyor.tree, surveyor.knowledge, upgrades));
        for (_, surveyed) in self.modules.into_values() {
            code_fixes.files.extend(surveyed.files);
            code_fixes.values.extend(surveyed.value_edits);
            left.extend(surveyed.follow_ups);
            for (finding, is_fixed) in surveyed.findings {
                if is_fixed { fixed.push(finding) } else { left.push(finding) }
            }
        }
        (fixed, left)
    }
}
