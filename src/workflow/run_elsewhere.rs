//! For a PATH that holds a module which only roots or units outside PATH run. No version is raised through it.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
    sync::Arc,
};

use super::{
    error::{Error, Result},
    gather::Estate,
};
use crate::{
    model::words::listed_briefly,
    tree::{Role, Root},
};

/// The error for a `--provider` that no root under PATH uses.
pub(super) fn or_unused(estate: &Estate) -> Error {
    match roots(estate) {
        Ok(roots) if roots.is_empty() => Error::UnusedProvider,
        Ok(roots) => Error::RunElsewhere(roots),
        Err(error) => error,
    }
}

/// Says so if there is no root under PATH at all.
pub(super) fn note(estate: &Estate) -> Result<()> {
    if estate.tree.all_roots().all(|root| root.role == Role::Around) {
        let roots = roots(estate)?;
        if !roots.is_empty() {
            let roots = listed_briefly(&roots, 10);
            estate.ui.note(&format!("PATH holds no root; its code is run by {roots}, so name those as PATH"));
        }
    }
    Ok(())
}

fn roots(estate: &Estate) -> Result<Vec<Arc<str>>> {
    let tree = &estate.with_callers()?.tree;
    let dirs_of = |root: &Root| -> Vec<_> { tree.closure(root).into_iter().map(|id| tree[id].dir.clone()).collect() };
    let (outside, inside): (Vec<_>, Vec<_>) = tree.all_roots().partition(|root| root.role == Role::Around);
    let run_here: HashSet<_> = inside.into_iter().flat_map(dirs_of).collect();
    let is_under_path = |dir: &Path| {
        estate.settings.tops.iter().any(|top| dir.starts_with(top) || (top.parent() == Some(dir) && top.is_file()))
    };
    let runs_one = |root: &&Root| dirs_of(root).iter().any(|dir| is_under_path(dir) && !run_here.contains(dir));
    let callers = outside.into_iter().filter(|root| root.origin.is_writable()).filter(runs_one);
    Ok(callers.map(|root| root.path.clone()).collect::<BTreeSet<_>>().into_iter().collect())
}
