//! The grid of roots and providers, and its sums for the estate and for each PATH.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

use serde::Serialize;

use super::{
    findings::Counts,
    root_sets::{RootSet, RootSets},
    spread::Provider,
    standing::Standing,
};
use crate::{
    model::version::Version,
    plan::{analysis::RootView, breaking::impact::Tally, check::overview::Distance},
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
    /// The places of its version and of its goal in the page's list of versions.
    ranks: [Option<usize>; 2],
    distance: Distance,
    constraint: &'s str,
    is_locked: bool,
    work: Option<(Tally, bool)>,
}

/// How many providers have a column of their own.
pub fn own_columns(providers: &[Provider]) -> usize {
    if providers.len() <= COLUMNS { providers.len() } else { COLUMNS - SHARED_WIDTH }
}

/// In their order, so that the script need not compare them.
pub fn versions(standings: &[Standing]) -> Vec<&Version> {
    Vec::from_iter(standings.iter().flat_map(|it| it.version.iter().chain(&it.goal)).collect::<BTreeSet<_>>())
}

pub fn rows<'s>(
    views: &[&'s RootView],
    standings: &'s [Standing],
    providers: &[Provider],
    findings: &HashMap<RootId, Counts>,
    sets: &mut RootSets,
) -> Vec<Row<'s>> {
    let numbers: HashMap<_, usize> = providers.iter().map(|provider| &provider.source).zip(0..).collect();
    let (versions, mut cells) = (versions(standings), HashMap::<_, Vec<_>>::new());
    for Standing { root, source, version, goal, distance, constraint, is_locked, work } in standings {
        cells.entry(*root).or_default().push(Cell {
            provider: numbers[source],
            version: version.as_ref(),
            ranks: [version, goal].map(|it| versions.binary_search(&it.as_ref()?).ok()),
            distance: *distance,
            constraint,
            is_locked: *is_locked,
            work: *work,
        });
    }
    let own = own_columns(providers);
    let row = |view: &&'s RootView| {
        let root = view.root;
        let cells = cells.remove(&root.id).unwrap_or_default();
        let is_complete = view.is_complete();
        let best = if is_complete { Distance::Unused } else { Distance::Unknown };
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
    size: usize,
}

/// It has a band for every distance, since a filter may bring roots into any.
pub fn summary<'r>(rows: impl Iterator<Item = &'r Row<'r>> + Clone, sets: &mut RootSets) -> Summary {
    let band = |distance| Band { distance, size: rows.clone().filter(|row| row.distance == distance).count() };
    Summary {
        roots: sets.add(rows.clone().map(|row| &row.id)),
        incomplete: sets.add(rows.clone().filter(|row| !row.is_complete).map(|row| &row.id)),
        bands: Distance::WORST_FIRST.map(band).into(),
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
