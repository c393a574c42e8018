//! What a bump's proof goes by: which roots stand or fall together, and which imports and moves its fixes asked for.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use crate::{
    plan::{
        analysis::{Analysis, RootView},
        edit::change::Change,
        state::explain::{Action, PlannedChange},
    },
    syntax::{
        hcl::{document::Document, node::Dialect},
        lock_file,
    },
    tree::{Runner, SourceFile},
};

/// Roots that changed files connect, with those files by their number among the changes.
#[derive(Default)]
pub struct Group<'v, 'a> {
    pub roots: Vec<&'v RootView<'a>>,
    pub changes: BTreeSet<usize>,
}

pub fn groups<'v, 'a>(analysis: &'v Analysis<'a>, changes: &[Change]) -> Vec<Group<'v, 'a>> {
    // A change is found by its file, and by its directory, since the tree does not keep every file of a module.
    let mut by_path = HashMap::<&Path, Vec<usize>>::new();
    for (number, change) in changes.iter().enumerate() {
        let file = change.file.path();
        by_path.entry(file).or_default().push(number);
        if !file.ends_with(lock_file::NAME) {
            by_path.entry(file.parent().unwrap_or(file)).or_default().push(number);
        }
    }
    let touching = |view: &RootView| -> BTreeSet<usize> {
        let lock = view.root.lock_target();
        let files = view.modules().flat_map(|module| &module.text.files).flat_map(SourceFile::stored_in);
        let dirs = view.modules().map(|module| module.dir.as_path());
        let paths = files.map(|file| file.path()).chain(dirs).chain([&*lock, &view.root.dir]);
        paths.filter_map(|path| by_path.get(path)).flatten().copied().collect()
    };
    let runnable = analysis.under_path().filter(|view| !matches!(view.root.runner, Runner::Stacks));
    let mut touched: Vec<_> = runnable.map(|view| (view, touching(view))).collect();
    // What is left is in a file that units include, and any of them may draw on it.
    let known: BTreeSet<_> = touched.iter().flat_map(|(_, numbers)| numbers).copied().collect();
    for (_, numbers) in touched.iter_mut().filter(|(view, _)| view.root.unit().is_some()) {
        numbers.extend((0..changes.len()).filter(|number| !known.contains(number)));
    }

    let mut leaders: Vec<_> = (0..changes.len()).collect();
    for (_, numbers) in &touched {
        for pair in Vec::from_iter(numbers).windows(2) {
            let (first, second) = (leader(&mut leaders, *pair[0]), leader(&mut leaders, *pair[1]));
            leaders[second] = first;
        }
    }
    let mut groups = BTreeMap::<usize, Group>::new();
    for (view, numbers) in touched {
        let Some(&first) = numbers.first() else { continue };
        let group = groups.entry(leader(&mut leaders, first)).or_default();
        group.roots.push(view);
        group.changes.extend(numbers);
    }
    groups.into_values().collect()
}

fn leader(leaders: &mut [usize], mut number: usize) -> usize {
    while leaders[number] != number {
        leaders[number] = leaders[leaders[number]];
        number = leaders[number];
    }
    number
}

/// The resources, as `TYPE.NAME`, that new `import`, `moved` and `removed` blocks are about.
#[derive(Default)]
pub struct Requested(BTreeSet<(Action, String)>);

impl Requested {
    pub fn by(changes: &[Change]) -> Self {
        let mut all = BTreeSet::new();
        for change in changes {
            let dialect = Dialect::of(&change.path);
            let before = requests(change.before.as_deref().unwrap_or_default(), dialect);
            all.extend(requests(&change.after, dialect).difference(&before).cloned());
        }
        Self(all)
    }

    pub fn has(&self, change: &PlannedChange) -> bool {
        self.0.contains(&(change.action, resource(&change.address)))
    }
}

fn requests(text: &[u8], dialect: Dialect) -> BTreeSet<(Action, String)> {
    let Ok(document) = Document::parse(text, dialect) else { return BTreeSet::new() };
    let kinds = [("import", "to", Action::Import), ("moved", "to", Action::Move), ("removed", "from", Action::Forget)];
    let mut found = BTreeSet::new();
    for (kind, key, action) in kinds {
        let targets = document.root().blocks(kind).filter_map(|block| block.body.argument(key));
        found.extend(targets.map(|target| (action, resource(&document.word(target.node.value)))));
    }
    found
}

/// `TYPE.NAME` of an address, whatever its module and keys.
fn resource(address: &str) -> String {
    let mut depth = 0_usize;
    let is_outside = |character: &char| {
        depth += usize::from(*character == '[');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(*character == ']'));
        is_outside
    };
    let plain: String = address.chars().filter(is_outside).collect();
    let names: Vec<_> = plain.split('.').collect();
    names[names.len().saturating_sub(2)..].join(".")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::edit::FileId;

    #[test]
    fn only_what_a_new_block_asks_for_is_requested() {
        let before = "import {\n  to = a_x.old\n}\n";
        let after = format!("{before}import {{\n  to = module.m[each.key].a_x.new[0]\n}}\n");
        let file = FileId::new(Path::new("/main.tf"));
        let change = Change {
            file,
            path: "main.tf".into(),
            before: Some(before.into()),
            after: after.into(),
            follows: Vec::new(),
        };
        let requested = Requested::by(&[change]);
        let has = |address: &str, action| {
            requested.has(&PlannedChange { address: address.into(), action, reasons: Vec::new() })
        };
        assert!(has("module.m[\"a.b\"].a_x.new[0]", Action::Import));
        assert!(!has("a_x.old", Action::Import) && !has("module.m.a_x.new", Action::Update));
    }
}
