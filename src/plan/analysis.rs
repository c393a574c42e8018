//! The analysis that every command shares: each name's source, and what each root needs.

use std::{collections::BTreeSet, sync::Arc};

pub use super::needs::{Need, Needs, User};
use super::{
    facts::known::{Facts, Inputs},
    needs::{Closure, NeedsIndex, at_or_below},
    sources::resolve::Resolution,
};
use crate::{
    model::{address::Address, constraint::Constraint, finding::Finding, version::Version},
    os::parallel,
    syntax::lock_file::{LockFile, Locked},
    tree::{Call, Module, ModuleId, Origin, Role, Root, Tree},
};

pub struct RootView<'a> {
    /// As the root's engine sees them.
    pub facts: Facts<'a>,
    pub root: &'a Root,
    pub module: &'a Module,
    pub closure: Closure<'a>,
    /// What the root needs once it is upgraded. Unresolved names are left out.
    pub needs: Needs<'a>,
    /// If false, all its code was read, which saves walking its modules.
    may_have_gap: bool,
}

pub struct Analysis<'a> {
    pub tree: &'a Tree,
    pub inputs: Inputs<'a>,
    pub resolution: Resolution<'a>,
    pub roots: Vec<RootView<'a>>,
    pub libraries: Vec<RootView<'a>>,
    /// The roots elsewhere in the repository that were read.
    pub around: Vec<RootView<'a>>,
    today: Arc<NeedsIndex<'a>>,
    /// For each module, whether a name in it or below lacks a source that it needs.
    lacks_source: Vec<bool>,
}

impl<'a> Analysis<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let tree = inputs.tree;
        let resolution = Resolution::new(inputs);
        let upgraded = NeedsIndex::new(tree, |User { module, name, requirement }| match tree[module].origin {
            Origin::Own => Some(resolution.choice(module, name)?.address.clone()),
            _ => Some(requirement.address_today(name, tree[module].engine)),
        });
        let today = NeedsIndex::new(tree, |user| {
            let facts = inputs.of(user.module);
            let right = unwritten_source(inputs, &resolution, user).cloned();
            let address = right.unwrap_or_else(|| user.requirement.address_today(user.name, facts.engine));
            (!facts.is_overridden(&address)).then_some(address)
        });
        let lacks_source = at_or_below(tree, |id, _| {
            users(id, tree).any(|user| unwritten_source(inputs, &resolution, user).is_some())
        });
        let is_unread =
            |call: &Call| !call.is_read_in(None) || call.targets.iter().any(|target| target.callee.is_err());
        let has_gap = at_or_below(tree, |_, module| module.is_broken() || module.all_calls().any(is_unread));
        let view = |root: &'a Root| {
            let closure = Closure::of(tree, root);
            let needs = upgraded.needs(&closure);
            let may_have_gap = closure.tops().any(|top| has_gap[top.index()]);
            RootView { facts: inputs.on(root.engine), root, module: &tree[root.module], closure, needs, may_have_gap }
        };
        let views = |role| parallel::map(tree.all_roots().filter(|root| root.role == role), view);
        let [roots, libraries, around] = [Role::Root, Role::Library, Role::Around].map(views);
        Self { tree, inputs, resolution, roots, libraries, around, today, lacks_source }
    }

    /// Whether all the code under PATH, and all that it calls, was read.
    pub fn is_complete(&self) -> bool {
        self.under_path().all(RootView::is_complete)
    }

    /// What `init` asks for in a root as its code stands, which leaves out `dev_overrides`. A name whose implied source
    /// is wrong counts with the right one.
    pub fn needs_today(&self, view: &RootView<'a>) -> Needs<'a> {
        self.today.needs(&view.closure)
    }

    /// The names that `needs_today` counts with another source than `init` would, each with that source.
    pub fn unwritten_sources(&self, view: &RootView) -> Vec<(User<'a>, &Address)> {
        if !view.closure.tops().any(|top| self.lacks_source[top.index()]) {
            return Vec::new();
        }
        let all = view.closure.iter().flat_map(|&id| users(id, self.tree));
        all.filter_map(|user| Some((user, unwritten_source(self.inputs, &self.resolution, user)?))).collect()
    }

    /// The roots and the libraries.
    pub fn under_path(&self) -> impl Iterator<Item = &RootView<'a>> {
        self.roots.iter().chain(&self.libraries)
    }
}

/// The right source of a name that has none written, if the implied `hashicorp/NAME` will not do.
fn unwritten_source<'r>(inputs: Inputs, resolution: &'r Resolution, user: User) -> Option<&'r Address> {
    if user.requirement.is_explicit {
        return None;
    }
    let facts = inputs.of(user.module);
    let implied = Address::implied(user.name, facts.engine);
    let still_works = || facts.catalogue().new_address(&implied).is_some() && facts.policy.map.get(user.name).is_none();
    let right = &resolution.choice(user.module, user.name)?.address;
    (*right != implied && !still_works()).then_some(right)
}

fn users<'a>(module: ModuleId, tree: &'a Tree) -> impl Iterator<Item = User<'a>> {
    tree[module].requirements.iter().map(move |(name, requirement)| User { module, name, requirement })
}

impl<'a> RootView<'a> {
    /// Whether its lock file and all its code that is on the disk could be read.
    pub fn is_readable(&self) -> bool {
        self.root.lock.as_ref().is_none_or(|lock| lock.file.is_some())
            && !(self.may_have_gap && self.modules().any(Module::is_broken))
    }

    /// Whether all the code that it runs was read.
    pub fn is_complete(&self) -> bool {
        let is_all_read =
            || !self.modules().any(Module::is_broken) && self.calls().all(|call| call.is_read_in(self.root.id));
        !self.module.is_partial() && (!self.may_have_gap || is_all_read())
    }

    /// Every call that it or its tests make, at any depth.
    pub fn calls(&self) -> impl Iterator<Item = &'a Call> {
        self.modules().flat_map(|module| &module.calls).chain(&self.module.test_calls)
    }

    /// Moves each finding inside a remote module to this root's own calls that lead there.
    pub fn relocate(&self, findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
        let entries = &self.facts.tree.remote_calls;
        let relocate = |finding| match entries.is_inside(&finding) {
            true => entries.relocate(finding, Some(&self.closure)),
            false => vec![finding],
        };
        findings.into_iter().flat_map(relocate).collect()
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
        let is_same_provider =
            |old: &Address| old == address || (old.kind == address.kind && !self.needs.contains_key(old));
        let locked = self.root.lock_file().into_iter().flat_map(|lock| &lock.providers);
        let installed = self
            .root
            .earlier_init
            .providers
            .iter()
            .filter(|plugin| plugin.kind == address.kind && plugin.address.as_ref().is_none_or(is_same_provider));
        // `init` left older plugins behind, and ran the newest that met the constraints.
        let allowed = |version: &Version| self.needs.get(address).is_none_or(|need| need.constraint.allows(version));
        self.locked(address)
            .or_else(|| locked.filter(|(old, _)| is_same_provider(old)).map(|(_, locked)| &locked.version).max())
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
