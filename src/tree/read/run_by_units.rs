//! The directories that Terragrunt units run, or might run. They are no roots, and some are not written.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use super::{graph, module::ReadModule, modules::Modules, unit_plan::MightRun};
use crate::{
    model::location::Location,
    tree::{id::ModuleId, origin::Origin, units::UNIT_FILES},
};

/// For each module, whether it is a directory that counts only as part of the units that run it.
pub fn find(modules: &Modules) -> Vec<bool> {
    let units = || modules.list.iter().filter_map(|read| read.unit.as_ref()).filter(|unit| unit.is_terragrunt);
    let own: HashSet<_> = units().map(|unit| &unit.own.dir).collect();
    let sources: HashSet<_> = units().filter_map(|unit| unit.local_dir()).collect();
    let is_run = |read: &ReadModule| {
        let dir = &read.reading.module.dir;
        read.unit.is_none() && (own.contains(dir) || (sources.contains(dir) && !has_local_state(read)))
    };
    modules.list.iter().map(is_run).collect()
}

/// The directories of the files that units include. Code beside such a file serves those units, and nobody runs it.
pub fn parents(modules: &Modules) -> Vec<ModuleId> {
    if modules.list.iter().all(|read| read.unit.is_none()) {
        return Vec::new();
    }
    let is_parent = |id: &ModuleId| {
        let read = &modules.list[id.0];
        let has_file = || UNIT_FILES.iter().any(|name| modules.context.fs.is_file(&modules[*id].dir.join(name)));
        read.unit.is_none() && !has_local_state(read) && has_file()
    };
    modules.ids().filter(is_parent).collect()
}

fn has_local_state(read: &ReadModule) -> bool {
    read.root_files.as_ref().is_some_and(|root_files| !root_files.states.is_empty())
}

/// Marks the modules that a unit might run in a way that is not known, with all that they call.
/// Returns those among them that are no roots for that reason.
pub fn hold_uncertain(modules: &mut Modules) -> HashSet<ModuleId> {
    let fs = modules.context.fs;
    let run: HashSet<_> = modules.list.iter().filter_map(|read| read.unit.as_ref()?.local_dir()).collect();
    let mut named = HashMap::<PathBuf, Location>::new();
    let mut anywhere = None;
    for read in &modules.list {
        let Some(unit) = &read.unit else { continue };
        let is_partial = read.reading.module.unit.as_ref().is_some_and(|code| code.is_partial);
        let mut dirs: Vec<_> = unit.local_dir().filter(|_| is_partial).cloned().into_iter().collect();
        match &unit.might_run {
            // A module that it would run in another environment is not held if some unit runs it in this one.
            MightRun::These(others) => {
                dirs.extend(
                    others.iter().filter_map(|dir| fs.real(dir).ok()).filter(|dir| is_partial || !run.contains(dir)),
                );
            }
            MightRun::Any if unit.own.origin != Origin::Excluded => anywhere = anywhere.or(Some(&unit.at)),
            MightRun::Any => {}
        }
        for dir in dirs {
            named.entry(dir).or_insert_with(|| unit.at.clone());
        }
    }
    if named.is_empty() && anywhere.is_none() {
        return HashSet::new();
    }

    let holder = |id: ModuleId| {
        let read = &modules.list[id.0];
        let runs_itself =
            has_local_state(read) || read.unit.as_ref().is_some_and(|unit| unit.own.dir == modules[id].dir);
        named.get(&modules[id].dir).or(anywhere.filter(|_| !runs_itself))
    };
    let mut by_holder = HashMap::<&str, (&Location, Vec<ModuleId>)>::new();
    for (id, at) in modules.ids().filter_map(|id| Some((id, holder(id)?))) {
        by_holder.entry(&at.path).or_insert((at, Vec::new())).1.push(id);
    }
    let mut holders: Vec<_> = by_holder.into_values().collect();
    holders.sort();
    let mut held = HashMap::<PathBuf, Location>::new();
    for (at, seeds) in holders {
        let callees = |id: ModuleId| modules[id].callees().filter(|&callee| !held.contains_key(&modules[callee].dir));
        let reached = graph::reachable(modules.list.len(), seeds, callees);
        for id in modules.ids().filter(|id| reached[id.0]) {
            held.entry(modules[id].dir.clone()).or_insert_with(|| at.clone());
        }
    }
    let is_no_root = |id: &ModuleId| {
        let read = &modules.list[id.0];
        let is_run_by_itself = read.root_files.as_ref().is_some_and(|root_files| root_files.is_run_by_itself());
        let is_named = named.contains_key(&modules[*id].dir) && !has_local_state(read);
        read.unit.is_none() && (is_named || (anywhere.is_some() && !is_run_by_itself))
    };
    let no_roots = modules.ids().filter(is_no_root).collect();
    for read in &mut modules.list {
        read.reading.module.flaws.held_by = held.get(&read.reading.module.dir).cloned();
    }
    no_roots
}
