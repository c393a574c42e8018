//! `module-interface`, for a release that no engine of the root can run.

use super::{remote_call::RemoteCall, remote_code::Requirements};
use crate::{
    model::{
        core_constraint::CoreConstraint, finding::Finding, location::Location, rule::Rule, version::Version,
        words::listed,
    },
    tree::Module,
};

/// `rest` is what the root's other code asks for.
pub fn finding(call: &RemoteCall, version: &Version, new: &Requirements, rest: &[Requirements]) -> Option<Finding> {
    let module = format!("{} {version}", call.module());
    engine_clash(new, rest).map(|(theirs, ours)| {
        let message =
            format!("{module} has the `required_version` {theirs}, which no engine meets together with {ours}");
        let help = "raise the root's `required_version`, and its engine; with --force the call is raised all the same";
        Finding::new(Rule::ModuleInterface, call.at.clone(), message, help)
    })
}

type Written<'a> = (&'a Module, &'a (CoreConstraint, Location));

/// The constraints on each side that stand against each other.
fn engine_clash(new: &Requirements, rest: &[Requirements]) -> Option<(String, String)> {
    let agree = |parts: &[&Written]| CoreConstraint::agree(parts.iter().map(|(_, (constraint, _))| constraint));
    let theirs: Vec<_> = new.engine.iter().collect();
    let ours: Vec<_> = rest.iter().flat_map(|requirements| &requirements.engine).collect();
    if !agree(&ours) || agree(&[&theirs[..], &ours].concat()) {
        return None;
    }
    let pairs = theirs.iter().flat_map(|a| ours.iter().map(move |b| [*a, *b]));
    Some(match pairs.into_iter().find(|pair| !agree(pair)) {
        Some([a, b]) => (described(a), described(b)),
        None => (listed(theirs.into_iter().map(described)), listed(ours.into_iter().map(described))),
    })
}

fn described((module, (_, at)): &Written) -> String {
    let literals =
        module.text.files.iter().flat_map(|file| file.config.required_versions.iter().map(move |it| (file, it)));
    let text = literals.into_iter().find(|(file, literal)| file.at(literal.region) == *at);
    format!("`{}` ({at})", text.map_or("", |(_, literal)| literal.as_text()))
}
