//! `bump --staged`: what could still carry a root along once the change is committed.

use std::{collections::BTreeMap, path::PathBuf};

use super::gather::Estate;
use crate::{
    model::{
        finding::Finding,
        location::Location,
        rule::Rule,
        words::{count, listed_briefly},
    },
    os::{
        file_system::{Disk, FileSystem},
        git,
    },
    plan::versions::bump::{Bump, holds},
    report::shell,
};

pub(super) fn findings(estate: &Estate, bump: &Bump) -> Vec<Finding> {
    ignored_locks(estate, bump).into_iter().chain(unread_units(estate, bump)).collect()
}

/// A lock file that is not committed keeps its root in place only on this machine.
fn ignored_locks(estate: &Estate, bump: &Bump) -> Option<Finding> {
    let tree = &estate.tree;
    let mut by_repository = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for file in bump.staying.iter().filter(|it| it.relies_on_lock).map(|it| tree[it.root].lock_target()) {
        if let Some(top) = Disk.repository_around(&file) {
            by_repository.entry(top.to_path_buf()).or_default().push(file.clone());
        }
    }
    // Without a working git, nothing can be committed from here either.
    let ignored = by_repository.iter().flat_map(|(top, files)| git::ignored(top, files).unwrap_or_default());
    let mut paths: Vec<_> = ignored.map(|file| tree.shown(&file)).collect();
    paths.dedup();
    let at = Location::whole(paths.first()?.clone());
    let message = format!(
        "git ignores {} without which a root would take the new version in any other checkout",
        count(paths.len(), "lock file")
    );
    let words: Vec<_> = paths.iter().map(|path| shell::directory(path)).collect();
    let help = format!("commit them with the change: `git add --force {}`", words.join(" "));
    Some(Finding::new(Rule::Unpinned, at, message, help).into_error())
}

fn unread_units(estate: &Estate, bump: &Bump) -> Option<Finding> {
    let mut units: Vec<_> = holds::possible_includers(&estate.tree, bump)
        .filter(|(root, _)| root.lock.is_none() && bump.staying.iter().all(|staying| staying.root != root.id))
        .map(|(root, _)| &root.path)
        .collect();
    units.dedup();
    let message =
        format!("{} may include a changed file, with no lock file to keep a version", listed_briefly(&units, 5));
    let help = "run `terragrunt init` there before this change, and commit the lock file";
    Some(Finding::new(Rule::Unpinned, Location::whole((*units.first()?).clone()), message, help))
}
