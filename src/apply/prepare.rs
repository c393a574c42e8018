//! Gets a root's backend and modules ready for the state commands, and leaves its lock file as it was.

use super::transaction::LockGuard;
use crate::engine::{
    failure::{Failure, FailureKind, Problem},
    workdir::Workdir,
};

pub fn for_state_commands(workdir: &Workdir) -> Result<(), Failure> {
    let root = workdir.root;
    if root.backend.is_none() && root.unit().is_none() {
        return if workdir.module.calls.is_empty() { Ok(()) } else { workdir.get() };
    }
    let mut lock = LockGuard::new(workdir, None);
    let result = lock.around_init(|| workdir.init());
    lock.restore()?;
    if let Err(failure) = result
        && !failure.problems.iter().all(|problem| workdir.is_about_old_address(problem))
    {
        return Err(failure);
    }
    // A unit's local state is named to the engine outright.
    match workdir.backend_record().filter(|_| root.unit().is_none()).map(|backend_record| backend_record.backend()) {
        Some(used) if root.remote_backend().is_none() && Some(&used) != root.backend.as_ref() => Err(Failure::new(
            format!("{} init", root.engine),
            "it chose another state file than the one that provup read",
        )),
        _ => Ok(()),
    }
}

/// Like `for_state_commands`, for code that may have been reverted to 0.12. The new engine refuses such a root,
/// and is then run where there is only the backend.
pub fn for_any_code(workdir: Workdir) -> Result<Workdir, Failure> {
    let is_unit = workdir.root.unit().is_some();
    let has_remote_block =
        workdir.root.remote_backend().is_some() && (is_unit || workdir.module.backend_block().is_some());
    let was_set_up_by_old =
        workdir.root.earlier_init.backend.as_ref().is_some_and(|earlier| earlier.by_old_engine && earlier.agrees);
    if has_remote_block && !is_unit && (was_set_up_by_old || workdir.module.pinned_before(13).is_some()) {
        return workdir.backend_only(workdir.program);
    }
    let is_about_the_code = |problem: &Problem| {
        !problem.kind.is_about_the_state()
            && !matches!(problem.kind, FailureKind::BackendChanged | FailureKind::LeftoverState)
    };
    match for_state_commands(&workdir) {
        Ok(()) => Ok(workdir),
        Err(failure) if has_remote_block && failure.problems.iter().all(is_about_the_code) => {
            workdir.backend_only(workdir.program).map_err(|_| failure)
        }
        Err(failure) => Err(failure),
    }
}
