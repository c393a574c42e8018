//! Plans, and never applies. A plan counts only once it has been read, and an exit status never stands for one:
//! wrappers change it, and Terragrunt exits 0 from a unit that it does not run.

use std::{
    collections::BTreeMap,
    env, fs,
    fs::File,
    io,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::Command,
};

use super::{
    failure::{Failure, FailureKind},
    process,
    process::Stderr,
    program::arguments_in,
    scratch,
    workdir::{Workdir, option},
};
use crate::{
    model::{schema::Schema, version::Version},
    os::interrupt::Temporary,
    syntax::{engine_log, engine_log::Arguments, engine_output, plan_json::Plan, plan_stream::Stream, schema_json},
};

pub enum PlanRun {
    /// It holds all the code against all the state.
    Complete(Plan),
    /// With as much as was planned.
    Incomplete(Plan, Failure),
}

/// How `plan` is told to save its plan.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Saving {
    ByOption,
    /// An `-out` of the unit wins over this, so a hook still finds the file that it expects.
    ByVariable,
}

/// One run of `plan`.
struct Attempt {
    label: String,
    ending: Result<Stderr, Failure>,
    stream: Stream,
    /// Each `plan` that the engine logged. Terragrunt may retry, and a hook may plan too.
    logged: Vec<Arguments>,
}

impl Attempt {
    /// Ours, if the log tells.
    fn arguments(&self) -> Option<&Arguments> {
        self.logged.iter().rfind(|arguments| arguments.has("input"))
    }

    /// The log knows best. A wrapper may keep it from being written, and then the plan and its text tell.
    fn partial(&self, plan: &Plan) -> Option<Failure> {
        let cause = match self.logged.iter().find_map(Arguments::partial_plan_option) {
            Some(option) => format!("it was made with -{option}"),
            None if self.stream.is_partial || plan.complete == Some(false) => "the engine says so".to_owned(),
            None => return None,
        };
        Some(Failure::of_kind(FailureKind::PartialPlan, &self.label, cause))
    }

    fn finished(&self, plan: Plan) -> PlanRun {
        match self.partial(&plan) {
            Some(failure) => PlanRun::Incomplete(plan, failure),
            None => PlanRun::Complete(plan),
        }
    }

    /// Why there is no plan, if anything says.
    fn failure(&self) -> Option<Failure> {
        match &self.ending {
            _ if !self.stream.errors.is_empty() => Some(Failure::reported(&self.label, self.stream.errors.clone())),
            Ok(stderr) => stderr.cause(&self.label),
            Err(failure) => Some(failure.clone()),
        }
    }
}

fn stopped(plan: Plan, failure: Failure) -> Result<PlanRun, Failure> {
    let never_began = failure.problems.iter().any(|problem| problem.kind.is_about_the_state());
    if never_began { Err(failure) } else { Ok(PlanRun::Incomplete(plan, failure)) }
}

/// A saved plan holds every value of the state, and the log may.
fn private_dir() -> Result<Temporary, Failure> {
    scratch::hidden_dir().map_err(|cause| Failure::new("making a temporary directory", cause))
}

/// The first of `TF_CLI_ARGS` and `TF_CLI_ARGS_plan` that would make every plan a partial one.
pub fn variable_with_partial_plan_option() -> Option<&'static str> {
    let has_option = |name: &&str| arguments_in(name).partial_plan_option().is_some();
    ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].into_iter().find(has_option)
}

impl Workdir<'_> {
    /// It is an error if the plan could not be begun, or not be read.
    pub fn plan(&self, workspace: &str) -> Result<PlanRun, Failure> {
        match self.root.remote_backend() {
            // These may plan on their server, and then refuse to save the plan.
            Some("remote" | "cloud") => self.streamed_plan(workspace),
            _ if self.terragrunt.is_some() => self.saved_plan(workspace, Saving::ByVariable),
            _ => self.saved_plan(workspace, Saving::ByOption),
        }
    }

    fn attempt(&self, workspace: &str, dir: &Path, prepare: impl FnOnce(&mut Command)) -> Attempt {
        let (mut command, label) = self.bare_command("plan", Some(workspace));
        command.arg("-input=false").args(self.variables.for_plan(self.cwd, workspace));
        prepare(&mut command);
        let log = dir.join("log");
        self.log_to(&mut command, &log);
        let mut stream = Stream::default();
        // The user may have added -detailed-exitcode.
        let ending =
            process::run(&label, &mut command, &[0, 2], |output| stream.read(output)).map(|((), stderr)| stderr);
        let mut logged = File::open(&log).map(|file| engine_log::runs(BufReader::new(file))).unwrap_or_default();
        logged.retain(Arguments::is_plan);
        self.secrets.add_arguments(&logged);
        // A log that cannot be written does not stop the engine either.
        let _ = pass_log_on(&log);
        Attempt { label, ending, stream, logged }
    }

    fn log_to(&self, command: &mut Command, log: &Path) {
        let is_users_log = env::var_os("TF_LOG_PATH").is_some();
        let mut levels = ["TF_LOG", "TF_LOG_CORE"].into_iter().filter_map(|name| env::var(name).ok());
        let wants_more = is_users_log && levels.any(|level| ["DEBUG", "TRACE"].contains(&&*level.to_uppercase()));
        command.env("TF_LOG_PATH", log);
        if !wants_more {
            // Older engines warn of any other level.
            command.env("TF_LOG", if self.program.version < Version::new(0, 15, 0) { "TRACE" } else { "INFO" });
        }
        if !is_users_log {
            command.env("TF_LOG_PROVIDER", "OFF");
        }
    }

    fn streamed_plan(&self, workspace: &str) -> Result<PlanRun, Failure> {
        let dir = private_dir()?;
        let has_json = self.program.version >= Version::new(0, 15, 3);
        let mut attempt = self.attempt(workspace, dir.path(), |command| {
            command.args(has_json.then_some("-json"));
        });
        let plan = std::mem::take(&mut attempt.stream.plan);
        if attempt.ending.is_ok() && attempt.stream.has_summary && attempt.stream.errors.is_empty() {
            return Ok(attempt.finished(plan));
        }
        let no_plan = || Failure::of_kind(FailureKind::NoResult, &attempt.label, "it gave no plan");
        stopped(plan, attempt.failure().unwrap_or_else(no_plan))
    }

    fn saved_plan(&self, workspace: &str, saving: Saving) -> Result<PlanRun, Failure> {
        let dir = private_dir()?;
        let began = dir.path().metadata().and_then(|dir| dir.modified()).ok();
        let ours = dir.path().join("plan");
        let attempt = self.attempt(workspace, dir.path(), |command| match saving {
            Saving::ByOption => {
                command.arg(option("-out", &ours));
            }
            Saving::ByVariable => {
                let given = env::var("TF_CLI_ARGS_plan").unwrap_or_default();
                let file = ours.to_string_lossy().replace('\'', r"'\''");
                command.env("TF_CLI_ARGS_plan", format!("{given} '-out={file}'"));
            }
        });
        let named = attempt.arguments().and_then(Arguments::plan_file);
        let file = named.map_or(ours, |file| self.dir().join(file));
        // The unit's own file may be left from an earlier plan.
        let is_new = file.metadata().is_ok_and(|file| file.len() > 0 && file.modified().ok() >= began);
        if !is_new {
            return match attempt.failure() {
                Some(failure) => stopped(Plan::default(), failure),
                // The unit's `env_vars` have taken the variable's place.
                None if saving == Saving::ByVariable && attempt.arguments().is_some() && named.is_none() => {
                    self.saved_plan(workspace, Saving::ByOption)
                }
                // A hook has removed the file, or the engine runs in a container.
                None => self.streamed_plan(workspace),
            };
        }
        let plan = match (self.show(workspace, file), &attempt.ending) {
            (plan, Err(failure)) => return stopped(plan.unwrap_or_default(), failure.clone()),
            (plan, Ok(_)) => plan?,
        };
        let errors = attempt.ending.as_ref().ok().and_then(|stderr| stderr.errors(&attempt.label));
        match (plan.errored, errors) {
            // Errors beside a sound plan are those of a hook, or of a try that Terragrunt has repeated.
            (Some(false), _) | (None, None) => Ok(attempt.finished(plan)),
            (_, Some(failure)) => stopped(plan, failure),
            (Some(true), None) => stopped(plan, Failure::new(&attempt.label, "the saved plan is marked as errored")),
        }
    }

    /// Those of all the root's providers, by their full addresses. Needs an `init` first.
    pub fn schemas(&self, workspace: &str) -> Result<BTreeMap<String, Schema>, Failure> {
        let (mut command, label) = self.command("providers schema", Some(workspace));
        let parse = |output: &mut dyn BufRead| {
            let output = process::text(output)?;
            schema_json::parse_all(engine_output::find_object(output.as_bytes(), &["provider_schemas"]))
        };
        Ok(process::run(&label, command.arg("-json"), &[0], parse)?.0)
    }

    fn show(&self, workspace: &str, file: PathBuf) -> Result<Plan, Failure> {
        let (mut command, label) = self.command("show", Some(workspace));
        let parse = |output: &mut dyn BufRead| {
            let output = process::text(output)?;
            serde_json::from_slice(engine_output::find_object(output.as_bytes(), &["planned_values"]))
                .map_err(|_| io::Error::other("it printed no plan that provup can read"))
        };
        let mut plan: Plan = process::run(&label, command.arg("-json").arg(file), &[0], parse)?.0;
        // These engines do not plan outputs, and list each as one to create.
        if self.program.version < Version::new(0, 14, 0) {
            plan.output_changes.clear();
        }
        Ok(plan)
    }
}

/// Adds the log to the one that the user has asked for.
fn pass_log_on(log: &Path) -> io::Result<()> {
    let is_asked_for = ["TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER"].iter().any(|name| env::var_os(name).is_some());
    let Some(users) = env::var_os("TF_LOG_PATH").filter(|_| is_asked_for) else { return Ok(()) };
    io::copy(&mut File::open(log)?, &mut fs::OpenOptions::new().append(true).create(true).open(users)?).map(drop)
}
