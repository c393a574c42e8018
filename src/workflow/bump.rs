//! `provup bump`.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
};

use super::{
    bump_modules,
    bump_modules::{Planned, Request},
    bump_providers,
    conclude::{Conclusion, Job, conclude},
    error::Result,
    gather::Estate,
    load::LoadScope,
    prove,
    prove::Prover,
    turn,
    turn::{Landing, Turn},
};
use crate::{
    model::rule::Rule,
    os::file_system::Disk,
    plan::{
        analysis::{Analysis, RootView},
        calls::{choice, step::CallStep},
        groups,
        groups::Group,
        versions::{
            bump,
            bump::{Bump, Shortfall},
            module_locks,
        },
    },
    report::proof::Proof,
    tree::{Around, Role, RootId},
};

/// Roots elsewhere in the repository may call the same children and have to keep working, so they are read too.
pub fn reach(options: &Options) -> LoadScope {
    LoadScope::with(if options.modules.is_some() { Around::CallersAndReaders } else { Around::AllCallers })
}

pub struct Options {
    pub plan: bump::Options,
    /// Set if the calls of modules are raised.
    pub modules: Option<choice::Options>,
    pub engine_path: Option<PathBuf>,
    pub verify: Option<prove::Request>,
}

pub struct Outcome {
    pub bump: Bump,
    pub calls: Vec<CallStep>,
    /// The roots outside PATH that run a changed file.
    pub outside: Vec<RootId>,
    pub proof: Option<Proof>,
    pub conclusion: Conclusion,
}

/// With no `turn`, it is a dry run.
pub fn run(estate: &Estate, turn: Option<&Turn>, options: &Options) -> Result<Outcome> {
    let analysis = estate.analyse();
    let asked = &options.plan;
    let engine_path = options.engine_path.as_ref();
    let plan_providers = |estate: &Estate, analysis: &Analysis, asked: &bump::Options| {
        bump_providers::plan(estate, analysis, asked, engine_path)
    };
    let Planned { mut bump, steps: mut calls, failures } = match &options.modules {
        Some(calls) => {
            let request = Request { calls, providers: asked, engine_path, plan_providers: &plan_providers };
            bump_modules::plan(estate, &analysis, &request)?
        }
        None => Planned { bump: plan_providers(estate, &analysis, asked)?, ..Planned::default() },
    };
    bump.changes.extend(module_locks::follow(&estate.tree, &Disk, &bump.changes));
    bump.changes.sort_by(|a, b| a.path.cmp(&b.path));
    let mut findings = std::mem::take(&mut bump.findings);
    findings.retain(|finding| finding.rule != Rule::NotChecked || !estate.settings.rules_off.contains(&finding.rule));
    findings.append(&mut bump.causes_of_holds);
    findings.extend(turn.iter().flat_map(|turn| turn.findings.clone()));

    let mut groups = groups::find(&analysis, &bump.changes);
    let mut from_plans = None;
    let (proof, landings) = match (turn, &options.verify) {
        (Some(turn), Some(request)) => {
            let mut unchanged = unchanged_roots(&analysis, &bump, &calls, &groups);
            if bump.changes.is_empty() {
                groups.extend(unchanged.drain(..).map(|view| Group { roots: vec![view], changes: Vec::new() }));
            }
            let raised = calls.iter().filter(|step| step.file.is_some() || !is_held(&step.reason));
            let modules = raised.map(|step| (step.module.as_str(), &step.to)).collect();
            let raised = calls.iter().filter(|step| step.from != step.to).map(|step| &step.at).collect();
            let prover = Prover { estate, analysis: &analysis, turn, request, changes: &bump.changes, modules, raised };
            let mut proven = prove::write_and_prove(&prover, &groups)?;
            proven.settle(&analysis, &mut findings);
            findings.append(&mut proven.findings);
            let landing = |group| Landing { stays: proven.has(group), findings: Vec::new() };
            let landings = groups.iter().map(landing).collect();
            let not_verified = unchanged.iter().map(|view| view.root.path.clone()).collect();
            from_plans = Some((proven.changes, proven.outside));
            (Some(Proof { not_verified, ..proven.proof }), landings)
        }
        (Some(turn), None) => (None, turn.write(&estate.tree, &groups)),
        (None, _) => (None, groups.iter().map(|_| Landing { stays: true, findings: Vec::new() }).collect()),
    };
    let not_changed = turn::not_changed(&groups, &landings);
    let (mut outside, mut put_back) = (Vec::new(), HashSet::new());
    for (group, landing) in groups.iter().zip(landings) {
        let roots = group.roots.iter().map(|view| view.root);
        if landing.stays {
            outside.extend(roots.filter(|root| root.role == Role::Around).map(|root| root.id));
        } else {
            put_back.extend(roots.map(|root| root.id));
        }
        findings.extend(landing.findings);
    }
    outside.extend(from_plans.iter().flat_map(|(_, reached)| reached));
    outside.sort();
    outside.dedup();
    let planned: HashSet<_> =
        proof.iter().flat_map(|it| &it.roots).filter(|it| it.planned).map(|it| &it.root).collect();
    let is_unproven = |root: RootId| !put_back.contains(&root) && !planned.contains(&estate.tree[root].path);
    findings.extend(bump.needs_plan.drain(..).filter(|(root, _)| is_unproven(*root)).map(|(_, finding)| finding));
    calls.iter_mut().for_each(|step| step.undo_if_in(&not_changed));
    bump.steps.iter_mut().filter(|step| put_back.contains(&step.root)).for_each(bump::Step::undo);
    bump.staying.retain(|staying| !put_back.contains(&staying.root));
    let undone: HashSet<_> =
        bump.changes.extract_if(.., |change| not_changed.contains(&change.file)).map(|change| change.path).collect();
    if let Some((changes, _)) = from_plans {
        bump.changes = changes;
        bump.changes.sort_by(|a, b| a.path.cmp(&b.path));
    }
    if let Some(fixed) = &mut bump.fixed {
        fixed.retain(|finding| finding.at.as_ref().is_none_or(|at| !undone.contains(&at.path)));
    }

    let is_asked_for = |rule| {
        rule == Rule::ChangedDefault || (rule == Rule::DeprecatedUse && asked.fix.is_some_and(|fix| fix.deprecated))
    };
    let is_unfinished = findings.iter().any(|finding| is_asked_for(finding.rule));
    let conclusion = conclude(estate, &analysis, Job::Bump, findings).declined(is_unfinished).cut_off(failures);
    Ok(Outcome { bump, calls, outside, proof, conclusion })
}

fn is_held(reason: &Option<Shortfall>) -> bool {
    matches!(reason, Some(Shortfall::HeldBack(_)))
}

/// The roots that are where the bump would take them already. Those that are held back have a finding.
fn unchanged_roots<'v, 'a>(
    analysis: &'v Analysis<'a>,
    bump: &Bump,
    calls: &[CallStep],
    groups: &[Group],
) -> Vec<&'v RootView<'a>> {
    let of_providers = bump.steps.iter().filter(|step| !is_held(&step.reason)).map(|step| step.root);
    let of_calls = calls.iter().filter(|step| !is_held(&step.reason)).flat_map(|step| step.roots.iter().copied());
    let mut roots: BTreeSet<_> = of_providers.chain(of_calls).collect();
    for view in groups.iter().flat_map(|group| &group.roots) {
        roots.remove(&view.root.id);
    }
    analysis.under_path().filter(|view| roots.contains(&view.root.id)).collect()
}
