//! Which roots each constraint on one provider holds for. A module is there once, however many roots lie above it, and
//! what is asked of it goes up or down the calls in one pass.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::site::{Site, SiteId, Sites};
use crate::{
    model::address::{Address, Name},
    os::paths,
    plan::analysis::{Need, RootView},
    tree::{Bound, ModuleId, Requirement, Tree},
};

/// The sites of a called module, or those that a root has for itself.
#[derive(Default)]
struct Node {
    sites: Vec<SiteId>,
    /// Those that only the other engine reads, in twin files. They follow, and hold nothing back.
    twins: Vec<SiteId>,
    /// Each comes before this one.
    callees: Vec<usize>,
}

#[derive(Default)]
pub struct ConstraintGraph<'a> {
    sites: Sites<'a>,
    nodes: Vec<Node>,
    of_module: HashMap<ModuleId, usize>,
    /// The node of each root, by its number.
    of_root: Vec<usize>,
    in_called_module: HashSet<SiteId>,
}

/// For each site, some roots that stand for all that it holds for, and some for those that only its twin does.
pub struct Readers {
    pub users: Vec<Vec<usize>>,
    pub followers: Vec<Vec<usize>>,
}

impl<'a> ConstraintGraph<'a> {
    pub fn sites(&self) -> &[Site<'a>] {
        &self.sites.list
    }

    /// Adds the next root, and returns the sites that stand in it. `differs` is by module.
    pub fn add_root(
        &mut self,
        view: &RootView<'a>,
        address: &Address,
        need: &Need<'a>,
        differs: &[bool],
    ) -> Vec<SiteId> {
        let tree = view.facts.tree;
        let mut node = Node::default();
        self.add_sites(&mut node, tree, view.root.module, address, need);
        let own = [&node.sites[..], &node.twins].concat();
        if view.closure.tops().any(|top| differs[top.index()]) {
            view.closure[1..].iter().for_each(|&module| self.add_sites(&mut node, tree, module, address, need));
        } else {
            let below = view.module.callees().chain(view.closure.tops().skip(1));
            node.callees = below.map(|module| self.module(tree, module, address, need)).collect();
        }
        self.of_root.push(self.nodes.len());
        self.nodes.push(node);
        own
    }

    /// The search has its own stack, since a chain of calls may be long.
    fn module(&mut self, tree: &'a Tree, top: ModuleId, address: &Address, need: &Need<'a>) -> usize {
        let mut stack = vec![(top, false)];
        while let Some((module, has_callees)) = stack.pop() {
            if self.of_module.contains_key(&module) {
                continue;
            }
            if !has_callees {
                stack.push((module, true));
                stack.extend(tree[module].callees().map(|callee| (callee, false)));
                continue;
            }
            let callees = tree[module].callees().map(|callee| self.of_module[&callee]).collect();
            let mut node = Node { callees, ..Node::default() };
            self.add_sites(&mut node, tree, module, address, need);
            self.in_called_module.extend(node.sites.iter().chain(&node.twins));
            self.of_module.insert(module, self.nodes.len());
            self.nodes.push(node);
        }
        self.of_module[&top]
    }

    fn add_sites(&mut self, node: &mut Node, tree: &'a Tree, module: ModuleId, address: &Address, need: &Need<'a>) {
        for user in need.users.in_module(module) {
            let twins = twin_bounds(tree, module, address).map(|(twin, bound)| Site::new(tree, twin, bound));
            node.twins.extend(twins.filter(|site| site.frozen.is_none()).map(|site| self.sites.add(site)));
            node.sites
                .extend(user.requirement.bounds.iter().map(|bound| self.sites.add(Site::new(tree, module, bound))));
        }
    }

    /// Whether a site is also part of a module that some root calls.
    pub fn is_called(&self, site: SiteId) -> bool {
        self.in_called_module.contains(&site)
    }

    /// For each root, the sites that hold for it and that have a `key`. Of those with the same key, the nearest stands
    /// for all.
    pub fn by_root<K: Ord + Clone>(&self, key: impl Fn(SiteId) -> Option<K>) -> Vec<Vec<SiteId>> {
        let mut found: Vec<BTreeMap<K, SiteId>> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let own = node.sites.iter().filter_map(|&site| Some((key(site)?, site)));
            let below = node.callees.iter().flat_map(|&callee| &found[callee]).map(|(key, &site)| (key.clone(), site));
            let mut here = BTreeMap::new();
            own.chain(below).for_each(|(key, site)| _ = here.entry(key).or_insert(site));
            found.push(here);
        }
        self.of_root.iter().map(|&node| found[node].values().copied().collect()).collect()
    }

    /// Of the roots with the same `key`, the first stands for all.
    pub fn readers<K: Ord + Clone>(&self, key: impl Fn(usize) -> K) -> Readers {
        let mut above = vec![BTreeMap::<K, usize>::new(); self.nodes.len()];
        self.of_root.iter().enumerate().for_each(|(root, &node)| _ = above[node].insert(key(root), root));
        let mut readers =
            Readers { users: vec![Vec::new(); self.sites().len()], followers: vec![Vec::new(); self.sites().len()] };
        for (number, node) in self.nodes.iter().enumerate().rev() {
            let roots = std::mem::take(&mut above[number]);
            node.sites.iter().for_each(|&site| readers.users[site].extend(roots.values()));
            node.twins.iter().for_each(|&site| readers.followers[site].extend(roots.values()));
            for (&callee, (key, &root)) in
                node.callees.iter().flat_map(|callee| roots.iter().map(move |root| (callee, root)))
            {
                above[callee].entry(key.clone()).and_modify(|first| *first = root.min(*first)).or_insert(root);
            }
        }
        readers.users.iter_mut().chain(&mut readers.followers).for_each(|roots| roots.sort_unstable());
        readers
    }
}

/// The constraints on `address` in the files of a module that only the other engine reads.
fn twin_bounds<'a>(tree: &'a Tree, module: ModuleId, address: &Address) -> impl Iterator<Item = (ModuleId, &'a Bound)> {
    tree[module].other_reading.into_iter().flat_map(move |id| {
        let twin = &tree[id];
        let is_same = |(name, requirement): &(&Name, &Requirement)| {
            requirement.address_today(name, twin.engine).rehosted(twin.engine) == address.rehosted(twin.engine)
        };
        let bounds: Vec<_> =
            twin.requirements.iter().filter(is_same).flat_map(|(_, requirement)| &requirement.bounds).collect();
        let is_unshared =
            |bound: &&Bound| twin.text.unshared.iter().any(|name| bound.at.path == paths::shown_in(&twin.path, name));
        bounds.into_iter().filter(is_unshared).map(move |bound| (id, bound))
    })
}
