//! What follows from the calls between modules: reach, order and cycles.

use super::reading::Reading;
use crate::{
    model::{finding::Finding, rule::Rule},
    syntax::config::UseKind,
    tree::{
        call::{CallSource, Unread},
        id::ModuleId,
    },
};

/// For each of `count` modules, whether `next` leads to it from one of `from`.
pub fn reachable<I: IntoIterator<Item = ModuleId>>(
    count: usize,
    from: impl IntoIterator<Item = ModuleId>,
    next: impl Fn(ModuleId) -> I,
) -> Vec<bool> {
    let mut reached = vec![false; count];
    let mut queue = Vec::from_iter(from);
    while let Some(id) = queue.pop() {
        if !std::mem::replace(&mut reached[id.0], true) {
            queue.extend(next(id));
        }
    }
    reached
}

/// A name on the left of a `providers` map counts as used in the module that is called.
pub fn note_passed_providers(modules: &mut [Reading]) {
    let mut handed = Vec::new();
    for call in modules.iter().flat_map(|reading| &reading.module.calls) {
        for callee in call.callees() {
            handed.extend(call.passed_providers.iter().map(|(child, _, at)| (callee, child.clone(), at.clone())));
        }
    }
    for (callee, name, at) in handed {
        let requirement = modules[callee.0].module.requirements.entry(name).or_default();
        if requirement.uses.iter().all(|(kind, _)| *kind != UseKind::Handed) {
            requirement.uses.push((UseKind::Handed, at));
        }
    }
}

pub fn report_missing_modules(modules: &mut [Reading]) {
    for Reading { module, findings } in modules {
        for call in module.all_calls() {
            for target in call.targets.iter().filter(|target| target.callee == Err(Unread::Nowhere)) {
                let source = match target.source.as_ref().unwrap_or(&call.source) {
                    CallSource::Local(path) => path.clone(),
                    CallSource::Remote(request) => request.source.to_string(),
                    CallSource::Computed | CallSource::Invalid(_) => continue,
                };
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
    let mut seen = vec![false; modules.len()];
    let mut on_path = vec![false; modules.len()];
    let mut order = Vec::with_capacity(modules.len());
    // The user's modules go first, so that a cycle is never cut between one of their calls and a remote module.
    let mut starts = Vec::from_iter(0..modules.len());
    starts.sort_by_key(|&index| modules[index].module.origin.is_remote());
    for start in starts {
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
                    for target in &mut modules[caller].module.calls[call].targets {
                        if target.callee == Ok(ModuleId(callee)) {
                            target.callee = Err(Unread::Nowhere);
                        }
                    }
                    for index in cycle {
                        modules[index].module.flaws.is_broken = true;
                    }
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
