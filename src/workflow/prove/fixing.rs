//! Gathers the plans of all rounds, and asks `plan::from_plan` which fixes they call for.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use super::{request::Prover, trial::Trial};
use crate::{
    model::{address::Address, edit::FileId, finding::Finding},
    os::file_system::Disk,
    plan::{
        breaking::{engine_limits, engine_limits::Engines},
        edit::change::Change,
        from_plan,
        from_plan::{Context, Evidence, Fixes, Proposal, Skipped, StateBlock, Target},
    },
    registry::recipes,
    tree::RootId,
    workflow::{
        engine_limits::{Ask, with_limits},
        gather::Estate,
    },
};

/// How often new fixes are tried.
const ROUNDS: usize = 4;

pub(super) struct PlanFixer<'p> {
    prover: &'p Prover<'p>,
    /// The tree with the bump, and with no fix from a plan. `None` if it cannot be read.
    bumped: OnceCell<Option<Estate<'p>>>,
    /// By the root, the number of `tried` in `history`, and the workspace.
    evidence: BTreeMap<(RootId, usize, String), Evidence>,
    /// Those that the open trials have.
    tried: Fixes,
    /// The targets of each set of fixes that was written.
    history: Vec<Arc<BTreeSet<Target>>>,
    /// Those that an engine has failed on.
    refused: BTreeSet<Target>,
    /// What the evidence comes to.
    proposal: Proposal,
    rounds: usize,
    /// Whether fixes are only taken away from here on.
    is_winding_up: bool,
    /// Those of the trials that have ended.
    closed: Fixes,
}

/// What the plans gave, whether it stays or not.
pub(super) struct FromPlans {
    pub fixes: Fixes,
    pub skipped: Vec<Skipped>,
}

fn files_of<'t>(trial: &'t Trial) -> HashSet<&'t FileId> {
    trial.changes.iter().map(|change| &change.file).collect()
}

impl<'p> PlanFixer<'p> {
    pub fn new(prover: &'p Prover<'p>) -> Self {
        Self {
            prover,
            bumped: OnceCell::new(),
            evidence: BTreeMap::new(),
            tried: Fixes::new(),
            history: vec![Arc::default()],
            refused: BTreeSet::new(),
            proposal: Proposal::default(),
            rounds: 0,
            is_winding_up: false,
            closed: Fixes::new(),
        }
    }

    pub fn label(&self) -> String {
        match self.rounds {
            0 => "Verifying".to_owned(),
            round => format!("Verifying, round {round} of {ROUNDS}"),
        }
    }

    fn with_context<T: Default>(&self, work: impl FnOnce(&Context) -> T) -> T {
        let Prover { estate, request, changes, .. } = self.prover;
        let Some(safety) = request.fix.filter(|_| self.evidence.values().any(|it| it.old.is_some())) else {
            return T::default();
        };
        let read = || {
            let note = |error: &_| estate.ui.note(&format!("no fix is taken from the plans: {error}"));
            estate.after(changes).inspect_err(note).ok()
        };
        let Some(bumped) = self.bumped.get_or_init(read) else { return T::default() };
        // A recipe that cannot be read has stopped the run before.
        let rows_of = |provider: &str| {
            let rows = |address: Address| recipes::load(&Disk, &estate.settings.recipe_dirs, &address).ok();
            provider.parse().ok().and_then(rows).unwrap_or_default().rows
        };
        with_limits(bumped, request.engine.path.as_ref().map_or(Ask::OnPath, Ask::Named), |limits| {
            let engines_take = |module, block| {
                Engines::new(true, &|| limits(module)).require(match block {
                    StateBlock::Moved => &engine_limits::MOVED_IN_CALL,
                    StateBlock::Import => &engine_limits::LITERAL_IMPORT,
                })
            };
            work(&Context { model: &bumped.model(), safety, rows_of: &rows_of, engines_take: &engines_take })
        })
    }

    /// Takes in the latest plans of `trials`.
    pub fn learn(&mut self, trials: &[Trial]) {
        if self.prover.request.fix.is_none() {
            return;
        }
        let round = self.history.len() - 1;
        let before_this_round = |root| (root, 0, String::new())..(root, round, String::new());
        for (view, run) in trials.iter().flat_map(|trial| trial.roots.iter().map(|it| (it, &trial.runs[&it.root.id]))) {
            let Some(plans) = &run.plans else { continue };
            for (planned, record) in plans.workspaces.iter().zip(&run.verdict.records).filter(|it| it.0.is_sound) {
                // A root whose files are as in the last round has the plan of that round.
                let mut earlier = self.evidence.range(before_this_round(view.root.id));
                let same = earlier.find(|(_, it)| Arc::ptr_eq(&it.plan, &planned.plan));
                let round = same.map_or(round, |((_, round, _), _)| *round);
                let failing = record.changes.iter().filter(|change| !change.allowed && !change.pending);
                let evidence = Evidence {
                    root: view.root.path.clone(),
                    root_dir: view.root.dir.clone(),
                    workspace: planned.workspace.clone(),
                    plan: planned.plan.clone(),
                    old: run.old.as_ref().and_then(|old| old.finished(&planned.workspace)).cloned(),
                    failing: failing.map(|change| change.address.clone()).collect(),
                    schemas: run.schemas.clone(),
                    tried: self.history[round].clone(),
                };
                self.evidence.insert((view.root.id, round, planned.workspace.clone()), evidence);
            }
            let unsound = plans.workspaces.iter().filter(|planned| !planned.is_sound).flat_map(|it| &it.errors);
            let errors: Vec<_> = plans.errors.iter().chain(unsound).collect();
            if !errors.is_empty() {
                let runs_it = |fix: &from_plan::PlanFix| fix.is_run_by(view);
                let last_sound = self.evidence.range(before_this_round(view.root.id)).next_back();
                let earlier = last_sound.map_or(&self.history[0], |(_, evidence)| &evidence.tried);
                let suspects = self.tried.iter().filter(|(target, fix)| !earlier.contains(target) && runs_it(fix));
                self.refused.extend(blamed(suspects.map(|(target, _)| target).collect(), &errors));
            }
        }
        let evidence: Vec<_> = self.evidence.values().collect();
        self.proposal = self.with_context(|context| from_plan::propose(context, &evidence, &self.refused));
    }

    /// Whether the plans still call for all the fixes that the trial has.
    pub fn stands_by(&self, trial: &Trial) -> bool {
        let files = files_of(trial);
        self.tried.keys().filter(|target| files.contains(target.file())).all(|it| self.proposal.fixes.contains_key(it))
    }

    /// Chooses the fixes of the next round, and returns whether they are others than before.
    pub fn choose(&mut self, trials: &[Trial]) -> bool {
        let mut next = self.proposal.fixes.clone();
        if self.rounds == ROUNDS || self.is_winding_up {
            let late = next.extract_if(.., |target, _| !self.tried.contains_key(target));
            let why = format!("provup stops after {ROUNDS} rounds of fixes");
            self.proposal.skipped.extend(late.filter(|_| self.rounds == ROUNDS).map(|(_, fix)| fix.skipped(&why)));
        }
        if self.prover.request.keep && next.keys().eq(self.tried.keys()) {
            for trial in trials.iter().filter(|trial| !trial.has_passed()) {
                let doubtful: Vec<_> =
                    trial.roots.iter().filter(|view| !self.is_sound_in(trial, view.root.id)).collect();
                next.retain(|_, fix| !doubtful.iter().any(|view| fix.is_run_by(view)));
            }
            self.is_winding_up |= next.len() < self.tried.len();
        }
        if next.keys().eq(self.tried.keys()) {
            return false;
        }
        self.rounds += usize::from(next.keys().any(|target| !self.tried.contains_key(target)));
        self.history.push(Arc::new(next.keys().cloned().collect()));
        self.tried = next;
        true
    }

    /// Whether a root's last plans prove the fixes that it runs, though it may fail: they are whole, and have no failing
    /// change that the first ones lacked.
    fn is_sound_in(&self, trial: &Trial, root: RootId) -> bool {
        let run = &trial.runs[&root];
        let is_whole = run.plans.as_ref().is_some_and(|plans| plans.all_errors().next().is_none());
        is_whole
            && run.verdict.records.iter().all(|record| {
                let first = self.evidence.get(&(root, 0, record.workspace.clone()));
                let mut failing = record.changes.iter().filter(|change| !change.allowed && !change.pending);
                failing.all(|change| first.is_some_and(|first| first.failing.contains(&change.address)))
            })
    }

    /// The chosen fixes, as changes to the files of the bump.
    pub fn changes(&self) -> Vec<Change> {
        self.with_context(|context| from_plan::write(context.model, &self.tried).changes)
    }

    /// For a trial that gets no further round.
    pub fn close(&mut self, trial: &Trial) {
        if self.tried.is_empty() && self.evidence.is_empty() {
            return;
        }
        let files = files_of(trial);
        self.closed.extend(self.tried.extract_if(.., |target, _| files.contains(target.file())));
        self.proposal.fixes.retain(|_, fix| !trial.roots.iter().any(|view| fix.is_wanted_by(&view.root.path)));
        for &root in trial.runs.keys() {
            let of_root = (root, 0, String::new())..(root, usize::MAX, String::new());
            self.evidence.extract_if(of_root, |_, _| true).for_each(drop);
        }
    }

    pub fn finish(self) -> FromPlans {
        FromPlans { fixes: self.closed, skipped: self.proposal.skipped }
    }
}

/// Those of the new fixes that the errors name, or else all of them.
fn blamed(suspects: Vec<&Target>, errors: &[&Finding]) -> Vec<Target> {
    let is_named = |target: &&&Target| {
        errors.iter().any(|error| error.message.contains(target.name()) || error.help.contains(target.name()))
    };
    let named: Vec<_> = suspects.iter().filter(is_named).copied().collect();
    (if named.is_empty() { suspects } else { named }).into_iter().cloned().collect()
}
