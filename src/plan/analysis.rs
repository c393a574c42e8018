//! The analysis that every command shares: each name's source, and what each root needs.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{
    facts::known::{Facts, Inputs},
    sources::resolve::Resolution,
};
use crate::{
    model::{
        address::{Address, Name},
        constraint::Constraint,
        finding::Finding,
        location::Location,
        version::Version,
        words::listed,
    },
    syntax::lock_file::{LockFile, Locked},
    tree::{Bound, Call, Module, ModuleId, Origin, Requirement, Role, Root, Tree},
};

/// One module's local name for a provider.
#[derive(Clone, Copy)]
pub struct User<'a> {
    pub module: ModuleId,
    pub name: &'a Name,
    pub requirement: &'a Requirement,
}

/// One provider, as all the modules of one root ask for it.
pub struct Need<'a> {
    /// The root's own comes first.
    pub users: Vec<User<'a>>,
    pub constraint: Constraint,
}

impl<'a> Need<'a> {
    pub fn bounds(&self) -> impl Iterator<Item = &'a Bound> {
        self.users.iter().flat_map(|user| &user.requirement.bounds)
    }

    pub fn at(&self) -> &'a Location {
        self.users[0].requirement.at()
    }

    /// `` `~> 3.0` (versions.tf:4), `>= 5.0` (vpc/versions.tf:6) ``
    pub fn describe_bounds(&self) -> String {
        listed(self.bounds().map(|bound| format!("`{}` ({})", bound.text, bound.at)))
    }

    /// The first constraint, or else the first mention.
    pub fn constrained_at(&self) -> &'a Location {
        self.bounds().next().map_or(self.at(), |bound| &bound.at)
    }
}

pub type Needs<'a> = BTreeMap<Address, Need<'a>>;

pub struct RootView<'a> {
    /// As the root's engine sees them.
    pub facts: Facts<'a>,
    pub root: &'a Root,
    pub module: &'a Module,
    pub closure: Vec<ModuleId>,
    /// What the root needs once it is upgraded. Unresolved names are left out.
    pub needs: Needs<'a>,
}

pub struct Analysis<'a> {
    pub tree: &'a Tree,
    pub inputs: Inputs<'a>,
    pub resolution: Resolution<'a>,
    pub roots: Vec<RootView<'a>>,
    pub libraries: Vec<RootView<'a>>,
    /// The roots elsewhere in the repository that were read.
    pub around: Vec<RootView<'a>>,
}

impl<'a> Analysis<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let tree = inputs.tree;
        let resolution = Resolution::new(inputs);
        let upgraded = |id: ModuleId, name: &Name, requirement: &Requirement| match tree[id].origin {
            Origin::Own => Some(resolution.choice(id, name)?.address.clone()),
            _ => Some(requirement.address_today(name, tree[id].engine)),
        };
        let view = |root: &'a Root| {
            let closure = tree.closure(root);
            let needs = needs(tree, &closure, upgraded);
            RootView { facts: inputs.on(root.engine), root, module: &tree[root.module], closure, needs }
        };
        let views = |role| {
            tree.all_roots().filter(|root| root.role == role).collect::<Vec<_>>().into_par_iter().map(view).collect()
        };
        let [roots, libraries, around] = [Role::Root, Role::Library, Role::Around].map(views);
        Self { tree, inputs, resolution, roots, libraries, around }
    }

    /// The roots and the libraries.
    pub fn under_path(&self) -> impl Iterator<Item = &RootView<'a>> {
        self.roots.iter().chain(&self.libraries)
    }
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
                need.users.push(User { module: id, name, requirement });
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

impl<'a> RootView<'a> {
    /// Whether its lock file and all its code that is on the disk could be read.
    pub fn is_readable(&self) -> bool {
        self.root.lock.as_ref().is_none_or(|lock| lock.file.is_some()) && !self.modules().any(Module::is_broken)
    }

    /// Whether all the code that it runs was read.
    pub fn is_complete(&self) -> bool {
        !self.module.is_partial()
            && !self.modules().any(Module::is_broken)
            && self.calls().all(|call| call.is_read_in(self.root.id))
    }

    /// Every call that it or its tests make, at any depth.
    pub fn calls(&self) -> impl Iterator<Item = &'a Call> {
        self.modules().flat_map(|module| &module.calls).chain(&self.module.test_calls)
    }

    /// Moves each finding inside a remote module to this root's own calls that lead there.
    pub fn relocate(&self, findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
        findings
            .into_iter()
            .flat_map(|finding| self.facts.tree.entries.relocate(finding, Some(&self.closure)))
            .collect()
    }

    pub fn modules(&self) -> impl Iterator<Item = &'a Module> {
        self.closure.iter().map(|&id| &self.facts.tree[id])
    }

    /// Whether the other engine wrote its lock file. That can be so only where the user has named the engine.
    pub fn is_changing_engine(&self) -> bool {
        self.root.lock.as_ref().is_some_and(|lock| lock.engine == Some(self.root.engine.other()))
    }

    /// Its lock file, with the other engine's entries moved to this one's registry. They keep their versions, and lose
    /// their hashes, which hold only where they came from.
    pub fn lock_for_engine(&self) -> Option<LockFile> {
        let mut file = self.root.lock_file()?.clone();
        if self.is_changing_engine() {
            let moves = |address: &Address| {
                address.host == self.root.engine.other().host() && !self.needs.contains_key(address)
            };
            let moved: Vec<_> = file.providers.extract_if(.., |address, _| moves(address)).collect();
            for (address, locked) in moved {
                file.providers
                    .entry(address.rehosted(self.root.engine))
                    .or_insert(Locked { hashes: BTreeSet::new(), ..locked });
            }
        }
        Some(file)
    }

    /// For an incomplete root, the constraints that its lock file records: they include those of the unread modules.
    pub fn recorded_constraint(&self, address: &Address) -> Option<Constraint> {
        let (locked, _) = self.root.lock_file()?.entry(address)?;
        locked.constraints.as_ref()?.parse().ok().filter(|_| !self.is_complete())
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
            .earlier
            .providers
            .iter()
            .filter(|plugin| plugin.kind == address.kind && plugin.address.as_ref().is_none_or(was_it));
        // `init` left older plugins behind, and ran the newest that met the constraints.
        let allowed = |version: &Version| self.needs.get(address).is_none_or(|need| need.constraint.allows(version));
        (self.locked(address))
            .or_else(|| locked.filter(|(old, _)| was_it(old)).map(|(_, locked)| &locked.version).max())
            .or_else(|| installed.map(|plugin| &plugin.version).max_by_key(|version| (allowed(version), *version)))
    }
}

#[cfg(test)]
mod tests {
    use crate::plan::testing::{Scene, calls, needs as requires};

    #[test]
    fn many_roots_may_run_one_module() {
        let unit = "terraform {\n  source = \"../app\"\n}\n";
        let scene = Scene::new(&[
            ("app/main.tf", &(requires("acme/demo", "~> 1.0") + &calls("../net"))),
            ("net/main.tf", &requires("acme/demo", "< 1.5")),
            ("dev/terragrunt.hcl", unit),
            ("prod/terragrunt.hcl", &format!("{unit}remote_state {{}}\n")),
        ]);
        let analysis = scene.analyse();
        let roots = analysis.roots.iter().map(|view| (&*view.root.path, view.root.program(), &*view.module.path));
        assert_eq!(roots.collect::<Vec<_>>(), [("dev", "terragrunt", "app"), ("prod", "terragrunt", "app")]);
        let constraints: Vec<_> = analysis.roots[0].needs.values().map(|need| need.constraint.to_string()).collect();
        assert_eq!(constraints, ["~> 1.0, < 1.5.0"]);
    }
}
