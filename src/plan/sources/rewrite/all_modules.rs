//! Rewrites every module, and limits the edits of a shared file to those that all its modules agree on.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
};

use super::{
    both_engines,
    module::Request,
    sharing::{Outcomes, Sharing},
};
use crate::{
    model::{edit::FileId, finding::Finding, location::Location, rule::Rule},
    os::parallel,
    plan::{
        analysis::Analysis,
        edit::{change::Change, generated::HostEdits, restriction::Restriction},
    },
    tree::{ModuleId, Tree},
};

#[derive(Default)]
pub struct Rewrite {
    /// Sorted by path.
    pub changes: Vec<Change>,
    /// The directories of the modules that change.
    pub changed_dirs: HashSet<PathBuf>,
    pub findings: Vec<Finding>,
}

pub fn plan(analysis: &Analysis, request: &Request) -> Rewrite {
    let tree = analysis.tree;
    let mut restrictions: HashMap<FileId, Restriction> = HashMap::new();
    // A unit around PATH is not upgraded itself, but must agree with the changes to the files that it shares.
    let units_around = tree.all_modules().filter(|(_, module)| module.unit.is_some() && !module.is_concerned());
    let ids: Vec<_> = tree.first_readings().chain(units_around).map(|(id, _)| id).collect();
    let plan_each = |ids: &[ModuleId], restrictions: &HashMap<FileId, Restriction>| -> Outcomes {
        parallel::map(ids, |&id| (id, both_engines::plan(analysis, request, id, restrictions))).into_iter().collect()
    };
    let mut outcomes = plan_each(&ids, &restrictions);

    // A shared file is edited only as far as all its modules agree. Each dispute narrows what may be done to it.
    let sharing = Sharing::new(tree, &ids);
    loop {
        let disputes = sharing.disputes(&outcomes);
        if disputes.is_empty() {
            break;
        }
        for file in disputes.keys() {
            restrictions
                .entry(file.clone())
                .and_modify(|restriction| *restriction = Restriction::Disputed)
                .or_insert(Restriction::Shared);
        }
        let to_plan_again: BTreeSet<_> = disputes.into_values().flatten().collect();
        outcomes.extend(plan_each(&Vec::from_iter(to_plan_again), &restrictions));
    }

    let mut rewrite = Rewrite::default();
    let mut host_edits = HostEdits::default();
    for (id, outcome) in outcomes.into_iter().filter(|(id, _)| tree[*id].is_concerned()) {
        if !outcome.changes.is_empty() || !outcome.host_edits.is_empty() {
            rewrite.changed_dirs.insert(tree[id].dir.clone());
        }
        rewrite.changes.extend(outcome.changes);
        rewrite.findings.extend(outcome.findings);
        host_edits.extend(outcome.host_edits);
    }
    rewrite.add_hosts(tree, &host_edits);
    rewrite.changes.sort_by(|a, b| a.path.cmp(&b.path));
    rewrite.changes.dedup_by(|later, first| later.file == first.file);
    rewrite
}

impl Rewrite {
    /// A host may also be a file of some module, which must then need the same.
    fn add_hosts(&mut self, tree: &Tree, edits: &HostEdits) {
        let direct: HashMap<_, _> = self.changes.iter().map(|change| (&change.file, &change.after)).collect();
        let changes = edits.changes().and_then(|changes| {
            let clash =
                changes.iter().find(|change| direct.get(&change.file).is_some_and(|after| **after != change.after));
            match clash {
                Some(change) => Err(change.file.clone()),
                None => Ok(changes),
            }
        });
        match changes {
            Ok(changes) => self.changes.extend(changes),
            Err(host) => self.findings.push(Finding::new(
                Rule::TerragruntGenerate,
                Location::whole(tree.shown(host.path())),
                "those who use this file need different changes in it, so no generated text was changed",
                "give each a copy of the text, or make the change by hand",
            )),
        }
    }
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
        assert!(scene.tree[scene.module(".")].flaws.fixable[0].fix.is_some());
        let changes = rewrite(&scene).changes;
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
