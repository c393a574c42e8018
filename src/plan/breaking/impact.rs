//! What the upgrades would break, root by root.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use super::{
    needs_plan,
    recorder::AllowedFixes,
    survey,
    survey::{Surveyed, Surveyor},
};
use crate::{
    model::{edit::Safety, finding::Finding, rule::Rule, version::Version},
    plan::upgrades::{Blocker, RootUpgrade, Versions},
    tree::{Module, RootId},
};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Tally {
    /// Breaking changes and changed defaults.
    pub places: usize,
    pub safe: usize,
    #[serde(rename = "unsafe")]
    pub not_safe: usize,
    pub need_a_person: usize,
    pub deprecated: usize,
}

impl Tally {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut tally = Self::default();
        for finding in findings {
            match (finding.rule, finding.safety) {
                (Rule::DeprecatedUse, _) => tally.deprecated += 1,
                (Rule::BreakingChange | Rule::ChangedDefault, Some(Safety::Safe)) => tally.safe += 1,
                (Rule::BreakingChange | Rule::ChangedDefault, Some(Safety::Unsafe)) => tally.not_safe += 1,
                (Rule::BreakingChange | Rule::ChangedDefault, None) => tally.need_a_person += 1,
                _ => {}
            }
        }
        Self { places: tally.safe + tally.not_safe + tally.need_a_person, ..tally }
    }
}

pub struct Row {
    pub root: RootId,
    pub versions: Versions,
    pub tally: Tally,
    /// Whether the target's schema was there.
    pub has_schema: bool,
    /// That of each of its modules which has any.
    pub work: Vec<Arc<Work>>,
}

impl Row {
    /// For a root whose code is not looked at.
    pub fn unsurveyed(upgrade: &RootUpgrade) -> Self {
        let versions = upgrade.versions.clone();
        Self { root: upgrade.root, versions, tally: Tally::default(), has_schema: false, work: Vec::new() }
    }
}

/// What has to change in one module, for all the roots that take it the same way.
pub struct Work {
    pub places: Vec<Finding>,
    /// Each directory or shared file that changes, with the version from which on a root that stays can run it all the
    /// same. With none, the change reaches a root on any version.
    pub changes: BTreeSet<(PathBuf, Option<Version>)>,
}

impl Work {
    fn of(module: &Module, surveyed: &Surveyed) -> Option<Self> {
        let findings = surveyed.findings.iter().map(|(finding, _)| finding);
        let places: Vec<_> = findings.filter(|finding| Tally::of([*finding]).places > 0).cloned().collect();
        let mut changes = BTreeSet::new();
        for fix in surveyed.fixes.iter().filter(|fix| fix.rule != Rule::DeprecatedUse) {
            let elsewhere = fix.files.iter().map(|file| file.path()).filter(|file| file.parent() != Some(&module.dir));
            let paths = elsewhere.chain(fix.link_targets.iter().filter_map(|file| file.path().parent()));
            changes.extend(paths.chain([&*module.dir]).map(|path| (path.into(), Some(fix.portability.since.clone()))));
        }
        changes.extend(surveyed.value_floors.iter().map(|(dir, _, floor)| (dir.clone(), Some(floor.clone()))));
        let reaches_all = |place: &Finding| match place.safety {
            Some(safety) => safety == Safety::Unsafe,
            None => place.rule == Rule::BreakingChange,
        };
        if module.origin.is_writable() && places.iter().any(reaches_all) {
            changes.insert((module.dir.clone(), None));
        }
        (!places.is_empty()).then_some(Self { places, changes })
    }
}

#[derive(Default)]
pub struct Impact {
    pub blockers: Vec<Blocker>,
    pub rows: Vec<Row>,
    /// How many roots have code that was not read.
    pub incomplete: usize,
    pub findings: Vec<Finding>,
}

/// A module is surveyed once for all the roots that take it the same way.
pub fn assess(surveyor: &Surveyor) -> Impact {
    let upgrades = surveyor.upgrades;
    let of_roots: Vec<_> = upgrades.iter().map(RootUpgrade::by_module).collect();
    let jobs = of_roots.iter().flatten().map(|(module, module_upgrades)| (*module, module_upgrades));
    let jobs = Vec::from_iter(jobs.collect::<BTreeSet<_>>());
    let surveyed: BTreeMap<_, _> = jobs.iter().copied().zip(surveyor.each(&jobs, AllowedFixes::ALL, false)).collect();
    let work: BTreeMap<_, _> = (surveyed.iter())
        .filter_map(|(&job, surveyed)| Some((job, Arc::new(Work::of(&surveyor.tree[job.0], surveyed)?))))
        .collect();
    let row = |(upgrade, by_module): (&RootUpgrade, &BTreeMap<_, _>)| {
        let findings =
            by_module.iter().flat_map(|(&module, module_upgrades)| &surveyed[&(module, module_upgrades)].findings);
        let Versions { address, to, .. } = &upgrade.versions;
        Row {
            root: upgrade.root,
            versions: upgrade.versions.clone(),
            tally: Tally::of(findings.map(|(finding, _)| finding)),
            has_schema: surveyor.knowledge.schema(address, to).is_some_and(Result::is_ok),
            work: by_module.iter().filter_map(|(&module, upgrades)| work.get(&(module, upgrades))).cloned().collect(),
        }
    };
    let rows = upgrades.iter().zip(&of_roots).map(row).collect();
    let of_upgrade = |number: usize| of_roots[number].iter().map(|(&module, upgrades)| &surveyed[&(module, upgrades)]);
    let unproven = needs_plan::findings(surveyor, upgrades, of_upgrade);
    let mut findings: Vec<_> =
        surveyed.into_values().flat_map(|surveyed| surveyed.findings).map(|(finding, _)| finding).collect();
    findings.extend(survey::unchecked(surveyor.tree, surveyor.knowledge, upgrades));
    findings.extend(unproven.into_iter().map(|(_, finding)| finding));
    Impact { rows, findings, ..Impact::default() }
}
