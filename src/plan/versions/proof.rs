//! The imports and moves that a bump's fixes ask for, and that its plans may therefore have.

use std::collections::BTreeSet;

use crate::{
    plan::{
        edit::change::Change,
        state::explain::{Action, PlannedChange},
    },
    syntax::hcl::{document::Document, node::Dialect},
};

/// The resources, as `TYPE.NAME`, that new `import`, `moved` and `removed` blocks are about.
#[derive(Default)]
pub struct Requested(BTreeSet<(Action, String)>);

impl Requested {
    pub fn by(changes: &[&Change]) -> Self {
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
    use std::path::Path;

    use super::*;
    use crate::model::edit::FileId;

    #[test]
    fn only_what_a_new_block_asks_for_is_requested() {
        let before = "import {\n  to = a_x.old\n}\n";
        let after = format!("{before}import {{\n  to = module.m[each.key].a_x.new[0]\n}}\n");
        let file = FileId::new(Path::new("/main.tf"));
        let change = Change { file, path: "main.tf".into(), before: Some(before.into()), after: after.into() };
        let requested = Requested::by(&[&change]);
        let has = |address: &str, action| {
            requested.has(&PlannedChange { address: address.into(), action, reasons: Vec::new() })
        };
        assert!(has("module.m[\"a.b\"].a_x.new[0]", Action::Import));
        assert!(!has("a_x.old", Action::Import) && !has("module.m.a_x.new", Action::Update));
    }
}
