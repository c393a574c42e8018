//! A `terraform` or `tofu` on this machine, and the environment that it runs in.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex},
};

use super::process;
use crate::{
    model::{engine::Engine, version::Version},
    syntax::engine_output,
};

#[derive(Clone, Debug)]
pub struct Program {
    /// Absolute, since it is run in many directories.
    pub path: PathBuf,
    pub engine: Engine,
    pub version: Version,
    /// Whether each command that was asked so far takes `-var` and `-var-file`.
    pub(super) takes_variables: Arc<Mutex<BTreeMap<&'static str, bool>>>,
}

impl Program {
    /// Asks the program at `path` what it is.
    pub fn probe(path: PathBuf) -> Result<Self, String> {
        let mut command = command(&path);
        let (output, _) = process::run("version", command.arg("version"), &[0], process::text)
            .map_err(|failure| failure.summary().to_owned())?;
        let (engine, version) =
            engine_output::version(&output).ok_or("its `version` names neither Terraform nor OpenTofu")?;
        Ok(Self { path, engine, version, takes_variables: Arc::default() })
    }

    pub fn has_lock_files(&self) -> bool {
        self.version >= Version::new(0, 14, 0)
    }

    pub fn command(&self, dir: &Path) -> Command {
        let mut command = command(&self.path);
        command.current_dir(dir);
        command
    }
}

pub(super) fn command(path: &Path) -> Command {
    let mut command = Command::new(path);
    command.envs([
        ("CHECKPOINT_DISABLE", "1"),
        ("TF_IN_AUTOMATION", "1"),
        ("TF_INPUT", "0"),
        ("GIT_TERMINAL_PROMPT", "0"),
    ]);
    // The engine has no terminal, so a prompt of ssh's must fail and not wait.
    if std::env::var_os("SSH_ASKPASS").is_none() {
        command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
    }
    // Logs hold state values, and would be taken for errors.
    if std::env::var_os("TF_LOG_PATH").is_none() {
        command.env_remove("TF_LOG").env_remove("TF_LOG_CORE").env_remove("TF_LOG_PROVIDER");
    }
    command
}
