//! Local names as a graph: one node for each name that a module uses or passes through,
//! and one edge wherever a call makes two of them mean the same provider.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::{
    model::{
        address::{Address, Name},
        constraint::Constraint,
        engine::Engine,
    },
    tree::{ModuleId, Origin, Requirement, Tree},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub other: usize,
    /// The caller is an example that lies inside the module it calls.
    pub from_example: bool,
}

pub struct Node<'a> {
    pub module: ModuleId,
    pub name: &'a Name,
    /// `None` if the name only passes through.
    pub requirement: Option<&'a Requirement>,
    pub callers: Vec<Edge>,
    pub callees: Vec<usize>,
}

pub struct Graph<'a> {
    /// Every node comes after its callees.
    pub nodes: Vec<Node<'a>>,
    by_module: Vec<BTreeMap<&'a Name, usize>>,
    /// Modules that calls connect share a number.
    groups: Vec<usize>,
    /// The nodes of each group and name that no caller of that name leads to.
    outermost: HashMap<(usize, &'a Name), Vec<usize>>,
    /// The addresses seen in each group's unreadable files.
    possible_sources: HashMap<usize, Vec<&'a Address>>,
}

impl<'a> Graph<'a> {
    pub fn new(tree: &'a Tree, engine: Engine) -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            by_module: vec![BTreeMap::new(); tree.by_index().len()],
            groups: groups(tree),
            outermost: HashMap::new(),
            possible_sources: HashMap::new(),
        };
        for &id in tree.callers_first.iter().rev().filter(|&&id| tree[id].engine == engine) {
            let module = &tree[id];
            for (name, requirement) in &module.requirements {
                let node = graph.node(id, name);
                graph.nodes[node].requirement = Some(requirement);
            }
            for address in &module.flaws.possible_sources {
                graph.possible_sources.entry(graph.groups[id.index()]).or_default().push(address);
            }
            let mut linked = HashSet::new();
            for (call, callee) in module.calls.iter().flat_map(|call| call.callees().map(move |callee| (call, callee)))
            {
                let from_example = tree[callee].contains(&module.dir);
                for (inner, below) in graph.by_module[callee.index()].clone() {
                    let handed = call.passed_providers.iter().filter(|(child, ..)| child == inner);
                    let mut outer: Vec<_> = handed.map(|(_, parent, _)| parent).collect();
                    if outer.is_empty() {
                        outer.push(inner);
                    }
                    for name in outer {
                        let above = graph.node(id, name);
                        if linked.insert((above, below)) {
                            graph.nodes[above].callees.push(below);
                            graph.nodes[below].callers.push(Edge { other: above, from_example });
                        }
                    }
                }
            }
        }
        for (index, node) in graph.nodes.iter().enumerate() {
            if node.callers.iter().all(|edge| graph.nodes[edge.other].name != node.name) {
                graph.outermost.entry((graph.groups[node.module.index()], node.name)).or_default().push(index);
            }
        }
        graph
    }

    fn node(&mut self, module: ModuleId, name: &'a Name) -> usize {
        *self.by_module[module.index()].entry(name).or_insert_with(|| {
            self.nodes.push(Node { module, name, requirement: None, callers: Vec::new(), callees: Vec::new() });
            self.nodes.len() - 1
        })
    }

    pub fn find(&self, module: ModuleId, name: &Name) -> Option<usize> {
        self.by_module[module.index()].get(name).copied()
    }

    pub fn in_module(&self, module: ModuleId) -> impl Iterator<Item = usize> {
        self.by_module[module.index()].values().copied()
    }

    pub fn group(&self, node: usize) -> (usize, &'a Name) {
        (self.groups[self.nodes[node].module.index()], self.nodes[node].name)
    }

    pub fn possible_sources(&self, node: usize) -> impl Iterator<Item = &'a Address> {
        self.possible_sources.get(&self.group(node).0).into_iter().flatten().copied()
    }

    /// The outermost nodes of this name among the modules connected with `node`.
    pub fn outermost(&self, node: usize) -> &[usize] {
        self.outermost.get(&self.group(node)).map_or(&[], Vec::as_slice)
    }

    /// All the terms that `top` and the nodes below it put on their provider.
    pub fn constraint_below(&self, top: usize) -> Constraint {
        let mut queue = vec![top];
        let mut seen = HashSet::new();
        let mut bounds = Vec::new();
        while let Some(node) = queue.pop().map(|index| &self.nodes[index]) {
            bounds.extend(node.requirement.iter().flat_map(|requirement| &requirement.bounds));
            queue.extend(node.callees.iter().filter(|&&callee| seen.insert(callee)));
        }
        bounds.into_iter().map(|bound| &bound.constraint).collect()
    }
}

/// Numbers the connected modules alike, by union-find.
fn groups(tree: &Tree) -> Vec<usize> {
    fn representative(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }
    let mut parents: Vec<usize> = (0..tree.by_index().len()).collect();
    let mut first_in = HashMap::new();
    for (id, module) in tree.all_modules() {
        // The units of one module must come to the same text for it.
        if module.unit.is_some() && module.origin == Origin::Own {
            let first = *first_in.entry((&module.dir, module.engine)).or_insert(id.index());
            let joined = representative(&mut parents, id.index());
            parents[joined] = representative(&mut parents, first);
        }
        // Roots that call one published module have nothing to do with each other.
        for callee in module.callees().filter(|&callee| tree[callee].origin != Origin::Fetched) {
            let joined = representative(&mut parents, id.index());
            parents[joined] = representative(&mut parents, callee.index());
        }
    }
    (0..tree.by_index().len()).map(|index| representative(&mut parents, index)).collect()
}
