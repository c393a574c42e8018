//! The analysis that every command shares: each name's source, and what each root needs.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Facts, resolve, resolve::Resolution};
use crate::{
    model::{
        address::{Address, Name},
        constraint::Constraint,
        location::Location,
        version::Version,
    },
    syntax::state::Stored,
    tree::{Access, Bound, Module, ModuleId, Requirement, Root, Tree},
};

/// One provider, as all the modules of one root ask for it.
pub struct Need<'a> {
    /// The root's own comes first.
    pub users: Vec<(ModuleId, &'a Name, &'a Requirement)>,
    pub constraint: Constraint,
}

impl<'a> Need<'a> {
    pub fn bounds(&self) -> impl Iterator<Item = &'a Bound> {
        self.users.iter().flat_map(|user| &user.2.bounds)
    }

    pub fn at(&self) -> &'a Location {
        self.users[0].2.at()
    }

    /// The first constraint, or else the first mention.
    pub fn constrained_at(&self) -> &'a Location {
        self.bounds().next().map_or(self.at(), |bound| &bound.at)
    }
}

pub type Needs<'a> = BTreeMap<Address, Need<'a>>;

pub struct RootView<'a> {
    pub id: ModuleId,
    pub module: &'a Module,
    pub root: &'a Root,
    pub closure: Vec<ModuleId>,
    /// What the root needs once it is upgraded. Unresolved names are left out.
    pub needs: Needs<'a>,
}

pub struct Analysis<'a> {
    pub facts: Facts<'a>,
    pub resolution: Resolution<'a>,
    pub roots: Vec<RootView<'a>>,
}

impl<'a> Analysis<'a> {
    pub fn new(facts: Facts<'a>) -> Self {
        let resolution = resolve::resolve(facts);
        let tree = facts.tree;
        let upgraded = |id: ModuleId, name: &Name, requirement: &Requirement| match tree[id].access {
            Access::Editable => Some(resolution.choice(id, name)?.address.clone()),
            _ => Some(current(tree, name, requirement)),
        };
        let view = |(id, module, root)| {
            let closure = tree.closure(id);
            RootView { id, module, root, needs: needs(tree, &closure, upgraded), closure }
        };
        let roots = tree.roots().collect::<Vec<_>>().into_par_iter().map(view).collect();
        Self { facts, resolution, roots }
    }
}

/// What the engine takes a name to mean as the code stands.
pub fn current(tree: &Tree, name: &Name, requirement: &Requirement) -> Address {
    let declared = requirement.declared.as_ref().filter(|_| requirement.is_explicit);
    declared.map_or_else(|| Address::implied(name, tree.engine), |declared| declared.address.clone())
}

pub fn needs<'a>(
    tree: &'a Tree,
    closure: &[ModuleId],
    mut source: impl FnMut(ModuleId, &Name, &Requirement) -> Option<Address>,
) -> Needs<'a> {
    let mut needs = Needs::new();
    for &id in closure {
        for (name, requirement) in &tree[id].requirements {
            if let Some(address) = source(id, name, requirement).filter(|address| !address.is_builtin()) {
                let need = needs
                    .entry(address)
                    .or_insert_with(|| Need { users: Vec::new(), constraint: Constraint::default() });
                need.users.push((id, name, requirement));
                requirement
                    .bounds
                    .iter()
                    .flat_map(|bound| bound.constraint.terms())
                    .for_each(|term| need.constraint.add(term));
            }
        }
    }
    needs
}

/// Whether anything shows that 0.13 and later have never run this root.
pub fn is_from_before_0_13(tree: &Tree, id: ModuleId) -> bool {
    let is_old = |root: &Root| {
        root.shows_old_engine
            || root
                .summaries()
                .flat_map(|summary| summary.providers.keys())
                .any(|stored| matches!(stored, Stored::Bare(_)))
    };
    let only_0_12_loads = |module: &Module| module.pinned_before(13).is_some() || !module.mendable.is_empty();
    tree[id].root.as_deref().is_some_and(is_old) || tree.closure(id).into_iter().any(|id| only_0_12_loads(&tree[id]))
}

impl RootView<'_> {
    pub fn has_state(&self) -> bool {
        self.root.backend.is_some() || !self.root.states.is_empty()
    }

    /// Whether its lock file and all its code that is on the disk could be read.
    pub fn is_readable(&self, tree: &Tree) -> bool {
        self.root.lock.as_ref().is_none_or(|lock| lock.file.is_some())
            && !self.closure.iter().any(|&id| tree[id].is_broken)
    }

    pub fn locked(&self, address: &Address) -> Option<&Version> {
        Some(&self.root.lock_file()?.providers.get(address)?.version)
    }

    /// The version that last ran here, also if it ran under an address that the code no longer needs.
    pub fn version_in_use(&self, address: &Address) -> Option<&Version> {
        let was_it = |old: &Address| old == address || (old.kind == address.kind && !self.needs.contains_key(old));
        let locked = self.root.lock_file().into_iter().flat_map(|lock| &lock.providers);
        let installed = self
            .root
            .installed
            .iter()
            .filter(|plugin| plugin.kind == address.kind && plugin.address.as_ref().is_none_or(was_it));
        // `init` left older plugins behind, and ran the newest that met the constraints.
        let allowed = |version: &Version| self.needs.get(address).is_none_or(|need| need.constraint.allows(version));
        (self.locked(address))
            .or_else(|| locked.filter(|(old, _)| was_it(old)).map(|(_, locked)| &locked.version).max())
            .or_else(|| installed.map(|plugin| &plugin.version).max_by_key(|version| (allowed(version), *version)))
    }
}
