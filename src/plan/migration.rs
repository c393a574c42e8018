//! Which roots' states may be migrated, and the lock files that keep their provider versions.

use std::{collections::BTreeSet, path::PathBuf};

use super::{
    advice,
    advice::Hits,
    analysis::{Analysis, RootView, current},
    lock::Locks,
    resolve::{Meaning, has_release},
    state::{Planner, StatePlan},
};
use crate::{
    model::{
        finding::Finding,
        location::{Location, Region},
        package::Place,
        rule::Rule,
    },
    syntax::{lock_file::Locked, state::Summary},
};

/// The roots that have a backend or a state, or that PATH names. Terragrunt's are reported and passed over.
pub fn chosen_roots<'v, 'a>(
    analysis: &'v Analysis<'a>,
    named: &[PathBuf],
    findings: &mut Vec<Finding>,
) -> Vec<&'v RootView<'a>> {
    let has_state = |view: &&RootView| view.has_state() || named.contains(&view.module.dir);
    let (ours, theirs): (Vec<_>, Vec<_>) =
        analysis.roots.iter().filter(has_state).partition(|view| view.module.terragrunt.units.is_empty());
    findings.extend(theirs.iter().map(|view| {
        let help = "run the `terragrunt` commands that `provup upgrade` prints";
        Finding::new(
            Rule::StateSkipped,
            Location::whole(view.module.path.clone()),
            "Terragrunt runs this module, so its states were passed over",
            help,
        )
    }));
    ours
}

/// What must be settled before a root's state is touched: a state follows code that is read, resolved and upgraded.
pub fn obstacles(analysis: &Analysis, view: &RootView) -> Vec<Finding> {
    let (facts, tree) = (analysis.facts, analysis.facts.tree);
    let mut findings = Vec::new();
    let mut hold = |at: Location, problem: String, help: &str| {
        findings.push(Finding::new(
            Rule::NotUpgraded,
            at,
            format!("the states of {} stay as they are: {problem}", view.module.path),
            help,
        ));
    };
    if !view.is_readable(tree) || view.root.states.iter().any(|file| file.state.is_none()) {
        hold(
            Location::whole(view.module.path.clone()),
            "a file of it is unreadable or invalid".to_owned(),
            "mend the file that the other finding names",
        );
    }
    let is_here = |at: &&Location| {
        view.closure.iter().any(|&id| at.path.rsplit_once('/').map_or(".", |(dir, _)| dir) == &*tree[id].path)
    };
    if let Some(at) = analysis.resolution.conflicts.iter().filter_map(|conflict| conflict.at.as_ref()).find(is_here) {
        hold(at.clone(), "its modules disagree about a provider".to_owned(), "`provup check` says where");
    }
    let mut unresolved = Vec::new();
    for (&id, (name, requirement)) in
        view.closure.iter().flat_map(|id| tree[*id].requirements.iter().map(move |entry| (id, entry)))
    {
        match analysis.resolution.meaning(id, name) {
            Meaning::Known(choice) if choice.address == current(tree, name, requirement) => {}
            Meaning::Known(choice) => {
                let problem = format!("the code does not yet say that `{name}` is {}", facts.short(&choice.address));
                hold(requirement.at().clone(), problem, "run `provup upgrade` first, with the same --map and --move");
            }
            Meaning::Unresolved => {
                unresolved.push(advice::unresolved_finding(analysis, name, requirement.at(), &Hits::new()))
            }
            _ => hold(
                requirement.at().clone(),
                format!("its modules disagree about `{name}`"),
                "`provup upgrade --dry-run` says where",
            ),
        }
    }
    findings.extend(unresolved);
    findings
}

/// A state that was read, from its file or through the engine.
#[derive(Clone, Debug)]
pub struct ReadState {
    pub workspace: String,
    /// `None` for a remote one.
    pub file: Option<PathBuf>,
    pub is_encrypted: bool,
    pub summary: Summary,
}

pub fn plan_read(analysis: &Analysis, view: &RootView, state: &ReadState, findings: &mut Vec<Finding>) -> StatePlan {
    let path = state.file.as_ref().map(|file| analysis.facts.tree.shown(file));
    let at = path
        .as_ref()
        .map_or_else(|| Location::whole(view.module.path.clone()), |path| Location::new(path, Region::START));
    let replace = Planner { analysis, view }.replacements(&state.summary, &at, &Hits::new(), findings);
    StatePlan { root: view.id, workspace: Some(state.workspace.clone()), path, unread: None, replace }
}

/// Locks each provider whose version in use is known and that has no entry at its present address.
/// The entries have no hashes: `init` checks the packages and fills those in.
pub fn keep_versions(analysis: &Analysis, roots: &[&RootView]) -> Locks {
    let (facts, mut locks) = (analysis.facts, Locks::default());
    for view in roots {
        let (mut file, mut is_changed) = (view.root.lock_file().cloned().unwrap_or_default(), false);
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
            let Ok(exactly) = in_use.to_string().parse() else { continue };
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
            let Some(version) = version else { continue };
            let constraints = (!need.constraint.is_empty()).then(|| need.constraint.to_string());
            file.providers.retain(|old, _| old.kind != address.kind || view.needs.contains_key(old));
            file.providers.insert(
                address.clone(),
                Locked { version: version.clone(), constraints, hashes: BTreeSet::new(), region: Region::START },
            );
            is_changed = true;
        }
        if is_changed {
            locks.write(analysis.facts.tree, view, file);
        }
    }
    locks
}
