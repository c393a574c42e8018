//! Modules that need a change which is not ours to make.

use super::rewriter::Rewriter;
use crate::{
    model::{finding::Finding, location::Location, rule::Rule, version::Version},
    plan::analysis::Analysis,
    tree::{ModuleId, Origin},
};

/// What a downloaded, excluded or outside module gets wrong.
pub fn read_only(analysis: &Analysis, id: ModuleId, target: Option<&Version>) -> Vec<Finding> {
    let facts = analysis.inputs.of(id);
    let module = &analysis.tree[id];
    let (what, help) = match module.origin {
        Origin::Downloaded => {
            ("downloaded", "call a release of the module that has been upgraded, or upgrade it where it comes from")
        }
        Origin::Fetched => {
            ("remote", "call a release of the module that has been upgraded, or upgrade it where it comes from")
        }
        Origin::Excluded => ("excluded", "upgrade that module too, or stop calling it"),
        _ => ("outside", "it lies outside PATH and its git repository; add it to PATH, or upgrade it where it lives"),
    };
    let mut findings = Vec::new();
    let mut add = |at: &Location, problem: String| {
        let finding = Finding::new(
            Rule::ReadOnlyModule,
            at.clone(),
            format!("the {what} module {} {problem}", module.path),
            help,
        );
        findings.push(if module.origin == Origin::Excluded { finding.into_warning() } else { finding });
    };
    for (name, requirement) in &module.requirements {
        let today = requirement.address_today(name, facts.engine);
        if let Some(choice) = analysis.resolution.choice(id, name).filter(|choice| choice.address != today) {
            add(
                requirement.at(),
                format!("asks for {} as `{name}`, and needs {}", facts.short(&today), facts.short(&choice.address)),
            );
        }
    }
    for (flaw, at) in module.flaws.fixable.iter().filter_map(|flaw| Some((flaw, flaw.at.as_ref()?))) {
        add(at, format!("will not load: {}", flaw.message));
    }
    for (constraint, at) in &module.core_constraints {
        match target {
            Some(target) if !constraint.allows(target) => {
                add(at, format!("has a `required_version` that rules out {target}"))
            }
            _ if !constraint.allows_any_from(0, 13) => {
                add(at, "has a `required_version` that admits nothing from 0.13 on".to_owned())
            }
            _ => {}
        }
    }
    findings
}

/// Why a module gets no new `required_providers` block: not all that run it need the same one.
pub fn disputed_block(rewriter: &Rewriter) -> Finding {
    let dir = &rewriter.module.dir;
    let others = rewriter.facts.tree.all_modules().filter(|(_, other)| other.dir == *dir);
    let others: Vec<_> = others.map(|(_, other)| other).collect();
    if let Some(at) = others.iter().find_map(|other| other.text.may_get_entries_from.as_ref()) {
        return rewriter.leave_to_a_person(at, "in some runs this may give it entries that are not seen now");
    }
    match others.iter().find_map(|other| other.file_with_requirements()?.generation()) {
        Some(generation) => rewriter.leave_to_a_person(
            &generation.at,
            &format!("for some that run it, `generate \"{}\"` supplies its `required_providers`", generation.block),
        ),
        None => rewriter.leave_to_a_person(
            &Location::whole(rewriter.module.path.clone()),
            "the units that run it need different entries in its `required_providers`",
        ),
    }
}

/// Refuses to change a module that may be run with code that is not known.
pub fn refuse_held(rewriter: &Rewriter) -> Result<(), Finding> {
    let is_changed = rewriter.editor.files().iter().any(|file| file.is_changed() && !file.is_generated());
    match rewriter.module.flaws.held_by.as_ref().filter(|_| is_changed) {
        Some(holder) => {
            let at = Location::whole(rewriter.module.path.clone());
            let message = format!("this module needs a change, but {holder} might run it, with code that is not known");
            let help = "it was left as it is; settle the `unit-not-read` finding there, or --exclude that directory";
            Err(Finding::new(Rule::TerragruntGenerate, at, message, help))
        }
        None => Ok(()),
    }
}
