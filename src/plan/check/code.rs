//! The rules about one module's code.

use std::collections::HashSet;

use super::{options::Options, report::Report};
use crate::{
    model::{
        address::{Address, Name},
        remedy::Remedy,
        rule::Rule,
    },
    plan::{analysis::Analysis, legacy},
    syntax::config::UseKind,
    tree::{EmptyBlock, ModuleId, Origin, Requirement, Tree},
};

pub fn check_module(analysis: &Analysis, id: ModuleId, options: &Options, report: &mut Report) {
    let module = &analysis.tree[id];
    if module.origin == Origin::Excluded {
        return;
    }
    let remedy = (module.origin == Origin::Own).then_some(Remedy::Upgrade);
    report.findings.extend(module.flaws.fixable.iter().map(|finding| finding.clone().with_remedy(remedy)));
    report.findings.extend(legacy::findings::of_module(module));
    for (_, at) in module.core_constraints.iter().filter(|(constraint, _)| !constraint.allows_any_from(1, 0)) {
        report.add_for(
            (module.origin == Origin::Own).then_some(Remedy::UpgradeTarget),
            Rule::CoreVersion,
            at,
            "this `required_version` admits no 1.x".to_owned(),
            "run `provup upgrade --target VERSION`",
        );
    }
    for (name, requirement) in &module.requirements {
        check_source(analysis, id, name, requirement, report);
        if !module.origin.is_writable() {
            continue;
        }
        for bound in requirement.bounds.iter().filter(|bound| bound.in_provider_block) {
            let message = format!("`version` in the provider block of `{name}` is deprecated");
            let help = match module.unit {
                None => "run `provup upgrade` to move it into `required_providers`",
                Some(_) => "move it into `required_providers`, which `provup upgrade` does if the same units run both",
            };
            let remedy = module.unit.is_none().then_some(Remedy::Upgrade);
            report.add_for(remedy, Rule::ProviderBlockVersion, &bound.at, message, help);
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

/// The engine warns of these on every plan, in a module that is called.
pub fn check_empty_blocks(tree: &Tree, report: &mut Report) {
    let called: HashSet<_> = tree.all_modules().flat_map(|(_, module)| module.callees()).collect();
    let is_child = |id| called.contains(&id) || tree.root_in(id).is_some_and(|root| root.is_library);
    for (_, module) in tree.modules().filter(|(id, module)| module.origin == Origin::Own && is_child(*id)) {
        for EmptyBlock { name, alias, at } in &module.flaws.empty_blocks {
            let message = format!("this provider block of `{name}` is empty, and the engine warns of it on every plan");
            let help = match alias {
                None => format!("remove it, once `required_providers` has an entry for `{name}`"),
                Some(alias) => format!("remove it, and add `{name}.{alias}` to the entry's `configuration_aliases`"),
            };
            report.add(Rule::EmptyProviderBlock, at, message, help);
        }
    }
}

fn check_source(analysis: &Analysis, id: ModuleId, name: &Name, requirement: &Requirement, report: &mut Report) {
    let facts = analysis.inputs.of(id);
    let module = &analysis.tree[id];
    // The entry may be in a file that could not be read, or in one that an unread unit generates.
    let may_be_declared =
        module.is_broken() || (module.flaws.held_by.is_some() && module.file_with_requirements().is_none());
    let is_undeclared = !requirement.has_entry() && !may_be_declared;
    if requirement.has_invalid_source || (requirement.sourceless.is_empty() && !is_undeclared) {
        return;
    }
    let implied = Address::implied(name, facts.engine);
    let correct = analysis.resolution.choice(id, name).map(|choice| &choice.address);
    if requirement.may_stay_implied && correct == Some(&requirement.address_today(name, facts.engine)) {
        return;
    }
    let help = match (correct.map(|address| facts.short(address)), module.origin) {
        (Some(source), Origin::Own) => format!("run `provup upgrade`, which writes source = \"{source}\""),
        (None, Origin::Own) => format!("run `provup upgrade --map {name}=NAMESPACE/{name}`"),
        // Code that is not ours may rely on `hashicorp/NAME` where that is right.
        _ if correct == Some(&requirement.address_today(name, facts.engine)) => return,
        _ => "call a release of that module which gives the source, or upgrade it where it comes from".to_owned(),
    };
    let remedy = (correct.is_some() && module.origin == Origin::Own).then_some(Remedy::Upgrade);
    let effect = if correct == Some(&implied) {
        String::new()
    } else {
        format!(", so `init` asks for {}", facts.short(&implied))
    };
    for at in &requirement.sourceless {
        report.add_for(remedy, Rule::MissingSource, at, format!("the entry for `{name}` has no source{effect}"), &help);
    }
    if is_undeclared {
        let who = if requirement.uses[0].0 == UseKind::Handed {
            format!("{} is handed", module.path)
        } else {
            "this module uses".to_owned()
        };
        report.add_for(
            remedy,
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
        let is_unread = tree[other].is_broken() || tree[other].calls.iter().any(|call| !call.is_read_in(root));
        is_unread || (other != id && tree[other].requirements.keys().any(needs_it))
    };
    !requirement.is_used() && !tree.below(id).iter().any(may_use)
}
