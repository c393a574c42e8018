//! `provup bump --verify`: writes a bump, has the engine judge each root that it changes, and puts back what fails.

use std::{
    collections::{HashMap, HashSet},
    fs,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
};

use super::{
    engines::{EngineOptions, Engines},
    error::Result,
    gather::Estate,
    verify,
    verify::{PlanOptions, Plans},
};
use crate::{
    apply::files,
    engine::workdir::Workdir,
    model::{finding::Finding, location::Location, rule::Rule, words::listed},
    os::{
        file_system::{Disk, FileSystem},
        interrupt::Trial,
        rollback::Earlier,
    },
    plan::{
        analysis::Analysis,
        edit::change::Change,
        versions::{
            proof,
            proof::{Group, Requested},
        },
    },
    report::proof::{Judged, Proof},
    syntax::lock_file,
    tree::Root,
};

pub struct Request {
    pub engine: EngineOptions,
    pub plan: PlanOptions,
    /// Whether a root that fails stays bumped.
    pub keep: bool,
}

/// One group while its roots are judged.
struct Progress {
    trial: Trial,
    left: AtomicUsize,
    has_failed: AtomicBool,
}

/// Keeps in `changes` those that stay.
pub(super) fn write_and_prove(
    estate: &Estate,
    analysis: &Analysis,
    changes: &mut Vec<Change>,
    request: &Request,
) -> Result<(Proof, Vec<Finding>)> {
    // Whatever would stop the proof is found out before a file is written.
    verify::refuse_partial_plans()?;
    let groups = proof::groups(analysis, changes);
    let engines = Engines::new(estate.settings, estate.ui, &request.engine)?;
    let views: Vec<_> = groups.iter().flat_map(|group| group.roots.iter().copied()).collect();
    let workdirs = engines.workdirs(&views)?;
    let requested = Requested::by(changes);

    let planned = changes.clone();
    let start = |group: &Group| Progress {
        trial: Trial::begin(group.changes.iter().filter(|_| !request.keep).map(|&n| earlier(&planned[n])).collect()),
        left: group.roots.len().into(),
        has_failed: false.into(),
    };
    let progress: Vec<_> = groups.iter().map(start).collect();
    let mut findings = files::write(changes);
    let written: HashSet<_> = changes.iter().map(|change| &change.file).collect();
    let mut by_root = HashMap::new();
    for (group, progress) in groups.iter().zip(&progress) {
        let is_whole = group.changes.iter().all(|&number| written.contains(&planned[number].file));
        progress.has_failed.store(!is_whole, Ordering::SeqCst);
        by_root.extend(group.roots.iter().map(|view| (view.root.id, progress)));
    }

    let results = engines.each("Verifying", &workdirs, |workdir| {
        let plans = judge(workdir, &request.plan, &requested);
        let Progress { trial, left, has_failed } = by_root[&workdir.root.id];
        has_failed.fetch_or(!plans.findings.is_empty(), Ordering::SeqCst);
        if left.fetch_sub(1, Ordering::SeqCst) == 1 && !has_failed.load(Ordering::SeqCst) {
            trial.keep();
        }
        plans
    });
    let mut proof = Proof::default();
    for (Workdir { root, .. }, plans) in workdirs.iter().zip(results) {
        let is_put_back = !request.keep && by_root[&root.id].has_failed.load(Ordering::SeqCst);
        proof.roots.push(Judged {
            id: root.id,
            root: root.path.clone(),
            passed: plans.findings.is_empty(),
            put_back: is_put_back,
        });
        proof.plans.extend(plans.records);
        findings.extend(plans.findings);
    }
    proof.roots.sort_by(|a, b| a.root.cmp(&b.root));

    let mut undone = HashSet::new();
    for (group, Progress { trial, has_failed, .. }) in groups.iter().zip(&progress) {
        if request.keep || !has_failed.load(Ordering::SeqCst) {
            continue;
        }
        undone.extend(group.changes.iter().map(|&number| planned[number].file.path()));
        for (file, cause) in trial.put_back() {
            undone.remove(&*file);
            let (at, message) =
                (Location::whole(estate.tree.shown(&file)), format!("cannot put this file back: {cause}"));
            findings.push(Finding::new(Rule::WriteFailed, at, message, "undo the bump in it by hand"));
        }
        findings.extend(taken_along(group, &proof));
    }
    changes.retain(|change| !undone.contains(change.file.path()));
    Ok((proof, findings))
}

/// `init` may add to a lock file, so whatever is in that goes.
fn earlier(change: &Change) -> Earlier {
    let path = change.file.path().to_path_buf();
    Earlier {
        ours: (!path.ends_with(lock_file::NAME)).then(|| change.after.clone()),
        bytes: change.before.clone(),
        path,
    }
}

fn taken_along(group: &Group, proof: &Proof) -> Vec<Finding> {
    let in_group: HashSet<_> = group.roots.iter().map(|view| view.root.id).collect();
    let (passed, failed): (Vec<_>, Vec<_>) =
        proof.roots.iter().filter(|judged| in_group.contains(&judged.id)).partition(|judged| judged.passed);
    let cause = if failed.is_empty() {
        "a file of its bump could not be written".to_owned()
    } else {
        format!(
            "it shares changed files with {}, which failed",
            listed(failed.iter().take(3).map(|judged| &judged.root))
        )
    };
    let finding = |judged: &&Judged| {
        let help = "settle that and run this again, or pass --keep";
        Finding::new(
            Rule::LeftBehind,
            Location::whole(judged.root.clone()),
            format!("this root was put back: {cause}"),
            help,
        )
    };
    passed.iter().map(finding).collect()
}

/// Validates a root, and plans it if it has a state. It keeps the lock file that the bump gave it, or none.
fn judge(workdir: &Workdir, options: &PlanOptions, requested: &Requested) -> Plans {
    let root = workdir.root;
    if root.unit().is_some_and(|unit| !unit.exists) {
        let message = "this unit of a stack has not been generated, so it cannot be proven";
        return Plans::failed(
            root,
            Rule::EngineFailed,
            message,
            "run `terragrunt stack generate` and `provup verify` after a bump with --keep",
        );
    }
    let path = root.lock_target();
    let lock = match Disk.read_optional(&path) {
        Ok(bytes) => Trial::begin(vec![Earlier { path, bytes, ours: None }]),
        Err(cause) => {
            return Plans::failed(
                root,
                Rule::UnreadableFile,
                &format!("cannot read its lock file: {cause}"),
                "make it readable",
            );
        }
    };
    let is_data_dir_new = is_run_for_the_first_time(root);
    let initialised = if root.has_state() { workdir.init() } else { workdir.init_without_backend() };
    let mut plans = Plans::default();
    match initialised.and_then(|()| workdir.validate()) {
        Err(failure) => plans.findings = workdir.explain_all(&failure),
        Ok(()) if root.has_state() => plans = verify::plan_workspaces(workdir, options, requested),
        Ok(()) => {}
    }
    if is_data_dir_new {
        // It holds only downloads, so nothing is lost if it stays.
        let _ = fs::remove_dir_all(&root.earlier.data_dir);
    }
    for (_, cause) in lock.put_back() {
        let message = format!("cannot undo what `init` did to its lock file: {cause}");
        plans.findings.extend(Plans::failed(root, Rule::WriteFailed, &message, "run `provup lock`").findings);
    }
    plans
}

/// Whether it is a root that nobody runs here, which is to be left with no trace of `init`.
fn is_run_for_the_first_time(root: &Root) -> bool {
    let data_dir = &root.earlier.data_dir;
    !root.has_state()
        && root.unit().is_none()
        && *data_dir == root.dir.join(".terraform")
        && data_dir.symlink_metadata().is_err()
}

impl Plans {
    fn failed(root: &Root, rule: Rule, message: &str, help: &str) -> Self {
        Self {
            records: Vec::new(),
            findings: vec![Finding::new(rule, Location::whole(root.path.clone()), message, help)],
        }
    }
}
