//! Plans, and never applies.

use std::{io, io::BufRead, process::Command};

use super::{
    failure::Failure,
    process, scratch,
    workdir::{Workdir, option},
};
use crate::{
    model::version::Version,
    syntax::{plan_json::Plan, plan_stream::Stream},
};

pub struct PlanRun {
    /// `None` if nothing is planned.
    pub plan: Option<Plan>,
    /// What kept it from finishing.
    pub stopped: Option<Failure>,
}

fn never_began(failure: &Failure) -> bool {
    failure.problems.iter().any(|problem| problem.kind.is_about_the_state())
}

impl Workdir<'_> {
    /// It is an error if the plan could not be begun, or not be read.
    pub fn plan(&self, workspace: &str) -> Result<PlanRun, Failure> {
        let (mut command, label) = self.bare_command("plan", Some(workspace));
        command.args(["-input=false", "-detailed-exitcode"]).args(self.variables.for_plan(self.cwd, workspace));
        match self.root.remote_backend() {
            // These may plan on their server, and then refuse to save the plan.
            Some("remote" | "cloud") => self.streamed_plan(command, &label),
            _ => self.saved_plan(command, &label, workspace),
        }
    }

    fn streamed_plan(&self, mut command: Command, label: &str) -> Result<PlanRun, Failure> {
        if self.program.version >= Version::new(0, 15, 3) {
            command.arg("-json");
        }
        let mut stream = Stream::default();
        match process::run(label, &mut command, &[0, 2], |output| stream.read(output)) {
            Ok(((), 0)) => Ok(PlanRun { plan: None, stopped: None }),
            // A part of the list must not pass for all the changes.
            Ok(_) if !stream.is_complete => Ok(PlanRun { plan: Some(Plan::default()), stopped: None }),
            Ok(_) => Ok(PlanRun { plan: Some(stream.plan), stopped: None }),
            Err(failure) => {
                let failure = if stream.errors.is_empty() { failure } else { Failure::reported(label, stream.errors) };
                if never_began(&failure) {
                    return Err(failure);
                }
                Ok(PlanRun { plan: Some(stream.plan), stopped: Some(failure) })
            }
        }
    }

    fn saved_plan(&self, mut command: Command, label: &str, workspace: &str) -> Result<PlanRun, Failure> {
        // A saved plan holds every value of the state.
        let dir = scratch::hidden_dir().map_err(|cause| Failure::new("making a temporary directory", cause))?;
        let saved = dir.path().join("plan");
        let stopped = match process::run(label, command.arg(option("-out", &saved)), &[0, 2], process::ignore) {
            Ok(((), 0)) => return Ok(PlanRun { plan: None, stopped: None }),
            Err(failure) if never_began(&failure) => return Err(failure),
            Err(failure) if !saved.exists() => return Ok(PlanRun { plan: None, stopped: Some(failure) }),
            result => result.err(),
        };
        let (mut command, label) = self.command("show", Some(workspace));
        let parse = |output: &mut dyn BufRead| {
            self.read_json(output, "format_version", |plan| {
                serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_reader(plan))
                    .map_err(|_| io::Error::other("it printed no plan that provup can read"))
            })
        };
        match process::run(&label, command.arg("-json").arg(&saved), &[0], parse) {
            Ok((plan, _)) => Ok(PlanRun { plan: Some(plan), stopped }),
            Err(_) if stopped.is_some() => Ok(PlanRun { plan: None, stopped }),
            Err(failure) => Err(failure),
        }
    }
}
