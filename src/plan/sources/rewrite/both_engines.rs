//! Upgrades one directory. Where the two engines read it differently, both readings are upgraded together or not at all.

use std::collections::HashMap;

use super::{
    module,
    module::{Outcome, Request, Sources},
    obstacles,
};
use crate::{
    model::{edit::FileId, engine::Engine, finding::Finding, location::Location, rule::Rule},
    plan::{
        analysis::Analysis,
        edit::{change::Change, restriction::Restriction},
    },
    tree::{Module, ModuleId, Relevance, twin_name},
};

pub fn plan(
    analysis: &Analysis,
    request: &Request,
    id: ModuleId,
    restrictions: &HashMap<FileId, Restriction>,
) -> Outcome {
    let tree = analysis.tree;
    let facts = analysis.inputs.of(id);
    let first = &tree[id];
    if !first.origin.is_writable() {
        let readings = [id].into_iter().chain(first.other_reading.filter(|&other| tree[other].is_concerned()));
        let findings =
            readings.flat_map(|id| obstacles::read_only(analysis, id, request.target[tree[id].engine].as_ref()));
        return Outcome::refused(findings.collect());
    }
    let sources = module::sources(analysis, request, id);
    let outcome = module::plan(facts, request, id, id, sources.clone(), restrictions);
    let Some(other) = first.other_reading.filter(|&other| !first.is_broken() && !tree[other].is_broken()) else {
        return outcome;
    };
    if outcome.findings.iter().any(Finding::is_error) && outcome.changes.is_empty() {
        return outcome;
    }

    let second = &tree[other];
    let attempts = if second.relevance == Relevance::Twin {
        // No root says what its names mean, so they get the same text. It needs the entries for names that it does not
        // use only if they go into a file that both read.
        let used: Sources =
            sources.clone().into_iter().filter(|(name, _)| second.requirements.contains_key(name)).collect();
        vec![(facts, id, used), (facts, id, sources)]
    } else {
        vec![(analysis.inputs.of(other), other, module::sources(analysis, request, other))]
    };
    for (facts, pinned, sources) in attempts {
        let mut theirs = module::plan(facts, request, other, pinned, sources, restrictions);
        let has_failed = theirs.changes.is_empty() && theirs.findings.iter().any(Finding::is_error);
        if has_failed {
            return theirs;
        }
        if let Some(changes) = combine_changes(first, &outcome.changes, second, &theirs.changes) {
            theirs.findings.extend(outcome.findings);
            theirs.host_edits.extend(outcome.host_edits);
            return Outcome { changes, ..theirs };
        }
    }
    let message =
        "Terraform and OpenTofu read this module differently, and need different changes in a file that both read";
    let help = "give each engine its own `required_providers` block, in versions.tf and versions.tofu, and run again";
    Outcome::refused(vec![Finding::new(Rule::SharedFile, Location::whole(first.path.clone()), message, help)])
}

/// The changes of both readings, unless one would see a change that it did not make itself.
fn combine_changes(first: &Module, ours: &[Change], second: &Module, theirs: &[Change]) -> Option<Vec<Change>> {
    let mut all: Vec<Change> = ours.iter().chain(theirs).cloned().collect();
    all.sort_by(|a, b| a.file.cmp(&b.file));
    all.dedup_by(|a, b| a.file == b.file && a.after == b.after);
    let name_of = |change: &Change| change.file.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
    let new_file = |name: &str| all.iter().find(|change| change.before.is_none() && name_of(change) == name);
    let mut redundant = Vec::new();
    for (module, own, other) in [(first, ours, theirs), (second, theirs, ours)] {
        for change in
            other.iter().filter(|change| !own.iter().any(|mine| mine.file == change.file && mine.after == change.after))
        {
            let name = name_of(change);
            let is_hidden = match (&change.before, module.engine) {
                (Some(_), _) => module.text.files.iter().all(|file| file.id != change.file),
                (None, Engine::Terraform) => name.ends_with(".tofu"),
                (None, Engine::Tofu) => {
                    module.text.unshared.contains(&twin_name(&name)) || new_file(&twin_name(&name)).is_some()
                }
            };
            if !is_hidden {
                return None;
            }
            // One new file serves both where they would say the same.
            if change.before.is_none()
                && name.ends_with(".tofu")
                && new_file(&twin_name(&name)).is_some_and(|twin| twin.after == change.after)
            {
                redundant.push(change.file.clone());
            }
        }
    }
    all.retain(|change| !redundant.contains(&change.file));
    Some(all)
}
