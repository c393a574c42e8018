//! The whole plan of `provup upgrade`. A dry run shows it, and a real run applies it.

use super::{
    advice,
    advice::Hits,
    analysis::{Analysis, current},
    layout,
    layout::{Home, Placement},
    rewrite,
    rewrite::{Request, Rewrite},
    state,
    state::StatePlan,
    versions,
    versions::Versions,
};
use crate::model::{finding::Finding, rule::Rule, version::Version};

pub struct Options {
    pub home: Home,
    pub pin: bool,
    pub will_lock: bool,
    pub target: Option<Version>,
    pub hits: Hits,
}

/// The part of the plan that depends on registries.
pub struct Survey {
    pub versions: Versions,
    pub states: Vec<StatePlan>,
    pub findings: Vec<Finding>,
}

pub struct Upgrade {
    pub versions: Versions,
    pub states: Vec<StatePlan>,
    pub rewrite: Rewrite,
    pub plugins: Vec<Placement>,
    pub findings: Vec<Finding>,
}

pub fn survey(analysis: &Analysis, options: &Options) -> Survey {
    let mut versions = versions::plan(analysis, options.pin, options.will_lock);
    let mut findings = std::mem::take(&mut versions.findings);
    let mut states = Vec::new();
    for view in &analysis.roots {
        states.extend(state::plan_root(analysis, view, false, &options.hits, &mut findings));
        findings.extend(view.needs.iter().flat_map(|(address, need)| advice::lifecycle(analysis.facts, address, need)));
    }
    findings.extend(advice::unresolved_findings(analysis, &options.hits));
    Survey { versions, states, findings }
}

pub fn plan(analysis: &Analysis, options: &Options) -> Upgrade {
    let facts = analysis.facts;
    let Survey { versions, states, mut findings } = survey(analysis, options);
    let mut rewrite = rewrite::plan(analysis, &Request { pins: &versions.pins, target: options.target.as_ref() });
    findings.append(&mut rewrite.findings);
    findings.extend(facts.tree.findings.iter().chain(&analysis.resolution.conflicts).cloned());
    findings.extend(advice::registry_failures(facts.answers.failures(), advice::FELL_BACK));
    findings.extend(advice::not_downloaded(
        analysis.facts.tree,
        &analysis.roots,
        "a remote module is not downloaded, so its providers were not checked",
    ));
    findings.extend(unused_moves(analysis, &states));
    let plugins = layout::plan(analysis, &options.home, &mut findings);
    Upgrade { versions, states, rewrite, plugins, findings }
}

/// A `--move` that names nothing is most likely misspelt, unless an earlier run has made it.
fn unused_moves(analysis: &Analysis, states: &[StatePlan]) -> Vec<Finding> {
    let facts = analysis.facts;
    let is_used = |old: &_, new: &_| {
        let mut requirements = facts.tree.modules().flat_map(|(_, module)| &module.requirements);
        analysis.roots.iter().any(|view| view.needs.contains_key(new))
            || requirements.any(|(name, requirement)| current(facts.tree, name, requirement) == *old)
            || states.iter().flat_map(|state| &state.replace).any(|replacement| replacement.to == *new)
    };
    let finding = |(old, _)| {
        let message = format!("--move names {}, which no module or state uses", facts.short(old));
        Finding::new(Rule::UnusedOption, None, message, "`provup scan` lists the sources in use")
    };
    facts.policy.moves.iter().filter(|(old, new)| !is_used(*old, *new)).map(finding).collect()
}
