//! The result of `provup lock`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::text::Page;
use crate::{
    model::{
        address::Address,
        platform::Platform,
        version::Version,
        words::{count, listed},
    },
    plan::versions::lock::Locks,
    syntax::lock_file::LockFile,
    tree::{RootId, Tree},
};

#[derive(Serialize)]
struct LockRecord<'a> {
    root: &'a str,
    providers: Vec<LockedRecord<'a>>,
}

#[derive(Serialize)]
struct LockedRecord<'a> {
    source: &'a Address,
    version: &'a Version,
}

pub fn json(tree: &Tree, locks: &Locks, platforms: &[Platform], downloads: usize) -> impl Serialize {
    let changed: Vec<_> = locks.changes.iter().map(|change| &change.path).collect();
    serde_json::json!({"platforms": platforms, "roots": records(tree, locks), "changed": changed, "downloads": downloads})
}

fn records<'a>(tree: &'a Tree, locks: &'a Locks) -> Vec<LockRecord<'a>> {
    let record = |(id, file): &'a (RootId, LockFile)| LockRecord {
        root: &tree[*id].path,
        providers: file
            .providers
            .iter()
            .map(|(source, locked)| LockedRecord { source, version: &locked.version })
            .collect(),
    };
    locks.roots.iter().map(record).collect()
}

pub fn text(page: &mut Page, tree: &Tree, locks: &Locks, platforms: &[Platform], dry_run: bool) {
    if page.is_quiet() {
        return;
    }
    let verb = if dry_run { "Would write" } else { "Wrote" };
    let written = count(locks.changes.len(), "lock file");
    let roots = count(tree.roots().count(), "root");
    page.heading(&match locks.changes.is_empty() && locks.roots.len() == tree.roots().count() {
        true => format!("The lock files of {roots} are up to date for {}.", listed(platforms)),
        false => format!("{verb} {written} in {roots}, for {}.", listed(platforms)),
    });
    let mut versions = BTreeMap::<_, usize>::new();
    for (root, file) in &locks.roots {
        for (address, locked) in &file.providers {
            *versions.entry((address.source(tree[*root].engine).to_string(), &locked.version)).or_default() += 1;
        }
    }
    let row = |((source, version), roots): ((String, &Version), usize)| {
        vec![source, version.to_string(), count(roots, "root")]
    };
    let rows: Vec<_> = versions.into_iter().map(row).collect();
    page.table(&[], &rows);
}
