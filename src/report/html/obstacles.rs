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

/// How many of a gap's places and roots are named. The findings and the grid have them all.
const NAMED: usize = 3;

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

/// The modules with places to change. Those that most roots run come first. The places of a remote module stand at
/// its call, and are not the caller's work.
pub fn work<'s>(findings: &[Finding], roots_by_path: &RootsByPath<'s>, sets: &mut RootSets) -> Vec<WorkRow<'s>> {
    let mut modules = BTreeMap::new();
    let blocked = findings.iter().filter(|finding| finding.rule == Rule::ModuleBlocksUpgrade);
    let blocked: BTreeSet<_> = blocked.map(|finding| &finding.at).collect();
    for finding in findings.iter().filter(|finding| !blocked.contains(&finding.at)) {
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
    places: Vec<String>,
    more_places: usize,
    some_roots: BTreeSet<&'s str>,
    roots: RootSet,
}

pub fn gap<'s>(tree: &'s Tree, gap: &Gap<'s>, sets: &mut RootSets) -> GapRow<'s> {
    GapRow {
        cause: gap.cause,
        help: gap.help,
        places: gap.places.iter().take(NAMED).map(Location::to_string).collect(),
        more_places: gap.places.len().saturating_sub(NAMED),
        some_roots: gap.roots.iter().take(NAMED).map(|&root| &*tree[root].path).collect(),
        roots: sets.add(&gap.roots),
    }
}
