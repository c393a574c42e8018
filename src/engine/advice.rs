//! The finding for a failure of the engine, with a next step that fits its kind.

use super::{
    failure::{Failure, FailureKind, Problem},
    workdir::Workdir,
};
use crate::{
    model::{
        finding::Finding,
        location::{Location, Region},
        rule::Rule,
        words::listed,
    },
    os::paths,
    syntax::{engine_output::Diagnostic, state::State},
};

impl Workdir<'_> {
    fn place(&self, error: &Diagnostic) -> Location {
        match &error.place {
            Some((file, line)) => Location::new(&paths::shown_in(&self.root.path, file), Region::point(*line, 1)),
            None => Location::whole(self.root.path.clone()),
        }
    }

    /// The engine's own message, and the next step.
    pub fn explain(&self, failure: &Failure, workspace: Option<&str>) -> Finding {
        let problem = failure.problems.iter().find(|problem| !self.is_about_old_address(problem));
        let Problem { kind, diagnostic } = problem.unwrap_or(&failure.problems[0]);
        let within = workspace.map(|name| format!(" in workspace {name}")).unwrap_or_default();
        let quoted: String = diagnostic.detail.iter().take(12).map(|line| format!("\n| {line}")).collect();
        let message = format!("`{}` failed{within}: {}", failure.command, diagnostic.summary);
        Finding::new(Rule::EngineFailed, self.place(diagnostic), message, self.next_step(kind) + &quoted)
    }

    fn next_step(&self, kind: &FailureKind) -> String {
        const GIVE_KEY: &str = "give tofu the state's key, in the code or in TF_ENCRYPTION, and use --engine tofu";
        let engine = self.program.engine;
        let extra = self.root.earlier.backend.as_ref().map(|earlier| listed(&earlier.extra)).unwrap_or_default();
        let is_encrypted = self.root.states.iter().any(|file| file.state == Some(State::Encrypted));
        match kind {
            FailureKind::LeftoverState => {
                "move that file out of the root if the backend has the state, or run `init` yourself to migrate it"
                    .to_owned()
            }
            FailureKind::Locked => format!(
                "wait until the other run ends, then run this again; if it has died, `{engine} force-unlock ID` frees the lock"
            ),
            FailureKind::BackendChanged if !extra.is_empty() => format!(
                "the last `init` was also given {extra}: pass those with --backend-config, or run `{engine} init -reconfigure` yourself"
            ),
            FailureKind::BackendChanged => {
                format!("run `{engine} init` yourself with -migrate-state or -reconfigure, then run this again")
            }
            FailureKind::Encryption => GIVE_KEY.to_owned(),
            FailureKind::UnreadableState if is_encrypted => GIVE_KEY.to_owned(),
            FailureKind::UnreadableState => {
                "the engine needs the state as JSON in UTF-8 with no byte order mark: save it so, or put back a backup"
                    .to_owned()
            }
            FailureKind::LegacyAddress => "run `provup state apply` first".to_owned(),
            FailureKind::CoreVersion => {
                format!("run `provup upgrade --target {}`, or use an engine that the code admits", self.program.version)
            }
            FailureKind::Backend if self.root.remote_backend().is_some() => {
                "check the backend's credentials and --backend-config, then run this again".to_owned()
            }
            FailureKind::Code => "mend the code there, then run this again".to_owned(),
            _ => "settle that, then run this again".to_owned(),
        }
    }

    /// Why a plan stopped, and what to do. The engine's detail may quote values, so it is not repeated.
    pub fn explain_stop(&self, Problem { kind, diagnostic }: &Problem, workspace: &str) -> Finding {
        let summary = &diagnostic.summary;
        let subject = diagnostic.address.as_ref().map(|address| format!(" for {address}")).unwrap_or_default();
        let (message, help) = match kind {
            FailureKind::PreventDestroy(address) => (
                format!("`prevent_destroy` stopped the plan, which would destroy {address}"),
                "undo what forces that, or add `ignore_changes`; remove `prevent_destroy` only if it is meant",
            ),
            FailureKind::Condition => (
                format!("a failed condition stopped the plan{subject}: {summary}"),
                "meet the condition or correct it; `plan` shows its message",
            ),
            FailureKind::MissingVariable(name) => {
                (format!("the plan failed: no value for the variable {name}"), "pass --var-file, or set TF_VAR_NAME")
            }
            FailureKind::VariablesFile => {
                (format!("the plan failed: {}", diagnostic.detail.join(" ")), "check --var-file")
            }
            _ => (
                format!("the plan failed{subject}: {summary}"),
                "run `plan` in the root for the whole message, which may hold values",
            ),
        };
        Finding::new(Rule::PlanStopped, self.place(diagnostic), format!("in workspace {workspace}, {message}"), help)
    }
}
