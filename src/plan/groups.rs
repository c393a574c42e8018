//! Which changed files have to land together, and which roots they reach.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use super::{
    analysis::{Analysis, RootView},
    disjoint_sets::DisjointSets,
    edit::change::Change,
};
use crate::{
    syntax::lock_file,
    tree::{Call, Module, ReleaseText, SourceFile},
};

/// Changed files that roots tie together, with those roots, whether PATH covers them or not.
#[derive(Default)]
pub struct Group<'v, 'a> {
    pub roots: Vec<&'v RootView<'a>>,
    pub changes: Vec<&'v Change>,
}

pub fn find<'v, 'a>(analysis: &'v Analysis<'a>, changes: &'v [Change]) -> Vec<Group<'v, 'a>> {
    if changes.is_empty() {
        return Vec::new();
    }
    let tree = analysis.tree;
    let mut sets = Sets::new(changes);
    // For each module, one change that stands for all in it and below it.
    let mut at_or_below = vec![None; tree.by_index().len()];
    for &id in tree.callers_first.iter().rev() {
        let own = sets.claim(paths_of(&tree[id]));
        let below = tree[id].callees().map(|callee| at_or_below[callee.index()]);
        at_or_below[id.index()] = sets.join(below.chain([own]));
    }
    let mut reached = Vec::new();
    for view in analysis.under_path().chain(&analysis.around) {
        let own = sets.claim([&*view.root.lock_target(), &view.root.dir].into_iter().chain(view.root.module_lock()));
        let modules = view.module.test_calls.iter().flat_map(Call::callees).chain([view.root.module]);
        reached.push((view, sets.join(modules.map(|id| at_or_below[id.index()]).chain([own]))));
    }
    for (view, set) in reached.iter_mut().filter(|(view, _)| view.module.is_partial()) {
        let above = view.root.dir.ancestors().filter_map(|dir| sets.by_path.get(dir)).flatten().copied();
        let included = above.filter(|&number| tree.may_include(view.root, changes[number].file.path()));
        *set = sets.join(included.map(Some).chain([*set]).collect::<Vec<_>>().into_iter());
    }
    // The tree does not record who reads an included file or a variable file, so all do that may.
    for number in sets.unclaimed() {
        let is_included = changes[number].file.path().extension().is_some_and(|it| it == "hcl");
        for (_, set) in reached.iter_mut().filter(|(view, _)| !is_included || view.root.unit().is_some()) {
            *set = sets.join([*set, Some(number)].into_iter());
        }
    }

    let mut groups = BTreeMap::<usize, Group>::new();
    for (number, change) in changes.iter().enumerate() {
        groups.entry(sets.joined.leader(number)).or_default().changes.push(change);
    }
    for (view, set) in reached {
        if let Some(number) = set {
            groups.entry(sets.joined.leader(number)).or_default().roots.push(view);
        }
    }
    groups.into_values().collect()
}

/// Its directory stands for the files that the tree does not keep.
fn paths_of(module: &Module) -> impl Iterator<Item = &Path> {
    let files = module.text.files.iter().flat_map(SourceFile::stored_in).map(|file| file.path());
    let release = match module.unit.as_ref().and_then(|unit| unit.remote.as_ref()?.release.as_ref()) {
        Some(ReleaseText::Own(place)) => Some(place.path()),
        _ => None,
    };
    files.chain(release).chain([module.dir.as_path()])
}

/// Disjoint sets of changes, each change by its number.
struct Sets<'c> {
    by_path: HashMap<&'c Path, Vec<usize>>,
    joined: DisjointSets,
    is_claimed: Vec<bool>,
}

impl<'c> Sets<'c> {
    fn new(changes: &'c [Change]) -> Self {
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for (number, change) in changes.iter().enumerate() {
            let file = change.file.path();
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            // A lock file is no part of the module beside it, and a test may lie in a directory below its module.
            let is_test = name.contains(".tftest.") || name.contains(".tofutest.");
            let dirs = if name == lock_file::NAME { 0 } else { 1 + usize::from(is_test) };
            file.ancestors().take(1 + dirs).for_each(|path| by_path.entry(path).or_default().push(number));
        }
        Self { by_path, joined: DisjointSets::new(changes.len()), is_claimed: vec![false; changes.len()] }
    }

    /// Joins the changes to these files, and in these directories.
    fn claim<'p>(&mut self, paths: impl Iterator<Item = &'p Path>) -> Option<usize> {
        let numbers: Vec<_> = paths.filter_map(|path| self.by_path.get(path)).flatten().copied().collect();
        numbers.iter().for_each(|&number| self.is_claimed[number] = true);
        self.join(numbers.into_iter().map(Some))
    }

    fn unclaimed(&self) -> Vec<usize> {
        (0..self.is_claimed.len()).filter(|&number| !self.is_claimed[number]).collect()
    }

    /// Returns a member of the joined set.
    fn join(&mut self, numbers: impl Iterator<Item = Option<usize>>) -> Option<usize> {
        self.joined.join(numbers.flatten())
    }
}
