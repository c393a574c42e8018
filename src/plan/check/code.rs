//! The rules that judge one module's code.

use super::{options::Options, report::Report};
use crate::{
    model::{
        address::{Address, Name},
        rule::Rule,
    },
    plan::{analysis::Analysis, legacy},
    syntax::config::UseKind,
    tree::{ModuleId, Origin, Requirement},
};

pub fn judge(analysis: &Analysis, id: ModuleId, options: &Options, report: &mut Report) {
    let module = &analysis.tree[id];
    if module.origin == Origin::Excluded {
        return;
    }
    report.findings.extend(module.flaws.mendable.iter().cloned());
    report.findings.extend(legacy::findings::of_module(module));
    for (_, at) in module.core_constraints.iter().filter(|(constraint, _)| !constraint.allows_any_from(1, 0)) {
        report.add(
            Rule::CoreVersion,
            at,
            "this `required_version` admits no 1.x".to_owned(),
            "run `provup upgrade --target VERSION`",
        );
    }
    for (name, requirement) in &module.requirements {
        judge_source(analysis, id, name, requirement, report);
        if !module.origin.is_writable() {
            continue;
        }
        for bound in requirement.bounds.iter().filter(|bound| bound.in_provider_block) {
            let message = format!("`version` in the provider block of `{name}` is deprecated");
            let help = match module.unit {
                None => "run `provup upgrade` to move it into `required_providers`",
                Some(_) => "move it into `required_providers`, which `provup upgrade` does if the same units run both",
            };
            report.add(Rule::ProviderBlockVersion, &bound.at, message, help);
        }
        if options.is_on(Rule::UnusedProvider) && is_unused(analysis, id, name, requirement) {
            report.add(
                Rule::UnusedProvider,
                requirement.at(),
                format!("nothing in this module or below it uses `{name}`"),
                "remove the entry",
            );
        }
    }
}

fn judge_source(analysis: &Analysis, id: ModuleId, name: &Name, requirement: &Requirement, report: &mut Report) {
    let facts = analysis.inputs.of(id);
    let module = &analysis.tree[id];
    // The entry may be in a file that could not be read, or in one that an unread unit generates.
    let may_be_declared = module.is_broken() || (module.flaws.held_by.is_some() && module.home().is_none());
    let is_undeclared = !requirement.has_entry() && !may_be_declared;
    if requirement.is_garbled || (requirement.sourceless.is_empty() && !is_undeclared) {
        return;
    }
    let implied = Address::implied(name, facts.engine);
    let right = analysis.resolution.choice(id, name).map(|choice| &choice.address);
    if requirement.may_stay_implied && right == Some(&requirement.address_today(name, facts.engine)) {
        return;
    }
    let help = match (right.map(|address| facts.short(address)), module.origin) {
        (Some(source), Origin::Own) => format!("run `provup upgrade`, which writes source = \"{source}\""),
        (None, Origin::Own) => format!("run `provup upgrade --map {name}=NAMESPACE/{name}`"),
        // Code that is not ours may rely on `hashicorp/NAME` where that is right.
        _ if right == Some(&requirement.address_today(name, facts.engine)) => return,
        _ => "call a release of that module which gives the source, or upgrade it where it comes from".to_owned(),
    };
    let effect =
        if right == Some(&implied) { String::new() } else { format!(", so `init` asks for {}", facts.short(&implied)) };
    for at in &requirement.sourceless {
        report.add(Rule::MissingSource, at, format!("the entry for `{name}` has no source{effect}"), &help);
    }
    if is_undeclared {
        let who = if requirement.uses[0].0 == UseKind::Handed {
            format!("{} is handed", module.path)
        } else {
            "this module uses".to_owned()
        };
        report.add(
            Rule::UndeclaredProvider,
            requirement.at(),
            format!("{who} `{name}` and has no entry for it{effect}"),
            help,
        );
    }
}

/// A call counts as a use if the module called needs the provider, or cannot be seen.
fn is_unused(analysis: &Analysis, id: ModuleId, name: &Name, requirement: &Requirement) -> bool {
    let tree = analysis.tree;
    let root = tree.root_in(id).map(|root| root.id);
    let address = analysis.resolution.choice(id, name).map(|choice| &choice.address);
    let may_use = |&other: &ModuleId| {
        let needs_it = |theirs| {
            theirs == name
                || (address.is_some()
                    && analysis.resolution.choice(other, theirs).map(|choice| &choice.address) == address)
        };
        let is_opaque = tree[other].is_broken() || tree[other].calls.iter().any(|call| !call.is_read_in(root));
        is_opaque || (other != id && tree[other].requirements.keys().any(needs_it))
    };
    requirement.uses.iter().all(|(kind, _)| *kind == UseKind::Entry) && !tree.below(id).iter().any(may_use)
}
