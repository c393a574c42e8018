//! The variables that nothing reads once a module is fixed. Callers may still set them, to no effect.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use crate::{
    model::{finding::Finding, rule::Rule},
    plan::edit::editor::Editor,
    syntax::hcl::{blocks::Item, layout::Lines, parsed::Parsed},
    tree::SourceFile,
};

/// `var.NAME` or `local.NAME`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Name {
    Variable(String),
    Local(String),
}

/// `before` and `after` have the same files, which are `sources`.
pub(super) fn variables(before: &Editor, after: &Editor, sources: &[&SourceFile]) -> Vec<Finding> {
    let (old, new) = (before.parsed(), after.parsed());
    let lost = &in_use(&old, sources) - &in_use(&new, sources);
    let mut findings = Vec::new();
    for (file, source) in old.iter().zip(sources).filter(|(_, source)| !source.is_override) {
        let mut lines = Lines::new(&source.text);
        for item in file.items.iter().filter(|item| item.name == "variable") {
            if let Some(name) = item.labels.first().filter(|name| lost.contains(&Name::Variable(name.to_string()))) {
                let message = format!("after the fixes, nothing reads the variable `{name}`");
                let help = "remove it here and wherever it is set; in a library, first say in its description that it has no effect";
                findings.push(Finding::new(Rule::UnusedVariable, source.at(lines.region(item.key)), message, help));
            }
        }
    }
    findings
}

/// What the module reads, directly or through locals. A validation or a test is no use of a variable.
fn in_use(files: &[Arc<Parsed>], sources: &[&SourceFile]) -> BTreeSet<Name> {
    let mut through_locals = HashMap::<_, Vec<_>>::new();
    let mut pending = Vec::new();
    for (file, _) in files.iter().zip(sources).filter(|(_, source)| !source.is_test()) {
        for item in file.items.iter().filter(|item| item.name != "variable") {
            if item.name != "locals" {
                add_names(file, item, &mut pending);
                continue;
            }
            for local in item.bodies.iter().flat_map(|body| &body.items) {
                add_names(file, local, through_locals.entry(Name::Local(local.name.clone())).or_default());
            }
        }
    }
    let mut used = BTreeSet::new();
    while let Some(name) = pending.pop() {
        pending.extend(through_locals.remove(&name).into_iter().flatten());
        used.insert(name);
    }
    used
}

fn add_names(file: &Parsed, item: &Item, names: &mut Vec<Name>) {
    let value = item.dynamic().map(|dynamic| dynamic.for_each).or(item.has_value().then_some(item.node.value));
    if let Some(snippet) = value.and_then(|span| file.snippet(span)) {
        names.extend(snippet.free().iter().filter_map(|free| match (free.name, *free.steps.first()?) {
            ("var", Some(name)) => Some(Name::Variable(name.to_owned())),
            ("local", Some(name)) => Some(Name::Local(name.to_owned())),
            _ => None,
        }));
    }
    item.bodies.iter().flat_map(|body| &body.items).for_each(|inner| add_names(file, inner, names));
}
