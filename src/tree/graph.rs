//! Connects calls to modules, breaks cycles, and decides which modules are roots.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    ModuleId,
    module::{Access, Module, Target},
};
use crate::{
    model::{finding::Finding, rule::Rule},
    os::paths,
    syntax::config::UseKind,
};

/// `real` gives the real directory of each one that a call names. Returns the modules, callers first.
pub(super) fn connect(modules: &mut Vec<Module>, real: &HashMap<PathBuf, Option<PathBuf>>) -> Vec<ModuleId> {
    link(modules, real);
    // `init` does not clear the record of a call that was since removed.
    let mut reached: Vec<bool> = modules.iter().map(|module| module.in_scope).collect();
    let mut queue: Vec<usize> = (0..modules.len()).filter(|&index| reached[index]).collect();
    while let Some(index) = queue.pop() {
        let callees = modules[index].calls.iter().flat_map(|call| call.callees());
        queue.extend(callees.map(ModuleId::index).filter(|&index| !std::mem::replace(&mut reached[index], true)));
    }
    if reached.contains(&false) {
        let mut reached = reached.into_iter();
        modules.retain(|_| reached.next() == Some(true));
        link(modules, real);
    }
    report_dead_ends(modules);
    let order = order_and_break_cycles(modules);
    mark_roots_and_handovers(modules);
    order
}

fn link(modules: &mut [Module], real: &HashMap<PathBuf, Option<PathBuf>>) {
    let ids: HashMap<PathBuf, ModuleId> =
        modules.iter().enumerate().map(|(index, m)| (m.dir.clone(), ModuleId(index))).collect();
    let find = |named: &Path| ids.get(real.get(named)?.as_ref()?).copied();
    for module in modules.iter_mut() {
        for call in &mut module.calls {
            call.target = match &call.local_source {
                Some(source) => find(&paths::joined(&module.dir, source)).map_or(Target::Nowhere, Target::Local),
                None => Target::Remote(Vec::new()),
            };
        }
    }
    for index in 0..modules.len() {
        let root = ModuleId(index);
        let downloads = modules[index].root.iter().flat_map(|root| &root.downloads);
        let by_key: HashMap<String, ModuleId> =
            downloads.filter_map(|(key, dir)| Some((key.clone(), find(dir)?))).collect();
        let mut keys: Vec<_> = by_key.iter().collect();
        keys.sort();
        for (key, &copy) in keys {
            let (caller, name) = match key.rsplit_once('.') {
                Some((parent, name)) => (by_key.get(parent).copied(), name),
                None => (Some(root), key.as_str()),
            };
            let call = caller.and_then(|caller| modules[caller.0].calls.iter_mut().find(|call| call.name == name));
            if let Some(Target::Remote(copies)) = call.map(|call| &mut call.target)
                && copies.last().is_none_or(|(known, _)| *known != root)
            {
                copies.push((root, copy));
            }
        }
    }
}

fn report_dead_ends(modules: &mut [Module]) {
    for module in modules {
        for call in &module.calls {
            if let (Target::Nowhere, Some(source)) = (&call.target, &call.local_source) {
                let message = format!("module `{}` calls {source}, which is not a readable directory", call.name);
                module.findings.push(Finding::new(
                    Rule::MissingModule,
                    call.at.clone(),
                    message,
                    "correct its `source`",
                ));
            }
        }
    }
}

/// A depth-first search with its own stack, since a chain of calls may be long.
fn order_and_break_cycles(modules: &mut [Module]) -> Vec<ModuleId> {
    let edges = |module: &Module| -> Vec<(usize, ModuleId)> {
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
                    let names: Vec<_> = cycle.iter().chain([&callee]).map(|&index| &*modules[index].path).collect();
                    let message = format!("these modules call each other in a cycle: {}", names.join(" -> "));
                    let at = modules[caller].calls[call].at.clone();
                    modules[caller].reject(Finding::new(Rule::ModuleCycle, at, message, "remove one of the calls"));
                    modules[caller].calls[call].target = Target::Nowhere;
                    cycle.into_iter().for_each(|index| modules[index].is_broken = true);
                }
                Some((_, ModuleId(callee))) if !seen[callee] => {
                    (seen[callee], on_path[callee]) = (true, true);
                    path.push((callee, edges(&modules[callee])));
                }
                Some(_) => {}
            }
        }
    }
    order.reverse();
    order
}

fn mark_roots_and_handovers(modules: &mut [Module]) {
    let mut called = HashSet::new();
    let mut handed = Vec::new();
    for call in modules.iter().flat_map(|module| &module.calls) {
        for callee in call.callees() {
            called.insert(callee);
            handed.extend(call.handovers.iter().map(|(child, _, at)| (callee, child.clone(), at.clone())));
        }
    }
    for (callee, name, at) in handed {
        let requirement = modules[callee.0].requirements.entry(name).or_default();
        if requirement.uses.iter().all(|(kind, _)| *kind != UseKind::Handed) {
            requirement.uses.push((UseKind::Handed, at));
        }
    }
    for (index, module) in modules.iter_mut().enumerate() {
        let is_called = called.contains(&ModuleId(index));
        module.root.take_if(|root| module.access == Access::Downloaded || (is_called && !root.stands_alone()));
    }
}
