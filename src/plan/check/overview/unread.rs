//! Why the code of each incomplete root was not all read. This does not depend on which rules are on.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use crate::{
    model::location::Location,
    plan::analysis::{Analysis, RootView},
    tree::{RootId, Unread},
};

/// One reason for which code was not read.
pub struct Gap<'a> {
    pub cause: &'a str,
    pub help: &'a str,
    pub places: BTreeSet<Location>,
    pub roots: BTreeSet<RootId>,
}

/// A cause and its next step.
type Reason<'a> = (&'a str, &'a str);

const SEE_FINDING: &str = "the findings of these roots have the details";
const NOWHERE: Reason = ("a call leads to no module that can be read, or closes a cycle", SEE_FINDING);
const BROKEN: Reason = ("a module has a file that cannot be read, or that the engine rejects", SEE_FINDING);
const PARTIAL: Reason = ("not all that a Terragrunt unit or a stack runs is known", SEE_FINDING);

fn reason(unread: &Unread) -> Reason<'_> {
    match unread {
        Unread::Nowhere => NOWHERE,
        Unread::NotFetched { cause, help } => (cause, help),
    }
}

fn reasons<'a>(view: &RootView<'a>) -> Vec<(Reason<'a>, Location)> {
    let mut reasons = Vec::new();
    if let Some(unit) = &view.module.unit {
        let here = || Location::whole(view.root.path.clone());
        reasons.extend(unit.unread.iter().map(|unread| (reason(unread), unit.remote_at.clone().unwrap_or_else(here))));
        reasons.extend(unit.is_partial.then(|| (PARTIAL, here())));
    }
    let broken = view.modules().filter(|module| module.is_broken());
    reasons.extend(broken.map(|module| (BROKEN, Location::whole(module.path.clone()))));
    for call in view.calls() {
        let targets = call.targets_in(view.root.id);
        let unread = targets.iter().filter_map(|target| target.callee.as_ref().err()).map(reason);
        reasons.extend(unread.chain(targets.is_empty().then_some(NOWHERE)).map(|reason| (reason, call.at.clone())));
    }
    reasons
}

/// Those that touch most roots come first.
pub fn gaps<'a>(analysis: &Analysis<'a>) -> Vec<Gap<'a>> {
    let mut gaps = BTreeMap::new();
    for view in analysis.under_path().filter(|view| !view.is_complete()) {
        for ((cause, help), at) in reasons(view) {
            let new = || Gap { cause, help, places: BTreeSet::new(), roots: BTreeSet::new() };
            let gap = gaps.entry((cause, help)).or_insert_with(new);
            gap.places.insert(at);
            gap.roots.insert(view.root.id);
        }
    }
    let mut gaps: Vec<_> = gaps.into_values().collect();
    gaps.sort_by_key(|gap| Reverse(gap.roots.len()));
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::{Scene, calls};

    #[test]
    fn every_incomplete_root_has_a_reason() {
        let scene = Scene::new(&[
            ("broken/main.tf", "resource {{"),
            ("missing/main.tf", &calls("../nowhere")),
            ("remote/main.tf", &calls("acme/net/aws")),
            ("unit/terragrunt.hcl", "terraform {\n  source = run_cmd(\"pwd\")\n}\n"),
            ("whole/main.tf", "variable \"x\" {}\n"),
        ]);
        let gaps = gaps(&scene.analyse());
        let mut roots: Vec<_> = gaps.iter().flat_map(|gap| &gap.roots).map(|&root| &*scene.tree[root].path).collect();
        roots.sort();
        assert_eq!(roots, ["broken", "missing", "remote", "unit"]);
        assert_eq!(gaps.len(), 4);
    }
}
