//! Code outside PATH whose calls are not all known. A bump cannot tell what it would do to such a caller.

use super::{graph, modules::Modules};
use crate::tree::{id::ModuleId, module::Relevance, origin::Origin};

/// Marks the child modules that one might call, with all that those call.
pub fn hold_possible_callees(modules: &mut Modules, tops: &[bool]) {
    let is_outside = |id: &ModuleId| modules[*id].relevance == Relevance::Around && modules[*id].origin == Origin::Own;
    let mut possible: Vec<_> =
        modules.ids().filter(is_outside).flat_map(|id| modules[id].flaws.possible_callees.clone()).collect();
    possible.dedup_by(|a, b| a.0 == b.0);
    for (dir, at) in possible {
        let is_meant = |id: &ModuleId| {
            let module = &modules[*id];
            let is_child = !tops[id.0] || module.unit.as_ref().is_some_and(|unit| unit.dir != module.dir);
            module.flaws.held_by.is_none() && (module.dir == dir || (is_child && module.dir.starts_with(&dir)))
        };
        let seeds: Vec<_> = modules.ids().filter(is_meant).collect();
        let reached = graph::reachable(modules.list.len(), seeds, |id| modules[id].callees());
        for (read, _) in modules.list.iter_mut().zip(reached).filter(|(_, is_reached)| *is_reached) {
            read.reading.module.flaws.held_by.get_or_insert_with(|| at.clone());
        }
    }
}
