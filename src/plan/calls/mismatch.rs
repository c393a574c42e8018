//! `module-interface`: where a call and a new release of its module do not go together. No rename is guessed.

use super::{arguments::CallArguments, published::Release, remote_call::RemoteCall, remote_code::Requirements};
use crate::{
    model::{
        core_constraint::CoreConstraint, finding::Finding, location::Location, rule::Rule, version::Version,
        words::listed,
    },
    tree::Module,
};

const HELP: &str = "see in the module's upgrade guide what to write; with --force the call is raised all the same";

/// `rest` is what the root's other code asks for.
pub fn findings(
    call: &RemoteCall,
    arguments: &CallArguments,
    version: &Version,
    release: &Release,
    rest: &[Requirements],
) -> Vec<Finding> {
    let module = format!("{} {version}", call.module());
    let finding = |at: &Location, message: String| Finding::new(Rule::ModuleInterface, at.clone(), message, HELP);
    let (today, new) = (arguments.today.as_ref(), release.interface);
    let mut findings = Vec::new();
    for (name, at) in &arguments.inputs {
        if !new.takes(name) && today.is_none_or(|today| today.takes(name)) {
            findings.push(finding(at, format!("{module} has no input `{name}`")));
        }
    }
    // What a unit's module requires today comes from somewhere, if not from its `inputs`.
    let is_given = |name: &str| {
        arguments.inputs.iter().any(|(given, _)| given == name) || today.is_some_and(|today| today.requires(name))
    };
    for name in new.required().filter(|name| !is_given(name)) {
        let doubt = if arguments.has_unknown_inputs { ", and not all the `inputs` of its unit are known" } else { "" };
        findings.push(finding(call.at, format!("{module} requires the input `{name}`{doubt}")));
    }
    for (name, at) in &arguments.outputs {
        if !new.gives(name) && today.is_none_or(|today| today.gives(name)) {
            findings.push(finding(at, format!("{module} has no output `{name}`")));
        }
    }
    findings.extend(engine_clash(&release.code.requirements(), rest).map(|(theirs, ours)| {
        let message =
            format!("{module} has the `required_version` {theirs}, which no engine meets together with {ours}");
        let help = "raise the root's `required_version`, and its engine; with --force the call is raised all the same";
        Finding::new(Rule::ModuleInterface, call.at.clone(), message, help)
    }));
    findings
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
