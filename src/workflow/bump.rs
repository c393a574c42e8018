//! `provup bump`.

use std::{collections::BTreeSet, path::PathBuf};

use super::{
    bump_modules,
    bump_modules::{Planned, Request},
    conclude::{Conclusion, Job, conclude},
    error::{Error, Result},
    gather::Estate,
    knowledge,
    load::Reach,
    prove,
};
use crate::{
    apply::files,
    model::{finding::settle, rule::Rule},
    plan::{
        analysis::Analysis,
        breaking::{fixer::AllowedFixes, upgrades::Knowledge},
        calls::{choice, step::CallStep},
        versions::{
            bump,
            bump::{Bump, CodeFixes, Shortfall, fixing, fixing::Fixing},
            goal::Goal,
        },
    },
    report::proof::Proof,
    tree::Around,
};

/// Roots elsewhere in the repository may call the same children and have to keep working, so they are read too.
pub const REACH: Reach = Reach::with(Around::AllCallers);

pub struct Options {
    pub plan: bump::Options,
    /// Set if the calls of modules are raised.
    pub modules: Option<choice::Options>,
    pub dry_run: bool,
    pub engine_path: Option<PathBuf>,
    pub verify: Option<prove::Request>,
}

pub struct Outcome {
    pub bump: Bump,
    pub calls: Vec<CallStep>,
    pub proof: Option<Proof>,
    pub conclusion: Conclusion,
}

pub fn run(estate: &Estate, options: &Options) -> Result<Outcome> {
    let analysis = estate.analyse();
    let asked = &options.plan;
    let engine_path = options.engine_path.as_ref();
    let plan_providers =
        |estate: &Estate, analysis: &Analysis, asked: &bump::Options| providers(estate, analysis, asked, engine_path);
    let Planned { mut bump, steps: mut calls, failures } = match &options.modules {
        Some(calls) => {
            let request = Request { calls, providers: asked, engine_path, plan_providers: &plan_providers };
            bump_modules::plan(estate, &analysis, &request)?
        }
        None => Planned { bump: plan_providers(estate, &analysis, asked)?, ..Planned::default() },
    };
    let mut findings = std::mem::take(&mut bump.findings);
    let mut proof = None;
    if let Some(request) = &options.verify {
        let (proven, found) = prove::write_and_prove(estate, &analysis, &mut bump.changes, request)?;
        findings.extend(found);
        forget_what_was_put_back(&mut bump, &proven);
        proof = Some(proven);
    } else if !options.dry_run {
        findings.extend(files::write(&mut bump.changes));
    }
    let written: BTreeSet<_> = bump.changes.iter().map(|change| &change.file).collect();
    calls.iter_mut().for_each(|step| step.undo_unless(&written));
    let is_asked_for = |rule| {
        rule == Rule::ChangedDefault || (rule == Rule::DeprecatedUse && asked.fix.is_some_and(|fix| fix.deprecated))
    };
    let is_unfinished = findings.iter().any(|finding| is_asked_for(finding.rule));
    let conclusion = conclude(estate, &analysis, Job::Bump, findings).declined(is_unfinished).cut_off(failures);
    Ok(Outcome { bump, calls, proof, conclusion })
}

fn providers(
    estate: &Estate,
    analysis: &Analysis,
    asked: &bump::Options,
    engine_path: Option<&PathBuf>,
) -> Result<Bump> {
    let mut bump = estate.complete(|| bump::plan(analysis, asked, &CodeFixes::default()));
    let providers: BTreeSet<_> =
        bump.steps.iter().map(|step| step.address.source(estate.tree[step.root].engine).to_string()).collect();
    if providers.is_empty() && !asked.filter.is_empty() && bump.findings.is_empty() && analysis.is_complete() {
        return Err(Error::UnusedProvider);
    }
    Error::if_several(providers, asked.from.is_some(), asked.to.as_ref().is_some_and(|to| *to != Goal::NextMajor))?;
    // An old answer from the cache is no ground for writing.
    if estate.failed_lookups().next().is_some() {
        bump = Bump::default();
    } else if let Some(allowed) = asked.fix {
        bump = with_fixes(estate, analysis, asked, engine_path, allowed, bump)?;
    }
    Ok(bump)
}

fn forget_what_was_put_back(bump: &mut Bump, proof: &Proof) {
    let put_back: BTreeSet<_> = proof.roots.iter().filter(|judged| judged.put_back).map(|judged| judged.id).collect();
    for step in bump.steps.iter_mut().filter(|step| put_back.contains(&step.root)) {
        step.to.clone_from(&step.from);
        step.reason = Some(Shortfall::HeldBack("it was put back".to_owned()));
    }
    let changed: BTreeSet<_> = bump.changes.iter().map(|change| &change.path).collect();
    if let Some(fixed) = &mut bump.fixed {
        fixed.retain(|finding| finding.at.as_ref().is_some_and(|at| changed.contains(&at.path)));
    }
}

/// Fixing raises floors, which may hold roots back, which changes what has to be fixed. Targets only go down, so it ends.
fn with_fixes(
    estate: &Estate,
    analysis: &Analysis,
    asked: &bump::Options,
    engine_path: Option<&PathBuf>,
    allowed: AllowedFixes,
    mut bump: Bump,
) -> Result<Bump> {
    let (mut knowledge, mut fixing, mut code_fixes) = (Knowledge::default(), Fixing::default(), CodeFixes::default());
    let upgrades = loop {
        let upgrades = fixing::upgrades(analysis, &bump, asked);
        knowledge::add_recipes(&mut knowledge, estate, upgrades.iter().map(|step| &step.versions.address))?;
        knowledge::add_schemas(&mut knowledge, estate, &upgrades, engine_path)?;
        knowledge::with_surveyor(estate, &knowledge, |surveyor| fixing.update(surveyor, &upgrades, allowed));
        if !fixing.add_floors(&estate.tree, &mut code_fixes) {
            break upgrades;
        }
        bump = estate.complete(|| bump::plan(analysis, asked, &code_fixes));
    };
    let (mut fixed, left) = knowledge::with_surveyor(estate, &knowledge, |surveyor| {
        fixing.finish(surveyor, &bump, &upgrades, allowed, &mut code_fixes)
    });
    let mut bump = estate.complete(|| bump::plan(analysis, asked, &code_fixes));
    // A plan that the editor refused has no steps, and changes nothing.
    if !bump.steps.is_empty() {
        settle(&mut fixed);
        bump.fixed = Some(fixed);
        bump.findings.extend(left);
    }
    Ok(bump)
}
