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
    syntax::{
        engine_output::Diagnostic,
        mask::{Secrets, code},
        state::State,
    },
};

/// The argument or block that an error is about. The engine's detail may quote values, so only these are taken from it.
fn argument(error: &Diagnostic) -> Option<String> {
    let detail = error.detail.join(" ");
    let leads = ["An argument named \"", "The argument \"", "Blocks of type \""];
    let named = leads.iter().find_map(|lead| detail.strip_prefix(lead)?.split('"').next());
    named.or_else(|| code::argument(error.source.as_ref()?)).map(String::from)
}

fn is_in_the_line(word: &str, error: &Diagnostic) -> bool {
    let line = error.source.as_deref().and_then(code::line).unwrap_or_default();
    line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|in_line| in_line == word)
}

/// Whether a text that the detail quotes is a name in the code, and so no value.
fn is_name(quoted: &str, error: &Diagnostic) -> bool {
    const LEADS: [&str; 10] =
        ["named", "mean", "argument", "attribute", "type", "module", "resource", "source", "provider", "variable"];
    let detail = error.detail.join(" ");
    is_in_the_line(quoted, error) || LEADS.iter().any(|lead| detail.contains(&format!("{lead} \"{quoted}\"")))
}

/// The line of code, as a further line of a finding's help.
fn excerpt(error: &Diagnostic) -> String {
    let line = error.place.as_ref().zip(error.source.as_deref().and_then(code::line));
    line.map(|((_, number), code)| format!("\n{number} | {code}")).unwrap_or_default()
}

impl Workdir<'_> {
    /// Every text of the engine passes through here on its way into a finding.
    fn mask(&self, text: &str, error: &Diagnostic) -> String {
        // The line is shown without its values, and the message may repeat them.
        let mut of_line = Secrets::default();
        error.source.iter().flat_map(|line| code::values(line)).for_each(|value| of_line.add_value(value));
        self.secrets().mask(text, &of_line)
    }

    fn place(&self, error: &Diagnostic) -> Location {
        // A name in angle brackets stands for a value on the command line.
        match error.place.as_ref().filter(|(file, _)| self.scratch.is_none() && !file.starts_with('<')) {
            // The engine ran in a copy of the unit's files.
            Some((name, line)) if self.terragrunt.is_some() => {
                let on_disk = self.module.unit.iter().flat_map(|unit| &unit.files);
                match on_disk.chain(&self.module.text.files).find(|file| file.name == *name) {
                    Some(file) => file.generation().map_or(file.at(Region::point(*line, 1)), |text| text.at.clone()),
                    None => Location::whole(self.root.path.clone()),
                }
            }
            Some((file, line)) => {
                let path = paths::relative(&paths::joined(self.dir(), file), self.cwd);
                Location::new(&path, Region::point(*line, 1))
            }
            None => Location::whole(self.root.path.clone()),
        }
    }

    /// The engine's own message, and the next step.
    pub fn explain(&self, failure: &Failure, workspace: Option<&str>) -> Finding {
        let problem = failure.problems.iter().find(|problem| !self.is_about_old_address(problem));
        let Problem { kind, diagnostic } = problem.unwrap_or(&failure.problems[0]);
        let within = workspace.map(|name| format!(" in workspace {name}")).unwrap_or_default();
        let mut help = self.next_step(kind) + &excerpt(diagnostic);
        // The advice on a workspace's version is an option that can leave the workspace unusable.
        if !kind.may_quote_values() && *kind != FailureKind::WorkspaceVersion {
            let mut detail = self.mask(&diagnostic.detail.join("\n"), diagnostic);
            // A value may come from any file that the code reads.
            if *kind == FailureKind::Code {
                detail = Secrets::mask_quoted(&detail, |quoted| is_name(quoted, diagnostic));
            }
            help.extend(detail.lines().take(12).map(|line| format!("\n| {line}")));
        }
        let message = format!("`{}` failed{within}: {}", failure.command, self.mask(&diagnostic.summary, diagnostic));
        Finding::new(Rule::EngineFailed, self.place(diagnostic), message, help)
    }

    /// Like `explain`, with a finding for each of its problems.
    pub fn explain_all(&self, failure: &Failure) -> Vec<Finding> {
        let alone = |problem: &Problem| Failure { command: failure.command.clone(), problems: vec![problem.clone()] };
        failure.problems.iter().map(|problem| self.explain(&alone(problem), None)).collect()
    }

    fn next_step(&self, kind: &FailureKind) -> String {
        const GIVE_KEY: &str = "give tofu the state's key, in the code or in TF_ENCRYPTION, and use --engine tofu";
        let engine = self.root.unit().map_or(self.program.engine.program(), |_| "terragrunt");
        let extra = self.root.earlier_init.backend.as_ref().map(|earlier| listed(&earlier.extra)).unwrap_or_default();
        let is_encrypted = self.root.states.iter().any(|file| file.state == Some(State::Encrypted));
        match kind {
            FailureKind::LeftoverState => {
                "move that file out of the root if the backend has the state, or run `init` yourself to migrate it"
                    .to_owned()
            }
            FailureKind::Skipped => "let the unit run, or leave it out with --exclude".to_owned(),
            FailureKind::NoResult => "check that any wrapper runs the engine, and passes its output on".to_owned(),
            FailureKind::PartialPlan => {
                "take the option out of the unit's `extra_arguments` or `env_vars`, or out of the wrapper, for this run"
                    .to_owned()
            }
            // The system frees the lock on a file when its holder ends.
            FailureKind::Locked if self.root.remote_backend().is_none() => {
                "wait until the run that holds the state file ends, then run this again".to_owned()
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
            FailureKind::FixedWorkspace => {
                "take TF_WORKSPACE out of `extra_arguments` for this run, so that each workspace can be reached"
                    .to_owned()
            }
            FailureKind::NotInitialized if self.root.unit().is_some_and(|unit| !unit.dependencies.is_empty()) => {
                "this may be about a unit that it depends on: name those as PATH too, or run `init` there".to_owned()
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
            FailureKind::BackendUnreachable => {
                "check the backend's address and the network, then run this again".to_owned()
            }
            FailureKind::WorkspaceVersion => format!(
                "the workspace is set to another version: choose {} in its settings on the server, then run this again",
                self.program.version
            ),
            FailureKind::RunVariables => {
                "this backend takes no --var or --var-file: set them on the workspace, or in a *.auto.tfvars file"
                    .to_owned()
            }
            FailureKind::MissingVariable(_) => "pass --var-file or --var, or set TF_VAR_NAME".to_owned(),
            FailureKind::VariablesFile => "check --var-file".to_owned(),
            FailureKind::UndeclaredVariable => {
                "each root must declare a --var: name only those that do as PATH, or set TF_VAR_NAME instead".to_owned()
            }
            FailureKind::InvalidInput => {
                "change what the call gives, so that it fits the type and the `validation` of the module's variable".to_owned()
            }
            FailureKind::Condition => "meet the condition or correct it; `plan` shows its message".to_owned(),
            FailureKind::StateTooOld => {
                "this release of the provider cannot read what an older one stored: bump to the last release of the old major version and apply there, then run this again".to_owned()
            }
            FailureKind::StateTooNew => {
                "a newer release of the provider has written this state: bump to at least that one".to_owned()
            }
            FailureKind::UnknownTypeInState => format!(
                "the provider no longer has that type: on the old release, apply its removal or run `{engine} state rm` on it, then run this again"
            ),
            FailureKind::InvalidVariable | FailureKind::Validation => {
                "correct the variable's value in --var, --var-file or TF_VAR_NAME".to_owned()
            }
            FailureKind::Code => "fix the code there, then run this again".to_owned(),
            _ => "fix that, then run this again".to_owned(),
        }
    }

    /// Why a plan stopped, and what to do. The engine's detail may quote values, so it is not repeated.
    pub fn explain_stop(&self, Problem { kind, diagnostic }: &Problem, workspace: &str) -> Finding {
        let summary =
            Secrets::mask_quoted(&self.mask(&diagnostic.summary, diagnostic), |word| is_in_the_line(word, diagnostic));
        let subject = diagnostic.address.as_ref().map(|address| format!(" for {address}")).unwrap_or_default();
        let message = match kind {
            FailureKind::PreventDestroy(address) => {
                format!("`prevent_destroy` stopped the plan, which would destroy {address}")
            }
            FailureKind::PartialPlan => {
                format!("the plan is a partial one, and proves nothing: {}", diagnostic.summary)
            }
            FailureKind::Skipped | FailureKind::NoResult => format!("nothing was planned: {}", diagnostic.summary),
            FailureKind::Condition | FailureKind::Validation => {
                format!("a failed condition stopped the plan{subject}: {summary}")
            }
            FailureKind::MissingVariable(name) => format!("the plan failed: no value for the variable {name}"),
            FailureKind::VariablesFile | FailureKind::UndeclaredVariable => {
                format!("the plan failed: {}", self.mask(&diagnostic.detail.join(" "), diagnostic))
            }
            _ => {
                let argument = argument(diagnostic).map(|name| format!(" (`{name}`)")).unwrap_or_default();
                format!("the plan failed{subject}: {summary}{argument}")
            }
        };
        let help = match kind {
            FailureKind::PreventDestroy(_) => {
                "undo what forces that, or add `ignore_changes`; remove `prevent_destroy` only if it is meant"
                    .to_owned()
            }
            FailureKind::Code | FailureKind::Install(_) | FailureKind::NoProviderConfiguration | FailureKind::Other => {
                "run `plan` in the root for the whole message, which may hold values".to_owned()
            }
            _ => self.next_step(kind),
        };
        let message = format!("in workspace {workspace}, {message}");
        Finding::new(Rule::PlanStopped, self.place(diagnostic), message, help + &excerpt(diagnostic))
    }
}
