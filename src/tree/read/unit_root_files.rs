//! A unit's lock file, backend and local states, and what an earlier run left in Terragrunt's cache.

use std::path::{Path, PathBuf};

use super::{
    context::{Context, Folder},
    reading::Reading,
    root_files::{RootFiles, read_lock},
    unit_plan::{Code, UnitPlan},
    walk::Listing,
};
use crate::{
    model::{finding::Finding, rule::Rule},
    syntax::{config::Backend, lock_file},
    tree::{
        module::Module,
        root::{Lock, RecordedBackend},
    },
};

const CACHE: &str = ".terragrunt-cache";
const STATE: &str = "terraform.tfstate";

pub fn read(
    plan: &UnitPlan,
    mut own: Listing,
    (folder, mut module): (&Folder, Listing),
    reading: &mut Reading,
    context: &Context,
) -> RootFiles {
    let copies = working_dirs(plan, context);
    let mut backend = backend(plan, &reading.module);
    if !own.has(STATE) {
        backend = state_in_cache(backend, &copies, plan, reading, context);
    }
    // States and plugins in a stack's template are not this unit's.
    if plan.own.dir != plan.dir {
        own.others.retain(|name| name == lock_file::NAME);
    }
    let mut root_files = RootFiles::read(&plan.own, own, backend.clone(), reading, context);
    let is_ours = matches!(plan.code, Code::Local(_)) && folder.origin.is_writable() && !module.lock_is_link;
    root_files.module_lock = (is_ours && module.lock.is_some()).then(|| module.dir.join(lock_file::NAME));
    // Terragrunt copies the module's lock file too, and puts the unit's over it.
    if root_files.lock.is_none() && !matches!(plan.code, Code::Own) {
        root_files.is_lock_in_module = !plan.copies_lock_file && matches!(plan.code, Code::Local(_) | Code::Fetched(_));
        root_files.lock =
            read_lock(folder, &mut module, reading, context).map(|lock| match root_files.is_lock_in_module {
                // Only for a module under PATH are all the units that run it known.
                true => Lock { is_shared: lock.is_shared || !context.in_scope(&folder.dir), ..lock },
                false => Lock {
                    real: plan.own.dir.join(lock_file::NAME),
                    origin: plan.own.origin,
                    is_shared: false,
                    is_inherited: true,
                    ..lock
                },
            });
    }
    // A file that is assumed to hold no requirements may still hold the backend.
    let has_unread_file = reading.module.unit.as_ref().is_some_and(|unit| unit.has_assumed_file);
    if has_unread_file && backend.is_none() && root_files.states.is_empty() {
        backend = Some(Backend::Remote("terragrunt".to_owned()));
    }
    let ran_in: Vec<_> = copies.iter().filter(|dir| context.fs.is_dir(&dir.join(".terraform"))).collect();
    if let [dir] = ran_in[..] {
        root_files.earlier_init.data_dir = dir.join(".terraform");
        root_files.read_data_dir(context.fs, &reading.module);
        for record in root_files.downloads.values_mut() {
            record.dir = dir.join(&record.dir).to_string_lossy().into_owned();
        }
    }
    // Terragrunt gives the backend's settings on every run, so only the old engine's record is in the way of `init`.
    root_files.backend = backend;
    root_files.earlier_init.backend =
        root_files.earlier_init.read_backend_record(context.fs).map(|backend_record| RecordedBackend {
            by_old_engine: backend_record.is_old,
            agrees: backend_record.is_old && Some(backend_record.backend()) == root_files.backend,
            extra: Vec::new(),
        });
    root_files
}

/// The directories in which Terragrunt has run the engine for this unit.
fn working_dirs(plan: &UnitPlan, context: &Context) -> Vec<PathBuf> {
    let below = |dir: &Path| context.fs.children(dir).into_iter().map(|(_, path)| path);
    let copies = below(&plan.dir.join(CACHE)).flat_map(|dir| below(&dir));
    copies.map(|copy| copy.join(&plan.subdir)).collect()
}

fn backend(plan: &UnitPlan, module: &Module) -> Option<Backend> {
    let unknown = || Some(Backend::Remote("terragrunt".to_owned()));
    let state = match &plan.remote_state {
        None => return module.text.files.iter().rev().find_map(|file| file.config.backend.clone()),
        Some(Ok(state)) => state,
        Some(Err(_)) => return unknown(),
    };
    let setting = |name| state.settings.get(name).cloned().transpose();
    match (state.backend.as_deref(), setting("path"), setting("workspace_dir")) {
        (Ok("local"), Ok(path), Ok(workspace_dir)) if state.hidden_settings.is_none() => {
            Some(Backend::Local { path, workspace_dir })
        }
        (Ok(kind), ..) => Some(Backend::Remote(kind.to_owned())),
        (Err(_), ..) => unknown(),
    }
}

/// A local state at a relative path lies where the engine ran.
fn state_in_cache(
    backend: Option<Backend>,
    copies: &[PathBuf],
    plan: &UnitPlan,
    reading: &mut Reading,
    context: &Context,
) -> Option<Backend> {
    let (path, workspace_dir) = match &backend {
        Some(Backend::Remote(_)) => return backend,
        Some(Backend::Local { path, workspace_dir }) => (path.as_deref().unwrap_or(STATE), workspace_dir.as_deref()),
        None => (STATE, None),
    };
    if context.fs.is_file(&plan.dir.join(path)) || Path::new(path).is_absolute() {
        return backend;
    }
    let with_state: Vec<_> = copies.iter().filter(|dir| context.fs.is_file(&dir.join(path))).collect();
    let inside = |dir: &Path, path: &str| Some(dir.join(path).to_string_lossy().into_owned());
    match with_state[..] {
        [] => backend,
        [dir] => Some(Backend::Local {
            path: inside(dir, path),
            workspace_dir: inside(dir, workspace_dir.unwrap_or("terraform.tfstate.d")),
        }),
        _ => {
            let message = format!("this unit has local states in several copies under {CACHE}, and none was read");
            let help = "give it a backend, or an absolute `path` for its local one";
            reading.findings.push(Finding::new(Rule::StateSkipped, plan.at.clone(), message, help));
            backend
        }
    }
}
