//! One pass over the evidence: up from what callees declare, then down from the callers.

use std::collections::HashMap;

use super::{
    conflicts,
    conflicts::Claims,
    defaults::Defaults,
    graph::Graph,
    meaning::{Choice, Evidence, Meaning},
};
use crate::{
    model::{
        address::{Address, Name},
        finding::Finding,
    },
    plan::facts::known::Facts,
    syntax::state::StateProvider,
    tree::{Origin, Root},
};

pub struct Pass<'r, 'a> {
    facts: Facts<'a>,
    graph: &'r Graph<'a>,
    /// For each node, the source that the code declares or that an earlier pass chose.
    known: &'r [Option<Choice>],
    defaults: &'r Defaults<'a>,
    /// What each node and its callees declare.
    below: Vec<Claims>,
    meanings: Vec<Meaning>,
    /// The node that each known meaning came from.
    origins: Vec<usize>,
    decided: HashMap<(usize, &'a Name), Option<Choice>>,
    conflicts: Vec<Finding>,
}

impl<'r, 'a> Pass<'r, 'a> {
    pub fn run(
        facts: Facts<'a>,
        graph: &'r Graph<'a>,
        known: &'r [Option<Choice>],
        defaults: &'r Defaults<'a>,
    ) -> (Vec<Meaning>, Vec<Finding>) {
        let count = graph.nodes.len();
        let mut pass = Self {
            facts,
            graph,
            known,
            defaults,
            below: Vec::with_capacity(count),
            meanings: vec![Meaning::Unused; count],
            origins: (0..count).collect(),
            decided: HashMap::new(),
            conflicts: Vec::new(),
        };
        for node in 0..count {
            let claims = pass.declared_below(node);
            pass.below.push(claims);
        }
        for node in (0..count).rev() {
            pass.meanings[node] = pass.decide(node);
            pass.compare_with_callers(node);
        }
        pass.conflicts.extend(conflicts::by_type(facts, graph, known, &mut pass.meanings));
        (pass.meanings, pass.conflicts)
    }

    fn mapped(&self, index: usize) -> Option<Address> {
        let node = &self.graph.nodes[index];
        // `--map` does not apply to a name that only passes through.
        node.requirement?;
        let address = self.facts.policy.map.get(node.name)?;
        Some(self.facts.after_move(address.clone()))
    }

    fn declared_below(&self, index: usize) -> Claims {
        let node = &self.graph.nodes[index];
        if let Some(choice) = &self.known[index] {
            return Claims::from([(choice.address.clone(), index)]);
        }
        let mut claims: Claims = self.mapped(index).map(|address| (address, index)).into_iter().collect();
        for &callee in &node.callees {
            // A child's `google` says nothing about the `google-beta` that it is handed.
            let is_renamed = self.graph.nodes[callee].name != node.name;
            for (address, &origin) in
                self.below[callee].iter().filter(|(address, _)| !is_renamed || address.kind == *node.name)
            {
                claims.entry(address.clone()).or_insert(origin);
            }
        }
        claims
    }

    fn decide(&mut self, index: usize) -> Meaning {
        let node = &self.graph.nodes[index];
        if let Some(choice) = &self.known[index] {
            return Meaning::Known(choice.clone());
        }
        if node.requirement.is_some_and(|requirement| requirement.has_invalid_source) {
            return Meaning::Blocked;
        }
        let mut claims = self.below[index].clone();
        let mut evidence = (!claims.is_empty()).then_some(Evidence::Callee);
        for caller in node.callers.iter().filter(|edge| !edge.from_example).map(|edge| edge.other) {
            let above = &self.graph.nodes[caller];
            match &self.meanings[caller] {
                Meaning::Known(choice) => {
                    claims.entry(choice.address.clone()).or_insert(self.origins[caller]);
                    evidence = match choice.evidence {
                        _ if above.requirement.is_some() => Some(Evidence::Caller),
                        Evidence::Callee => evidence.or(Some(Evidence::Caller)),
                        passed_on => Some(passed_on),
                    };
                }
                Meaning::Blocked => return Meaning::Blocked,
                Meaning::Unresolved if above.name != node.name => return Meaning::Blocked,
                Meaning::Unresolved | Meaning::Unused => {}
            }
        }
        // A caller that says nothing still runs this module, and must not get another root's fork.
        let indifferent =
            node.callers.iter().find(|edge| !edge.from_example && self.meanings[edge.other] == Meaning::Unused);
        if let Some(indifferent) = indifferent
            && let Some((theirs, _)) = claims.first_key_value()
            && self.mapped(index).is_none()
            && let Some(default) = self.default_choice(index).map(|choice| self.facts.after_move(choice.address))
        {
            let current = |address: &Address| {
                self.facts.catalogue().new_address(address).unwrap_or(address.rehosted(self.facts.engine))
            };
            if current(&default) != current(theirs) {
                claims.insert(default, indifferent.other);
            }
        }
        if claims.len() > 1 && self.facts.tree[node.module].origin == Origin::Fetched {
            // Each root has a copy of its own, so only a caller that disagrees with the module itself has a conflict.
            let implied =
                Choice { address: Address::implied(node.name, self.facts.engine), evidence: Evidence::Implied };
            return if node.requirement.is_some() { Meaning::Known(implied) } else { Meaning::Unused };
        }
        if claims.len() > 1 {
            self.add_conflict(index, &claims);
            return Meaning::Blocked;
        }
        if let (Some((address, origin)), Some(evidence)) = (claims.pop_first(), evidence) {
            self.origins[index] = origin;
            return Meaning::Known(Choice {
                address,
                evidence: if self.mapped(index).is_some() { Evidence::Map } else { evidence },
            });
        }
        let recorded = self.facts.tree.root_in(node.module).and_then(|root| recorded(self.facts, root, node.name));
        match recorded.or_else(|| node.requirement.and_then(|_| self.default_choice(index))) {
            Some(choice) if self.is_contradicted(index, &choice.address) => Meaning::Blocked,
            Some(choice) => Meaning::Known(Choice { address: self.facts.after_move(choice.address), ..choice }),
            None if node.requirement.is_some() => Meaning::Unresolved,
            None => Meaning::Unused,
        }
    }

    /// Whether a file that could not be read, in a connected module, seems to give the name another source.
    fn is_contradicted(&self, index: usize, address: &Address) -> bool {
        let mut possible_sources =
            self.graph.possible_sources(index).filter(|other| other.kind == address.kind).peekable();
        possible_sources.peek().is_some() && possible_sources.all(|other| other.rehosted(self.facts.engine) != *address)
    }

    fn default_choice(&mut self, index: usize) -> Option<Choice> {
        let graph = self.graph;
        let tree = self.facts.tree;
        let node = &graph.nodes[index];
        let decide = || {
            let outermost = graph.outermost(index);
            let may_run_on_implied = || {
                let mut roots = outermost.iter().flat_map(|&top| tree.root_in(graph.nodes[top].module));
                roots.any(|root| root.has_unread_state() && !tree.is_from_before_0_13(root))
            };
            self.defaults.choose(
                node.name,
                &|| outermost.iter().map(|&top| graph.constraint_below(top)).collect(),
                &may_run_on_implied,
            )
        };
        let choice = self.decided.entry(graph.group(index)).or_insert_with(decide).clone();
        // Code that we cannot change goes on working at an address that has moved.
        let implied = Address::implied(node.name, self.facts.engine);
        if tree[node.module].origin != Origin::Own && self.facts.catalogue().new_address(&implied).is_some() {
            return Some(Choice { address: implied, evidence: Evidence::Implied });
        }
        // As a last resort, a name means what the callees that it is handed to call it.
        choice.or_else(|| {
            let mut handed_as = node.callees.iter().flat_map(|&callee| self.below[callee].keys());
            let first = handed_as.next()?;
            handed_as.all(|other| other == first).then(|| Choice { address: first.clone(), evidence: Evidence::Callee })
        })
    }

    /// A conflict outside PATH is reported only if it is about a name that the code under PATH uses.
    fn add_conflict(&mut self, index: usize, claims: &Claims) {
        let node = &self.graph.nodes[index];
        let tree = self.facts.tree;
        if tree[node.module].is_concerned()
            || tree.modules().any(|(_, module)| module.requirements.contains_key(node.name))
        {
            self.conflicts.push(conflicts::by_name(self.facts, self.graph, index, claims));
        }
    }

    /// Finds the disagreements that no module lies between.
    fn compare_with_callers(&mut self, index: usize) {
        let Some(own) = self.meanings[index].choice().cloned() else { return };
        for caller in self.graph.nodes[index].callers.iter().map(|edge| edge.other) {
            if let Some(theirs) = self.meanings[caller].choice().filter(|theirs| theirs.address != own.address) {
                let claims =
                    Claims::from([(theirs.address.clone(), self.origins[caller]), (own.address.clone(), index)]);
                self.add_conflict(index, &claims);
            }
        }
    }
}

/// The full address that a root's lock file or states hold for `name`.
pub fn recorded(facts: Facts, root: &Root, name: &Name) -> Option<Choice> {
    let module = &facts.tree[root.module];
    let pick = |addresses: &mut dyn Iterator<Item = &Address>, evidence| {
        let is_claimed = |address: &Address| {
            module
                .requirements
                .values()
                .any(|requirement| requirement.declared.as_ref().is_some_and(|declared| declared.address == *address))
        };
        let mut found: Vec<_> = addresses
            .filter(|address| address.kind == *name && !address.is_legacy())
            .map(|address| address.rehosted(facts.engine))
            .filter(|address| !is_claimed(address))
            .collect();
        found.sort();
        found.dedup();
        // Of several, the implied one is what this name means today.
        let address = found.iter().find(|address| address.is_hashicorp() || found.len() == 1)?.clone();
        Some(Choice { address, evidence })
    };
    let mut stored = root.summaries().flat_map(|summary| summary.providers.keys()).filter_map(|stored| match stored {
        StateProvider::Full(address) => Some(address),
        StateProvider::Bare(_) => None,
    });
    pick(&mut root.lock_file().into_iter().flat_map(|lock| lock.providers.keys()), Evidence::Lock)
        .or_else(|| pick(&mut stored, Evidence::State))
}
