//! Modules that need a change which is not ours to make.

use super::rewriter::Rewriter;
use crate::{
    model::{
        address::{Address, Name},
        finding::Finding,
        location::Location,
        rule::Rule,
        version::Version,
        words::listed,
    },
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
    for (flaw, at) in module.flaws.mendable.iter().filter_map(|flaw| Some((flaw, flaw.at.as_ref()?))) {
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

fn collision(rewriter: &Rewriter, at: &Location, problem: String) -> Finding {
    let wanted = rewriter.sources.iter().map(|(name, address)| format!("{name} = {}", rewriter.facts.short(address)));
    let help = format!("the module was left as it is; make the change there by hand (sources: {})", listed(wanted));
    Finding::new(
        Rule::TerragruntGenerate,
        at.clone(),
        format!("{} needs a change, but {problem}", rewriter.module.path),
        help,
    )
}

/// Whether a `generate` block supplies the module's `required_providers`. It is an error if more is needed.
pub fn is_supplied_by_terragrunt(rewriter: &Rewriter) -> Result<bool, Finding> {
    let module = rewriter.module;
    let Some(generated) = rewriter.facts.tree.generated_in(rewriter.id).find(|generated| generated.declares_providers)
    else {
        return Ok(false);
    };
    let is_current = |(name, address): (&Name, &Address)| {
        module
            .requirements
            .get(name)
            .is_some_and(|r| r.is_explicit && r.address_today(name, rewriter.facts.engine) == *address)
    };
    if rewriter.sources.iter().all(is_current)
        && rewriter.pins.is_empty()
        && !rewriter.editor.files().iter().any(|file| file.is_changed())
    {
        return Ok(true);
    }
    Err(collision(
        rewriter,
        &generated.at,
        format!("Terragrunt's `generate \"{}\"` supplies its `required_providers`", generated.block),
    ))
}

/// Refuses changes that Terragrunt would overwrite, or that would overwrite another module's files.
pub fn refuse_overwritten(rewriter: &Rewriter) -> Result<(), Finding> {
    for file in rewriter.editor.files().iter().filter(|file| file.is_changed()) {
        let mut same_name = rewriter
            .facts
            .tree
            .generated_in(rewriter.id)
            .filter(|generated| generated.file_name.as_deref() == Some(file.name));
        if let Some(generated) = same_name.find(|generated| !generated.keeps_existing || file.base.is_none()) {
            return Err(collision(
                rewriter,
                &generated.at,
                format!("Terragrunt's `generate \"{}\"` writes {} too", generated.block, file.name),
            ));
        }
        let gains_block =
            !file.config.requirements.is_empty() && file.base.is_none_or(|base| base.config.requirements.is_empty());
        if let Some(unit) = rewriter.module.text.copied_by.as_ref().filter(|_| gains_block) {
            return Err(collision(
                rewriter,
                unit,
                "Terragrunt copies its files into another module, where the entries belong".to_owned(),
            ));
        }
    }
    Ok(())
}
