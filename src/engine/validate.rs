//! Has the engine judge the code alone, with no backend and no state.

use super::{
    failure::{Failure, FailureKind},
    process,
    workdir::Workdir,
};

impl Workdir<'_> {
    /// Installs the modules and providers.
    pub fn init_without_backend(&self) -> Result<(), Failure> {
        let (mut command, label) = self.command("init", None);
        process::run(&label, command.args(["-input=false", "-backend=false"]), &[0], process::ignore).map(drop)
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
