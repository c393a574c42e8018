//! Makes a tree of the modules that were read: connects them, and decides what is a root.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    beside::Beside,
    context::Context,
    follow::RealDirs,
    graph,
    graph::Directory,
    module::ReadModule,
    reading::Reading,
    terragrunt::{Attached, Unit},
};
use crate::{
    model::{engine::Engine, location::Location},
    syntax::config::Backend,
    tree::{
        file::Origin,
        id::{ModuleId, RootId},
        module::Target,
        root::{Root, Runner},
        whole::Tree,
    },
};

/// What may run one module.
struct Runs {
    /// The engine, in the module's own directory.
    directly: Option<Beside>,
    units: Vec<Attached>,
}

impl Runs {
    fn has_terragrunt_states(&self, unit: &Attached) -> bool {
        let backend = self.directly.as_ref().and_then(|beside| beside.backend.as_ref());
        unit.has_remote_state || matches!(backend, Some(Backend::Remote(_)))
    }
}

pub fn assemble(tree: &mut Tree, mut read: Vec<ReadModule>, units: &[Unit], real: &RealDirs, context: &Context) {
    read.sort_by(|a, b| {
        a.reading.module.dir.cmp(&b.reading.module.dir).then(a.reading.module.engine.cmp(&b.reading.module.engine))
    });
    let (mut modules, mut runs): (Vec<_>, Vec<_>) =
        read.into_iter().map(|read| (read.reading, Runs { directly: read.beside, units: Vec::new() })).unzip();
    let mut directory = Directory::of(&modules);
    attach_units(&mut modules, &mut runs, units, &directory, tree.engine, context);

    link(&mut modules, &runs, &directory, real);
    // `init` does not clear the record of a call that was since removed.
    let reached = graph::reachable(&modules, |index| modules[index].module.in_scope);
    if reached.contains(&false) {
        let kept = modules.into_iter().zip(runs).zip(reached).filter(|(_, is_reached)| *is_reached);
        (modules, runs) = kept.map(|(kept, _)| kept).unzip();
        directory = Directory::of(&modules);
        link(&mut modules, &runs, &directory, real);
    }
    graph::report_dead_ends(&mut modules);
    tree.callers_first = graph::order_and_break_cycles(&mut modules);
    graph::note_handovers(&mut modules);

    let root_ids = add_roots(tree, &modules, runs, &directory);
    for Reading { mut module, findings } in modules {
        for call in &mut module.calls {
            if let Target::Remote(copies) = &mut call.target {
                *copies = copies.iter().filter_map(|(candidate, copy)| Some((root_ids[candidate.0]?, *copy))).collect();
            }
        }
        let is_excluded = module.origin == Origin::Excluded;
        tree.findings
            .extend(findings.into_iter().map(|finding| if is_excluded { finding.into_warning() } else { finding }));
        tree.modules.push(module);
    }
}

fn attach_units(
    modules: &mut [Reading],
    runs: &mut [Runs],
    units: &[Unit],
    directory: &Directory,
    engine: Engine,
    context: &Context,
) {
    let mut adopted = HashMap::<ModuleId, BTreeSet<Location>>::new();
    for unit in units {
        if let Some(id) = unit.module.as_ref().and_then(|dir| directory.find(dir, engine)) {
            runs[id.0].units.push(unit.attach(&mut modules[id.0].module, adopted.entry(id).or_default(), context));
        }
        if let Some(id) = directory.find(&unit.dir, engine) {
            modules[id.0].module.text.copied_by = unit.copies_own_files();
        }
    }
}

/// Until the roots are known, a module that may be one stands for it, by its own number.
fn link(modules: &mut [Reading], runs: &[Runs], directory: &Directory, real: &RealDirs) {
    graph::link_local_calls(modules, directory, real);
    for (index, runs) in runs.iter().enumerate() {
        if let Some(beside) = &runs.directly {
            graph::link_downloads(modules, (RootId(index), ModuleId(index)), &beside.downloads, directory, real);
        }
    }
}

/// Returns, for each module, the root that the engine runs in its directory.
fn add_roots(tree: &mut Tree, modules: &[Reading], runs: Vec<Runs>, directory: &Directory) -> Vec<Option<RootId>> {
    let called: HashSet<_> = modules.iter().flat_map(|reading| reading.module.callees()).collect();
    let mut ids = vec![None; modules.len()];
    for (index, (Reading { module, .. }, runs)) in modules.iter().zip(runs).enumerate() {
        let id = ModuleId(index);
        let unit_states: Vec<bool> = runs.units.iter().map(|unit| runs.has_terragrunt_states(unit)).collect();
        let has_terragrunt_states = unit_states.contains(&true);
        let is_root = |beside: &Beside| {
            module.origin != Origin::Downloaded
                && (!called.contains(&id) || beside.stands_alone() || has_terragrunt_states)
        };
        if let Some(beside) = runs.directly.filter(is_root) {
            let root = RootId(tree.roots.len());
            ids[index] = Some(root);
            tree.roots.push(Root {
                test_modules: beside.test_dirs.iter().filter_map(|dir| directory.find(dir, module.engine)).collect(),
                lock: beside.lock,
                backend: beside.backend,
                has_terragrunt_states,
                states: beside.states,
                plugins: beside.plugins,
                earlier: beside.earlier,
                ..Root::bare(root, id, module)
            });
        }
        for (unit, has_terragrunt_states) in runs.units.into_iter().zip(unit_states) {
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
    ids
}
