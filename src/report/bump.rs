//! The summary of `provup bump`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::text::Page;
use crate::{
    model::{version::Version, words::count},
    plan::versions::bump::{Bump, Shortfall, Step},
    tree::Tree,
};

pub fn text(page: &mut Page, tree: &Tree, bump: &Bump, dry_run: bool) {
    if page.is_quiet() {
        return;
    }
    page.heading(&match (bump.changes.len(), dry_run) {
        (0, _) => "Nothing to change.".to_owned(),
        (files, true) => format!("Would change {}.", count(files, "file")),
        (files, false) => format!("Changed {}:", count(files, "file")),
    });
    if !dry_run {
        page.list(&bump.changes.iter().map(|change| change.path.to_string()).collect::<Vec<_>>());
    }
    let mut groups = BTreeMap::<_, Vec<&Step>>::new();
    for step in &bump.steps {
        groups.entry((&step.address, &step.from, &step.to, &step.reason)).or_default().push(step);
    }
    let row = |steps: &Vec<&Step>| {
        let Step { root, address, from, to, reason } = steps[0];
        let show = |version: &Option<Version>| version.as_ref().map_or("-".to_owned(), Version::to_string);
        let roots = if steps.len() == 1 { tree[*root].path.to_string() } else { count(steps.len(), "root") };
        let note = match reason {
            Some(Shortfall::HeldBack(_)) => "held back: see below".to_owned(),
            other => other.as_ref().map(Shortfall::to_string).unwrap_or_default(),
        };
        vec![address.source(tree[*root].engine).to_string(), show(from), show(to), roots, note]
    };
    page.gap();
    page.table(&["provider", "from", "to", "root", "note"], &groups.values().map(row).collect::<Vec<_>>());
}

pub fn json(tree: &Tree, bump: &Bump) -> impl Serialize {
    let step = |step: &Step| serde_json::json!({"root": tree[step.root].path, "source": step.address.source(tree[step.root].engine), "from": step.from, "to": step.to, "reason": step.reason.as_ref().map(Shortfall::to_string)});
    serde_json::json!({"providers": bump.steps.iter().map(step).collect::<Vec<_>>(), "changed": bump.changes.iter().map(|change| &change.path).collect::<Vec<_>>()})
}
