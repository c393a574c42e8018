//! Turns the chosen sources into file changes, and settles the files that modules share.

mod core_version;
mod draft;
mod merge;
mod module;
mod obstacles;
mod verify;

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
};

use rayon::prelude::*;

use self::{draft::Freedom, module::Outcome};
use super::{analysis::Analysis, change::Change, versions::Pins};
use crate::{
    model::{finding::Finding, version::Version},
    tree::{ModuleId, Tree},
};

pub struct Request<'a> {
    pub pins: &'a Pins,
    /// The engine version that `required_version` must admit.
    pub target: Option<&'a Version>,
}

#[derive(Default)]
pub struct Rewrite {
    /// Sorted by path.
    pub changes: Vec<Change>,
    pub changed_modules: usize,
    pub findings: Vec<Finding>,
}

pub fn plan(analysis: &Analysis, request: &Request) -> Rewrite {
    let tree = analysis.facts.tree;
    let mut limits: HashMap<PathBuf, Freedom> = HashMap::new();
    let ids: Vec<_> = tree.modules().map(|(id, _)| id).collect();
    let mut outcomes: Vec<Outcome> = ids.par_iter().map(|&id| module::plan(analysis, request, id, &limits)).collect();

    // A shared file is edited only as far as all its modules agree. Each dispute narrows what may be done to it.
    let shared = shared_files(tree);
    loop {
        let mut again = Vec::new();
        for (file, sharers) in &shared {
            let proposal = |id: &ModuleId| {
                outcomes[id.index()].changes.iter().find(|change| change.file == *file).map(|change| &change.after)
            };
            if sharers.iter().any(|id| proposal(id) != proposal(&sharers[0])) {
                limits.entry(file.clone()).and_modify(|limit| *limit = Freedom::Frozen).or_insert(Freedom::InPlace);
                again.extend(sharers);
            }
        }
        if again.is_empty() {
            break;
        }
        again.sort();
        again.dedup();
        again.into_iter().for_each(|id: ModuleId| outcomes[id.index()] = module::plan(analysis, request, id, &limits));
    }

    let mut rewrite = Rewrite::default();
    for outcome in outcomes {
        rewrite.changed_modules += usize::from(!outcome.changes.is_empty());
        rewrite.changes.extend(outcome.changes);
        rewrite.findings.extend(outcome.findings);
    }
    rewrite.changes.sort_by(|a, b| a.path.cmp(&b.path));
    rewrite.changes.dedup_by(|later, first| {
        let is_same = later.file == first.file;
        if is_same {
            first.follows.append(&mut later.follows);
        }
        is_same
    });
    rewrite
}

/// The files that several modules reach through links, with those modules.
fn shared_files(tree: &Tree) -> BTreeMap<PathBuf, Vec<ModuleId>> {
    let links = tree.modules().flat_map(|(_, module)| module.files.iter().filter_map(|file| file.link.as_ref()));
    let mut shared: BTreeMap<PathBuf, Vec<ModuleId>> = links.map(|link| (link.target.clone(), Vec::new())).collect();
    if !shared.is_empty() {
        for (id, module) in tree.modules() {
            for file in &module.files {
                shared.entry(module.real_path(file)).and_modify(|sharers| sharers.push(id));
            }
        }
    }
    shared.retain(|_, sharers| sharers.len() > 1);
    shared
}
