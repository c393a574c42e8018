//! The summary of `provup bump`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{findings, proof::Proof, text::Page};
use crate::{
    model::{finding::Finding, version::Version, words::count},
    plan::{
        calls::step::CallStep,
        versions::bump::{Bump, Shortfall, Step},
    },
    tree::Tree,
};

pub fn text(page: &mut Page, tree: &Tree, bump: &Bump, calls: &[CallStep], dry_run: bool) {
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
    list_calls(page, calls);
    let mut groups = BTreeMap::<_, Vec<&Step>>::new();
    for step in &bump.steps {
        groups.entry((&step.address, &step.from, &step.to, note(&step.reason))).or_default().push(step);
    }
    let row = |steps: &Vec<&Step>| {
        let Step { root, address, from, to, reason } = steps[0];
        let show = |version: &Option<Version>| version.as_ref().map_or("-".to_owned(), Version::to_string);
        let roots = if steps.len() == 1 { tree[*root].path.to_string() } else { count(steps.len(), "root") };

        vec![address.source(tree[*root].engine).to_string(), show(from), show(to), roots, note(reason)]
    };
    page.gap();
    page.table(&["provider", "from", "to", "root", "note"], &groups.values().map(row).collect::<Vec<_>>());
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

fn list_calls(page: &mut Page, calls: &[CallStep]) {
    let mut groups = BTreeMap::<_, Vec<&CallStep>>::new();
    for step in calls {
        let note = note(&step.reason);
        groups.entry((&step.module, &step.from, &step.to, note)).or_default().push(step);
    }
    let row = |((module, from, to, note), steps): ((&String, &Version, &Version, String), Vec<&CallStep>)| {
        let place = if steps.len() == 1 { steps[0].at.to_string() } else { count(steps.len(), "call") };
        vec![module.clone(), from.to_string(), to.to_string(), place, note]
    };
    if !groups.is_empty() {
        page.gap();
        page.table(&["module", "from", "to", "call", "note"], &groups.into_iter().map(row).collect::<Vec<_>>());
    }
}

fn point_to_impact(page: &mut Page, tree: &Tree, bump: &Bump, dry_run: bool) {
    let mut widest = BTreeMap::new();
    for step in bump.steps.iter().filter(|step| step.crosses_major()) {
        let Some((from, to)) = step.from.as_ref().zip(step.to.as_ref()) else { continue };
        let known = widest.entry(step.address.source(tree[step.root].engine).to_string()).or_insert((from, to));
        *known = (from.min(known.0), to.max(known.1));
    }
    for (source, (from, to)) in widest {
        let fix = if dry_run {
            "--fix".to_owned()
        } else {
            format!("`provup bump --provider {source} --from {from} --to {to} --fix`")
        };
        page.gap();
        page.paragraph(&format!(
            "{source} crosses a major version, which may break the code. \
             `provup impact --provider {source} --from {from} --to {to}` shows where, and {fix} fixes it."
        ));
    }
}

pub fn json(tree: &Tree, bump: &Bump, calls: Option<&[CallStep]>, proof: Option<&Proof>) -> impl Serialize {
    let step = |step: &Step| serde_json::json!({"root": tree[step.root].path, "source": step.address.source(tree[step.root].engine), "from": step.from, "to": step.to, "reason": step.reason.as_ref().map(Shortfall::to_string), "crosses_major": step.crosses_major()});
    let fixed = |finding: &Finding| {
        let at = finding.at.as_ref();
        let line = at.and_then(|at| at.region).map(|region| region.line);
        serde_json::json!({"rule": finding.rule.id(), "path": at.map(|at| &at.path), "line": line, "message": finding.message, "fix": finding.safety})
    };
    let mut record = serde_json::json!({
        "providers": bump.steps.iter().map(step).collect::<Vec<_>>(),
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
        record["plans"] = serde_json::json!(proof.plans);
    }
    record
}
