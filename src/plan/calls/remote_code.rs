//! The remote code behind one call, and what code asks of providers and of the engine.

use std::collections::{BTreeMap, HashSet};

use crate::{
    model::{address::Address, constraint::Constraint, core_constraint::CoreConstraint, location::Location},
    tree::{Bound, Call, Module, ModuleId, RootId, Tree, Unread},
};

/// Whether `at` is in remote code. The module of a Terragrunt unit may hold both that and the user's own.
pub fn is_remote(module: &Module, at: &Location) -> bool {
    match &module.unit {
        Some(unit) => unit.remote.is_some() && at.path.starts_with(&*module.path),
        None => module.origin.is_remote(),
    }
}

/// A remote module with all that it calls.
pub struct RemoteCode<'a> {
    pub tree: &'a Tree,
    /// The one that is called comes first.
    pub modules: Vec<ModuleId>,
    /// Why a part of it is missing.
    pub unread: Option<&'a Unread>,
}

impl<'a> RemoteCode<'a> {
    pub fn below(tree: &'a Tree, root: RootId, top: ModuleId) -> Self {
        let mut code = Self { tree, modules: vec![top], unread: None };
        let mut seen = HashSet::from([top]);
        let mut next = 0;
        while let Some(module) = code.modules.get(next).map(|&id| &tree[id]) {
            next += 1;
            let calls = module.calls.iter().filter(|call: &&Call| is_remote(module, &call.at));
            for target in calls.flat_map(|call| call.targets_in(root)) {
                match &target.callee {
                    Ok(callee) => code.modules.extend(seen.insert(*callee).then_some(callee)),
                    Err(unread) => code.unread = Some(unread),
                }
            }
        }
        code
    }

    pub fn requirements(&self) -> Requirements<'a> {
        Requirements::of(self.modules.iter().map(|&id| &self.tree[id]), is_remote)
    }
}

#[derive(Clone, Default)]
pub struct Requirements<'a> {
    /// A provider that is used with no constraint has no bounds.
    pub providers: BTreeMap<Address, Vec<&'a Bound>>,
    pub engine: Vec<(&'a Module, &'a (CoreConstraint, Location))>,
}

impl<'a> Requirements<'a> {
    /// What `modules` ask for in the places that `counts`.
    pub fn of(modules: impl Iterator<Item = &'a Module>, counts: impl Fn(&Module, &Location) -> bool) -> Self {
        let mut requirements = Self::default();
        for module in modules {
            for (name, requirement) in &module.requirements {
                let address = requirement.address_today(name, module.engine);
                if !address.is_builtin() && requirement.uses.iter().any(|(_, at)| counts(module, at)) {
                    let bounds = requirement.bounds.iter().filter(|bound| counts(module, &bound.at));
                    requirements.providers.entry(address).or_default().extend(bounds);
                }
            }
            let of_engine = module.core_constraints.iter().filter(|(_, at)| counts(module, at));
            requirements.engine.extend(of_engine.map(|constraint| (module, constraint)));
        }
        requirements
    }

    pub fn bounds(&self, address: &Address) -> &[&'a Bound] {
        self.providers.get(address).map_or(&[], Vec::as_slice)
    }

    /// `None` if the provider is not used.
    pub fn constraint(&self, address: &Address) -> Option<Constraint> {
        Some(self.providers.get(address)?.iter().map(|bound| &bound.constraint).collect())
    }
}
