//! One group of changes while its roots are verified. Its files are one transaction at any time, the fixes from the
//! plans included, so Ctrl-C and the next run after a kill put back all of them.

use std::{collections::BTreeMap, sync::Arc};

use super::{fingerprint::Fingerprint, request::Prover};
use crate::{
    apply::transaction::{NEXT_RUN, Transaction, UndoError, Undone},
    model::{finding::Finding, location::Location, rule::Rule},
    plan::{analysis::RootView, edit::change::Change, from_plan::Schemas, groups::Group, versions::proof::Requested},
    tree::{Root, RootId, Tree},
    workflow::{
        root_plans::{Criteria, Plans, RootPlans},
        turn,
    },
};

/// What is known of one root.
#[derive(Default)]
pub(super) struct RootRun {
    /// `None` until it is planned with the files that the trial has.
    pub plans: Option<RootPlans>,
    /// The plans of the code from before the bump.
    pub old: Option<RootPlans>,
    pub verdict: Plans,
    pub requested: Requested,
    pub schemas: Schemas,
    /// Whether it has to be given the providers and modules of the new code again.
    pub lacks_installs: bool,
}

impl RootRun {
    pub fn failed(finding: Finding) -> Self {
        let verdict = Plans { records: Vec::new(), findings: vec![finding.clone()] };
        Self { plans: Some(RootPlans::failed(vec![finding])), verdict, ..Self::default() }
    }

    pub fn has_passed(&self) -> bool {
        self.plans.is_some() && self.verdict.findings.is_empty()
    }

    pub fn judge(&mut self, prover: &Prover, root: &Root) {
        let (allow, can_add_fix) = (&prover.request.allow, prover.request.fix.is_none());
        let criteria = Criteria { allow, requested: &self.requested, old: self.old.as_ref(), can_add_fix };
        self.verdict = self.plans.as_ref().map(|plans| plans.judge(root, &criteria)).unwrap_or_default();
    }

    /// Whether a plan has a change that fails the run.
    pub fn has_failing_change(&self) -> bool {
        let mut workspaces = self.plans.iter().flat_map(|plans| &plans.workspaces).zip(&self.verdict.records);
        workspaces.any(|(plan, record)| plan.is_sound && record.changes.iter().any(|change| !change.allowed))
    }
}

enum Stage {
    Written(Transaction),
    /// The tree is as it was.
    Unwritten,
    /// For good, whether it has passed or not.
    Stays,
    /// It could not be put back, and the next run will do that.
    LeftToUndo,
}

pub(super) struct Trial<'p> {
    pub roots: Vec<&'p RootView<'p>>,
    pub changes: Vec<Change>,
    pub runs: BTreeMap<RootId, RootRun>,
    /// What has gone wrong with its files. With any, it gets no further round.
    pub findings: Vec<Finding>,
    /// Whether a lock file has kept what `init` wrote, so that the old code may no longer run with it.
    pub has_new_lock: bool,
    stage: Stage,
    /// Of the files as they were last written or put back.
    fingerprint: Fingerprint,
}

impl<'p> Trial<'p> {
    /// `written` says why the files are as they were, if they are.
    pub fn new(
        prover: &Prover,
        group: &Group<'_, 'p>,
        roots: Vec<&'p RootView<'p>>,
        written: Result<Transaction, Vec<Finding>>,
    ) -> Self {
        let (stage, findings) = match written {
            Ok(transaction) => (Stage::Written(transaction), Vec::new()),
            Err(findings) => (Stage::Unwritten, findings),
        };
        Self {
            roots,
            changes: group.changes.iter().copied().cloned().collect(),
            runs: BTreeMap::new(),
            findings,
            has_new_lock: false,
            stage,
            fingerprint: Fingerprint::of(group, prover.estate.settings),
        }
    }

    fn take_fingerprint(&self, prover: &Prover) -> Fingerprint {
        let group = Group { roots: self.roots.clone(), changes: self.changes.iter().collect() };
        Fingerprint::of(&group, prover.estate.settings)
    }

    pub fn stays(&self) -> bool {
        matches!(self.stage, Stage::Stays | Stage::LeftToUndo)
    }

    pub fn stays_for_good(&self) -> bool {
        matches!(self.stage, Stage::Stays)
    }

    /// Whether it may get another round.
    pub fn is_open(&self) -> bool {
        !self.stays() && self.findings.is_empty() && !self.has_new_lock
    }

    pub fn has_passed(&self) -> bool {
        self.is_open() && self.runs.len() == self.roots.len() && self.runs.values().all(RootRun::has_passed)
    }

    pub fn failed_roots(&self) -> Vec<&Arc<str>> {
        let has_failed = |root: &&Root| self.runs.get(&root.id).is_some_and(|run| !run.verdict.findings.is_empty());
        self.roots.iter().map(|view| view.root).filter(has_failed).map(|root| &root.path).collect()
    }

    /// Whether its files are still as they were. If not, it gets a finding.
    pub fn check_unedited(&mut self, prover: &Prover) -> bool {
        let now = self.take_fingerprint(prover);
        let Some(edited) = self.fingerprint.first_difference(&now) else { return true };
        let message = "this file was edited while the roots that run it were verified, so that proves nothing";
        let at = Location::whole(prover.estate.tree.shown(edited));
        self.findings.push(Finding::new(Rule::EditedMeanwhile, at, message, "run this again"));
        false
    }

    pub fn keep(&mut self, tree: &Tree) {
        match std::mem::replace(&mut self.stage, Stage::Stays) {
            Stage::Written(transaction) => self.findings.extend(turn::keep(tree, transaction)),
            other => self.stage = other,
        }
    }

    pub fn put_back(&mut self, prover: &Prover) {
        let tree = &prover.estate.tree;
        match std::mem::replace(&mut self.stage, Stage::Stays) {
            Stage::Written(transaction) => match transaction.undo() {
                Ok(Undone::Wholly) => {
                    self.stage = Stage::Unwritten;
                    self.fingerprint = self.take_fingerprint(prover);
                }
                Ok(Undone::NotAtAll(edited)) => {
                    let message =
                        "the lines that the bump changed here were edited meanwhile, so the bump stays, unverified";
                    let help = "settle what failed and run `provup verify`, or undo the bump by hand";
                    let at = Location::whole(tree.shown(&edited));
                    self.findings.push(Finding::new(Rule::WriteFailed, at, message, help));
                }
                Err(error) => {
                    self.stage = Stage::LeftToUndo;
                    self.findings.push(not_put_back(tree, error));
                }
            },
            other => self.stage = other,
        }
    }
}

pub(super) fn not_put_back(tree: &Tree, UndoError { path, cause }: UndoError) -> Finding {
    let message = format!("cannot put this back: {cause}");
    Finding::new(Rule::WriteFailed, Location::whole(tree.shown(&path)), message, NEXT_RUN)
}
