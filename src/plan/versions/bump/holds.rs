//! The roots that `--fix` keeps where they are, because of what a survey of the code has shown.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::PathBuf,
};

use super::{
    older_versions::{PlacedFix, Release, Schemas},
    options::{Hold, Options},
    planner::Bump,
};
use crate::{
    model::{
        address::Address,
        edit::{FileId, Safety},
        engine::Engine,
        finding::Finding,
        rule::Rule,
        version::Version,
    },
    plan::{
        analysis::Analysis,
        breaking::{
            AllowedFixes, survey,
            survey::{Surveyed, Surveyor},
        },
        edit::change::Change,
        upgrades::{ModuleUpgrades, RootUpgrade, Versions},
    },
    tree::{ModuleId, Role, Root, RootId, SourceFile, Tree},
};

#[derive(Default)]
pub struct Holds {
    pub roots: BTreeMap<(PathBuf, Address), Hold>,
    /// Their causes, which no later plan has, since it does not raise those roots.
    pub findings: Vec<Finding>,
}

/// Only a run that crosses the version sees such a finding, so raising the root would bury it.
fn is_changed_default_error(finding: &Finding) -> bool {
    finding.rule == Rule::ChangedDefault && finding.is_error()
}

fn left_error(surveyed: &Surveyed) -> Option<&Finding> {
    let mut left = surveyed.findings.iter().filter(|(_, is_fixed)| !is_fixed).map(|(finding, _)| finding);
    left.find(|finding| is_changed_default_error(finding))
}

fn place(finding: &Finding) -> String {
    finding.at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default()
}

/// The upgrades that take each module along.
pub type Users<'u> = HashMap<ModuleId, Vec<&'u RootUpgrade>>;

pub fn users(upgrades: &[RootUpgrade]) -> Users<'_> {
    let mut users = Users::new();
    for upgrade in upgrades {
        upgrade.modules.iter().for_each(|module| users.entry(*module).or_default().push(upgrade));
    }
    users
}

impl Holds {
    fn hold(&mut self, tree: &Tree, upgrade: &RootUpgrade, reason: String) {
        let key = (tree[upgrade.root].dir.clone(), upgrade.versions.address.clone());
        self.roots.entry(key).or_insert(Hold::in_place(reason));
    }

    /// For a module that is left with a changed default which can replace a resource.
    pub fn for_changed_defaults(
        &mut self,
        surveyor: &Surveyor,
        allowed: AllowedFixes,
        (module, upgrades, surveyed): (ModuleId, &ModuleUpgrades, &Surveyed),
        users: &[&RootUpgrade],
    ) {
        let Some(error) = left_error(surveyed) else { return };
        let major = |version: &Option<Version>| version.as_ref().map(Version::major);
        for (versions, names) in upgrades {
            // A finding does not say which provider it is about.
            let alone = ModuleUpgrades::from([(versions.clone(), names.clone())]);
            let alone = (upgrades.len() > 1).then(|| surveyor.module(module, &alone, allowed, None));
            let Some(error) = alone.as_ref().map_or(Some(error), left_error) else { continue };
            // It was surveyed from the oldest version of any root. The others may be past the change, as the next survey shows.
            let is_oldest = |upgrade: &&&RootUpgrade| {
                upgrade.versions.address == versions.address && major(&upgrade.versions.from) == major(&versions.from)
            };
            for upgrade in users.iter().filter(is_oldest) {
                let reason = format!(
                    "the changed default{} can replace a resource; settle or silence that, or pass --force",
                    place(error)
                );
                self.hold(surveyor.tree, upgrade, reason);
                self.findings.extend(
                    surveyed
                        .findings
                        .iter()
                        .filter(|(it, is_fixed)| !is_fixed && it.is_error())
                        .map(|(it, _)| it.clone()),
                );
            }
        }
    }

    /// For a module that shares a file with the one in `dir`, whose root stays below the `floor` that the fix needs.
    pub fn for_unmet_floor(&mut self, tree: &Tree, users: &[&RootUpgrade], unmet: &(Address, PathBuf, Version)) {
        let (address, dir, floor) = unmet;
        for upgrade in users {
            let Versions { from, to, .. } = &upgrade.versions;
            let would_cross = from.as_ref().is_some_and(|from| from < floor) && to >= floor;
            if would_cross && upgrade.versions.address.rehosted(Engine::Terraform) == *address {
                let other = tree.shown(dir);
                self.hold(tree, upgrade, format!("code that it shares with {other} has to change for {floor}, and a root that runs {other} stays behind"));
            }
        }
    }

    /// With `--staged`, for each fix in shared code that a root which stays cannot take. One that is only withheld counts
    /// too, since the root that moves would be left with nothing but that fix.
    pub fn for_staying_roots(
        tree: &Tree,
        fixes: &[PlacedFix],
        schemas: &mut Schemas,
        upgrades: &[RootUpgrade],
    ) -> Self {
        let (mut holds, users) = (Self::default(), users(upgrades));
        for PlacedFix { module, fix, slowest, .. } in fixes {
            let Some(slowest) = slowest.filter(|_| fix.is_made || fix.rule != Rule::DeprecatedUse) else { continue };
            let Err(why) = schemas.check(&fix.portability, slowest) else { continue };
            let (root, version) = (&tree[slowest.root], &slowest.version);
            let source = slowest.address.source(root.engine);
            let message = format!("this fix cannot be written so that {source} {version} takes it too: {why}");
            let help = format!(
                "{} runs this code and stays at {version}; move it too, or give the roots that move a copy of the module",
                root.path
            );
            holds.findings.push(Finding::new(Rule::LeftBehind, fix.at.clone(), message, help).into_error());
            for upgrade in &users[module] {
                if upgrade.versions.address == fix.address && upgrade.versions.to.release() >= fix.portability.since {
                    holds.hold(
                        tree,
                        upgrade,
                        format!("the fix at {} is not for {version}, where {} stays", fix.at, root.path),
                    );
                }
            }
        }
        holds
    }

    /// With `--staged`, for what the new version rejects in shared code that has no fix. `slowest` runs that code too.
    pub fn for_unfixed_code(&mut self, tree: &Tree, error: &Finding, users: &[&RootUpgrade], slowest: &Release) {
        let (root, version) = (&tree[slowest.root].path, &slowest.version);
        let is_ahead = |it: &&&RootUpgrade| {
            it.versions.address.rehosted(Engine::Terraform) == slowest.address.rehosted(Engine::Terraform)
                && version.major() < it.versions.to.major()
        };
        for upgrade in users.iter().filter(is_ahead) {
            let reason = format!(
                "the code{} has to change, and {root} runs it on {version}; write it for both, or pass --force",
                place(error)
            );
            self.hold(tree, upgrade, reason);
            self.findings.push(error.clone());
        }
    }

    /// For the roots whose constraint is in a file that a unit outside PATH may include, and then could not meet.
    pub fn for_unread_units(tree: &Tree, bump: &Bump) -> Self {
        let mut holds = Self::default();
        let has_file = |root: RootId, file: &FileId| {
            tree[tree[root].module].text.files.iter().flat_map(SourceFile::stored_in).any(|it| it == file)
        };
        for (unit, change) in possible_includers(tree, bump).filter(|(unit, it)| !has_file(unit.id, &it.file)) {
            for step in bump.steps.iter().filter(|step| has_file(step.root, &change.file)) {
                let locked = unit.lock_file().and_then(|lock| lock.entry(&step.address)).map(|(it, _)| &it.version);
                if let Some(locked) = locked.filter(|locked| Some(*locked) < step.to.as_ref()) {
                    let reason = format!(
                        "{} is locked at {locked}, was not read in full, and may include {}, which has to change",
                        unit.path, change.path
                    );
                    holds.roots.insert((tree[step.root].dir.clone(), step.address.clone()), Hold::in_place(reason));
                }
            }
        }
        holds
    }

    /// For a module with an unsafe fix, if a root outside PATH has infrastructure from it too.
    pub fn for_unsafe_fixes(&mut self, tree: &Tree, surveyed: &Surveyed, users: &[&RootUpgrade], outside_root: &str) {
        let is_unsafe = |(finding, is_fixed): &&(Finding, bool)| *is_fixed && finding.safety == Some(Safety::Unsafe);
        let Some((fix, _)) = surveyed.findings.iter().find(is_unsafe) else { return };
        let message = format!("this fix is unsafe, and {outside_root}, which is outside PATH or excluded, runs it too");
        let help = "name that root as PATH too, or pass --verify, which plans it";
        self.findings.push(Finding::new(Rule::LeftBehind, fix.at.clone(), message, help).into_error());
        for upgrade in users {
            self.hold(tree, upgrade, format!("the unsafe fix{} also reaches {outside_root}", place(fix)));
        }
    }

    /// For the roots outside PATH that would follow a constraint. Their code is never changed for their own sake, so
    /// all that the new version needs has to be among what is `fixed` for the others.
    pub fn for_outside_roots(
        &mut self,
        surveyor: &Surveyor,
        options: &Options,
        upgrades: &[RootUpgrade],
        fixed: &[Finding],
    ) {
        let surveyor = Surveyor { upgrades, ..*surveyor };
        let by_root: Vec<_> = upgrades.iter().map(RootUpgrade::by_module).collect();
        let jobs: BTreeSet<_> = by_root.iter().flatten().map(|(module, upgrades)| (*module, upgrades)).collect();
        let jobs = Vec::from_iter(jobs);
        let surveyed: BTreeMap<_, _> =
            jobs.iter().copied().zip(surveyor.each(&jobs, AllowedFixes::ALL, false)).collect();
        let fixed: BTreeSet<_> = fixed.iter().map(|finding| (&finding.at, finding.rule)).collect();
        let is_harmful =
            |finding: &&Finding| finding.rule != Rule::DeprecatedUse && !fixed.contains(&(&finding.at, finding.rule));
        for (upgrade, modules) in upgrades.iter().zip(&by_root) {
            let Versions { from, oldest, to, .. } = &upgrade.versions;
            let findings = modules.iter().flat_map(|(&module, upgrades)| &surveyed[&(module, upgrades)].findings);
            let crosses_major = from.as_ref().unwrap_or(oldest).major() < to.major();
            let unchecked = survey::unchecked(surveyor.tree, surveyor.knowledge, std::slice::from_ref(upgrade));
            let unchecked = unchecked.iter().filter(|_| crosses_major && !options.verifies);
            if let Some(finding) = findings.map(|(finding, _)| finding).filter(is_harmful).chain(unchecked).next() {
                let reason = format!("on {to} it has a `{}`{}", finding.rule.id(), place(finding));
                self.hold(surveyor.tree, upgrade, reason);
            }
            let mut arguments =
                modules.iter().flat_map(|(&module, upgrades)| &surveyed[&(module, upgrades)].needs_plan);
            if let Some(argument) = arguments.next().filter(|_| !options.verifies) {
                let reason = format!("{to} may overwrite a value at {}, and only --verify can tell", argument.at);
                self.hold(surveyor.tree, upgrade, reason);
            }
        }
    }
}

/// A unit outside PATH that was not read in full may include any changed file above it.
pub fn possible_includers<'b>(tree: &'b Tree, bump: &'b Bump) -> impl Iterator<Item = (&'b Root, &'b Change)> {
    tree.all_roots().filter(|root| root.role == Role::Around && tree[root.module].is_partial()).flat_map(|root| {
        let included = bump.changes.iter().filter(|change| tree.may_include(root, change.file.path()));
        included.map(move |change| (root, change))
    })
}

/// For the directory of each module that a root outside PATH has infrastructure from, one such root.
pub fn run_outside<'a>(analysis: &'a Analysis) -> HashMap<&'a PathBuf, &'a str> {
    let mut roots = HashMap::new();
    let mut seen = HashSet::new();
    for view in analysis.around.iter().filter(|view| view.root.has_state()) {
        for &module in view.closure.iter().filter(|&&module| seen.insert(module)) {
            roots.entry(&analysis.tree[module].dir).or_insert(&*view.root.path);
        }
    }
    roots
}
