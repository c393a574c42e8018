//! Connected modules that mean different providers by one name or one type.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    graph::Graph,
    meaning::{Choice, Meaning},
};
use crate::{
    model::{
        address::{Address, Name},
        finding::{Finding, Label},
        location::Location,
        rule::Rule,
    },
    plan::facts::known::Facts,
};

/// The addresses that a name is said to mean, each with the first node that says so.
pub type Claims = BTreeMap<Address, usize>;

fn place(facts: Facts, graph: &Graph, index: usize) -> Location {
    let node = &graph.nodes[index];
    match node.requirement {
        Some(requirement) => requirement.declared.as_ref().map_or(requirement.at(), |declared| &declared.at).clone(),
        None => Location::whole(facts.tree[node.module].path.clone()),
    }
}

fn describe(facts: Facts, graph: &Graph, claims: &Claims) -> String {
    let claim = |(address, &origin)| format!("{} in {}", facts.short(address), place(facts, graph, origin));
    claims.iter().map(claim).collect::<Vec<_>>().join(", but ")
}

fn labels(facts: Facts, graph: &Graph, claims: &Claims) -> Vec<Label> {
    let label =
        |(address, &origin)| Label { at: place(facts, graph, origin), text: format!("means {}", facts.short(address)) };
    claims.iter().map(label).collect()
}

pub fn by_name(facts: Facts, graph: &Graph, index: usize, claims: &Claims) -> Finding {
    let node = &graph.nodes[index];
    let origins = claims.values().copied().rev();
    let shown =
        [index].into_iter().chain(origins).find(|&node| graph.nodes[node].requirement.is_some()).unwrap_or(index);
    let module = &facts.tree[node.module].path;
    let message = format!(
        "modules that meet in {module} mean different providers by `{}`: {}",
        node.name,
        describe(facts, graph, claims)
    );
    let handed = node.callers.iter().map(|edge| &graph.nodes[edge.other]).find(|caller| caller.name != node.name);
    let help = match handed {
        Some(caller) => format!(
            "a `providers` map in {} hands it `{}`, and 1.x needs both sides to be one provider: hand it the same one in every call",
            facts.tree[caller.module].path, caller.name
        ),
        None => "settle on one with `provup upgrade --move OLD=NEW`, or give them different local names and a `providers` map".to_owned(),
    };
    Finding::new(Rule::ConflictingSource, place(facts, graph, shown), message, help)
        .with_labels(labels(facts, graph, claims))
}

/// Finds roots in which two names mean different providers of one type, and withholds the sources not
/// yet written. A module that declares both side by side shows that both are meant.
pub fn by_type(facts: Facts, graph: &Graph, known: &[Option<Choice>], meanings: &mut [Meaning]) -> Vec<Finding> {
    let address = |node: usize| Some(&graph.nodes[node].requirement.and(meanings[node].choice())?.address);
    let renamed: BTreeSet<&Name> = (0..graph.nodes.len())
        .filter_map(|node| Some(&address(node)?.kind).filter(|kind| *kind != graph.nodes[node].name))
        .collect();
    if renamed.is_empty() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    let mut withheld = Vec::<usize>::new();
    for root in facts.roots() {
        let mut users: BTreeMap<&Name, BTreeMap<&Address, Vec<usize>>> = BTreeMap::new();
        for node in facts.tree.closure(root).into_iter().flat_map(|module| graph.in_module(module)) {
            if let Some(address) = address(node).filter(|address| renamed.contains(&address.kind)) {
                users.entry(&address.kind).or_default().entry(address).or_default().push(node);
            }
        }
        for (kind, users) in &users {
            let pairs = users.iter().flat_map(|a| users.iter().filter(move |b| a.0 < b.0).map(move |b| (a, b)));
            for ((first, ours), (second, theirs)) in pairs {
                let related = |&a: &usize, &b: &usize| {
                    graph.nodes[a].module == graph.nodes[b].module || graph.nodes[a].name == graph.nodes[b].name
                };
                if !ours.iter().any(|a| theirs.iter().any(|b| related(a, b))) {
                    let claims = Claims::from([((*first).clone(), ours[0]), ((*second).clone(), theirs[0])]);
                    let message = format!(
                        "connected modules use different providers of type `{kind}`: {}",
                        describe(facts, graph, &claims)
                    );
                    let help = "settle on one with `provup upgrade --move OLD=NEW`, or declare both in the root if both are meant";
                    findings.push(
                        Finding::new(Rule::ConflictingSource, place(facts, graph, theirs[0]), message, help)
                            .with_labels(labels(facts, graph, &claims)),
                    );
                    withheld.extend(ours.iter().chain(theirs).filter(|&&node| known[node].is_none()));
                }
            }
        }
    }
    for node in withheld {
        meanings[node] = Meaning::Blocked;
    }
    findings
}
