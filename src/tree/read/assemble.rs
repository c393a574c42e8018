//! Makes a tree of the modules that were read: keeps those that belong in it, numbers them, and adds the roots.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    beside::Beside, context::Context, graph, module::ReadModule, modules::Modules, reading::Reading,
    relevance::Relevant, terragrunt::Attached,
};
use crate::{
    syntax::config::Backend,
    tree::{
        call::{Call, Unread},
        entries::Entries,
        excludes::Excludes,
        file::Origin,
        id::{ModuleId, RootId},
        module::Relevance,
        root::{Role, Root, Runner},
        whole::Tree,
    },
};

/// How to tell a library from a root.
pub struct Libraries<'a> {
    /// What `libraries` in the settings matches.
    pub patterns: &'a Excludes,
    /// The real path of each PATH.
    pub named: &'a HashSet<PathBuf>,
}

impl Libraries<'_> {
    fn has(&self, read: &ReadModule, context: &Context) -> bool {
        let dir = &read.reading.module.dir;
        // The directories above the project are no part of its layout.
        let tops =
            || dir.ancestors().filter(|top| context.scope.contains(*top)).filter_map(Path::parent).chain([context.cwd]);
        let base = dir.ancestors().find(|top| context.repositories.contains(*top));
        let base = base.or_else(|| tops().filter(|top| dir.starts_with(top)).min_by_key(|top| top.as_os_str().len()));
        let inside = base.and_then(|base| dir.parent()?.strip_prefix(base).ok());
        let is_under_modules = inside.is_some_and(|inside| inside.iter().any(|name| name == "modules"));
        let shows_no_run = || !read.has_provider_block && !read.beside.as_ref().is_some_and(Beside::stands_alone);
        self.patterns.covers(dir, true) || (is_under_modules && shows_no_run())
    }
}

/// The Terragrunt units that run each module.
pub type Units = HashMap<ModuleId, Vec<Attached>>;

pub fn has_terragrunt_states(read: &ReadModule, unit: &Attached) -> bool {
    let backend = read.beside.as_ref().and_then(|beside| beside.backend.as_ref());
    unit.has_remote_state || matches!(backend, Some(Backend::Remote(_)))
}

pub fn assemble(
    tree: &mut Tree,
    mut modules: Modules,
    tops: &[bool],
    relevant: &Relevant,
    mut units: Units,
    libraries: &Libraries,
) {
    let mut kept: Vec<_> = modules.ids().filter(|id| relevant.is_kept[id.0]).collect();
    for &id in &kept {
        let module = &mut modules.list[id.0].reading.module;
        module.relevance = match module.relevance {
            _ if !relevant.is_concerned[id.0] => Relevance::Around,
            Relevance::UnderPath => Relevance::UnderPath,
            _ => Relevance::Called,
        };
    }
    pair_readings(&mut modules, &mut kept, relevant);
    kept.sort_by(|&a, &b| modules[a].dir.cmp(&modules[b].dir).then(modules[a].engine.cmp(&modules[b].engine)));

    let mut module_ids = vec![None; modules.list.len()];
    let mut root_ids = vec![None; modules.list.len()];
    for (index, &old) in kept.iter().enumerate() {
        module_ids[old.0] = Some(ModuleId(index));
        let units = units.remove(&old).unwrap_or_default();
        let is_top = tops.get(old.0) == Some(&true);
        root_ids[old.0] = is_top.then_some(RootId(tree.roots.len()));
        add_roots(tree, ModuleId(index), &mut modules.list[old.0], is_top, units, libraries, modules.context);
    }
    mark_shared_locks(&mut tree.roots);

    let mut list: Vec<_> = modules.list.into_iter().map(|read| Some(read.reading)).collect();
    let mut readings: Vec<Reading> = kept.iter().filter_map(|old| list[old.0].take()).collect();
    for Reading { module, .. } in &mut readings {
        module.other_reading = module.other_reading.and_then(|other| module_ids[other.0]);
        module.all_calls_mut().for_each(|call| renumber(call, &module_ids, &root_ids));
    }
    graph::report_dead_ends(&mut readings);
    tree.callers_first = graph::order_and_break_cycles(&mut readings);
    tree.callers_first.retain(|id| readings[id.0].module.relevance != Relevance::Twin);
    graph::note_handovers(&mut readings);

    tree.findings = modules.findings;
    for Reading { module, findings } in readings {
        let is_only_a_warning = module.origin == Origin::Excluded || module.relevance == Relevance::Twin;
        if module.relevance != Relevance::Around {
            tree.findings.extend(
                findings.into_iter().map(|finding| if is_only_a_warning { finding.into_warning() } else { finding }),
            );
        }
        tree.modules.push(module);
    }
    tree.entries = Entries::of(&tree.modules, &tree.callers_first);
}

/// Ties the two engines' readings of a directory together, and adds the second where twin files call for it.
fn pair_readings(modules: &mut Modules, kept: &mut Vec<ModuleId>, relevant: &Relevant) {
    for id in kept.clone() {
        let needs_twin = modules.list[id.0].has_twins && modules[id].origin.is_writable() && modules[id].is_concerned();
        let mut other = modules.other_reading(id).filter(|other| relevant.is_kept[other.0]);
        if other.is_none() && needs_twin {
            other = modules.add_twin(id);
            kept.extend(other);
        }
        if let Some(other) = other {
            modules.list[id.0].reading.module.other_reading = Some(other);
            modules.list[other.0].reading.module.other_reading = Some(id);
        }
    }
}

/// Drops the targets of what turned out to be no root.
fn renumber(call: &mut Call, module_ids: &[Option<ModuleId>], root_ids: &[Option<RootId>]) {
    call.targets.retain_mut(|target| {
        if let Some(top) = target.root {
            target.root = root_ids[top.0];
            if target.root.is_none() {
                return false;
            }
        }
        if let Ok(callee) = target.callee {
            target.callee = module_ids[callee.0].ok_or(Unread::Nowhere);
        }
        true
    });
    call.targets.sort_by_key(|target| target.root);
}

fn add_roots(
    tree: &mut Tree,
    id: ModuleId,
    read: &mut ReadModule,
    is_top: bool,
    units: Vec<Attached>,
    libraries: &Libraries,
    context: &Context,
) {
    let unit_states: Vec<bool> = units.iter().map(|unit| has_terragrunt_states(read, unit)).collect();
    let is_library = is_top && units.is_empty() && libraries.has(read, context);
    let module = &read.reading.module;
    if let Some(beside) = read.beside.take().filter(|_| is_top) {
        let role = if module.relevance != Relevance::UnderPath {
            Role::Around
        } else if is_library && beside.lock.is_none() && !libraries.named.contains(&module.dir) {
            Role::Library
        } else {
            Role::Root
        };
        tree.roots.push(Root {
            role,
            is_library,
            lock: beside.lock,
            backend: beside.backend,
            has_terragrunt_states: unit_states.contains(&true),
            states: beside.states,
            plugins: beside.plugins,
            earlier: beside.earlier,
            links_out: beside.links_out,
            ..Root::bare(RootId(tree.roots.len()), id, module)
        });
    }
    for (unit, has_terragrunt_states) in units.into_iter().zip(unit_states) {
        tree.roots.push(Root {
            path: tree.shown(&unit.dir),
            dir: unit.dir,
            runner: Runner::Terragrunt,
            overlay: unit.overlay,
            has_terragrunt_states,
            ..Root::bare(RootId(tree.roots.len()), id, module)
        });
    }
}

/// A lock file that others link to is shared, like the links themselves.
fn mark_shared_locks(roots: &mut [Root]) {
    let locks = roots.iter().filter_map(|root| root.lock.as_ref());
    let linked: HashSet<_> = locks.filter(|lock| lock.is_shared).map(|lock| lock.real.clone()).collect();
    for lock in roots.iter_mut().filter_map(|root| root.lock.as_mut()) {
        lock.is_shared |= linked.contains(&lock.real);
    }
}
