//! The tree as a whole: its modules, its roots, and what each root reaches.

use std::{
    collections::{HashMap, HashSet},
    ops::Index,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    id::{ModuleId, RootId},
    module::{Module, Relevance},
    origin::Origin,
    remote_calls::RemoteCalls,
    root::{Role, Root},
};
use crate::{
    model::{engine::Engine, finding::Finding},
    os::{file_system::FileSystem, paths},
    syntax::{lock_file, state::StateProvider},
};

/// The name of the directory that a run keeps while it writes.
pub const JOURNAL: &str = ".provup-journal";

pub struct Tree {
    /// What shown paths are relative to.
    pub cwd: PathBuf,
    /// The engine of what shows none by itself.
    pub engine: Engine,
    /// The first file that showed OpenTofu, when no engine was named.
    pub engine_clue: Option<Arc<str>>,
    /// Whether a unit's engine is the `tofu` that Terragrunt would find on PATH.
    pub takes_tofu_from_path: bool,
    /// Sorted by directory, and that of a unit by where it is run.
    pub(super) modules: Vec<Module>,
    /// Sorted by module.
    pub(super) roots: Vec<Root>,
    /// Every module after all that call it.
    pub callers_first: Vec<ModuleId>,
    pub remote_calls: RemoteCalls,
    /// PATH and the git repositories around it.
    pub(super) writable: HashSet<PathBuf>,
    /// PATH, if its repository has roots that are not in the tree.
    pub(super) narrowed_to: Option<HashSet<PathBuf>>,
    /// Each `JOURNAL` under PATH or around it, sorted by directory.
    pub journals: Vec<PathBuf>,
    pub findings: Vec<Finding>,
}

impl Tree {
    /// For a command that reads no code.
    pub fn empty(cwd: PathBuf, engine: Engine) -> Self {
        Self {
            cwd,
            engine,
            engine_clue: None,
            takes_tofu_from_path: false,
            modules: Vec::new(),
            roots: Vec::new(),
            callers_first: Vec::new(),
            remote_calls: RemoteCalls::default(),
            writable: HashSet::new(),
            narrowed_to: None,
            journals: Vec::new(),
            findings: Vec::new(),
        }
    }

    /// A root with no code, for a state that is given without any.
    pub fn blank_root(cwd: PathBuf, engine: Engine) -> Self {
        let module = Module::empty(cwd.clone(), ".".into(), engine, Origin::Own);
        let roots = vec![Root::bare(RootId(0), ModuleId(0), &module)];
        Self { modules: vec![module], roots, callers_first: vec![ModuleId(0)], ..Self::empty(cwd, engine) }
    }

    pub fn shown(&self, path: &Path) -> Arc<str> {
        paths::relative(path, &self.cwd)
    }

    /// A file of the user's own to stand for `path`: itself, or else the first in it, or else the first of the tree.
    pub fn file_for(&self, fs: &dyn FileSystem, path: Option<&str>) -> Arc<str> {
        let named = path.map(|path| self.cwd.join(path));
        let own = self
            .modules()
            .filter(|(_, module)| module.relevance == Relevance::UnderPath)
            .map(|(_, module)| module.unit.as_ref().map_or(&module.dir, |unit| &unit.dir).clone());
        let first_in = |dir: PathBuf| {
            let is_code = |name: &str| {
                [".tf", ".tofu", ".tf.json", ".tofu.json", "terragrunt.hcl"].iter().any(|ending| name.ends_with(ending))
            };
            fs.children(&dir).into_iter().find(|(name, _)| is_code(name)).map(|(_, file)| file)
        };
        let file =
            named.clone().filter(|file| fs.is_file(file)).or_else(|| named.into_iter().chain(own).find_map(first_in));
        self.shown(&file.unwrap_or(self.cwd.clone()))
    }

    /// Every module, twins included, at the index of its id.
    pub fn by_index(&self) -> &[Module] {
        &self.modules
    }

    /// Whether `real`, a path with no links in it, lies under PATH or in its repository.
    pub fn is_inside(&self, real: &Path) -> bool {
        real.ancestors().any(|dir| self.writable.contains(dir))
    }

    /// Whether its repository has roots that are not in it.
    pub fn is_narrowed(&self) -> bool {
        self.narrowed_to.is_some()
    }

    /// Whether a root that is not in the tree may include this file, or take variables from it.
    pub fn may_be_read_elsewhere(&self, real: &Path) -> bool {
        self.narrowed_to.as_ref().is_some_and(|paths| !real.ancestors().any(|dir| paths.contains(dir)))
    }

    /// A unit that was not read in full may include any of Terragrunt's files above it.
    pub fn may_include(&self, root: &Root, file: &Path) -> bool {
        self[root.module].unit.as_ref().is_some_and(|unit| unit.is_partial)
            && file.extension().is_some_and(|it| it == "hcl")
            && !file.ends_with(lock_file::NAME)
            && file.parent().is_some_and(|dir| root.dir.starts_with(dir))
    }

    /// PATH and the git repositories around it.
    pub fn own_dirs(&self) -> Vec<PathBuf> {
        self.writable.iter().cloned().collect()
    }

    /// Every module that a root runs, those around PATH included.
    pub fn all_modules(&self) -> impl Iterator<Item = (ModuleId, &Module)> {
        (0..).map(ModuleId).zip(&self.modules).filter(|(_, module)| module.relevance != Relevance::Twin)
    }

    /// The modules that the command is about. A directory that both engines run is there twice.
    pub fn modules(&self) -> impl Iterator<Item = (ModuleId, &Module)> {
        self.all_modules().filter(|(_, module)| module.is_concerned())
    }

    /// Like `modules`, with a directory that both engines run only as Terraform reads it.
    pub fn first_readings(&self) -> impl Iterator<Item = (ModuleId, &Module)> {
        let is_second = |module: &Module| {
            module.engine == Engine::Tofu && module.other_reading.is_some_and(|other| self[other].is_concerned())
        };
        self.modules().filter(move |(_, module)| !is_second(module))
    }

    /// Like `first_readings`, with each directory once, however many units run it.
    pub fn directories(&self) -> impl Iterator<Item = (ModuleId, &Module)> {
        self.first_readings().filter(|(_, module)| !module.is_repeat)
    }

    pub fn uses(&self, engine: Engine) -> bool {
        engine == self.engine || self.callers_first.iter().any(|&id| self[id].engine == engine)
    }

    /// Treats the roots around PATH like those under it. Returns whether there is one.
    pub fn take_in_around(&mut self) -> bool {
        for module in self.modules.iter_mut().filter(|module| module.relevance == Relevance::Around) {
            module.relevance = Relevance::Called;
        }
        let around = self.roots.iter_mut().filter(|root| root.role == Role::Around);
        around.map(|root| root.role = if root.is_library { Role::Library } else { Role::Root }).count() > 0
    }

    /// Whatever is run, or could be.
    pub fn all_roots(&self) -> impl Iterator<Item = &Root> {
        self.roots.iter()
    }

    /// Those of them that are under PATH and are no libraries.
    pub fn roots(&self) -> impl Iterator<Item = &Root> {
        self.all_roots().filter(|root| root.role == Role::Root)
    }

    /// The root that runs `module` at its top.
    pub fn root_in(&self, module: ModuleId) -> Option<&Root> {
        self.roots.binary_search_by_key(&module, |root| root.module).ok().map(|index| &self.roots[index])
    }

    /// The root's module and every one that it or its tests reach, each once however many paths lead there.
    pub fn closure(&self, root: &Root) -> Vec<ModuleId> {
        let tested = self[root.module].test_calls.iter().flat_map(|call| call.callees_in(root.id));
        self.with_callees([root.module].into_iter().chain(tested).collect(), Some(root.id))
    }

    /// Like `closure`, for a module that need not be a root.
    pub fn below(&self, module: ModuleId) -> Vec<ModuleId> {
        self.root_in(module).map_or_else(|| self.with_callees(vec![module], None), |root| self.closure(root))
    }

    fn with_callees(&self, mut reached: Vec<ModuleId>, root: Option<RootId>) -> Vec<ModuleId> {
        let mut seen = HashSet::new();
        reached.retain(|&id| seen.insert(id));
        let mut next = 0;
        while let Some(&id) = reached.get(next) {
            next += 1;
            reached.extend(self[id].calls.iter().flat_map(|call| call.callees_in(root)).filter(|&id| seen.insert(id)));
        }
        reached
    }

    /// Terragrunt can read a unit's outputs only once `init` has run there. Other roots keep their order.
    pub fn put_dependencies_first<T>(&self, items: &mut [T], root_of: impl Fn(&T) -> RootId) {
        let units: HashMap<_, _> = self.roots.iter().filter_map(|root| Some((&root.dir, root.unit()?))).collect();
        let mut order = HashMap::new();
        let mut seen = HashSet::new();
        let mut stack: Vec<_> = items.iter().rev().map(|item| (&self[root_of(item)].dir, false)).collect();
        while let Some((dir, is_ready)) = stack.pop() {
            if is_ready {
                order.insert(dir, order.len());
            } else if seen.insert(dir) {
                stack.push((dir, true));
                stack.extend(units.get(dir).iter().flat_map(|unit| &unit.dependencies).map(|dir| (dir, false)));
            }
        }
        items.sort_by_key(|item| order[&self[root_of(item)].dir]);
    }

    /// Whether anything shows that 0.13 and later have never run this root.
    pub fn is_from_before_0_13(&self, root: &Root) -> bool {
        let mut stored = root.summaries().flat_map(|summary| summary.providers.keys());
        let only_0_12_loads = |module: &Module| module.pinned_before(13).is_some() || !module.flaws.fixable.is_empty();
        root.earlier_init.was_by_old_engine
            || stored.any(|stored| matches!(stored, StateProvider::Bare(_)))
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
