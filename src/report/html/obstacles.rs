//! What is in the way: constraints, code that has to change, and code that was not read.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use serde::Serialize;

use super::{
    root_sets::{RootSet, RootSets},
    spread::Provider,
};
use crate::{
    model::{finding::Finding, location::Location, rule::Rule},
    plan::{
        breaking::impact::Tally,
        check::overview::{Cap, Gap, RootsByPath},
    },
    tree::Tree,
};

#[derive(Serialize)]
pub struct CapRow<'s> {
    holder: &'s str,
    is_remote: bool,
    /// Its place in the list of providers.
    provider: Option<usize>,
    /// Each place with its constraint.
    bounds: Vec<(String, &'s str)>,
    outlook: Option<&'s str>,
    roots: RootSet,
    alone: RootSet,
}

pub fn cap<'s>(cap: &'s Cap, providers: &[Provider], sets: &mut RootSets) -> CapRow<'s> {
    CapRow {
        holder: &cap.holder,
        is_remote: cap.is_remote,
        provider: providers.iter().position(|provider| provider.source == cap.source),
        bounds: cap.bounds.iter().map(|(at, text)| (at.to_string(), *text)).collect(),
        outlook: cap.outlook.as_deref(),
        roots: sets.add(&cap.roots),
        alone: sets.add(&cap.alone),
    }
}

#[derive(Serialize)]
pub struct WorkRow<'s> {
    module: &'s str,
    tally: Tally,
    roots: RootSet,
}

/// The modules with places to change. Those that most roots run come first. A remote module that is in the way is not
/// its caller's work.
pub fn work<'s>(findings: &[Finding], roots_by_path: &RootsByPath<'s>, sets: &mut RootSets) -> Vec<WorkRow<'s>> {
    let mut modules = BTreeMap::new();
    for finding in findings.iter().filter(|finding| finding.rule != Rule::ModuleBlocksUpgrade) {
        if let Some((module, roots)) = finding.at.as_ref().and_then(|at| roots_by_path.of(at)) {
            modules.entry(module).or_insert((roots, Vec::new())).1.push(finding);
        }
    }
    let mut rows: Vec<_> = (modules.into_iter())
        .map(|(module, (roots, findings))| (module, roots, Tally::of(findings)))
        .filter(|(.., tally)| tally.places > 0)
        .map(|(module, roots, tally)| WorkRow { module, tally, roots: sets.add(roots) })
        .collect();
    rows.sort_by_key(|row| Reverse((row.roots.size, row.tally.need_a_person, row.tally.places)));
    rows
}

#[derive(Serialize)]
pub struct GapRow<'s> {
    cause: &'s str,
    help: &'s str,
    /// Each with those of the roots that run it.
    places: Vec<(String, RootSet)>,
    paths: BTreeMap<&'s str, RootSet>,
    roots: RootSet,
}

pub fn gap<'s>(tree: &'s Tree, gap: &Gap<'s>, roots_by_path: &RootsByPath, sets: &mut RootSets) -> GapRow<'s> {
    let all: BTreeSet<_> = gap.roots.iter().collect();
    let place = |at: &Location| {
        let own: Vec<_> =
            roots_by_path.of(at).into_iter().flat_map(|(_, roots)| roots).filter(|it| all.contains(it)).collect();
        (at.to_string(), if own.is_empty() { sets.add(&gap.roots) } else { sets.add(own) })
    };
    GapRow {
        cause: gap.cause,
        help: gap.help,
        places: gap.places.iter().map(place).collect(),
        paths: gap.roots.iter().map(|root| (&*tree[*root].path, sets.add([root]))).collect(),
        roots: sets.add(&gap.roots),
    }
}
