//! Follows calls to the modules that do not lie under PATH.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use rayon::prelude::*;

use super::{
    context::{Context, Reached},
    module::{ReadModule, read_module},
    walk::Listing,
};
use crate::{
    model::{engine::Engine, finding::Finding},
    os::paths,
};

/// The real directory of each one that a call or a record of `init` names. `None` if there is none.
pub type RealDirs = HashMap<PathBuf, Option<PathBuf>>;

/// The directories that a module names, and how what lies there would be reached.
fn named_by(read: &ReadModule, context: &Context) -> Vec<(PathBuf, Reached)> {
    let module = &read.reading.module;
    let sources = module.calls.iter().filter_map(|call| call.local_source.as_ref());
    let mut named: Vec<_> = sources.map(|source| (paths::joined(&module.dir, source), module.origin.into())).collect();
    if let Some(beside) = &read.beside {
        let downloads = paths::joined(&beside.earlier.data_dir, "modules");
        for (_, dir) in &beside.downloads {
            // `init` also records local calls, and for a source that is an absolute path it only makes a link.
            let mut below = dir.ancestors().take_while(|dir| *dir != downloads);
            let is_copy = dir.starts_with(&downloads) && !below.any(|dir| context.fs.is_link(dir));
            named.push((dir.clone(), if is_copy { Reached::FromDownload } else { Reached::FromOwnCode }));
        }
    }
    named
}

/// Reads the modules that calls lead to, and those that they call in turn.
pub fn read_called(modules: &mut Vec<ReadModule>, context: &Context, findings: &mut Vec<Finding>) -> RealDirs {
    let key = |read: &ReadModule| (read.reading.module.dir.clone(), read.reading.module.engine);
    let mut known: HashSet<(PathBuf, Engine)> = modules.iter().map(key).collect();
    let mut real = RealDirs::new();
    let mut followed = 0;
    while followed < modules.len() {
        let mut fresh = Vec::new();
        for caller in &modules[followed..] {
            let engine = caller.reading.module.engine;
            for (named, reached) in named_by(caller, context) {
                let dir =
                    real.entry(named).or_insert_with_key(|named| match known.contains(&(named.clone(), engine)) {
                        true => Some(named.clone()),
                        false => context.fs.real(named).ok().filter(|dir| context.fs.is_dir(dir)),
                    });
                if let Some(dir) = dir
                    && known.insert((dir.clone(), engine))
                {
                    fresh.push((dir.clone(), engine, reached));
                }
            }
        }
        followed = modules.len();
        let read = |(dir, engine, reached): (PathBuf, Engine, Reached)| match Listing::read(context.fs, dir.clone()) {
            Ok(listing) => Ok(read_module(listing, engine, reached, context)),
            Err(error) => Err(context.unlistable(&dir, &error)),
        };
        for result in fresh.into_par_iter().map(read).collect::<Vec<_>>() {
            match result {
                Ok(module) => modules.push(module),
                Err(finding) => findings.push(finding),
            }
        }
    }
    real
}

/// A directory that only holds settings for other modules to link to is no module itself.
pub fn drop_link_libraries(modules: &mut Vec<ReadModule>, real: &RealDirs) {
    let mut linked = HashSet::new();
    for module in modules.iter().map(|read| &read.reading.module) {
        let links = module.text.files.iter().filter(|file| file.link.is_some()).map(|file| file.id.path());
        linked.extend(links.filter(|target| target.parent() != Some(&module.dir)).map(PathBuf::from));
    }
    if linked.is_empty() {
        return;
    }
    let called: HashSet<&PathBuf> = real.values().flatten().collect();
    modules.retain(|read| {
        let module = &read.reading.module;
        let all_linked = read
            .fragments
            .as_ref()
            .is_some_and(|names| names.iter().all(|name| linked.contains(&module.dir.join(name))));
        let is_used = called.contains(&module.dir)
            || read.beside.as_ref().is_some_and(|beside| !beside.states.is_empty() || beside.lock.is_some());
        !all_linked || is_used || module.is_broken()
    });
}
