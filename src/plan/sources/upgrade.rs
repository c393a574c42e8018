//! The whole plan of `provup upgrade`. A dry run shows it, and a real run applies it.

use super::{
    lifecycle, rewrite,
    rewrite::{Request, Rewrite},
    unresolved,
    unresolved::Hits,
};
use crate::{
    model::{address::Address, engine::PerEngine, finding::Finding, rule::Rule, version::Version},
    plan::{
        analysis::Analysis,
        legacy,
        mirror::{
            plugin_layout,
            plugin_layout::{Home, Placement},
        },
        state::replace::{Assumption, Planner, StatePlan},
        versions::{selection, selection::Versions},
    },
    tree::{Module, ModuleId},
};

pub struct Options {
    pub home: Home,
    pub pin: bool,
    /// Whether the roots that have a state are about to get the versions in use locked.
    pub will_lock: PerEngine<bool>,
    /// The version that `required_version` must admit.
    pub target: PerEngine<Option<Version>>,
    pub hits: Hits,
}

/// The part of the plan that depends on registries.
pub struct Survey {
    versions: Versions,
    states: Vec<StatePlan>,
    findings: Vec<Finding>,
}

pub struct Upgrade {
    pub versions: Versions,
    pub states: Vec<StatePlan>,
    pub rewrite: Rewrite,
    pub plugins: Vec<Placement>,
    /// What `--fix` fixed.
    pub fixed: Vec<Finding>,
    pub findings: Vec<Finding>,
}

pub fn survey(analysis: &Analysis, options: &Options) -> Survey {
    let mut versions = selection::plan(analysis, options.pin, &options.will_lock);
    let mut findings = std::mem::take(&mut versions.findings);
    let mut states = Vec::new();
    for view in analysis.under_path() {
        let planned = Planner { analysis, view }.plan_root(Assumption::WhatTheRootShows, &options.hits);
        states.extend(planned.states);
        findings.extend(planned.findings);
        findings.extend(
            view.relocate(view.needs.iter().flat_map(|(address, need)| lifecycle::findings(view.facts, address, need))),
        );
    }
    findings.extend(unresolved::findings(analysis, &options.hits));
    Survey { versions, states, findings }
}

/// Completes a survey that has all its answers.
pub fn plan(analysis: &Analysis, survey: Survey, options: &Options) -> Upgrade {
    let Survey { versions, states, mut findings } = survey;
    let mut rewrite = rewrite::plan(analysis, &Request { pins: &versions.pins, target: &options.target });
    findings.append(&mut rewrite.findings);
    findings.extend(unused_moves(analysis, &states));
    findings.extend(analysis.tree.modules().flat_map(|(_, module)| legacy::findings::of_module(module)));
    let plugins = plugin_layout::plan(analysis, &options.home, &mut findings);
    Upgrade { versions, states, rewrite, plugins, fixed: Vec::new(), findings }
}

/// A `--move` that names nothing is most likely misspelt, unless an earlier run has made it.
fn unused_moves(analysis: &Analysis, states: &[StatePlan]) -> Vec<Finding> {
    let facts = analysis.inputs.on(analysis.tree.engine);
    let is_used = |old: &Address, new: &Address| {
        let is_new = |address: &Address| address.rehosted(facts.engine) == new.rehosted(facts.engine);
        let asks_for_old = |(_, module): (ModuleId, &Module)| {
            let mut today =
                module.requirements.iter().map(|(name, requirement)| requirement.address_today(name, module.engine));
            today.any(|address| address.rehosted(facts.engine) == *old)
        };
        analysis.under_path().flat_map(|view| view.needs.keys()).any(is_new)
            || facts.tree.modules().any(asks_for_old)
            || states.iter().flat_map(|state| &state.replace).any(|replacement| is_new(&replacement.to))
    };
    let finding = |(old, _)| {
        let message = format!("--move names {}, which no module or state uses", facts.short(old));
        Finding::new(Rule::UnusedOption, None, message, "`provup scan` lists the sources in use")
    };
    facts.policy.moves.iter().filter(|(old, new)| !is_used(old, new)).map(finding).collect()
}
