//! What became of a bump that was verified, and which of its findings the plans have settled.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use super::{fixing::FromPlans, trial::Trial};
use crate::{
    model::{edit::FileId, finding::Finding, location::Location, rule::Rule, words::listed},
    plan::{analysis::Analysis, edit::change::Change, from_plan::Target, groups::Group},
    report::proof::{Proof, RootProof},
    tree::{Role, Root, RootId},
    workflow::root_plans::Plans,
};

pub(in crate::workflow) struct Proven {
    pub proof: Proof,
    /// Those that stay: of the bump, and of the fixes from the plans.
    pub changes: Vec<Change>,
    /// The roots outside PATH that run one of them.
    pub outside: Vec<RootId>,
    pub findings: Vec<Finding>,
    files: HashSet<FileId>,
    /// The resources, as `TYPE.NAME`, that have got their `import` blocks.
    imported: HashSet<String>,
}

impl Proven {
    /// `trials` have ended, the earliest first. `asked` are the roots that the bump itself reaches.
    pub(super) fn new(
        trials: Vec<Trial>,
        asked: &HashSet<RootId>,
        from_plans: FromPlans,
        mut findings: Vec<Finding>,
    ) -> Self {
        let mut results = BTreeMap::<Arc<str>, (RootProof, Plans)>::new();
        let (mut changes, mut outside) = (BTreeMap::new(), Vec::new());
        for mut trial in trials {
            let stays = trial.stays();
            let was_edited = trial.findings.iter().any(|finding| finding.rule == Rule::EditedMeanwhile);
            if !stays {
                let is_put_back = |root: &&Root| asked.contains(&root.id) && !results.contains_key(&root.path);
                findings.extend(taken_along(
                    trial.roots.iter().map(|it| it.root).filter(is_put_back),
                    trial.failed_roots(),
                ));
            }
            for root in trial.roots.iter().map(|view| view.root) {
                let run = trial.runs.remove(&root.id).unwrap_or_default();
                let proof = RootProof {
                    root: root.path.clone(),
                    passed: run.has_passed() && !was_edited,
                    put_back: !stays,
                    planned: !run.verdict.records.is_empty(),
                    changed: !trial.changes.is_empty(),
                };
                match results.get_mut(&root.path) {
                    // It keeps the bump that it has passed with, and only a fix for another root has failed in it.
                    Some((_, plans)) if !stays => plans.findings.extend(run.verdict.findings),
                    _ => drop(results.insert(root.path.clone(), (proof, run.verdict))),
                }
                outside.extend((stays && root.role == Role::Around).then_some(root.id));
            }
            findings.append(&mut trial.findings);
            changes.extend(trial.changes.into_iter().filter(|_| stays).map(|change| (change.file.clone(), change)));
        }

        let mut proof = Proof::default();
        for (root, plans) in results.into_values() {
            proof.roots.push(root);
            proof.plans.extend(plans.records);
            findings.extend(plans.findings);
        }
        let changes_of = proof.plans.iter().flat_map(|plan| plan.changes.iter().map(move |change| (plan, change)));
        let failing: HashSet<_> =
            changes_of.filter(|(_, change)| !change.allowed).map(|(plan, it)| (&plan.root, &it.address)).collect();
        let still_matter = from_plans
            .skipped
            .into_iter()
            .filter(|skipped| skipped.wanted_by.iter().any(|(root, address)| failing.contains(&(root, address))));
        findings.extend(still_matter.map(|skipped| skipped.finding));

        let mut imported = HashSet::new();
        for (target, fix) in from_plans.fixes {
            if !changes.contains_key(target.file()) {
                proof.fixes_put_back += 1;
                continue;
            }
            if let Target::Import { .. } = target {
                imported.insert(target.name().to_owned());
            }
            proof.fixes.push(fix.finding);
        }
        proof.fixes.sort();
        proof.fixes.dedup();
        Self {
            proof,
            files: changes.keys().cloned().collect(),
            changes: changes.into_values().collect(),
            outside,
            findings,
            imported,
        }
    }

    /// Whether the tree has the changes of one of the bump's groups.
    pub fn has(&self, group: &Group) -> bool {
        group.changes.iter().all(|change| self.files.contains(&change.file))
    }

    /// Takes out of `findings` those that only a plan can judge, where each root that runs the place has passed one.
    pub fn settle(&mut self, analysis: &Analysis, findings: &mut Vec<Finding>) {
        let proofs: HashMap<_, _> = self.proof.roots.iter().map(|proof| (&proof.root, proof)).collect();
        // By the path of a module or a root, whether all its roots that the bump reaches have passed.
        let mut is_proven = HashMap::<&str, bool>::new();
        for view in analysis.under_path().chain(&analysis.around) {
            let Some(proof) = proofs.get(&view.root.path) else { continue };
            for path in view.modules().map(|module| &*module.path).chain([&*view.root.path]) {
                *is_proven.entry(path).or_insert(true) &= proof.passed && proof.planned && !proof.put_back;
            }
        }
        let is_settled = |finding: &mut Finding| {
            let dir = finding.at.as_ref().map(|at| at.path.rsplit_once('/').map_or(".", |(dir, _)| dir));
            let is_for_a_plan = match finding.rule {
                Rule::ChangedDefault | Rule::ModuleDropsResource | Rule::NeedsPlan => true,
                Rule::StateStep => finding.help.split('`').nth(1).is_some_and(|it| self.imported.contains(it)),
                _ => false,
            };
            is_for_a_plan && dir.is_some_and(|dir| is_proven.get(dir) == Some(&true))
        };
        let settled =
            findings.extract_if(.., is_settled).filter(|it| !matches!(it.rule, Rule::StateStep | Rule::NeedsPlan));
        self.proof.settled = settled.flat_map(|finding| analysis.tree.remote_calls.relocate(finding, None)).collect();
        self.proof.settled.sort();
        self.proof.settled.dedup();
    }
}

/// For the roots under PATH that did not fail themselves.
fn taken_along<'r>(roots: impl Iterator<Item = &'r Root>, mut failed: Vec<&Arc<str>>) -> Vec<Finding> {
    failed.sort();
    let message =
        format!("this root was put back: it shares changed files with {}, which failed", listed(failed.iter().take(3)));
    let finding = |root: &Root| {
        let help = "settle that and run this again, or pass --keep";
        Finding::new(Rule::LeftBehind, Location::whole(root.path.clone()), &message, help)
    };
    let is_taken_along =
        |root: &&Root| !failed.is_empty() && root.role != Role::Around && failed.binary_search(&&root.path).is_err();
    roots.filter(is_taken_along).map(finding).collect()
}
