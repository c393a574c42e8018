//! Puts a remote state back. The engine stamps what it pushes with its own version, and the old engine refuses to
//! read or overwrite that. So the old engine's own copy goes up directly, where the backend allows it.

use std::io;

use super::{StateRestore, decision};
use crate::{
    apply::{backup, backup::CopyMethod},
    engine::{
        failure::{Failure, FailureKind},
        program::Program,
        workdir::Workdir,
    },
    model::{finding::Finding, location::Location, rule::Rule},
    os::{archive, interrupt},
    registry::{
        backend,
        backend::{Error, StateObject},
    },
    syntax::state::{Summary, header, summarise_with_content},
};

enum Upload {
    Done,
    /// Nothing was written, for this reason. The engine may still be able to push.
    Impossible(String),
}

/// Returns the warning that the old engine will refuse the result, if it will.
pub(super) fn put_back<'a>(
    restore: &mut StateRestore,
    workdir: &Workdir<'a>,
    old_engine: Option<&'a Program>,
) -> Result<Option<Finding>, Finding> {
    let workspace = restore.saved.workspace.clone();
    let warning = |why: &str, help: &str| {
        let message =
            format!("workspace {workspace} has its old addresses again, but the old engine will refuse it: {why}");
        Finding::new(Rule::BackupFormat, Location::whole(workdir.root.path.clone()), message, help)
    };
    if restore.saved.method != CopyMethod::PulledByOldEngine {
        push(restore, workdir)?;
        let was_legacy = restore.saved.replace.iter().any(|step| step.from.is_legacy());
        let help = "to go back to 0.12, use the backend's own version history";
        return Ok(was_legacy.then(|| warning("the backup was made without --old-engine", help)));
    }
    let by_hand = format!("put {} in the backend with the backend's own tools", restore.shown_copy());
    let uploaded = match backend::open(workdir.backend_record(), &workspace) {
        Ok(object) => interrupt::uninterrupted(|| upload(restore, &*object))?,
        Err(why) => Upload::Impossible(why),
    };
    if let Upload::Impossible(why) = uploaded {
        push(restore, workdir)?;
        return Ok(Some(warning(&why, &by_hand)));
    }
    let confirm = |old| workdir.backend_only(old).and_then(|old| old.read(&workspace, None, false)).err();
    Ok(old_engine.and_then(confirm).map(|failure| warning(&failure.summary(), &by_hand)))
}

fn upload(restore: &mut StateRestore, object: &dyn StateObject) -> Result<Upload, Finding> {
    restore.record_start()?;
    match object.lock(&restore.lock) {
        Ok(()) => {}
        Err(error @ Error::Locked(_)) => {
            restore.withdraw_start()?;
            let help = "wait until that run ends, then run this again; if it has died, the engine's `force-unlock` frees the lock";
            return Err(restore.finding(Rule::StateChanged, &format!("cannot be restored: {error}"), help));
        }
        // If the lock was taken after all, it stops the engine's push, and a rerun takes it over.
        Err(error) => return Ok(Upload::Impossible(error.to_string())),
    }
    let result = upload_under_lock(restore, object);
    if let Err(error) = object.unlock(&restore.lock) {
        let what = format!("is still locked by this restore: {error}");
        let help = format!("run this again, or free the lock with the engine's `force-unlock {}`", restore.lock.id);
        return Err(restore.finding(Rule::WriteFailed, &what, &help));
    }
    if let Ok(Upload::Done) = result {
        restore.record_done(None)?;
    }
    result
}

fn upload_under_lock(restore: &StateRestore, object: &dyn StateObject) -> Result<Upload, Finding> {
    const PRESENT: &str = "stored";
    let present = restore.staged(PRESENT);
    let mut stored = match object.read() {
        Ok(stored) => stored,
        Err(error) => return Ok(Upload::Impossible(error.to_string())),
    };
    let sha256 = backup::save(&mut stored, &present).and_then(|()| archive::file_sha256(&present));
    if sha256.map_err(|cause| restore.backup_error(cause))? == restore.saved.sha256 {
        return Ok(Upload::Done);
    }
    if !restore.current.is_in(&present).map_err(|cause| restore.backup_error(cause))? {
        return Err(restore.written_meanwhile());
    }
    restore.back_up_current(PRESENT)?;
    match object.write(&restore.copy, &stored, &restore.lock) {
        Ok(()) => Ok(Upload::Done),
        Err(Error::Changed) => Err(restore.written_meanwhile()),
        Err(error @ Error::Refused(400..=499 | 501)) => Ok(Upload::Impossible(error.to_string())),
        Err(error) => {
            Err(restore.finding(Rule::WriteFailed, &format!("may not be restored: {error}"), "run this again"))
        }
    }
}

/// Pushes the copy with the serial after the one that was seen. Any write since then has that serial or a higher
/// one, so the engine's own check, under the backend's lock, refuses to overwrite it.
fn push(restore: &mut StateRestore, workdir: &Workdir) -> Result<(), Finding> {
    const PRESENT: &str = "pulled";
    let workspace = restore.saved.workspace.clone();
    let explain = |failure: Failure| workdir.explain(&failure, Some(&workspace));
    let present = restore.staged(PRESENT);
    let renumbered = restore.staged("renumbered");
    let copy = restore
        .saved
        .method
        .open(&restore.copy)
        .and_then(summarise_with_content)
        .map_err(|cause| restore.backup_error(cause))?;
    let is_restored = |now: &Summary| now.has_content_of(&copy) && restore.saved.steps_in(now) == 0;
    let before = restore.current.summary.clone().unwrap_or_default();
    if is_restored(&before) {
        return restore.record_done(Some(before.serial));
    }

    if decision::workspace_exists(workdir, &workspace).map_err(explain)? {
        workdir.pull(&workspace, |mut state| backup::save(&mut state, &present)).map_err(explain)?;
    } else {
        backup::save(&mut io::empty(), &present).map_err(|cause| restore.backup_error(cause))?;
    }
    if !restore.current.is_in(&present).map_err(|cause| restore.backup_error(cause))? {
        return Err(restore.written_meanwhile());
    }
    restore.back_up_current(PRESENT)?;
    restore
        .saved
        .method
        .open(&restore.copy)
        .and_then(|copy| header::with_serial(copy, before.serial.saturating_add(1)))
        .and_then(|mut copy| backup::save(&mut copy, &renumbered))
        .map_err(|cause| restore.backup_error(cause))?;
    restore.record_start()?;
    match workdir.push(&workspace, &renumbered) {
        Err(failure) if failure.has(&FailureKind::Superseded) => {
            restore.withdraw_start()?;
            return Err(restore.written_meanwhile());
        }
        result => result.map_err(explain)?,
    }

    let after = workdir.summarise_with_content(&workspace, None, false).map_err(explain)?;
    if restore.saved.steps_in(&after) > 0 {
        let help = "someone else may have written it at once; run this again to see where it stands";
        return Err(restore.finding(
            Rule::StateChanged,
            "lacks its old addresses although the engine pushed them",
            help,
        ));
    }
    restore.record_done(after.has_content_of(&copy).then_some(after.serial))
}
