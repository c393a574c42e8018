//! Holds fixes against versions from before their change: those of the roots that `--staged` keeps, and those that a
//! library still admits.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use super::{floors::Lowest, planner::Bump};
use crate::{
    model::{address::Address, constraint::Constraint, engine::Engine, version::Version},
    plan::{
        analysis::{Analysis, RootView},
        breaking::portability::{CodeFix, Portability},
        calls::search::bisect,
        upgrades,
        upgrades::{Knowledge, RootUpgrade},
    },
    tree::{ModuleId, RootId},
};

/// One version of a provider, and a root through which its package is fetched.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub version: Version,
    pub root: RootId,
    pub address: Address,
}

/// For each provider and directory, the lowest version that a root will run it on.
#[derive(Default)]
pub struct Slowest(HashMap<Address, HashMap<PathBuf, Release>>);

impl Slowest {
    pub fn new(analysis: &Analysis, bump: &Bump) -> Self {
        let tree = analysis.tree;
        let moving = bump.steps.iter().filter_map(|step| Some((step.root, &step.address, step.to.as_ref()?)));
        let staying = bump.staying.iter().map(|it| (it.root, &it.address, &it.version));
        let mut slowest = Self::default();
        for (root, address, version) in moving.chain(staying) {
            let by_dir = slowest.0.entry(address.rehosted(Engine::Terraform)).or_default();
            for dir in tree.closure(&tree[root]).into_iter().map(|module| &tree[module].dir) {
                if by_dir.get(dir).is_none_or(|known| *version < known.version) {
                    by_dir.insert(dir.clone(), Release { version: version.clone(), root, address: address.clone() });
                }
            }
        }
        slowest
    }

    pub(super) fn among(&self, address: &Address, dirs: &BTreeSet<&Path>) -> Option<&Release> {
        let by_dir = self.0.get(&address.rehosted(Engine::Terraform))?;
        dirs.iter().filter_map(|&dir| by_dir.get(dir)).min()
    }
}

pub struct PlacedFix<'f> {
    pub module: ModuleId,
    pub fix: &'f CodeFix,
    /// The directories of the modules that it changes.
    pub dirs: BTreeSet<&'f Path>,
    /// With `--staged`, the lowest version that they stay on, if that is from before the change.
    pub slowest: Option<&'f Release>,
}

impl PlacedFix<'_> {
    /// The version that every root which runs it has to have. A fix that its slowest root cannot take holds the others back.
    pub(super) fn floor(&self) -> Version {
        self.slowest.map_or(self.fix.portability.since.clone(), |slowest| slowest.version.release())
    }
}

/// A floor that stays because the schema of a later release takes the fix.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct UncheckedFloor {
    pub address: Address,
    pub floor: Version,
    pub checked: Version,
}

/// Asks for schemas as it goes. An answer counts only once `missing` has come back empty.
pub struct Schemas<'s, 'a> {
    analysis: &'s Analysis<'a>,
    knowledge: &'s Knowledge,
    views: HashMap<RootId, &'s RootView<'a>>,
    wanted: BTreeSet<Release>,
    pub unchecked: BTreeSet<UncheckedFloor>,
}

impl<'s, 'a> Schemas<'s, 'a> {
    pub fn new(analysis: &'s Analysis<'a>, knowledge: &'s Knowledge) -> Self {
        let views = analysis.under_path().chain(&analysis.around).map(|view| (view.root.id, view)).collect();
        Self { analysis, knowledge, views, wanted: BTreeSet::new(), unchecked: BTreeSet::new() }
    }

    /// The schemas to fetch, each as an upgrade that goes to its version.
    pub fn missing(&self) -> Vec<RootUpgrade> {
        let upgrade = |Release { version, root, address }: &Release| {
            let view = self.views[root];
            Some(RootUpgrade::new(
                view,
                address,
                self.analysis.needs_today(view).get(address)?,
                Some(version),
                version.clone(),
            ))
        };
        self.wanted.iter().filter_map(upgrade).collect()
    }

    /// `Err` says why the release may not get the fix.
    pub fn check(&mut self, fix: &Portability, release: &Release) -> Result<(), String> {
        let schema = self.knowledge.schema(&release.address, &release.version);
        if schema.is_none() && fix.depends_on_schema(&release.version) {
            self.wanted.insert(release.clone());
        }
        fix.check(&release.version, schema.and_then(|schema| schema.as_ref().ok()))
    }

    /// For each provider and fixed directory, the lowest version that takes all its fixes and changed values.
    pub fn lowest(
        &mut self,
        fixes: &[PlacedFix],
        value_floors: impl Iterator<Item = (ModuleId, PathBuf, Address, Version)>,
        upgrades: &[RootUpgrade],
    ) -> BTreeMap<Address, Lowest> {
        let mut users = HashMap::<_, &RootUpgrade>::new();
        for upgrade in upgrades {
            for &module in &upgrade.modules {
                let known = users.entry((module, &upgrade.versions.address)).or_insert(upgrade);
                if upgrade.versions.from.is_some()
                    && known.versions.from.as_ref().is_none_or(|it| Some(it) > upgrade.versions.from.as_ref())
                {
                    *known = upgrade;
                }
            }
        }
        let mut floors: Vec<_> = value_floors.map(|(_, dir, address, floor)| (dir, address, floor)).collect();
        for placed in fixes.iter().filter(|placed| placed.fix.is_made) {
            let address = &placed.fix.address;
            let floor = self.floor_of(placed, users[&(placed.module, address)]);
            floors.extend(
                placed.dirs.iter().map(|&dir| (dir.into(), address.rehosted(Engine::Terraform), floor.clone())),
            );
        }
        let mut lowest = BTreeMap::<_, Lowest>::new();
        for (dir, address, floor) in floors {
            let known = lowest.entry(address).or_default().entry(dir).or_insert(floor.clone());
            *known = floor.max(known.clone());
        }
        lowest
    }

    /// `user` is the upgrade of the root that has the module on the oldest version.
    fn floor_of(&mut self, placed: &PlacedFix, user: &RootUpgrade) -> Version {
        let (view, versions) = (self.views[&user.root], &user.versions);
        // A root's own constraint goes to its target anyway.
        if placed.module == view.root.module && !view.root.is_library && placed.slowest.is_none() {
            return placed.floor();
        }
        let needs = self.analysis.needs_today(view);
        let names = needs.get(&versions.address).into_iter().flat_map(|need| need.users.in_module(placed.module));
        let constraint = names.flat_map(|name| &name.requirement.bounds).map(|bound| &bound.constraint).collect();
        let version = versions.from.clone().unwrap_or(versions.to.clone());
        let today = Release { version, root: user.root, address: versions.address.clone() };
        self.floor(&placed.fix.portability, &constraint, placed.slowest.unwrap_or(&today))
    }

    /// The lowest version that a module with this fix may go on admitting. It is tried on `known`, which the module runs
    /// on today, and then on the first release of each major version that its `constraint` admits, downwards. The major
    /// version whose first release fails is bisected.
    fn floor(&mut self, fix: &Portability, constraint: &Constraint, known: &Release) -> Version {
        let mut floor = fix.since.clone();
        if known.version < floor {
            if self.check(fix, known).is_err() {
                return floor;
            }
            floor = known.version.release();
        }
        let admitted = upgrades::floor(constraint).cloned().unwrap_or(Version::new(floor.major(), 0, 0));
        let published = upgrades::published(self.views[&known.root], &known.address);
        let release = |version: &Version| Release { version: version.clone(), ..known.clone() };
        for major in (admitted.major()..=floor.major()).rev() {
            let start = Version::new(major, 0, 0).max(admitted.clone());
            if start >= floor {
                continue;
            }
            let series: Vec<_> =
                published.iter().filter(|it| **it >= start && it.major() == major && !it.is_prerelease()).collect();
            let first = series.first().copied().unwrap_or(&start);
            // If the first release cannot be had, a later one of the same major version has to speak for it.
            let is_unknown = self.knowledge.schema(&known.address, first).is_some_and(Result::is_err);
            let is_vouched_for =
                is_unknown && floor < fix.since && floor.major() == major && fix.depends_on_schema(&start);
            let takes_first = if is_vouched_for { Ok(true) } else { self.takes(fix, &release(first)) };
            if takes_first != Ok(true) {
                let later = &series[..series.partition_point(|it| **it < floor)];
                let found = takes_first.and_then(|_| bisect(later, |it| self.takes(fix, &release(it))));
                return found.ok().and_then(|number| later.get(number)).map_or(floor, |&lowest| lowest.clone());
            }
            let checked = if is_vouched_for { &floor } else { first };
            if checked.minor() > start.minor() && fix.depends_on_schema(&start) {
                let address = known.address.clone();
                self.unchecked.insert(UncheckedFloor { address, floor: start.clone(), checked: checked.clone() });
            }
            floor = start;
        }
        floor
    }

    fn takes(&mut self, fix: &Portability, release: &Release) -> Result<bool, Pending> {
        match self.check(fix, release) {
            Err(_) if self.wanted.contains(release) => Err(Pending),
            result => Ok(result.is_ok()),
        }
    }
}

/// The schema has been asked for.
#[derive(PartialEq)]
struct Pending;
