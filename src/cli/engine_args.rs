//! The arguments of the commands that run the engine.

use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf};

use super::error::{Error, Result};
use crate::{
    plan::state::allow::Allow,
    workflow::{engines::EngineOptions, ui::Consent},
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
    /// The changes that do not fail the run: create, update, replace, delete, move, import, forget or output, each also as KIND:ADDRESS with `*`, and for `bump`, pending
    #[arg(long, value_name = "KINDS")]
    allow: Vec<Allow>,
}

impl PlanArgs {
    pub fn allow(&self) -> Allow {
        self.allow.iter().cloned().collect()
    }

    /// For a command that has no earlier code to plan.
    pub fn allow_without_pending(&self) -> Result<Allow> {
        let allow = self.allow();
        if allow.has_pending() {
            let message = "--allow pending compares the plans from before and after a bump, and this is no bump";
            return Err(Error::new(
                message,
                "pass it to `provup bump --verify`, or name the changes with KIND:ADDRESS",
            ));
        }
        Ok(allow)
    }
}
