//! What a root needs of each provider. What a module needs with all below it is worked out once, and shared by the
//! roots above it. Only a message that lists every place walks a root's modules.

use std::{
    collections::BTreeMap,
    ops::Deref,
    sync::{Arc, OnceLock},
};

use crate::{
    model::{
        address::{Address, Name},
        constraint::Constraint,
        location::Location,
        words::listed,
    },
    tree::{Bound, Call, Module, ModuleId, Requirement, Root, Tree},
};

/// A root's module and every one that it or its tests reach, nearest first. They are listed when first asked for.
#[derive(Clone)]
pub struct Closure<'a> {
    tree: &'a Tree,
    root: &'a Root,
    list: Arc<OnceLock<Vec<ModuleId>>>,
}

impl<'a> Closure<'a> {
    pub fn of(tree: &'a Tree, root: &'a Root) -> Self {
        Self { tree, root, list: Arc::default() }
    }

    /// The root's module, and those that its tests run.
    pub fn tops(&self) -> impl Iterator<Item = ModuleId> {
        let tested = self.tree[self.root.module].test_calls.iter().flat_map(|call| call.callees_in(self.root.id));
        [self.root.module].into_iter().chain(tested)
    }
}

impl Deref for Closure<'_> {
    type Target = [ModuleId];

    fn deref(&self) -> &[ModuleId] {
        self.list.get_or_init(|| self.tree.closure(self.root))
    }
}

/// For each module, whether `predicate` holds for it or for any that it calls, in any root.
pub fn at_or_below(tree: &Tree, predicate: impl Fn(ModuleId, &Module) -> bool) -> Vec<bool> {
    let mut found = vec![false; tree.by_index().len()];
    for &id in tree.callers_first.iter().rev() {
        found[id.index()] = predicate(id, &tree[id]) || tree[id].callees().any(|callee| found[callee.index()]);
    }
    found
}

/// For each module, whether what lies below it may differ with the root.
pub fn differ_by_root(tree: &Tree) -> Vec<bool> {
    let has_target_for_one_root = |call: &Call| call.targets.iter().any(|target| target.root.is_some());
    at_or_below(tree, |_, module| module.calls.iter().any(has_target_for_one_root))
}

/// One module's local name for a provider.
#[derive(Clone, Copy)]
pub struct User<'a> {
    pub module: ModuleId,
    pub name: &'a Name,
    pub requirement: &'a Requirement,
}

/// The nearest place of some kind, and how many calls down it is.
type Nearest<T> = Option<(usize, T)>;

/// What some modules ask of one provider.
#[derive(Clone, Default)]
struct Demand<'a> {
    mention: Nearest<&'a Location>,
    declaration: Nearest<&'a Location>,
    bound: Nearest<&'a Location>,
    constraint: Constraint,
    unchangeable: Constraint,
}

impl<'a> Demand<'a> {
    fn of(requirement: &'a Requirement, module: &Module) -> Self {
        let constraint: Constraint = requirement.bounds.iter().map(|bound| &bound.constraint).collect();
        Self {
            mention: Some((0, requirement.at())),
            declaration: requirement.declared.as_ref().map(|declared| (0, &declared.at)),
            bound: requirement.bounds.first().map(|bound| (0, &bound.at)),
            unchangeable: if module.origin.is_writable() { Constraint::default() } else { constraint.clone() },
            constraint,
        }
    }

    fn add(&mut self, other: &Self, depth: usize) {
        let places = [
            (&mut self.mention, other.mention),
            (&mut self.declaration, other.declaration),
            (&mut self.bound, other.bound),
        ];
        for (known, added) in places {
            let added = added.map(|(below, at)| (below + depth, at));
            *known = [*known, added].into_iter().flatten().min_by_key(|(depth, _)| *depth);
        }
        for term in other.constraint.terms() {
            self.constraint.add(term);
        }
        for term in other.unchangeable.terms() {
            self.unchangeable.add(term);
        }
    }
}

type Demands<'a> = BTreeMap<Address, Demand<'a>>;

fn add<'a>(demands: &mut Demands<'a>, address: &Address, demand: &Demand<'a>, depth: usize) {
    match demands.get_mut(address) {
        Some(known) => known.add(demand, depth),
        None => demands.entry(address.clone()).or_default().add(demand, depth),
    }
}

/// What every module needs, given the source of each local name.
pub struct NeedsIndex<'a> {
    tree: &'a Tree,
    /// The names that each module itself uses.
    own: Vec<Vec<(Address, User<'a>)>>,
    /// For each module that is called, what it and all the modules below it need.
    below: Vec<Demands<'a>>,
    differs_by_root: Vec<bool>,
}

impl<'a> NeedsIndex<'a> {
    pub fn new(tree: &'a Tree, source: impl Fn(User<'a>) -> Option<Address>) -> Arc<Self> {
        let count = tree.by_index().len();
        let mut index = Self {
            tree,
            own: vec![Vec::new(); count],
            below: vec![Demands::new(); count],
            differs_by_root: differ_by_root(tree),
        };
        let mut is_called = vec![false; count];
        for callee in tree.all_modules().flat_map(|(_, module)| module.callees()) {
            is_called[callee.index()] = true;
        }
        for &module in tree.callers_first.iter().rev() {
            let users = tree[module].requirements.iter().map(|(name, requirement)| User { module, name, requirement });
            let sourced = users.filter_map(|user| Some((source(user).filter(|address| !address.is_builtin())?, user)));
            index.own[module.index()] = sourced.collect();
            if is_called[module.index()] && !index.differs_by_root[module.index()] {
                let mut demands = Demands::new();
                index.add_with_callees(&mut demands, module);
                index.below[module.index()] = demands;
            }
        }
        Arc::new(index)
    }

    fn add_own(&self, demands: &mut Demands<'a>, module: ModuleId) {
        for (address, user) in &self.own[module.index()] {
            add(demands, address, &Demand::of(user.requirement, &self.tree[module]), 0);
        }
    }

    fn add_with_callees(&self, demands: &mut Demands<'a>, module: ModuleId) {
        self.add_own(demands, module);
        for (address, demand) in self.tree[module].callees().flat_map(|callee| &self.below[callee.index()]) {
            add(demands, address, demand, 1);
        }
    }

    pub fn needs(self: &Arc<Self>, closure: &Closure<'a>) -> Needs<'a> {
        let mut demands = Demands::new();
        if closure.tops().any(|top| self.differs_by_root[top.index()]) {
            for &module in closure.iter() {
                self.add_own(&mut demands, module);
            }
        } else {
            closure.tops().for_each(|top| self.add_with_callees(&mut demands, top));
        }
        let need = |(address, demand): (Address, Demand<'a>)| {
            let at = demand.mention?.1;
            let need = Need {
                users: Users { index: self.clone(), closure: closure.clone(), address: address.clone() },
                constraint: demand.constraint,
                unchangeable: demand.unchangeable,
                at,
                declared_at: demand.declaration.map_or(at, |(_, at)| at),
                constrained_at: demand.bound.map_or(at, |(_, at)| at),
            };
            Some((address, need))
        };
        demands.into_iter().filter_map(need).collect()
    }
}

/// The names that one provider has in the modules of one root. The root's own comes first.
#[derive(Clone)]
pub struct Users<'a> {
    index: Arc<NeedsIndex<'a>>,
    closure: Closure<'a>,
    address: Address,
}

impl<'a> Users<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &User<'a>> {
        self.closure.iter().flat_map(|&module| self.in_module(module))
    }

    pub fn in_module(&self, module: ModuleId) -> impl Iterator<Item = &User<'a>> {
        self.index.own[module.index()].iter().filter(|(address, _)| *address == self.address).map(|(_, user)| user)
    }

    pub fn bounds(&self) -> impl Iterator<Item = &'a Bound> {
        self.iter().flat_map(|user| &user.requirement.bounds)
    }

    /// `` `~> 3.0` (versions.tf:4), `>= 5.0` (vpc/versions.tf:6) ``
    pub fn describe_bounds(&self) -> String {
        listed(self.bounds().map(|bound| format!("`{}` ({})", bound.text, bound.at)))
    }
}

/// One provider, as all the modules of one root ask for it.
pub struct Need<'a> {
    pub users: Users<'a>,
    pub constraint: Constraint,
    /// The part of it that is written in modules which provup may not write.
    pub unchangeable: Constraint,
    at: &'a Location,
    declared_at: &'a Location,
    constrained_at: &'a Location,
}

impl<'a> Need<'a> {
    /// The first mention.
    pub fn at(&self) -> &'a Location {
        self.at
    }

    /// The first source, or else the first mention.
    pub fn declared_at(&self) -> &'a Location {
        self.declared_at
    }

    /// The first constraint, or else the first mention.
    pub fn constrained_at(&self) -> &'a Location {
        self.constrained_at
    }

    pub fn describe_bounds(&self) -> String {
        self.users.describe_bounds()
    }
}

pub type Needs<'a> = BTreeMap<Address, Need<'a>>;
