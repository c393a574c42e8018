//! The summary of `provup bump`.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::{findings, proof::Proof, rollout, rollout::Rollout, shell, text::Page};
use crate::{
    model::{
        finding::Finding,
        version::Version,
        words::{count, listed},
    },
    plan::{
        calls::step::CallStep,
        versions::bump::{Bump, Shortfall, Step},
    },
    tree::{RootId, Tree},
};

/// `outside` are the roots outside PATH that run a changed file.
pub fn text(page: &mut Page, tree: &Tree, bump: &Bump, calls: &[CallStep], outside: &[RootId], dry_run: bool) {
    if page.is_quiet() {
        return;
    }
    let mut reasons = bump.steps.iter().map(|step| &step.reason).chain(calls.iter().map(|step| &step.reason));
    let was_put_back = reasons.any(|reason| matches!(reason, Some(Shortfall::PutBack(_))));
    page.heading(&match (bump.changes.len(), dry_run) {
        (0, _) if was_put_back => "Nothing was changed.".to_owned(),
        (0, _) => "Nothing to change.".to_owned(),
        (files, true) => format!("Would change {}.", count(files, "file")),
        (files, false) => format!("Changed {}:", count(files, "file")),
    });
    if !dry_run {
        page.list(&bump.changes.iter().map(|change| change.path.to_string()).collect::<Vec<_>>());
    }
    if !calls.is_empty() {
        page.gap();
        page.table(&["module", "from", "to", "call", "note"], &call_rows(calls));
    }
    page.gap();
    page.table(&["provider", "from", "to", "root", "note"], &provider_rows(tree, bump));
    let reached = reached(tree, bump, outside);
    if !reached.is_empty() {
        page.heading(&format!("This also reaches {} outside PATH or excluded:", count(reached.len(), "root")));
        page.list(&reached);
    }
    rollout::staying(page, tree, bump);
    match &bump.fixed {
        Some(fixed) => findings::list_fixed(page, fixed, dry_run),
        None => point_to_impact(page, tree, bump, dry_run),
    }
}

fn note(reason: &Option<Shortfall>) -> String {
    match reason {
        Some(Shortfall::HeldBack(_)) => "held back: see below".to_owned(),
        other => other.as_ref().map(Shortfall::to_string).unwrap_or_default(),
    }
}

pub(super) fn provider_rows(tree: &Tree, bump: &Bump) -> Vec<Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<&Step>>::new();
    for step in &bump.steps {
        groups.entry((&step.address, &step.from, &step.to, note(&step.reason))).or_default().push(step);
    }
    let row = |steps: &Vec<&Step>| {
        let Step { root, address, from, to, reason, .. } = steps[0];
        let show = |version: &Option<Version>| version.as_ref().map_or("-".to_owned(), Version::to_string);
        let roots = if steps.len() == 1 { tree[*root].path.to_string() } else { count(steps.len(), "root") };
        vec![address.source(tree[*root].engine).to_string(), show(from), show(to), roots, note(reason)]
    };
    groups.values().map(row).collect()
}

pub(super) fn call_rows(calls: &[CallStep]) -> Vec<Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<&CallStep>>::new();
    for step in calls {
        groups.entry((&step.module, &step.from, &step.to, note(&step.reason))).or_default().push(step);
    }
    let row = |((module, from, to, note), steps): ((&String, &Version, &Version, String), Vec<&CallStep>)| {
        let place = if steps.len() == 1 { steps[0].at.to_string() } else { count(steps.len(), "call") };
        vec![module.clone(), from.to_string(), to.to_string(), place, note]
    };
    groups.into_iter().map(row).collect()
}

/// Those of `outside` that no lock file has to keep, each with the versions that it then gets.
pub(super) fn reached(tree: &Tree, bump: &Bump, outside: &[RootId]) -> Vec<String> {
    let describe = |&root: &RootId| {
        let steps = bump.outside_steps.iter().filter(|step| step.root == root);
        let gets = |step: &Step| Some(format!("{} {}", step.address.source(tree[root].engine), step.to.as_ref()?));
        match Vec::from_iter(steps.filter_map(gets)) {
            versions if versions.is_empty() => tree[root].path.to_string(),
            versions => format!("{}, which then gets {}", tree[root].path, listed(versions)),
        }
    };
    // Those have a list of their own.
    let locked: HashSet<_> = bump.staying.iter().filter(|it| it.relies_on_lock).map(|it| it.root).collect();
    outside.iter().filter(|root| !locked.contains(root)).map(describe).collect()
}

/// Afterwards nothing in the tree shows the old version, so each crossing is named with the commands that need it.
fn point_to_impact(page: &mut Page, tree: &Tree, bump: &Bump, dry_run: bool) {
    let source = |step: &Step| step.address.source(tree[step.root].engine).to_string();
    let major = |version: &Option<Version>| version.as_ref().map(Version::major);
    let mut crossings = BTreeMap::<_, Vec<&Step>>::new();
    for step in bump.steps.iter().filter(|step| step.crosses_major) {
        crossings.entry((source(step), major(&step.written_for), major(&step.to))).or_default().push(step);
    }
    for ((name, ..), steps) in crossings {
        let Some(to) = steps.iter().filter_map(|step| step.to.as_ref()).max() else { continue };
        let from = steps.iter().filter_map(|step| step.written_for.as_ref()).min();
        let from = from.map_or("VERSION".to_owned(), Version::to_string);
        let mut arguments = format!("--provider {name} --from {from} --to {to}");
        let keeps_others = bump.staying.iter().any(|it| it.address.source(tree[it.root].engine).to_string() == name);
        if keeps_others
            || tree.is_narrowed()
            || steps.len() < bump.steps.iter().filter(|step| source(step) == name).count()
        {
            for path in steps.iter().map(|step| &tree[step.root].path) {
                arguments.push_str(&format!(" {}", shell::directory(path)));
            }
        }
        let staged = if keeps_others { " --staged" } else { "" };
        let fix = if dry_run { "--fix".to_owned() } else { format!("`provup bump {arguments} --fix{staged}`") };
        page.gap();
        page.paragraph(&format!(
            "{name} crosses a major version, which may break the code. \
             `provup impact {arguments}` shows where, and {fix} fixes it."
        ));
    }
}

pub fn json(
    tree: &Tree,
    bump: &Bump,
    calls: Option<&[CallStep]>,
    outside: &[RootId],
    proof: Option<&Proof>,
    rollout: &Rollout,
) -> impl Serialize {
    let step = |step: &Step| serde_json::json!({"root": tree[step.root].path, "source": step.address.source(tree[step.root].engine), "from": step.from, "to": step.to, "reason": step.reason.as_ref().map(Shortfall::to_string), "crosses_major": step.crosses_major});
    let fixed = |finding: &Finding| {
        let at = finding.at.as_ref();
        let line = at.and_then(|at| at.region).map(|region| region.line);
        serde_json::json!({"rule": finding.rule.id(), "path": at.map(|at| &at.path), "line": line, "message": finding.message, "fix": finding.safety})
    };
    let mut record = serde_json::json!({
        "providers": bump.steps.iter().map(step).collect::<Vec<_>>(),
        "outside": outside.iter().map(|&root| &tree[root].path).collect::<Vec<_>>(),
        "staying": rollout::staying_json(tree, bump),
        "groups": rollout.json(),
        "changed": bump.changes.iter().map(|change| &change.path).collect::<Vec<_>>(),
        "mended": bump.fixed.iter().flatten().map(fixed).collect::<Vec<_>>(),
    });
    if let Some(calls) = calls {
        let call = |step: &CallStep| {
            let line = step.at.region.map(|region| region.line);
            let reason = step.reason.as_ref().map(Shortfall::to_string);
            serde_json::json!({"path": step.at.path, "line": line, "source": step.module, "from": step.from, "to": step.to, "reason": reason})
        };
        record["modules"] = calls.iter().map(call).collect();
    }
    if let Some(proof) = proof {
        record["verified"] = serde_json::json!(proof.roots);
        record["not_verified"] = serde_json::json!(proof.not_verified);
        record["from_plan"] = proof.fixes.iter().map(fixed).collect();
        record["settled"] = proof.settled.iter().map(fixed).collect();
        record["plans"] = serde_json::json!(proof.plans);
    }
    record
}
