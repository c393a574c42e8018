//! The arguments of the commands that run the engine.

use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf};

use crate::{
    plan::state::explain::Action,
    workflow::{engines::EngineOptions, ui::Consent, verify::PlanOptions},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// The engine's program [default: terraform or tofu on PATH]
    #[arg(long, env = "PROVUP_ENGINE_PATH", value_name = "PATH")]
    pub engine_path: Option<PathBuf>,
    /// The program that runs Terragrunt units [default: terragrunt on PATH]
    #[arg(long, env = "PROVUP_TERRAGRUNT_PATH", value_name = "PATH")]
    pub terragrunt_path: Option<PathBuf>,
    /// Passed on to init as -backend-config; repeatable
    #[arg(long, value_name = "KEY=VALUE|FILE")]
    pub backend_config: Vec<OsString>,
    /// How many roots to work on at once
    #[arg(short, long, env = "PROVUP_JOBS", default_value = "4", value_name = "N")]
    jobs: NonZeroUsize,
}

impl EngineArgs {
    pub fn options(&self) -> EngineOptions {
        EngineOptions {
            path: self.engine_path.clone(),
            old_path: None,
            terragrunt_path: self.terragrunt_path.clone(),
            jobs: self.jobs,
        }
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
