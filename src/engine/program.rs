//! A `terraform` or `tofu` on this machine, and the environment that it runs in.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, OnceLock},
};

use super::{process, shim};
use crate::{
    model::{engine::Engine, version::Version},
    syntax::{engine_log::Arguments, engine_output},
};

#[derive(Clone, Debug)]
pub struct Program {
    /// Absolute, since it is run in many directories.
    pub path: PathBuf,
    pub engine: Engine,
    pub version: Version,
    /// Where it was asked for its version. A shim may run another release elsewhere.
    dir: PathBuf,
    /// Whether it is the same release in a scratch directory.
    runs_in_scratch: Arc<OnceLock<bool>>,
    /// Whether each command that was asked so far takes `-var` and `-var-file`.
    pub(super) takes_variables: Arc<Mutex<BTreeMap<&'static str, bool>>>,
}

impl Program {
    /// Asks the program at `path` what it is when it runs in `dir`.
    pub fn probe(path: PathBuf, dir: &Path) -> Result<Self, String> {
        let (engine, version) = version(&path, dir)?;
        Ok(Self {
            path,
            engine,
            version,
            dir: dir.into(),
            runs_in_scratch: Arc::default(),
            takes_variables: Arc::default(),
        })
    }

    pub fn has_lock_files(&self) -> bool {
        self.version >= Version::new(0, 14, 0)
    }

    pub fn command(&self, dir: &Path) -> Command {
        let mut command = command(&self.path);
        command.current_dir(dir);
        command
    }

    /// Runs this same release in a directory of provup's own, where a shim finds none of the root's version files.
    pub(super) fn command_in_scratch(&self, scratch: &Path) -> Command {
        // Without the files, the check below decides.
        let _ = shim::pin(scratch, self.engine, &self.version);
        let is_same = || version(&self.path, scratch) == Ok((self.engine, self.version.clone()));
        let has_chdir = self.version >= Version::new(0, 14, 0);
        if !has_chdir || *self.runs_in_scratch.get_or_init(is_same) {
            return self.command(scratch);
        }
        let mut option = OsString::from("-chdir=");
        option.push(scratch);
        let mut command = self.command(&self.dir);
        command.arg(option);
        command
    }
}

fn version(path: &Path, dir: &Path) -> Result<(Engine, Version), String> {
    let mut command = command(path);
    let (output, _) = process::run("version", command.current_dir(dir).arg("version"), &[0], process::text)
        .map_err(|failure| failure.summary())?;
    Ok(engine_output::version(&output).ok_or("its `version` names neither Terraform nor OpenTofu")?)
}

/// What a variable such as `TF_CLI_ARGS` adds.
pub(super) fn arguments_in(variable: &str) -> Arguments {
    Arguments(env::var(variable).ok().and_then(|words| shlex::split(&words)).unwrap_or_default())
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
    if env::var_os("SSH_ASKPASS").is_none() {
        command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
    }
    // Logs hold state values, and would be taken for errors.
    if env::var_os("TF_LOG_PATH").is_none() {
        command.env_remove("TF_LOG").env_remove("TF_LOG_CORE").env_remove("TF_LOG_PROVIDER");
    }
    command
}
