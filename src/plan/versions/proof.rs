//! The imports and moves that a bump's fixes ask for, and that its plans may therefore have.

use std::collections::BTreeSet;

use crate::{
    plan::{
        edit::change::Change,
        state::explain::{Action, PlannedChange},
    },
    syntax::{
        hcl::{document::Document, node::Dialect},
        plan_json::without_keys,
    },
};

/// What new `import`, `moved` and `removed` blocks are about: addresses without keys, from any module on.
#[derive(Clone, Default)]
pub struct Requested {
    blocks: BTreeSet<(Action, String)>,
    /// How the addresses in the modules that get a new release begin. The moves there are their authors'.
    releases: BTreeSet<String>,
}

impl Requested {
    /// `call` is `None` for the module of a unit.
    pub fn add_release(&mut self, call: Option<&str>) {
        self.releases.insert(call.map(|name| format!("module.{name}.")).unwrap_or_default());
    }

    pub fn add<'c>(&mut self, changes: impl IntoIterator<Item = &'c Change>) {
        for change in changes {
            let dialect = Dialect::of(&change.path);
            let before = requests(change.before.as_deref().unwrap_or_default(), dialect);
            self.blocks.extend(requests(&change.after, dialect).difference(&before).cloned());
        }
    }

    pub fn has(&self, change: &PlannedChange) -> bool {
        let address = without_keys(&change.address);
        let names: Vec<_> = address.split('.').collect();
        // A block names a resource or a whole module, from the module that it stands in.
        let starts = (0..names.len()).step_by(2);
        let mut parts = starts.flat_map(|start| (start + 2..=names.len()).step_by(2).map(move |end| start..end));
        parts.any(|part| self.blocks.contains(&(change.action, names[part].join("."))))
            || (change.action == Action::Move && self.releases.iter().any(|start| address.contains(start)))
    }
}

fn requests(text: &[u8], dialect: Dialect) -> BTreeSet<(Action, String)> {
    let Ok(document) = Document::parse(text, dialect) else { return BTreeSet::new() };
    let kinds = [("import", "to", Action::Import), ("moved", "to", Action::Move), ("removed", "from", Action::Forget)];
    let mut found = BTreeSet::new();
    for (kind, key, action) in kinds {
        let targets = document.root().blocks(kind).filter_map(|block| block.body.argument(key));
        found.extend(targets.map(|target| (action, without_keys(&document.word(target.node.value)))));
    }
    found
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::model::edit::FileId;

    #[test]
    fn only_what_a_new_block_asks_for_is_requested() {
        let before = "import {\n  to = a_x.old\n}\n";
        let after =
            format!("{before}import {{\n  to = module.m[each.key].a_x.new[0]\n}}\nmoved {{\n  to = module.b\n}}\n");
        let file = FileId::new(Path::new("/main.tf"));
        let change = Change { file, path: "main.tf".into(), before: Some(before.into()), after: after.into() };
        let mut requested = Requested::default();
        requested.add([&change]);
        let has = |address: &str, action| requested.has(&PlannedChange::new(address, action));
        assert!(has("module.outer.module.b[0].a_x.any", Action::Move) && !has("module.c.a_x.new", Action::Import));
        assert!(has("module.m[\"a.b\"].a_x.new[0]", Action::Import));
        assert!(!has("a_x.old", Action::Import) && !has("module.m.a_x.new", Action::Update));
    }
}
