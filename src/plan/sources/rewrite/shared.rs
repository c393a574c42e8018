//! Rewrites every module, and settles the files that modules share.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::{
    module::{Outcome, Request},
    readings,
};
use crate::{
    model::{edit::FileId, finding::Finding},
    plan::{
        analysis::Analysis,
        edit::{change::Change, open_file::Permission},
    },
    tree::{ModuleId, Tree},
};

#[derive(Default)]
pub struct Rewrite {
    /// Sorted by path.
    pub changes: Vec<Change>,
    pub changed_modules: usize,
    pub findings: Vec<Finding>,
}

pub fn plan(analysis: &Analysis, request: &Request) -> Rewrite {
    let tree = analysis.tree;
    let mut limits: HashMap<FileId, Permission> = HashMap::new();
    let ids: Vec<_> = tree.directories().map(|(id, _)| id).collect();
    let mut outcomes: BTreeMap<ModuleId, Outcome> =
        ids.par_iter().map(|&id| (id, readings::plan(analysis, request, id, &limits))).collect();

    // A shared file is edited only as far as all its modules agree. Each dispute narrows what may be done to it.
    let shared = shared_files(tree);
    loop {
        let mut again = Vec::new();
        for (file, sharers) in &shared {
            let proposal = |id: &ModuleId| {
                outcomes[id].changes.iter().find(|change| change.file == *file).map(|change| &change.after)
            };
            if sharers.iter().any(|id| proposal(id) != proposal(&sharers[0])) {
                limits
                    .entry(file.clone())
                    .and_modify(|limit| *limit = Permission::ReadOnly)
                    .or_insert(Permission::InPlace);
                again.extend(sharers);
            }
        }
        if again.is_empty() {
            break;
        }
        again.sort();
        again.dedup();
        outcomes.extend(again.into_iter().map(|id: ModuleId| (id, readings::plan(analysis, request, id, &limits))));
    }

    let mut rewrite = Rewrite::default();
    for outcome in outcomes.into_values() {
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
fn shared_files(tree: &Tree) -> BTreeMap<FileId, Vec<ModuleId>> {
    let links = tree.directories().flat_map(|(_, module)| &module.text.files).filter(|file| file.link.is_some());
    let mut shared: BTreeMap<FileId, Vec<ModuleId>> = links.map(|file| (file.id.clone(), Vec::new())).collect();
    if !shared.is_empty() {
        for (id, module) in tree.directories() {
            for file in &module.text.files {
                shared.entry(file.id.clone()).and_modify(|sharers| sharers.push(id));
            }
        }
    }
    shared.retain(|_, sharers| sharers.len() > 1);
    shared
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::{Scene, calls, places, uses};

    fn rewrite(scene: &Scene) -> Rewrite {
        plan(&scene.analyse(), &Request { pins: &Default::default(), target: &Default::default() })
    }

    #[test]
    fn a_findings_own_fix_lands_with_the_rest_and_a_second_run_changes_nothing() {
        let scene = Scene::new(&[("main.tf", &(uses("aws") + "provider \"aws\" {\n  version = \"~> v2.70\"\n}\n"))]);
        assert!(scene.tree[scene.module(".")].flaws.mendable[0].fix.is_some());
        let changes = rewrite(&scene).changes;
        assert_eq!(changes[0].follows, [changes[1].file.clone()]);
        let scene = scene.after(&changes);
        assert!(scene.read("versions.tf").contains("source  = \"hashicorp/aws\"\n      version = \"~> 2.70\""));
        assert_eq!(scene.read("main.tf"), uses("aws") + "provider \"aws\" {\n}\n");
        assert_eq!(rewrite(&scene).changes, []);
    }

    #[test]
    fn what_init_fetched_is_reported_and_never_written() {
        let record = r#"{"Modules": [{"Key": "net", "Source": "acme/net/ct", "Dir": ".terraform/modules/net"}]}"#;
        let scene = Scene::new(&[
            ("main.tf", "module \"net\" {\n  source = \"acme/net/ct\"\n}\n"),
            (".terraform/modules/modules.json", record),
            (".terraform/modules/net/main.tf", &calls("../../../.vendored")),
            (".vendored/main.tf", &uses("ct")),
        ]);
        let Rewrite { changes, findings, .. } = rewrite(&scene);
        assert_eq!(changes, []);
        assert_eq!(places(&findings), ["read-only-module .vendored/main.tf:1"]);
    }
}
