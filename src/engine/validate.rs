//! Has the engine judge the code alone, with no backend and no state.

use std::{fs, io, path::Path, process::Command};

use serde_json::json;

use super::{
    failure::{Failure, FailureKind},
    process,
    scratch::hidden_dir,
    workdir::{LockUse, Workdir},
};
use crate::syntax::engine_output;

/// `validate` has passed only if it says so.
fn run_validate(label: &str, command: &mut Command) -> Result<(), Failure> {
    let (output, stderr) = process::run(label, command, &[0], process::text)?;
    if engine_output::is_valid(&output) {
        return Ok(());
    }
    let cause = "it did not say that the code is valid";
    Err(stderr.cause(label).unwrap_or_else(|| Failure::of_kind(FailureKind::NoResult, label, cause)))
}

impl Workdir<'_> {
    /// Installs the modules and providers.
    pub fn init_without_backend(&self) -> Result<LockUse, Failure> {
        self.copy_code_of_unit()?;
        let (mut command, label) = self.command("init", None);
        self.run_init(&label, command.arg("-backend=false"), &self.data_dir())
    }

    /// Runs `init` and `validate` with a data directory of their own, so that no state is read, and one that is yet to
    /// be migrated is no fault. `init` writes the lock file in `dir`. A unit's code must be there already.
    pub fn validate_apart(&self) -> Result<LockUse, Failure> {
        let failed = |cause| Failure::new("making a temporary directory", cause);
        let data = hidden_dir().map_err(failed)?;
        self.prepare_data_dir(data.path()).map_err(failed)?;
        let command = |words| {
            // Terragrunt would look for the outputs of the unit's dependencies in that data directory too.
            let (mut command, label) = match self.terragrunt {
                None => self.command(words, None),
                Some(_) => {
                    let mut command = self.program.command(self.dir());
                    command.args([words, "-no-color"]);
                    (command, format!("{} {words}", self.program.engine.program()))
                }
            };
            command.env("TF_DATA_DIR", data.path());
            (command, label)
        };
        let (mut init, label) = command("init");
        let lock_use = self.run_init(&label, init.arg("-backend=false"), data.path())?;
        let (mut validate, label) = command("validate");
        run_validate(&label, &mut validate).map(|()| lock_use)
    }

    /// Without a backend `init` still reads the state that the data directory names, so this one names an empty one.
    /// What the root has installed is used again.
    fn prepare_data_dir(&self, data: &Path) -> io::Result<()> {
        let in_data = |name| data.join(name).to_string_lossy().into_owned();
        let config = json!({"path": in_data("empty.tfstate"), "workspace_dir": in_data("workspaces")});
        let backend_record = json!({"version": 3, "backend": {"type": "local", "config": config, "hash": 0}});
        fs::write(data.join("terraform.tfstate"), backend_record.to_string())?;
        fs::create_dir(data.join("modules"))?;
        let own = self.data_dir();
        for name in ["plugin_path", "modules/modules.json"].into_iter().filter(|name| own.join(name).is_file()) {
            fs::copy(own.join(name), data.join(name))?;
        }
        #[cfg(unix)]
        if own.join("providers").is_dir() {
            std::os::unix::fs::symlink(own.join("providers"), data.join("providers"))?;
        }
        Ok(())
    }

    /// Needs an `init` first.
    pub fn validate(&self) -> Result<(), Failure> {
        let (mut command, label) = self.command("validate", None);
        let Err(mut failure) = run_validate(&label, &mut command) else { return Ok(()) };
        // A library gets its aliased providers from a caller, and the engine cannot judge it without them.
        failure
            .problems
            .retain(|problem| !self.root.is_library || problem.kind != FailureKind::NoProviderConfiguration);
        if failure.problems.is_empty() { Ok(()) } else { Err(failure) }
    }
}
