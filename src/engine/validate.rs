//! Has the engine judge the code alone, with no backend and no state.

use std::{fs, io, path::Path};

use serde_json::json;

use super::{
    failure::{Failure, FailureKind},
    process,
    scratch::hidden_dir,
    workdir::Workdir,
};

impl Workdir<'_> {
    /// Installs the modules and providers.
    pub fn init_without_backend(&self) -> Result<(), Failure> {
        let (mut command, label) = self.command("init", None);
        process::run(&label, command.args(["-input=false", "-backend=false"]), &[0], process::ignore).map(drop)
    }

    /// Runs `init` and `validate` with a data directory of their own, so that no state is read, and one that is yet to
    /// be migrated is no fault. `init` writes the lock file in `dir`. A unit's code must be there already.
    pub fn validate_apart(&self) -> Result<(), Failure> {
        let failed = |cause| Failure::new("making a temporary directory", cause);
        let data = hidden_dir().map_err(failed)?;
        self.fill(data.path()).map_err(failed)?;
        for (words, options) in [("init", &["-input=false", "-backend=false"][..]), ("validate", &[])] {
            // Terragrunt would look for the outputs of the unit's dependencies in that data directory too.
            let (mut command, label) = match self.terragrunt {
                None => self.command(words, None),
                Some(_) => {
                    let mut command = self.program.command(self.dir());
                    command.args([words, "-no-color"]);
                    (command, format!("{} {words}", self.program.engine.program()))
                }
            };
            process::run(&label, command.args(options).env("TF_DATA_DIR", data.path()), &[0], process::ignore)?;
        }
        Ok(())
    }

    /// Without a backend `init` still reads the state that the data directory names, so this one names an empty one.
    /// What the root has installed is used again.
    fn fill(&self, data: &Path) -> io::Result<()> {
        let in_data = |name| data.join(name).to_string_lossy().into_owned();
        let config = json!({"path": in_data("empty.tfstate"), "workspace_dir": in_data("workspaces")});
        let stub = json!({"version": 3, "backend": {"type": "local", "config": config, "hash": 0}});
        fs::write(data.join("terraform.tfstate"), stub.to_string())?;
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
        let Err(mut failure) = process::run(&label, &mut command, &[0], process::ignore) else { return Ok(()) };
        // A library gets its aliased providers from a caller, and the engine cannot judge it without them.
        failure
            .problems
            .retain(|problem| !self.root.is_library || problem.kind != FailureKind::NoProviderConfiguration);
        if failure.problems.is_empty() { Ok(()) } else { Err(failure) }
    }
}
