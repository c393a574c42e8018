//! The order of a proof. A trial that passes at once costs one plan. Any other is put back while the old code is
//! planned, and written again with what the plans propose. Its roots are grouped anew each time, since a fix may reach
//! more of them than the bump did.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    fixing::PlanFixer,
    outcome::Proven,
    request::Prover,
    runner::{Runner, Task},
    trial::{RootRun, Trial},
};
use crate::{
    apply::transaction::Ending,
    model::{edit::FileId, finding::Finding, location::Location, rule::Rule},
    plan::calls::remote_call,
    plan::{
        analysis::RootView,
        edit::{change, change::Change},
        groups,
        groups::Group,
    },
    tree::RootId,
    workflow::{error::Result, verify},
};

struct Rounds<'p> {
    prover: &'p Prover<'p>,
    runner: Runner<'p>,
    fixer: PlanFixer<'p>,
    views: HashMap<RootId, &'p RootView<'p>>,
    /// The roots that the bump itself reaches.
    asked: HashSet<RootId>,
    open: Vec<Trial<'p>>,
    /// Those that get no further round, the earliest first.
    closed: Vec<Trial<'p>>,
}

pub(in crate::workflow) fn write_and_prove<'p>(prover: &'p Prover<'p>, groups: &[Group<'_, 'p>]) -> Result<Proven> {
    // Whatever would stop the proof is found out before a file is written.
    verify::refuse_partial_plans()?;
    let runner = Runner::new(prover)?;
    let roots = || groups.iter().flat_map(|group| &group.roots);
    roots().try_for_each(|view| runner.check(view).map(drop))?;
    let views = prover.analysis.under_path().chain(&prover.analysis.around);
    let mut rounds = Rounds {
        prover,
        runner,
        fixer: PlanFixer::new(prover),
        views: views.map(|view| (view.root.id, view)).collect(),
        asked: roots().map(|view| view.root.id).collect(),
        open: Vec::new(),
        closed: Vec::new(),
    };
    rounds.write(groups, HashMap::new());
    rounds.verify("Verifying", true);
    while rounds.next() {}
    Ok(rounds.finish())
}

impl<'p> Rounds<'p> {
    /// Starts a trial for each group. A root goes on with what `runs` has for it.
    fn write(&mut self, groups: &[Group<'_, 'p>], mut runs: HashMap<RootId, RootRun>) {
        let earlier: HashMap<_, _> =
            self.closed.iter().flat_map(|it| it.runs.iter().map(move |(id, run)| (*id, (it, run)))).collect();
        for (group, written) in groups.iter().zip(self.prover.turn.begin(groups, Ending::OneByOne)) {
            let roots = group.roots.iter().map(|view| self.views[&view.root.id]).collect();
            let mut trial = Trial::new(self.prover, group, roots, written);
            for view in &group.roots {
                let id = view.root.id;
                let mut run = runs.remove(&id).unwrap_or_else(|| self.first_run(view, earlier.get(&id).copied()));
                run.requested.add(&trial.changes);
                let calls = if self.prover.raised.is_empty() { Vec::new() } else { remote_call::of_root(view) };
                for call in calls.iter().filter(|call| self.prover.raised.contains(call.at)) {
                    run.requested.add_release(call.name);
                }
                trial.runs.insert(id, run);
            }
            self.open.push(trial);
        }
        self.close_those_that_ended();
    }

    /// `earlier` is a trial that has ended and had the root too.
    fn first_run(&self, view: &RootView, earlier: Option<(&Trial, &RootRun)>) -> RootRun {
        let cannot = |cause: &str| {
            let message = format!("a fix from a plan reaches this root, which cannot be verified: {cause}");
            let at = Location::whole(view.root.path.clone());
            RootRun::failed(Finding::new(Rule::EngineFailed, at, message, "settle that, then run this again"))
        };
        match (self.runner.check(view), earlier) {
            (Ok(Some(finding)), _) => RootRun::failed(finding),
            (Err(error), _) => cannot(&error.to_string()),
            (Ok(None), Some((trial, _))) if !trial.stays() => cannot("its own change has failed"),
            (Ok(None), Some((_, run))) => RootRun { requested: run.requested.clone(), ..RootRun::default() },
            (Ok(None), None) => RootRun::default(),
        }
    }

    fn close_those_that_ended(&mut self) {
        for trial in self.open.extract_if(.., |trial| !trial.is_open()) {
            self.fixer.close(&trial);
            self.closed.push(trial);
        }
    }

    /// Plans the roots that have no plan of their files, and gives the others back their installs.
    fn verify(&mut self, label: &str, keeps: bool) {
        let has_plans_to_make = self.open.iter().flat_map(|trial| trial.runs.values()).any(|run| run.plans.is_none());
        let mut tasks = HashMap::new();
        for trial in &self.open {
            let may_stay = self.prover.request.keep
                || trial.changes.is_empty()
                || trial.runs.values().all(|run| run.plans.is_none() || run.has_passed());
            for (&id, run) in &trial.runs {
                let may_be_read = has_plans_to_make && self.views[&id].root.unit().is_some();
                if run.plans.is_none() {
                    tasks.insert(id, Task::Verify);
                } else if run.lacks_installs && (may_stay || may_be_read) {
                    tasks.insert(id, Task::Install);
                }
            }
        }
        self.runner.run(label, &mut self.open, &tasks, keeps);
        self.close_those_that_ended();
    }

    /// Keeps the trials that have passed, and gives the others one more round. Returns whether there was anything to try.
    fn next(&mut self) -> bool {
        self.fixer.learn(&self.open);
        for trial in &mut self.open {
            if trial.has_passed() && self.fixer.stands_by(trial) && trial.check_unedited(self.prover) {
                self.runner.keep(trial);
            }
        }
        self.close_those_that_ended();

        let tasks = self.tasks_of_old_code();
        if !tasks.is_empty() {
            self.take_back();
            self.runner.run("Planning the old code", &mut self.open, &tasks, false);
            self.close_those_that_ended();
            self.fixer.learn(&self.open);
        }
        let has_other_fixes = self.fixer.choose(&self.open);
        if self.open.is_empty() || (tasks.is_empty() && !has_other_fixes) {
            return false;
        }
        self.take_back();
        self.write_again();
        self.verify(&self.fixer.label(), false);
        true
    }

    /// For each root that has a failing change and no old plan yet.
    fn tasks_of_old_code(&self) -> HashMap<RootId, Task> {
        // A run with --keep may have left the very bump that is now old code.
        let has_old_code = |trial: &&Trial| !(trial.changes.is_empty() && self.prover.request.keep);
        let runs = || self.open.iter().filter(has_old_code).flat_map(|trial| &trial.runs);
        let mut todo: Vec<_> =
            runs().filter(|(_, run)| run.old.is_none() && run.has_failing_change()).map(|(id, _)| *id).collect();
        let mut tasks: HashMap<_, _> = todo.iter().map(|&id| (id, Task::PlanOld)).collect();
        let planned = runs().filter(|(_, run)| run.plans.as_ref().is_some_and(|plans| !plans.workspaces.is_empty()));
        let by_dir: HashMap<_, _> = planned.map(|(id, _)| (&self.views[id].root.dir, *id)).collect();
        while let Some(id) = todo.pop() {
            let dependencies = self.views[&id].root.unit().into_iter().flat_map(|unit| &unit.dependencies);
            for &dependency in dependencies.filter_map(|dir| by_dir.get(dir)) {
                tasks.entry(dependency).or_insert_with(|| {
                    todo.push(dependency);
                    Task::InstallOld
                });
            }
        }
        tasks
    }

    /// Puts back the files of the open trials, or sees that they are still put back.
    fn take_back(&mut self) {
        for trial in &mut self.open {
            if trial.check_unedited(self.prover) {
                trial.put_back(self.prover);
            }
        }
        self.close_those_that_ended();
    }

    /// Writes the bump of the open trials with the fixes that are chosen now.
    fn write_again(&mut self) {
        let (mut runs, mut before) = (HashMap::new(), BTreeMap::<FileId, Change>::new());
        for trial in self.open.drain(..) {
            runs.extend(trial.runs);
            before.extend(trial.changes.into_iter().map(|change| (change.file.clone(), change)));
        }
        let of_bump = self.prover.changes.iter().filter(|change| before.contains_key(&change.file));
        let mut changes = self.fixer.changes();
        change::put_after(&of_bump.cloned().collect::<Vec<_>>(), &mut changes);

        let is_new = |change: &&Change| before.remove(&change.file).is_none_or(|old| old.after != change.after);
        let mut different: Vec<_> = changes.iter().filter(is_new).cloned().collect();
        different.extend(before.into_values());
        for view in groups::find(self.prover.analysis, &different).into_iter().flat_map(|group| group.roots) {
            if let Some(run) = runs.get_mut(&view.root.id).filter(|_| matches!(self.runner.check(view), Ok(None))) {
                run.plans = None;
            }
        }

        let mut groups = groups::find(self.prover.analysis, &changes);
        let grouped: HashSet<_> = groups.iter().flat_map(|group| &group.roots).map(|view| view.root.id).collect();
        let has_ended: HashSet<_> = self.closed.iter().flat_map(|trial| trial.runs.keys()).collect();
        let is_alone = |id: &&RootId| self.asked.contains(id) && !grouped.contains(id) && !has_ended.contains(id);
        let mut alone: Vec<_> = runs.keys().filter(is_alone).copied().collect();
        alone.sort();
        groups.extend(alone.iter().map(|id| Group { roots: vec![self.views[id]], changes: Vec::new() }));
        self.write(&groups, runs);
    }

    /// Nothing is put back for good before this, since a unit of another group may read the outputs of one that failed.
    fn finish(mut self) -> Proven {
        self.open.iter().for_each(|trial| self.fixer.close(trial));
        self.closed.append(&mut self.open);
        for trial in &mut self.closed {
            if !(self.prover.request.keep || trial.has_new_lock || trial.changes.is_empty()) {
                trial.put_back(self.prover);
            }
            self.runner.keep(trial);
        }
        let findings = self.runner.finish();
        Proven::new(self.closed, &self.asked, self.fixer.finish(), findings)
    }
}
