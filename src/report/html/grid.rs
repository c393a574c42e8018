//! The grid of roots and providers, and its sums for the estate and for each PATH.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use serde::Serialize;

use super::{
    findings::Counts,
    root_sets::{RootSet, RootSets},
    spread::Provider,
};
use crate::{
    model::{constraint::Constraint, version::Version},
    plan::{
        analysis::RootView,
        breaking::impact::Tally,
        check::overview::{Distance, ProviderStatus},
    },
    tree::{Role, RootId, Tree},
};

/// As many as a common screen has room for.
const COLUMNS: usize = 7;
/// With more providers, the rarest share a last column that is as wide as this many.
const SHARED_WIDTH: usize = 3;

#[derive(Serialize)]
pub struct Row<'s> {
    #[serde(skip)]
    id: RootId,
    path: &'s str,
    program: &'static str,
    is_library: bool,
    is_complete: bool,
    /// That of the provider that is furthest behind. An incomplete root is never current.
    distance: Distance,
    /// A set of this root alone.
    itself: RootSet,
    findings: Counts,
    columns: Vec<Vec<Cell<'s>>>,
}

#[derive(Serialize)]
struct Cell<'s> {
    /// Its place in the list of providers.
    provider: usize,
    version: Option<&'s Version>,
    distance: Distance,
    constraint: &'s Constraint,
    is_locked: bool,
    work: Option<(Tally, bool)>,
}

/// How many providers have a column of their own.
pub fn own_columns(providers: &[Provider]) -> usize {
    if providers.len() <= COLUMNS { providers.len() } else { COLUMNS - SHARED_WIDTH }
}

pub fn rows<'s>(
    views: &[&'s RootView],
    statuses: &'s [ProviderStatus],
    providers: &[Provider],
    findings: &HashMap<RootId, Counts>,
    sets: &mut RootSets,
) -> Vec<Row<'s>> {
    let numbers: HashMap<_, usize> = providers.iter().map(|provider| &provider.source).zip(0..).collect();
    let mut cells = HashMap::<_, Vec<_>>::new();
    for ProviderStatus { view, address, need, version, distance, work, .. } in statuses {
        cells.entry(view.root.id).or_default().push(Cell {
            provider: numbers[&view.facts.short(address)],
            version: version.as_ref(),
            distance: *distance,
            constraint: &need.constraint,
            is_locked: view.locked(address).is_some(),
            work: *work,
        });
    }
    let own = own_columns(providers);
    let row = |view: &&'s RootView| {
        let root = view.root;
        let cells = cells.remove(&root.id).unwrap_or_default();
        let is_complete = view.is_complete();
        let best = if is_complete { Distance::Current } else { Distance::Unknown };
        let distance = cells.iter().map(|cell| cell.distance).fold(best, Distance::max);
        let mut columns: Vec<_> = providers.iter().take(own + 1).map(|_| Vec::new()).collect();
        for cell in cells {
            columns[cell.provider.min(own)].push(cell);
        }
        Row {
            id: root.id,
            path: &root.path,
            program: root.program(),
            is_library: root.role == Role::Library,
            is_complete,
            distance,
            itself: sets.add([&root.id]),
            findings: findings.get(&root.id).copied().unwrap_or_default(),
            columns,
        }
    };
    views.iter().map(row).collect()
}

/// Some roots, by how far behind they are.
#[derive(Serialize)]
pub struct Summary {
    roots: RootSet,
    incomplete: RootSet,
    bands: Vec<Band>,
}

#[derive(Serialize)]
struct Band {
    distance: Distance,
    roots: RootSet,
}

pub fn summary<'r>(rows: impl Iterator<Item = &'r Row<'r>> + Clone, sets: &mut RootSets) -> Summary {
    let mut bands = BTreeMap::<_, Vec<_>>::new();
    for row in rows.clone() {
        bands.entry(Reverse(row.distance)).or_default().push(row.id);
    }
    Summary {
        roots: sets.add(rows.clone().map(|row| &row.id)),
        incomplete: sets.add(rows.filter(|row| !row.is_complete && !row.is_library).map(|row| &row.id)),
        bands: bands.into_iter().map(|(Reverse(distance), roots)| Band { distance, roots: sets.add(&roots) }).collect(),
    }
}

/// A root counts for the innermost PATH that holds it.
pub fn checkouts(tree: &Tree, tops: &[PathBuf], rows: &[Row], sets: &mut RootSets) -> Vec<(Arc<str>, Summary)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        let holders = tops.iter().filter(|top| tree[row.id].dir.starts_with(top));
        if let Some(top) = holders.max_by_key(|top| top.as_os_str().len()) {
            groups.entry(tree.shown(top)).or_default().push(row);
        }
    }
    groups.into_iter().map(|(path, rows)| (path, summary(rows.into_iter(), sets))).collect()
}
