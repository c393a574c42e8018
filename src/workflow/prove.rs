//! `provup bump --verify`: writes a bump, has the engine judge each root that it reaches, and puts back what fails.

use std::{
    collections::HashMap,
    fs,
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    engines::{EngineOptions, Engines},
    error::{Error, Result},
    fingerprint::Fingerprint,
    gather::Estate,
    turn,
    turn::{Landing, Turn},
    verify,
    verify::{PlanOptions, Plans},
};
use crate::{
    apply::transaction::{LockGuard, NEXT_RUN, Transaction, UndoError, Undone, forget_other_releases},
    engine::{terragrunt, workdir::Workdir},
    model::{finding::Finding, location::Location, rule::Rule, version::Version, words::listed},
    plan::{groups::Group, versions::proof::Requested},
    report::proof::{Proof, RootProof},
    tree::{Role, Root, Runner, Tree},
};

pub struct Request {
    pub engine: EngineOptions,
    pub plan: PlanOptions,
    /// Whether a root that fails stays bumped.
    pub keep: bool,
}

/// One group while its roots are verified.
struct Trial {
    /// `None` once it is kept.
    change: Option<Transaction>,
    /// What `init` has installed in the roots under PATH, which stays with the change.
    installs: Vec<Transaction>,
    /// The same for the roots outside, and those that nobody runs here, which never stays.
    temporary_installs: Vec<Transaction>,
    requested: Arc<Requested>,
    fingerprint: Fingerprint,
    roots_left: usize,
    failed: Vec<Arc<str>>,
    /// Whether a lock file has kept what `init` wrote, so that the old code may no longer run with it.
    has_new_lock: bool,
    findings: Vec<Finding>,
}

pub(super) struct Prover<'p> {
    pub estate: &'p Estate<'p>,
    pub turn: &'p Turn,
    pub request: &'p Request,
    /// Each module whose calls the bump is about, with the release that a call gets.
    pub modules: Vec<(&'p str, &'p Version)>,
}

impl Prover<'_> {
    /// Returns what became of each group too.
    pub fn write_and_prove(&self, groups: &[Group]) -> Result<(Proof, Vec<Landing>)> {
        let tree = &self.estate.tree;
        // Whatever would stop the proof is found out before a file is written.
        verify::refuse_partial_plans()?;
        let engines = Engines::new(self.estate.settings, self.estate.ui, &self.request.engine)?;
        let mut group_of = HashMap::new();
        for (number, group) in groups.iter().enumerate() {
            group_of.extend(group.roots.iter().map(|view| (view.root.id, number)));
        }
        let mut views: Vec<_> = groups.iter().flat_map(|group| group.roots.iter().copied()).collect();
        views.retain(|view| can_be_run(view.root));
        views.sort_by_key(|view| view.root.id);
        let has_units = views.iter().any(|view| view.root.unit().is_some());
        if let Some(variable) = terragrunt::variable_with_other_source().filter(|_| has_units) {
            return Err(Error::OtherSource(variable));
        }
        let mut workdirs = engines.workdirs(&views)?;

        let written = groups.iter().zip(self.turn.begin(groups));
        let trials: Vec<_> = written.map(|(group, change)| change.map(|change| self.start(group, change))).collect();
        workdirs.retain(|workdir| trials[group_of[&workdir.root.id]].is_ok());
        let results = engines.each("Verifying", &workdirs, |workdir| {
            let number = group_of[&workdir.root.id];
            trials[number].as_ref().map(|trial| self.verify_in(&groups[number], trial, workdir)).unwrap_or_default()
        });

        // Nothing is put back before this, since a unit of another group may read the outputs of one that failed.
        let end = |(group, trial): (&Group, std::result::Result<Mutex<Trial>, Vec<Finding>>)| match trial {
            Ok(trial) => trial.into_inner().unwrap_or_else(PoisonError::into_inner).end(tree, group),
            Err(findings) => Landing { stays: false, findings },
        };
        let mut landings: Vec<_> = groups.iter().zip(trials).map(end).collect();
        let mut proof = Proof::default();
        let mut results: HashMap<_, _> = workdirs.iter().map(|workdir| workdir.root.id).zip(results).collect();
        for (group, landing) in groups.iter().zip(&mut landings) {
            let was_edited = landing.findings.iter().any(|finding| finding.rule == Rule::EditedMeanwhile);
            for view in &group.roots {
                let plans = results.remove(&view.root.id);
                proof.roots.push(RootProof {
                    root: view.root.path.clone(),
                    passed: plans.as_ref().is_some_and(|plans| plans.findings.is_empty()) && !was_edited,
                    put_back: !landing.stays,
                    planned: plans.as_ref().is_some_and(|plans| !plans.records.is_empty()),
                    changed: !group.changes.is_empty(),
                });
                let Plans { records, findings } = plans.unwrap_or_default();
                proof.plans.extend(records);
                landing.findings.extend(findings);
            }
        }
        proof.plans.sort_by(|a, b| a.root.cmp(&b.root));
        proof.roots.sort_by(|a, b| a.root.cmp(&b.root));
        Ok((proof, landings))
    }

    fn start(&self, group: &Group, change: Transaction) -> Mutex<Trial> {
        let (stacks, runnable): (Vec<_>, Vec<_>) =
            group.roots.iter().map(|view| view.root).partition(|root| !can_be_run(root));
        let mut trial = Trial {
            change: Some(change),
            installs: Vec::new(),
            temporary_installs: Vec::new(),
            requested: Requested::by(&group.changes).into(),
            fingerprint: Fingerprint::of(group, self.estate.settings),
            roots_left: runnable.len(),
            failed: stacks.iter().map(|root| root.path.clone()).collect(),
            has_new_lock: false,
            findings: stacks.into_iter().map(cannot_be_run).collect(),
        };
        if self.request.keep || group.changes.is_empty() || group.roots.is_empty() {
            trial.keep(&self.estate.tree);
        }
        Mutex::new(trial)
    }

    /// The last root of a group keeps its change, so that Ctrl-C does not undo what is proven.
    fn verify_in(&self, group: &Group, trial: &Mutex<Trial>, workdir: &Workdir) -> Plans {
        let (tree, root) = (&self.estate.tree, workdir.root);
        let lock_trial = || trial.lock().unwrap_or_else(PoisonError::into_inner);
        let is_data_dir_new = is_run_for_the_first_time(root);
        let mut lock = LockGuard::new(workdir, Some(&self.turn.journal));
        let requested = lock_trial().requested.clone();
        let data_dir = workdir.data_dir();
        let noted = Transaction::of_installs(&self.turn.journal, &data_dir, !self.modules.is_empty());
        let prepared = noted.and_then(|installs| {
            lock_trial().installs_of(root).push(installs);
            forget_other_releases(&data_dir, &self.modules)
        });
        let mut plans = match prepared {
            Ok(()) => self.validate_and_plan(workdir, &mut lock, &requested),
            Err(cause) => {
                let message = format!("cannot note what it has installed, so `init` was not run: {cause}");
                let finding = Finding::new(Rule::WriteFailed, Location::whole(root.path.clone()), message, NEXT_RUN);
                Plans { findings: vec![finding], ..Plans::default() }
            }
        };
        if is_data_dir_new {
            // It holds only downloads, so nothing is lost if it stays.
            let _ = fs::remove_dir_all(&root.earlier_init.data_dir);
        }
        let restored = lock.restore();

        let mut trial = lock_trial();
        if let Err(failure) = restored {
            trial.has_new_lock = true;
            plans.findings.push(workdir.explain(&failure, None));
        }
        if !plans.findings.is_empty() {
            trial.failed.push(root.path.clone());
        }
        trial.roots_left -= 1;
        if trial.roots_left == 0 && trial.failed.is_empty() {
            match trial
                .fingerprint
                .first_difference(&Fingerprint::of(group, self.estate.settings))
                .map(|file| tree.shown(file))
            {
                None => trial.keep(tree),
                Some(edited) => {
                    let message =
                        "this file was edited while the roots that run it were verified, so that proves nothing";
                    let at = Location::whole(edited);
                    trial.findings.push(Finding::new(Rule::EditedMeanwhile, at, message, "run this again"));
                }
            }
        }
        plans
    }

    /// A root with no state is only validated.
    fn validate_and_plan(&self, workdir: &Workdir, lock: &mut LockGuard, requested: &Requested) -> Plans {
        let has_state = workdir.root.has_state();
        let initialised = lock.around_init(|| if has_state { workdir.init() } else { workdir.init_without_backend() });
        match initialised.and_then(|()| workdir.validate()) {
            Err(failure) => Plans { findings: workdir.explain_all(&failure), ..Plans::default() },
            Ok(()) if has_state => verify::plan_workspaces(workdir, lock, &self.request.plan, requested),
            Ok(()) => Plans::default(),
        }
    }
}

impl Trial {
    fn installs_of(&mut self, root: &Root) -> &mut Vec<Transaction> {
        if is_run_only_to_verify(root) { &mut self.temporary_installs } else { &mut self.installs }
    }

    fn keep(&mut self, tree: &Tree) {
        let transactions = self.change.take().into_iter().chain(self.installs.drain(..));
        self.findings.extend(transactions.filter_map(|transaction| turn::keep(tree, transaction)));
    }

    /// Puts back what was not kept.
    fn end(mut self, tree: &Tree, group: &Group) -> Landing {
        if self.has_new_lock {
            self.keep(tree);
        }
        let mut stays = true;
        match self.change.take().map(Transaction::undo) {
            None => {}
            Some(Ok(Undone::Wholly)) => {
                stays = false;
                self.findings.extend(taken_along(group, &self.failed));
            }
            Some(Ok(Undone::NotAtAll(edited))) => {
                let message =
                    "the lines that the bump changed here were edited meanwhile, so the bump stays, unverified";
                let help = "settle what failed and run `provup verify`, or undo the bump by hand";
                let at = Location::whole(tree.shown(&edited));
                self.findings.push(Finding::new(Rule::WriteFailed, at, message, help));
            }
            Some(Err(error)) => self.findings.push(not_put_back(tree, error)),
        }
        if stays {
            self.keep(tree);
        }
        let undone = self.installs.into_iter().chain(self.temporary_installs).rev().map(Transaction::undo);
        self.findings.extend(undone.filter_map(std::result::Result::err).map(|error| not_put_back(tree, error)));
        Landing { stays, findings: self.findings }
    }
}

fn not_put_back(tree: &Tree, UndoError { path, cause }: UndoError) -> Finding {
    Finding::new(
        Rule::WriteFailed,
        Location::whole(tree.shown(&path)),
        format!("cannot put this back: {cause}"),
        NEXT_RUN,
    )
}

/// For the roots under PATH that did not fail themselves.
fn taken_along(group: &Group, failed: &[Arc<str>]) -> Vec<Finding> {
    let mut named: Vec<_> = failed.iter().collect();
    named.sort();
    let message =
        format!("this root was put back: it shares changed files with {}, which failed", listed(named.iter().take(3)));
    let finding = |root: &Root| {
        let help = "settle that and run this again, or pass --keep";
        Finding::new(Rule::LeftBehind, Location::whole(root.path.clone()), &message, help)
    };
    let is_taken_along =
        |root: &&Root| !named.is_empty() && root.role != Role::Around && named.binary_search(&&root.path).is_err();
    group.roots.iter().map(|view| view.root).filter(is_taken_along).map(finding).collect()
}

fn can_be_run(root: &Root) -> bool {
    match &root.runner {
        Runner::Engine => true,
        Runner::Terragrunt(unit) => unit.exists,
        Runner::Stacks => false,
    }
}

fn cannot_be_run(root: &Root) -> Finding {
    let (message, help) = match root.runner {
        Runner::Stacks => {
            ("Terraform Stacks run on a server, so this cannot be verified", "pass --keep, and read its plan there")
        }
        _ => (
            "this unit of a stack has not been generated, so it cannot be verified",
            "run `terragrunt stack generate` and `provup verify` after a bump with --keep",
        ),
    };
    Finding::new(Rule::EngineFailed, Location::whole(root.path.clone()), message, help)
}

fn is_run_only_to_verify(root: &Root) -> bool {
    !root.has_state() || root.role == Role::Around
}

/// Whether it is a root that nobody runs here, which is to be left with no trace of `init`.
fn is_run_for_the_first_time(root: &Root) -> bool {
    let data_dir = &root.earlier_init.data_dir;
    is_run_only_to_verify(root)
        && root.unit().is_none()
        && *data_dir == root.dir.join(".terraform")
        && data_dir.symlink_metadata().is_err()
}
