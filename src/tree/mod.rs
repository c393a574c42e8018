//! Reads the disk into a `Tree`: modules, their calls, what they require, and each root's
//! lock file and states. Bad input becomes a finding, and the rest is still read.

mod graph;
mod load;
pub mod mirror;
pub mod mirror_audit;
mod module;
pub mod plugins;
mod requirements;
mod root;
mod terragrunt;
pub mod units;
mod walk;

use std::{
    collections::HashSet,
    ops::Index,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use load::{LoadError, Options, load};
pub use module::{Access, Module, SourceFile, Target};
pub use requirements::{Bound, Requirement};
pub use root::Root;
pub use walk::Excludes;

use crate::{
    model::{engine::Engine, finding::Finding},
    os::paths,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(usize);

impl ModuleId {
    pub fn index(self) -> usize {
        self.0
    }
}

pub struct Tree {
    /// What shown paths are relative to.
    pub cwd: PathBuf,
    pub engine: Engine,
    /// The file that showed the tree to be OpenTofu's, when no engine was named.
    pub engine_clue: Option<String>,
    /// Sorted by directory.
    modules: Vec<Module>,
    /// Every module after all that call it.
    pub callers_first: Vec<ModuleId>,
    pub findings: Vec<Finding>,
}

impl Tree {
    /// For a command that reads no code.
    pub fn empty(cwd: PathBuf, engine: Engine) -> Self {
        Self { cwd, engine, engine_clue: None, modules: Vec::new(), callers_first: Vec::new(), findings: Vec::new() }
    }

    /// A root with no code, for a state that is given without any.
    pub fn blank_root(cwd: PathBuf, engine: Engine) -> Self {
        let root = Module { root: Some(Box::default()), ..Module::empty(cwd.clone(), ".".into(), Access::Editable) };
        Self { modules: vec![root], callers_first: vec![ModuleId(0)], ..Self::empty(cwd, engine) }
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

    pub fn roots(&self) -> impl Iterator<Item = (ModuleId, &Module, &Root)> {
        self.modules().filter_map(|(id, module)| Some((id, module, module.root.as_deref()?)))
    }

    /// `root` and every module that it or its tests reach, each once however many paths lead there.
    pub fn closure(&self, root: ModuleId) -> Vec<ModuleId> {
        let mut reached = vec![root];
        let mut seen = HashSet::from([root]);
        let find = |dir: &PathBuf| self.modules.binary_search_by(|module| module.dir.cmp(dir)).ok().map(ModuleId);
        reached.extend(
            self[root].root.iter().flat_map(|root| &root.test_dirs).filter_map(find).filter(|&id| seen.insert(id)),
        );
        let mut next = 0;
        while let Some(&id) = reached.get(next) {
            next += 1;
            reached.extend(self[id].calls.iter().filter_map(|call| call.callee_in(root)).filter(|&id| seen.insert(id)));
        }
        reached
    }

    /// Whether all the code that `root` runs was read.
    pub fn is_complete(&self, root: ModuleId, closure: &[ModuleId]) -> bool {
        let whole =
            |module: &Module| !module.is_broken && module.calls.iter().all(|call| call.callee_in(root).is_some());
        closure.iter().all(|&id| whole(&self[id]))
    }
}

impl Index<ModuleId> for Tree {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.modules[id.0]
    }
}
