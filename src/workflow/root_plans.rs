//! The plans of all the workspaces of one root, and the verdict on them. A plan is judged again once the code from
//! before a bump has been planned too.

use std::sync::Arc;

use crate::{
    apply::transaction::LockGuard,
    engine::{failure::FailureKind, plan::PlanRun, workdir::Workdir},
    model::{finding::Finding, location::Location, rule::Rule},
    plan::{
        state::{
            allow::Allow,
            explain,
            explain::{Action, PlannedChange},
        },
        versions::proof::Requested,
    },
    report::verify::{PlanRecord, Verdict, tally},
    syntax::plan_json::Plan,
    tree::Root,
};

pub(super) struct WorkspacePlan {
    pub workspace: String,
    /// As far as it got.
    pub plan: Arc<Plan>,
    /// Why it did not finish.
    pub errors: Vec<Finding>,
    /// Whether it finished, or was stopped only by `prevent_destroy`, so that its changes are real ones.
    pub is_sound: bool,
}

#[derive(Default)]
pub(super) struct RootPlans {
    pub workspaces: Vec<WorkspacePlan>,
    /// Those that are of no one workspace.
    pub errors: Vec<Finding>,
}

/// What a plan is judged by.
pub(super) struct Criteria<'c> {
    pub allow: &'c Allow,
    pub requested: &'c Requested,
    /// The plans of the code from before the bump.
    pub old: Option<&'c RootPlans>,
    /// Whether the command takes `--fix`, and was not given it.
    pub can_add_fix: bool,
}

/// The verdict. A root has passed if it has no findings.
#[derive(Default)]
pub(super) struct Plans {
    pub records: Vec<PlanRecord>,
    pub findings: Vec<Finding>,
}

impl RootPlans {
    /// Needs an `init` first.
    pub fn make(workdir: &Workdir, lock: &mut LockGuard) -> Self {
        match workdir.workspaces() {
            Ok(names) => {
                let workspaces = names.into_iter().map(|name| WorkspacePlan::make(workdir, lock, name)).collect();
                Self { workspaces, errors: Vec::new() }
            }
            Err(failure) => Self::failed(vec![workdir.explain(&failure, None)]),
        }
    }

    pub fn failed(errors: Vec<Finding>) -> Self {
        Self { workspaces: Vec::new(), errors }
    }

    /// `None` unless it has finished.
    pub fn finished(&self, workspace: &str) -> Option<&Arc<Plan>> {
        let found = self.workspaces.iter().find(|plan| plan.workspace == workspace && plan.errors.is_empty());
        found.map(|found| &found.plan)
    }

    pub fn all_errors(&self) -> impl Iterator<Item = &Finding> {
        self.errors.iter().chain(self.workspaces.iter().flat_map(|plan| &plan.errors))
    }

    pub fn judge(&self, root: &Root, criteria: &Criteria) -> Plans {
        let mut plans = Plans { records: Vec::new(), findings: self.all_errors().cloned().collect() };
        for WorkspacePlan { workspace, plan, errors, .. } in &self.workspaces {
            let old = criteria.old.and_then(|old| old.finished(workspace));
            let mut changes = explain::changes(plan, old.map(Arc::as_ref));
            changes.iter_mut().for_each(|change| change.allowed = criteria.requested.has(change));
            criteria.allow.mark(plan, &mut changes);
            let verdict = if !errors.is_empty() {
                Verdict::Failed
            } else if changes.is_empty() && !explain::has_unlisted_changes(plan) {
                Verdict::Empty
            } else if !changes.is_empty() && changes.iter().all(|change| change.allowed) {
                Verdict::Allowed
            } else {
                let message = format!("the plan of workspace {workspace} is not empty: {}", tally(&changes));
                let help = next_steps(&changes, workspace, criteria).join("\n");
                plans.findings.push(Finding::new(
                    Rule::PlanNotEmpty,
                    Location::whole(root.path.clone()),
                    message,
                    help,
                ));
                Verdict::Changes
            };
            plans.records.push(PlanRecord { root: root.path.clone(), workspace: workspace.clone(), verdict, changes });
        }
        plans
    }
}

fn next_steps(changes: &[PlannedChange], workspace: &str, criteria: &Criteria) -> Vec<String> {
    let (pending, added): (Vec<_>, Vec<_>) = changes.iter().filter(|it| !it.allowed).partition(|it| it.pending);
    if added.is_empty() && !pending.is_empty() {
        return vec![
            "this was pending before the bump, which adds nothing: apply it first, or pass --allow pending".into(),
        ];
    }
    let mut steps = vec!["do not apply until each change is understood; --allow KIND:ADDRESS accepts one".to_owned()];
    let is_partly_pending = |change: &&PlannedChange| change.reasons.iter().any(|reason| reason.cause == "pending");
    if !pending.is_empty() || (added.iter().any(is_partly_pending) && !criteria.allow.has_pending()) {
        steps.push("what was pending before the bump is marked, and --allow pending accepts that".to_owned());
    }
    match criteria.old {
        Some(old) if old.finished(workspace).is_none() => {
            let why = old.all_errors().next().map(|error| format!(" ({})", error.message)).unwrap_or_default();
            steps.push(format!("the old code gave no plan{why}, so it is not known which changes are the bump's"));
        }
        _ if criteria.can_add_fix && added.iter().any(|change| change.action != Action::Output) => {
            steps
                .push("with --fix, provup changes the code to keep what is there, where the plan shows how".to_owned());
        }
        _ => {}
    }
    steps
}

impl WorkspacePlan {
    /// Frees most of its memory. It is judged as before.
    pub fn forget_unchanged(&mut self) {
        if let Some(plan) = Arc::get_mut(&mut self.plan) {
            plan.resource_changes.retain(|resource| Action::of(resource).is_some() || !resource.is_managed());
            plan.sensitive_in_state.0.clear();
        }
    }

    fn make(workdir: &Workdir, lock: &mut LockGuard, workspace: String) -> Self {
        let run = lock.around_init(|| workdir.init_again_for(&workspace)).and_then(|()| workdir.plan(&workspace));
        let (plan, errors, is_sound) = match run {
            Ok(PlanRun::Complete(plan)) => (plan, Vec::new(), true),
            Ok(PlanRun::Incomplete(plan, failure)) => {
                let problems = || failure.problems.iter();
                let errors = problems().map(|problem| workdir.explain_stop(problem, &workspace)).collect();
                (plan, errors, problems().all(|problem| matches!(problem.kind, FailureKind::PreventDestroy(_))))
            }
            Err(failure) => (Plan::default(), vec![workdir.explain(&failure, Some(&workspace))], false),
        };
        Self { workspace, plan: plan.into(), errors, is_sound }
    }
}
