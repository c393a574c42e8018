//! What the upgrades would break, root by root.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use super::{
    needs_plan,
    origin_fixes::ValueEdit,
    recorder::AllowedFixes,
    survey,
    survey::{Surveyed, Surveyor},
};
use crate::{
    model::{
        edit::Safety,
        finding::{Finding, Label},
        rule::Rule,
        version::Version,
    },
    plan::upgrades::{Blocker, CallUpgrade, RootUpgrade, Versions},
    tree::{Module, ModuleId, RootId},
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

/// Whether it is about something that has to change.
pub fn is_place(finding: &Finding) -> bool {
    use Rule::*;
    matches!(
        finding.rule,
        BreakingChange | ChangedDefault | ModuleInterface | ModuleDropsResource | ModuleBlocksUpgrade
    )
}

impl Tally {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut tally = Self::default();
        for finding in findings {
            match finding.safety {
                _ if finding.rule == Rule::DeprecatedUse => tally.deprecated += 1,
                _ if !is_place(finding) => {}
                Some(Safety::Safe) => tally.safe += 1,
                Some(Safety::Unsafe) => tally.not_safe += 1,
                None => tally.need_a_person += 1,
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
#[derive(Default)]
pub struct Work {
    pub places: Vec<Finding>,
    /// Each directory or shared file that changes, with the version from which on a root that stays can run it all the
    /// same. With none, the change reaches a root on any version.
    pub changes: BTreeSet<(PathBuf, Option<Version>)>,
    /// Each file in which a value changes, with the modules that read it. Other roots that run this module do not care.
    pub value_files: BTreeMap<PathBuf, Vec<ModuleId>>,
    /// The lowest version that takes all those values.
    pub value_floor: Option<Version>,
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
        let mut value_files = BTreeMap::new();
        for ValueEdit { file, .. } in &surveyed.value_edits {
            value_files.entry(file.source.id.path().into()).or_insert_with(|| file.readers.clone());
        }
        let value_floor = surveyed.value_floors.iter().map(|(_, _, floor)| floor).max().cloned();
        let reaches_all = |place: &Finding| match place.safety {
            Some(safety) => safety == Safety::Unsafe,
            None => place.rule == Rule::BreakingChange,
        };
        if module.origin.is_writable() && places.iter().any(reaches_all) {
            changes.insert((module.dir.clone(), None));
        }
        (!places.is_empty()).then_some(Self { places, changes, value_files, value_floor })
    }
}

#[derive(Default)]
pub struct Impact {
    pub blockers: Vec<Blocker>,
    pub calls: Vec<CallUpgrade>,
    pub rows: Vec<Row>,
    /// How many roots have code that was not read.
    pub incomplete: usize,
    pub findings: Vec<Finding>,
}

impl Impact {
    /// Each comes with its finding, which takes the place of those inside the module. Its release is among the `calls`.
    pub fn add_blockers(&mut self, blockers: Vec<(Blocker, Finding)>) {
        let dir = |finding: &Finding| Some(finding.at.as_ref()?.path.rsplit_once('/')?.0.to_owned());
        let all_inside: HashSet<_> =
            blockers.iter().flat_map(|(it, _)| &it.inside).map(|path| path.to_string()).collect();
        let is_inside = |finding: &Finding| dir(finding).is_some_and(|dir| all_inside.contains(&dir));
        let mut inner = HashMap::<String, Vec<Label>>::new();
        for finding in self.findings.extract_if(.., |it| is_inside(it) && is_place(it)) {
            let label = finding.at.clone().map(|at| Label { at, text: finding.message.clone() });
            inner.entry(dir(&finding).unwrap_or_default()).or_default().extend(label);
        }
        let mut of_rows = HashMap::<_, Vec<Finding>>::new();
        for (blocker, finding) in blockers {
            let call = self.calls.iter().find(|call| call.root == blocker.root && call.at == blocker.at);
            let errors = call.iter().flat_map(|call| &call.findings).filter(|finding| finding.is_error());
            let safety = errors.fold(call.map(|_| Safety::Safe), |least, it| Some(least?.max(it.safety?)));
            let details: BTreeSet<_> =
                blocker.inside.iter().filter_map(|path| inner.get(&**path)).flatten().cloned().collect();
            let mut finding = Finding { safety, ..finding.with_details(details) };
            if call.is_some() && safety.is_none() {
                finding.help += ", once a person has settled what that release changes for the call";
            }
            let places = call.iter().flat_map(|call| &call.findings).filter(|it| is_place(it)).chain([&finding]);
            of_rows.entry((blocker.root, blocker.address.clone())).or_default().extend(places.cloned());
            self.findings.push(finding);
            self.blockers.push(blocker);
        }
        for row in &mut self.rows {
            let Some(places) = of_rows.remove(&(row.root, row.versions.address.clone())) else { continue };
            row.work.retain(|work| !work.places.iter().any(is_inside));
            row.work.push(Arc::new(Work { places, ..Work::default() }));
            row.tally =
                Tally { deprecated: row.tally.deprecated, ..Tally::of(row.work.iter().flat_map(|work| &work.places)) };
        }
    }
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
