//! The groups in which an estate can be moved, with the PATHs that name each. A group does not end at PATH, so the roots
//! that are connected to it are read too.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{bump, error::Result, gather::Estate, impact};
use crate::{
    model::rule::Severity,
    os::file_system::{Disk, FileSystem},
    plan::{
        breaking::impact::{Impact, Row},
        check,
        sources::filter::ProviderFilter,
        upgrades,
        versions::{
            bump::{Bump, Shortfall, ties, ties::TiedRoots},
            goal::Goal,
        },
    },
    report::rollout::{Group, Member},
    tree::{Role, Root},
};

/// The groups of the roots that `impact` is about.
pub fn of_impact(estate: &Estate, found: &Impact, options: &impact::Options) -> Result<Vec<Group>> {
    let dirs: HashSet<_> = found.rows.iter().map(|row| &estate.tree[row.root].dir).collect();
    let source = |row: &Row| row.versions.address.source(estate.tree[row.root].engine).to_string();
    let sources: BTreeSet<_> = found.rows.iter().map(source).collect();
    let wider = if dirs.is_empty() { None } else { estate.with_connected_roots(options.is_narrowed)? };
    let Some(wider) = wider else { return Ok(groups(estate, estate, found)) };
    let upgrades = upgrades::Options {
        filter: only(sources),
        from: options.upgrades.from.clone(),
        to: options.upgrades.to.clone(),
    };
    let mut groups = groups(estate, &wider, &assess(&wider, upgrades, options.engine_path.clone())?);
    groups.retain(|group| group.members.iter().any(|member| dirs.contains(&member.dir)));
    Ok(groups)
}

/// The groups of the roots that a bump has held back, if they reach beyond PATH.
pub fn of_held_roots(estate: &Estate, bumped: &Bump, options: &bump::Options) -> Result<Vec<Group>> {
    let asked = &options.plan;
    let mut held = HashMap::<_, HashSet<_>>::new();
    for step in bumped.steps.iter().filter(|step| matches!(step.reason, Some(Shortfall::HeldBack(_)))) {
        let root = &estate.tree[step.root];
        let own_major = step.from.as_ref().filter(|_| asked.to.is_none() && !asked.major).map(|from| from.major());
        held.entry((step.address.source(root.engine).to_string(), own_major)).or_default().insert(&root.dir);
    }
    if held.is_empty() || estate.tree.all_roots().all(|root| root.role != Role::Around) {
        return Ok(Vec::new());
    }
    let Some(wider) = estate.with_connected_roots(false)? else { return Ok(Vec::new()) };
    let mut all = Vec::new();
    for ((source, own_major), dirs) in held {
        let to = own_major.map(Goal::Major).or(asked.to.clone());
        let upgrades = upgrades::Options { filter: only([source]), from: asked.from.clone(), to };
        let found = match asked.fix.is_some() || options.modules.is_some() {
            true => assess(&wider, upgrades, options.engine_path.clone())?,
            false => versions_alone(&wider, &upgrades),
        };
        let is_wanted = |group: &Group| {
            group.members.iter().any(|it| it.is_outside) && group.members.iter().any(|it| dirs.contains(&it.dir))
        };
        all.extend(groups(estate, &wider, &found).into_iter().filter(is_wanted));
    }
    all.sort_by(|a, b| (&a.source, &a.members[0].path).cmp(&(&b.source, &b.members[0].path)));
    Ok(all)
}

fn only(sources: impl IntoIterator<Item = String>) -> ProviderFilter {
    ProviderFilter(sources.into_iter().filter_map(|source| source.parse().ok()).collect())
}

fn assess(estate: &Estate, upgrades: upgrades::Options, engine_path: Option<PathBuf>) -> Result<Impact> {
    let grading = check::Options::default();
    let options =
        impact::Options { upgrades, modules: None, grading, fail_on: Severity::Error, engine_path, is_narrowed: true };
    Ok(impact::run(estate, &options)?.0)
}

/// A bump that fixes no code runs no provider, and only constraints and lock files tie its roots.
fn versions_alone(estate: &Estate, options: &upgrades::Options) -> Impact {
    let analysis = estate.analyse();
    let chosen = upgrades::chosen(&analysis, &options.filter);
    let planned: Vec<_> = estate.complete(|| {
        chosen
            .iter()
            .filter_map(|(view, address, need)| upgrades::plan(view, address, need, options, &[]).ok())
            .collect()
    });
    Impact { rows: planned.iter().map(Row::unsurveyed).collect(), ..Impact::default() }
}

/// `found` is about the roots of `wider`.
fn groups(estate: &Estate, wider: &Estate, found: &Impact) -> Vec<Group> {
    let tree = &wider.tree;
    let is_inside =
        |root: &Root| root.origin.is_writable() && estate.settings.tops.iter().any(|top| root.dir.starts_with(top));
    let mut users = HashMap::<String, Vec<&Root>>::new();
    for Row { root, versions, .. } in &found.rows {
        users.entry(versions.address.source(tree[*root].engine).to_string()).or_default().push(&tree[*root]);
    }
    let users: HashMap<_, _> = users.into_iter().map(|(source, roots)| (source, count_below(&roots))).collect();
    let group = |TiedRoots { source, to, roots, ties, tally, blockers, incomplete }| {
        let roots: Vec<_> = roots.iter().map(|&root| &tree[root]).collect();
        let member = |root: &&Root| Member {
            path: root.path.clone(),
            dir: root.dir.clone(),
            is_outside: !is_inside(root),
            is_excluded: !root.origin.is_writable(),
        };
        let paths = paths(wider, &roots, &users[&source]);
        Group { source, to, members: roots.iter().map(member).collect(), paths, ties, tally, blockers, incomplete }
    };
    ties::find(&wider.analyse(), found).into_iter().map(group).collect()
}

/// For each directory, how many of the roots are in it or below it.
fn count_below<'r>(roots: &[&'r Root]) -> HashMap<&'r Path, usize> {
    let mut counts = HashMap::new();
    roots.iter().flat_map(|root| root.dir.ancestors()).for_each(|dir| *counts.entry(dir).or_default() += 1);
    counts
}

/// The fewest PATHs that name these roots and no other of the provider's `users`.
fn paths(estate: &Estate, roots: &[&Root], users: &HashMap<&Path, usize>) -> Vec<Arc<str>> {
    let (tree, own) = (&estate.tree, count_below(roots));
    let is_all_ours = |dir: &Path| own.get(dir) >= users.get(dir);
    // Outside PATH, not every root was read.
    let is_known = |dir: &Path| estate.settings.tops.iter().any(|top| dir.starts_with(top));
    let mut dirs = BTreeSet::new();
    let mut paths = BTreeSet::new();
    for root in roots {
        let above = root.dir.ancestors().take_while(|dir| is_known(dir) && is_all_ours(dir));
        match above.filter(|dir| own[dir] > 1).last() {
            Some(dir) => drop(dirs.insert(dir)),
            // The directory of a stack's unit may not exist yet.
            None if is_all_ours(&root.dir) => dirs.extend(root.dir.ancestors().find(|dir| Disk.is_dir(dir))),
            None => drop(paths.insert(tree.file_for(&Disk, Some(&root.path)))),
        }
    }
    // With no repository around them, only what is under PATH may be written.
    for root in roots.iter().filter(|root| Disk.repository_around(&root.dir).is_none()) {
        for module in tree.closure(root).into_iter().map(|id| &tree[id]) {
            if module.origin.is_writable()
                && module.dir != root.dir
                && !module.dir.ancestors().any(|it| dirs.contains(it))
            {
                paths.insert(module.path.clone());
            }
        }
    }
    paths.extend(dirs.into_iter().map(|dir| tree.shown(dir)));
    paths.into_iter().collect()
}
