//! The arguments of the commands that run the engine.

use std::{
    ffi::{OsStr, OsString},
    num::NonZeroUsize,
    path::PathBuf,
};

use clap::{builder::TypedValueParser, error::ErrorKind};

use crate::{
    engine::variables::{Assignment, Variables},
    plan::state::explain::Action,
    workflow::{engines::EngineOptions, ui::Consent, verify::PlanOptions},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// The engine's program [default: terraform or tofu on PATH]
    #[arg(long, env = "PROVUP_ENGINE_PATH", value_name = "PATH")]
    pub engine_path: Option<PathBuf>,
    /// Passed on to init as -backend-config; repeatable
    #[arg(long, value_name = "KEY=VALUE|FILE")]
    pub backend_config: Vec<OsString>,
    /// Passed on to the engine as -var-file, with {workspace} filled in; repeatable
    #[arg(long, value_name = "FILE")]
    var_file: Vec<String>,
    /// Passed on to the engine as -var, after the files; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = AssignmentParser)]
    var: Vec<Assignment>,
    /// How many roots to work on at once
    #[arg(short, long, env = "PROVUP_JOBS", default_value = "4", value_name = "N")]
    jobs: NonZeroUsize,
}

impl EngineArgs {
    pub fn options(&self) -> EngineOptions {
        let variables = Variables { files: self.var_file.clone(), values: self.var.clone() };
        EngineOptions { path: self.engine_path.clone(), old_path: None, jobs: self.jobs, variables }
    }
}

/// clap's own error would repeat the value.
#[derive(Clone)]
struct AssignmentParser;

impl TypedValueParser for AssignmentParser {
    type Value = Assignment;

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Assignment, clap::Error> {
        let invalid =
            || command.clone().error(ErrorKind::InvalidValue, "--var takes a variable's name, `=` and a value");
        text.to_str().and_then(Assignment::parse).ok_or_else(invalid)
    }
}

#[derive(clap::Args)]
pub struct ConsentArgs {
    /// Do not ask before changing a state
    #[arg(short, long)]
    yes: bool,
    /// The engine that wrote the states, so that it can read a remote state's backup
    #[arg(long, value_name = "PATH")]
    old_engine: Option<PathBuf>,
}

impl ConsentArgs {
    pub fn consent(&self) -> Consent {
        if self.yes { Consent::Given } else { Consent::Ask }
    }

    pub fn options(&self, engine: &EngineArgs) -> EngineOptions {
        EngineOptions { old_path: self.old_engine.clone(), ..engine.options() }
    }
}

#[derive(clap::Args)]
pub struct PlanArgs {
    /// The kinds of change that do not fail the run
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    allow: Vec<Action>,
}

impl PlanArgs {
    pub fn options(&self) -> PlanOptions {
        PlanOptions { allow: self.allow.clone() }
    }
}
