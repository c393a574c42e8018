//! Runs the engine in the roots of trials, and keeps or puts back what `init` installs there.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{
    request::Prover,
    trial::{RootRun, Trial, not_put_back},
};
use crate::{
    apply::transaction::{LockGuard, NEXT_RUN, Transaction, forget_other_releases},
    engine::{terragrunt, workdir::Workdir},
    model::{
        address::Address,
        finding::Finding,
        location::Location,
        package::{PackageId, PackageRequest},
        platform::Platform,
        rule::Rule,
        schema::Schema,
        version::Version,
    },
    os::file_system::{Disk, FileSystem},
    plan::{analysis::RootView, from_plan, from_plan::Schemas},
    syntax::{lock_file, lock_file::LockFile},
    tree::{Role, Root, RootId, Runner as Tool},
    workflow::{
        engines::Engines,
        error::{Error, Result},
        root_plans::RootPlans,
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    /// `init`, `validate`, and with a state, `plan`.
    Verify,
    /// `init` and `plan`, with the code from before the bump.
    PlanOld,
    /// Only `init`.
    Install,
    /// The same with the old code, for a unit whose outputs another reads.
    InstallOld,
}

pub(super) struct Runner<'p> {
    prover: &'p Prover<'p>,
    engines: Engines<'p>,
    /// What the last `init` in each root has installed, until that is kept or put back.
    installs: Mutex<BTreeMap<RootId, Transaction>>,
    schemas: Mutex<HashMap<Release, Arc<Schema>>>,
}

/// A provider's address, and its version if it has one.
type Release = (String, Option<Version>);

fn guard<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `plan` validates the code itself, so `validate` is needed only to say better what is wrong, and for tests.
/// Those of a unit's module are not known.
fn validate_and_plan(workdir: &Workdir, lock: &mut LockGuard) -> RootPlans {
    let invalid = || workdir.validate().err().map(|failure| RootPlans::failed(workdir.explain_all(&failure)));
    if !workdir.root.has_state() {
        invalid().unwrap_or_default()
    } else if workdir.module.has_tests || workdir.root.unit().is_some() {
        invalid().unwrap_or_else(|| RootPlans::make(workdir, lock))
    } else {
        let plans = RootPlans::make(workdir, lock);
        if plans.all_errors().next().is_none() { plans } else { invalid().unwrap_or(plans) }
    }
}

impl<'p> Runner<'p> {
    pub fn new(prover: &'p Prover<'p>) -> Result<Self> {
        let engines = Engines::new(prover.estate.settings, prover.estate.ui, &prover.request.engine)?;
        Ok(Self { prover, engines, installs: Mutex::default(), schemas: Mutex::default() })
    }

    /// Whether its programs are there. `Ok(Some)` is for a root that no program here can run.
    pub fn check(&self, view: &RootView) -> Result<Option<Finding>> {
        let (message, help) = match &view.root.runner {
            Tool::Stacks => {
                ("Terraform Stacks run on a server, so this cannot be verified", "pass --keep, and read its plan there")
            }
            Tool::Terragrunt(unit) if !unit.exists => (
                "this unit of a stack has not been generated, so it cannot be verified",
                "run `terragrunt stack generate` and `provup verify` after a bump with --keep",
            ),
            _ => {
                if let Some(variable) = terragrunt::variable_with_other_source().filter(|_| view.root.unit().is_some())
                {
                    return Err(Error::OtherSource(variable));
                }
                return self.engines.workdir(view).map(|_| None);
            }
        };
        Ok(Some(Finding::new(Rule::EngineFailed, Location::whole(view.root.path.clone()), message, help)))
    }

    /// Each root with a task has passed `check`. With `keeps`, the last root of a trial that passes keeps it, so that
    /// Ctrl-C does not undo what is proven.
    pub fn run(&self, label: &str, trials: &mut [Trial<'p>], tasks: &HashMap<RootId, Task>, keeps: bool) {
        let mut trial_of = HashMap::new();
        let mut views = Vec::new();
        for (number, trial) in trials.iter().enumerate() {
            trial_of.extend(trial.roots.iter().map(|view| (view.root.id, number)));
            views.extend(trial.roots.iter().copied().filter(|view| tasks.contains_key(&view.root.id)));
        }
        if views.is_empty() {
            return;
        }
        views.sort_by_key(|view| view.root.id);
        let workdirs = self.engines.workdirs(&views).unwrap_or_default();
        let trials: Vec<_> = trials.iter_mut().map(Mutex::new).collect();
        self.engines.each_root(label, &workdirs, |workdir| {
            let id = workdir.root.id;
            let trial = &trials[trial_of[&id]];
            let mut run = guard(trial).runs.remove(&id).unwrap_or_default();
            let has_new_lock = self.run_in(workdir, tasks[&id], &mut run);
            let mut trial = guard(trial);
            trial.has_new_lock |= has_new_lock;
            trial.runs.insert(id, run);
            if keeps && trial.has_passed() && trial.check_unedited(self.prover) {
                self.keep(&mut trial);
            }
        });
    }

    /// Returns whether the lock file has kept what `init` wrote.
    fn run_in(&self, workdir: &Workdir, task: Task, run: &mut RootRun) -> bool {
        let root = workdir.root;
        let is_old = matches!(task, Task::PlanOld | Task::InstallOld);
        let mut lock = LockGuard::new(workdir, Some(&self.prover.turn.journal));
        let put_back = self.put_back_installs(root.id);
        let is_data_dir_new = is_run_for_the_first_time(root);
        let initialised = put_back.and_then(|()| self.init(workdir, &mut lock, is_old));
        let mut plans = match (initialised, task) {
            (Err(findings), _) => RootPlans::failed(findings),
            (Ok(()), Task::Verify) => validate_and_plan(workdir, &mut lock),
            (Ok(()), Task::PlanOld) => RootPlans::make(workdir, &mut lock),
            (Ok(()), Task::Install | Task::InstallOld) => RootPlans::default(),
        };
        run.lacks_installs = is_old;
        match task {
            Task::Verify => run.plans = Some(std::mem::take(&mut plans)),
            Task::PlanOld => run.old = Some(std::mem::take(&mut plans)),
            Task::Install => {}
            Task::InstallOld => plans.errors.clear(),
        }
        run.judge(self.prover, root);
        if task == Task::Verify && self.prover.request.fix.is_some() && run.has_failing_change() {
            self.add_schemas(workdir, run);
        }
        if is_data_dir_new {
            // It holds only downloads, so nothing is lost if it stays.
            let _ = fs::remove_dir_all(&root.earlier_init.data_dir);
        }
        let unrestored = lock.restore().err().map(|failure| workdir.explain(&failure, None));
        let has_new_lock = unrestored.is_some();
        plans.errors.extend(unrestored);
        if !plans.errors.is_empty() {
            run.plans.get_or_insert_default().errors.extend(plans.errors);
            run.judge(self.prover, root);
        }
        if run.has_passed() && self.prover.request.fix.is_none() {
            // Nothing reads them again, and a group may have many roots.
            run.plans.iter_mut().flat_map(|plans| &mut plans.workspaces).for_each(|plan| plan.forget_unchanged());
        }
        has_new_lock
    }

    fn init(&self, workdir: &Workdir, lock: &mut LockGuard, is_old: bool) -> std::result::Result<(), Vec<Finding>> {
        let Prover { turn, modules, .. } = self.prover;
        let (root, data_dir) = (workdir.root, workdir.data_dir());
        let noted = Transaction::of_installs(&turn.journal, &data_dir, !modules.is_empty()).and_then(|installs| {
            guard(&self.installs).insert(root.id, installs);
            if is_old { Ok(()) } else { forget_other_releases(&data_dir, modules) }
        });
        noted.map_err(|cause| {
            let message = format!("cannot note what it has installed, so `init` was not run: {cause}");
            vec![Finding::new(Rule::WriteFailed, Location::whole(root.path.clone()), message, NEXT_RUN)]
        })?;
        let init = || if root.has_state() { workdir.init() } else { workdir.init_without_backend() };
        lock.around_init(init).map_err(|failure| workdir.explain_all(&failure))
    }

    /// Only a schema tells an argument from an attribute, and a block from a list. Each is read once in a run.
    fn add_schemas(&self, workdir: &Workdir, run: &mut RootRun) {
        let lock = Disk.read(&workdir.dir().join(lock_file::NAME)).ok().and_then(|text| LockFile::parse(&text).ok());
        let locked = |provider: &str| {
            let address: Address = provider.parse().ok()?;
            let version = lock.as_ref()?.providers.get(&address)?.version.clone();
            Some(PackageId { address, version, platform: Platform::current() })
        };
        let key = |provider: &str| (provider.to_owned(), locked(provider).map(|id| id.version));
        let cached = |provider: &str| {
            let request = PackageRequest { id: locked(provider)?, local: None };
            Some(self.prover.estate.registry(workdir.root.engine)?.cached_schema(&request, true)?.schema)
        };
        let mut known = guard(&self.schemas);
        let mut schemas = Schemas::new();
        for planned in run.plans.iter().flat_map(|plans| &plans.workspaces) {
            for provider in from_plan::providers_with_changed_values(&planned.plan) {
                if !known.contains_key(&key(provider)) {
                    let read = match cached(provider) {
                        Some(schema) => BTreeMap::from([(provider.to_owned(), schema)]),
                        // Without one, the fixes that need it say so.
                        None => workdir.schemas(&planned.workspace).unwrap_or_default(),
                    };
                    known.extend(read.into_iter().map(|(provider, schema)| (key(&provider), Arc::new(schema))));
                }
                schemas.extend(known.get(&key(provider)).map(|schema| (provider.to_owned(), schema.clone())));
            }
        }
        run.schemas.extend(schemas);
    }

    fn put_back_installs(&self, root: RootId) -> std::result::Result<(), Vec<Finding>> {
        let installs = guard(&self.installs).remove(&root);
        let undone = installs.map(Transaction::undo).transpose();
        undone.map(drop).map_err(|error| vec![not_put_back(&self.prover.estate.tree, error)])
    }

    /// Keeps its files, and what is installed in its roots. In those outside PATH, and those that nobody runs here,
    /// that never stays.
    pub fn keep(&self, trial: &mut Trial) {
        let tree = &self.prover.estate.tree;
        trial.keep(tree);
        if trial.stays_for_good() {
            for view in trial.roots.iter().filter(|view| !is_run_only_to_verify(view.root)) {
                let installs = guard(&self.installs).remove(&view.root.id);
                trial.findings.extend(installs.and_then(|installs| crate::workflow::turn::keep(tree, installs)));
            }
        }
    }

    /// Puts back all the installs that were not kept.
    pub fn finish(self) -> Vec<Finding> {
        let roots: Vec<_> = guard(&self.installs).keys().rev().copied().collect();
        roots.into_iter().filter_map(|root| self.put_back_installs(root).err()).flatten().collect()
    }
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
