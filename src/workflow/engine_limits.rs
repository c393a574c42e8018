//! Finds out which releases of the engine run each module: by `required_version`, by version files, and by asking.

use std::{
    collections::HashMap,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::{
    engines::{EngineOptions, Engines},
    error::Error,
    gather::Estate,
};
use crate::{
    model::engine::Engine,
    os::file_system::{Disk, FileSystem},
    plan::breaking::engine_limits::{EngineLimit, Releases},
    syntax::{version_file, version_file::Pin},
    tree::{ModuleId, Root, Tree},
};

/// Which program is asked for its version. That takes longer than all else in a run of `impact`.
#[derive(Clone, Copy)]
pub(super) enum Ask<'a> {
    Named(&'a PathBuf),
    OnPath,
    Nobody,
}

/// Gives `work` the limits of all the roots that run a module. Nothing is read or run until it asks.
pub(super) fn with_limits<T>(
    estate: &Estate,
    ask: Ask,
    work: impl FnOnce(&(dyn Fn(ModuleId) -> Vec<EngineLimit> + Sync)) -> T,
) -> T {
    let tree = &estate.tree;
    let path = if let Ask::Named(path) = ask { Some(path.clone()) } else { None };
    let options = EngineOptions { path, old_path: None, terragrunt_path: None, jobs: NonZeroUsize::MIN };
    let engines = Engines::new(estate.settings, estate.ui, &options).ok().filter(|_| !matches!(ask, Ask::Nobody));
    let roots: Vec<_> = tree.all_roots().map(|root| (root, OnceLock::new())).collect();
    // Units that run one directory have a module each, and have to get the same fixes.
    let roots_by_dir = OnceLock::new();
    let find_roots_by_dir = || {
        let mut by_dir = HashMap::<&Path, Vec<usize>>::new();
        for (number, (root, _)) in roots.iter().enumerate() {
            for module in tree.closure(root) {
                by_dir.entry(&tree[module].dir).or_default().push(number);
            }
        }
        by_dir
    };
    work(&|module| {
        let numbers = roots_by_dir.get_or_init(find_roots_by_dir).get(tree[module].dir.as_path());
        let limits = |&number: &usize| {
            let (root, limits) = &roots[number];
            limits.get_or_init(|| {
                let at_hand = engines.as_ref().and_then(|engines| of_program(engines, root));
                [of_code(tree, root), of_version_files(tree, root), Vec::from_iter(at_hand)].concat()
            })
        };
        numbers.into_iter().flatten().flat_map(limits).cloned().collect()
    })
}

fn of_code(tree: &Tree, root: &Root) -> Vec<EngineLimit> {
    let constraints = tree.closure(root).into_iter().flat_map(|module| &tree[module].core_constraints);
    constraints
        .map(|(constraint, at)| EngineLimit {
            engine: root.engine,
            releases: Releases::Newest(vec![constraint.clone()]),
            reason: format!("`required_version` at {at} admits only older ones"),
        })
        .collect()
}

fn of_version_files(tree: &Tree, root: &Root) -> Vec<EngineLimit> {
    let mut engine = root.engine;
    let mut pins = nearest_pins(&root.dir, engine);
    // Without a lock file, the engine of a root is only a guess.
    if pins.is_empty() && root.lock.is_none() {
        engine = engine.other();
        pins = nearest_pins(&root.dir, engine);
    }
    let limit = |(path, pin): (PathBuf, Pin)| {
        let releases = match pin {
            Pin::Within(constraint) => Releases::Newest(vec![constraint]),
            Pin::MinRequired => {
                Releases::Oldest(tree[root.module].core_constraints.iter().map(|(it, _)| it.clone()).collect())
            }
            Pin::Open => return None,
        };
        Some(EngineLimit { engine, releases, reason: format!("{} asks for an older one", tree.shown(&path)) })
    };
    pins.into_iter().filter_map(limit).collect()
}

/// Those of the first directory from `dir` upwards that has any.
fn nearest_pins(dir: &Path, engine: Engine) -> Vec<(PathBuf, Pin)> {
    let pins_in = |dir: &Path| {
        let pin = |name: &str| {
            let path = Some(dir.join(name)).filter(|path| Disk.is_file(path))?;
            let pin = version_file::pin(name, &Disk.read(&path).ok()?, engine)?;
            Some((path, pin))
        };
        version_file::NAMES.into_iter().filter_map(pin).collect::<Vec<_>>()
    };
    dir.ancestors().map(pins_in).find(|pins| !pins.is_empty()).unwrap_or_default()
}

/// `None` if there is no engine here.
fn of_program(engines: &Engines, root: &Root) -> Option<EngineLimit> {
    let version = match engines.program_for(root, root.engine) {
        Ok(program) => program.version.clone(),
        Err(Error::EngineTooOld { version, .. }) => version,
        Err(_) => return None,
    };
    Some(EngineLimit {
        engine: root.engine,
        releases: Releases::Newest(vec![version.release().to_string().parse().ok()?]),
        reason: format!("the `{}` here is {version}", root.engine),
    })
}
