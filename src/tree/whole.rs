//! The tree as a whole: its modules, its roots, and what each root reaches.

use std::{
    collections::HashSet,
    ops::Index,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    file::Origin,
    id::{ModuleId, RootId},
    module::Module,
    root::{Generated, Root, Runner},
};
use crate::{
    model::{engine::Engine, finding::Finding},
    os::paths,
    syntax::state::Stored,
};

pub struct Tree {
    /// What shown paths are relative to.
    pub cwd: PathBuf,
    /// The engine of what belongs to no root.
    pub engine: Engine,
    /// The file that showed the tree to be OpenTofu's, when no engine was named.
    pub engine_clue: Option<String>,
    /// Sorted by directory.
    pub(super) modules: Vec<Module>,
    /// Sorted by module.
    pub(super) roots: Vec<Root>,
    /// Every module after all that call it.
    pub callers_first: Vec<ModuleId>,
    pub findings: Vec<Finding>,
}

impl Tree {
    /// For a command that reads no code.
    pub fn empty(cwd: PathBuf, engine: Engine) -> Self {
        Self {
            cwd,
            engine,
            engine_clue: None,
            modules: Vec::new(),
            roots: Vec::new(),
            callers_first: Vec::new(),
            findings: Vec::new(),
        }
    }

    /// A root with no code, for a state that is given without any.
    pub fn blank_root(cwd: PathBuf, engine: Engine) -> Self {
        let module = Module::empty(cwd.clone(), ".".into(), engine, Origin::Own);
        let roots = vec![Root::bare(RootId(0), ModuleId(0), &module)];
        Self { modules: vec![module], roots, callers_first: vec![ModuleId(0)], ..Self::empty(cwd, engine) }
    }

    /// Takes this tree for the surroundings of `under_path`, whose roots and findings are the ones that count.
    pub fn around(mut self, under_path: Tree) -> Self {
        let chosen: HashSet<_> = under_path.roots.iter().map(|root| &root.dir).collect();
        for root in &mut self.roots {
            root.is_under_path = chosen.contains(&root.dir);
        }
        Self { findings: under_path.findings, ..self }
    }

    pub fn shown(&self, path: &Path) -> Arc<str> {
        paths::relative(path, &self.cwd)
    }

    pub fn len(&self) -> usize {
        self.modules.len()
    }

    pub fn modules(&self) -> impl Iterator<Item = (ModuleId, &Module)> {
        self.modules.iter().enumerate().map(|(index, module)| (ModuleId(index), module))
    }

    pub fn uses(&self, engine: Engine) -> bool {
        engine == self.engine || self.modules.iter().any(|module| module.engine == engine)
    }

    /// The roots that the engine runs by itself. Only these have their lock files and states read.
    pub fn roots(&self) -> impl Iterator<Item = &Root> {
        self.roots.iter().filter(|root| root.runner == Runner::Engine)
    }

    /// Every root that runs `module` at its top, whatever its runner.
    pub fn roots_of(&self, module: ModuleId) -> &[Root] {
        let from = &self.roots[self.roots.partition_point(|root| root.module < module)..];
        &from[..from.partition_point(|root| root.module == module)]
    }

    /// The root that the engine runs in the module's own directory.
    pub fn root_in(&self, module: ModuleId) -> Option<&Root> {
        self.roots_of(module).iter().find(|root| root.runner == Runner::Engine)
    }

    /// The files that runners write into `module`.
    pub fn generated_in(&self, module: ModuleId) -> impl Iterator<Item = &Generated> {
        self.roots_of(module).iter().flat_map(|root| &root.overlay)
    }

    /// The root's module and every one that it or its tests reach, each once however many paths lead there.
    pub fn closure(&self, root: &Root) -> Vec<ModuleId> {
        self.reach([&[root.module], &root.test_modules[..]].concat(), Some(root.id))
    }

    /// Like `closure`, for a module that need not be a root.
    pub fn below(&self, module: ModuleId) -> Vec<ModuleId> {
        self.root_in(module).map_or_else(|| self.reach(vec![module], None), |root| self.closure(root))
    }

    fn reach(&self, mut reached: Vec<ModuleId>, root: Option<RootId>) -> Vec<ModuleId> {
        let mut seen = HashSet::new();
        reached.retain(|&id| seen.insert(id));
        let mut next = 0;
        while let Some(&id) = reached.get(next) {
            next += 1;
            reached.extend(self[id].calls.iter().filter_map(|call| call.callee_in(root)).filter(|&id| seen.insert(id)));
        }
        reached
    }

    /// Whether anything shows that 0.13 and later have never run this root.
    pub fn is_from_before_0_13(&self, root: &Root) -> bool {
        let mut stored = root.summaries().flat_map(|summary| summary.providers.keys());
        let only_0_12_loads = |module: &Module| module.pinned_before(13).is_some() || !module.flaws.mendable.is_empty();
        root.earlier.was_by_old_engine
            || stored.any(|stored| matches!(stored, Stored::Bare(_)))
            || self.closure(root).into_iter().any(|id| only_0_12_loads(&self[id]))
    }
}

impl Index<ModuleId> for Tree {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.modules[id.0]
    }
}

impl Index<RootId> for Tree {
    type Output = Root;

    fn index(&self, id: RootId) -> &Root {
        &self.roots[id.0]
    }
}
