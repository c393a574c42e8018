//! Makes a tree of the modules that were read: keeps those that belong in it, numbers them, and adds the roots.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    context::{Context, Reached},
    graph,
    module::ReadModule,
    modules::Modules,
    reading::Reading,
    relevance::Relevant,
    root_files::RootFiles,
    unit_plan::Code,
};
use crate::{
    model::engine::Engine,
    os::paths,
    tree::{
        call::{Call, Unread},
        excludes::Excludes,
        id::{ModuleId, RootId},
        module::{Module, Relevance},
        origin::Origin,
        remote_calls::RemoteCalls,
        root::{Role, Root, Runner, UnitRun},
        whole::Tree,
    },
};

/// How to tell a library from a root.
pub struct Libraries<'a> {
    /// What `libraries` in the settings matches.
    pub patterns: &'a Excludes,
    /// The real path of each PATH.
    pub named: &'a HashSet<PathBuf>,
    /// The modules that a unit might run, and those beside a file that units include.
    pub held: HashSet<ModuleId>,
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
        let shows_no_run =
            || !read.has_provider_block && !read.root_files.as_ref().is_some_and(RootFiles::is_run_by_itself);
        self.patterns.covers(dir, true) || (is_under_modules && shows_no_run())
    }
}

pub fn assemble(tree: &mut Tree, mut modules: Modules, tops: &[bool], relevant: &Relevant, libraries: &Libraries) {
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
    let place =
        |id: ModuleId| (modules[id].unit.as_ref().map_or(&modules[id].dir, |unit| &unit.dir), modules[id].engine);
    kept.sort_by_key(|&id| place(id));

    let mut module_ids = vec![None; modules.list.len()];
    let mut root_ids = vec![None; modules.list.len()];
    for (index, &old) in kept.iter().enumerate() {
        module_ids[old.0] = Some(ModuleId(index));
        if tops.get(old.0) == Some(&true) {
            let id = RootId(tree.roots.len());
            root_ids[old.0] = Some(id);
            let is_held = libraries.held.contains(&old);
            tree.roots.push(root(id, ModuleId(index), &mut modules.list[old.0], is_held, libraries, modules.context));
        }
    }
    mark_shared_locks(&mut tree.roots);

    let mut list: Vec<_> = modules.list.into_iter().map(|read| Some(read.reading)).collect();
    let mut readings: Vec<Reading> = kept.iter().filter_map(|old| list[old.0].take()).collect();
    for Reading { module, .. } in &mut readings {
        module.other_reading = module.other_reading.and_then(|other| module_ids[other.0]);
        module.all_calls_mut().for_each(|call| renumber(call, &module_ids, &root_ids));
    }
    graph::report_missing_modules(&mut readings);
    tree.callers_first = graph::order_and_break_cycles(&mut readings);
    tree.callers_first.retain(|id| readings[id.0].module.relevance != Relevance::Twin);
    graph::note_passed_providers(&mut readings);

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
    mark_repeats(&mut tree.modules);
    tree.remote_calls = RemoteCalls::of(&tree.modules, &tree.callers_first);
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

fn root(
    id: RootId,
    module_id: ModuleId,
    read: &mut ReadModule,
    is_held: bool,
    libraries: &Libraries,
    context: &Context,
) -> Root {
    let is_library = is_held || (read.unit.is_none() && libraries.has(read, context));
    let module = &read.reading.module;
    let root_files = read.root_files.take().unwrap_or_default();
    let is_under_path = read.unit.as_ref().map_or(module.relevance == Relevance::UnderPath, |unit| unit.is_under_path);
    let role = if !is_under_path {
        Role::Around
    } else if is_held || (is_library && root_files.lock.is_none() && !libraries.named.contains(&module.dir)) {
        Role::Library
    } else {
        Role::Root
    };
    let bare = Root { role, is_library, ..Root::bare(id, module_id, module) };
    if is_held {
        return bare;
    }
    let root = Root {
        lock: root_files.lock,
        backend: root_files.backend,
        states: root_files.states,
        plugins: root_files.plugins,
        earlier_init: root_files.earlier_init,
        links_out: root_files.links_out,
        ..bare
    };
    let Some(unit) = &read.unit else { return root };
    let run = UnitRun {
        binary: unit.known_binary().map(String::from),
        dependencies: unit.dependencies.clone(),
        sets_workspace: unit.hook_effects.sets_workspace,
        exists: context.fs.is_dir(&unit.dir),
        keeps_lock_in_module: root_files.is_lock_in_module,
        module_lock: root_files.module_lock,
        layout: unit.layout.clone(),
    };
    let template = (unit.own.dir != unit.dir).then(|| (unit.own.dir.clone(), unit.own.origin));
    let lock_dir = match &unit.code {
        Code::Local(dir) if root_files.is_lock_in_module => {
            Some((dir.clone(), context.origin(dir, true, Reached::FromOwnCode)))
        }
        Code::Fetched(named) if root_files.is_lock_in_module => Some((named.dir.clone(), Origin::Fetched)),
        _ => template.clone(),
    };
    Root {
        dir: unit.dir.clone(),
        origin: unit.own.origin,
        path: paths::relative(&unit.dir, context.cwd),
        runner: if unit.is_terragrunt { Runner::Terragrunt(Box::new(run)) } else { Runner::Stacks },
        template,
        lock_dir,
        ..root
    }
}

/// Several modules have one directory where units run it. A new file in it needs a name that is free for all.
fn mark_repeats(modules: &mut [Module]) {
    if modules.iter().all(|module| module.unit.is_none()) {
        return;
    }
    let mut free = HashMap::<(PathBuf, Engine), Vec<&str>>::new();
    let mut seen = HashSet::new();
    for module in modules.iter_mut() {
        let own = &module.text.free_names;
        free.entry((module.dir.clone(), module.engine)).or_insert(own.clone()).retain(|name| own.contains(name));
        let is_second = module.engine == Engine::Tofu && module.other_reading.is_some() && module.unit.is_none();
        module.is_repeat = module.is_concerned() && !is_second && !seen.insert(module.dir.clone());
    }
    for module in modules {
        module.text.free_names.clone_from(&free[&(module.dir.clone(), module.engine)]);
    }
}

/// A lock file that others link to is shared, like the links themselves. So is one that several units run with.
fn mark_shared_locks(roots: &mut [Root]) {
    let mut seen = HashSet::new();
    let mut shared = HashSet::new();
    for lock in roots.iter().filter_map(|root| root.lock.as_ref()) {
        if lock.is_shared || !seen.insert(&lock.real) {
            shared.insert(lock.real.clone());
        }
    }
    for lock in roots.iter_mut().filter_map(|root| root.lock.as_mut()) {
        lock.is_shared |= shared.contains(&lock.real);
    }
}
