//! Connects calls to modules, and breaks cycles.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use super::{follow::RealDirs, reading::Reading};
use crate::{
    model::{engine::Engine, finding::Finding, rule::Rule},
    os::paths,
    syntax::config::UseKind,
    tree::{
        id::{ModuleId, RootId},
        module::Target,
    },
};

/// Finds a module by its real directory and its engine.
pub struct Directory(HashMap<(PathBuf, Engine), ModuleId>);

impl Directory {
    pub fn of(modules: &[Reading]) -> Self {
        let keys = modules.iter().map(|Reading { module, .. }| (module.dir.clone(), module.engine));
        Self(keys.zip((0..).map(ModuleId)).collect())
    }

    pub fn find(&self, dir: &Path, engine: Engine) -> Option<ModuleId> {
        self.0.get(&(dir.to_path_buf(), engine)).copied()
    }

    fn find_named(&self, named: &Path, engine: Engine, real: &RealDirs) -> Option<ModuleId> {
        self.find(real.get(named)?.as_ref()?, engine)
    }
}

/// Points each local call at its module, and each remote one at nothing yet.
pub fn link_local_calls(modules: &mut [Reading], directory: &Directory, real: &RealDirs) {
    for Reading { module, .. } in modules {
        for call in &mut module.calls {
            call.target = match &call.local_source {
                Some(source) => {
                    let callee = directory.find_named(&paths::joined(&module.dir, source), module.engine, real);
                    callee.map_or(Target::Nowhere, Target::Local)
                }
                None => Target::Remote(Vec::new()),
            };
        }
    }
}

/// Points the remote calls below `top` at the copies that `init` made there. Roots must come in order.
pub fn link_downloads(
    modules: &mut [Reading],
    (root, top): (RootId, ModuleId),
    downloads: &[(String, PathBuf)],
    directory: &Directory,
    real: &RealDirs,
) {
    let engine = modules[top.0].module.engine;
    let by_key: BTreeMap<&str, ModuleId> = downloads
        .iter()
        .filter_map(|(key, dir)| Some((key.as_str(), directory.find_named(dir, engine, real)?)))
        .collect();
    for (&key, &copy) in &by_key {
        let (caller, name) = match key.rsplit_once('.') {
            Some((parent, name)) => (by_key.get(parent).copied(), name),
            None => (Some(top), key),
        };
        let call = caller.and_then(|caller| modules[caller.0].module.calls.iter_mut().find(|call| call.name == name));
        if let Some(Target::Remote(copies)) = call.map(|call| &mut call.target)
            && copies.last().is_none_or(|(known, _)| *known != root)
        {
            copies.push((root, copy));
        }
    }
}

/// For each module, whether calls lead to it from one that `is_start`.
pub fn reachable(modules: &[Reading], is_start: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut reached: Vec<bool> = (0..modules.len()).map(is_start).collect();
    let mut queue: Vec<usize> = (0..modules.len()).filter(|&index| reached[index]).collect();
    while let Some(index) = queue.pop() {
        for callee in modules[index].module.callees() {
            if !reached[callee.0] {
                reached[callee.0] = true;
                queue.push(callee.0);
            }
        }
    }
    reached
}

/// A name on the left of a `providers` map counts as used in the module that is called.
pub fn note_handovers(modules: &mut [Reading]) {
    let mut handed = Vec::new();
    for call in modules.iter().flat_map(|reading| &reading.module.calls) {
        for callee in call.callees() {
            handed.extend(call.handovers.iter().map(|(child, _, at)| (callee, child.clone(), at.clone())));
        }
    }
    for (callee, name, at) in handed {
        let requirement = modules[callee.0].module.requirements.entry(name).or_default();
        if requirement.uses.iter().all(|(kind, _)| *kind != UseKind::Handed) {
            requirement.uses.push((UseKind::Handed, at));
        }
    }
}

pub fn report_dead_ends(modules: &mut [Reading]) {
    for Reading { module, findings } in modules {
        for call in &module.calls {
            if let (Target::Nowhere, Some(source)) = (&call.target, &call.local_source) {
                let message = format!("module `{}` calls {source}, which is not a readable directory", call.name);
                findings.push(Finding::new(Rule::MissingModule, call.at.clone(), message, "correct its `source`"));
            }
        }
    }
}

/// Returns the modules, callers first. The search has its own stack, since a chain of calls may be long.
pub fn order_and_break_cycles(modules: &mut [Reading]) -> Vec<ModuleId> {
    let edges = |Reading { module, .. }: &Reading| -> Vec<(usize, ModuleId)> {
        let calls = module.calls.iter().enumerate().rev();
        calls.flat_map(|(index, call)| call.callees().map(move |callee| (index, callee))).collect()
    };
    let (mut seen, mut on_path) = (vec![false; modules.len()], vec![false; modules.len()]);
    let mut order = Vec::with_capacity(modules.len());
    for start in 0..modules.len() {
        if std::mem::replace(&mut seen[start], true) {
            continue;
        }
        let mut path = vec![(start, edges(&modules[start]))];
        on_path[start] = true;
        while let Some((caller, pending)) = path.last_mut() {
            let caller = *caller;
            match pending.pop() {
                None => {
                    order.push(ModuleId(caller));
                    on_path[caller] = false;
                    path.pop();
                }
                Some((call, ModuleId(callee))) if on_path[callee] => {
                    let cycle: Vec<_> = path.iter().map(|step| step.0).skip_while(|&index| index != callee).collect();
                    let names: Vec<_> =
                        cycle.iter().chain([&callee]).map(|&index| &*modules[index].module.path).collect();
                    let message = format!("these modules call each other in a cycle: {}", names.join(" -> "));
                    let at = modules[caller].module.calls[call].at.clone();
                    modules[caller].reject(Finding::new(Rule::ModuleCycle, at, message, "remove one of the calls"));
                    modules[caller].module.calls[call].target = Target::Nowhere;
                    cycle.into_iter().for_each(|index| modules[index].module.flaws.is_broken = true);
                }
                Some((_, ModuleId(callee))) if !seen[callee] => {
                    seen[callee] = true;
                    on_path[callee] = true;
                    path.push((callee, edges(&modules[callee])));
                }
                Some(_) => {}
            }
        }
    }
    order.reverse();
    order
}
