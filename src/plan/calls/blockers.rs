//! `module-blocks-upgrade`.

use std::collections::BTreeMap;

use super::{
    compatibility::{Compatibility, Obstacle},
    published::Unknown,
    remote_call,
    remote_call::RemoteCall,
};
use crate::{
    model::{finding::Finding, rule::Rule},
    plan::{
        analysis::Analysis,
        upgrades::{Blocker, RootUpgrade, Versions},
    },
    tree::RootId,
};

/// The version that each root is to get of each provider that moves.
pub type Targets = BTreeMap<RootId, Vec<Versions>>;

pub fn targets(upgrades: &[RootUpgrade]) -> Targets {
    let mut targets = Targets::new();
    upgrades.iter().for_each(|step| targets.entry(step.root).or_default().push(step.versions.clone()));
    targets
}

/// The targets of its root that a call holds back, and how.
pub fn held_by<'t>(
    compatibility: &Compatibility,
    call: &RemoteCall,
    targets: &'t Targets,
) -> Vec<(&'t Versions, Obstacle)> {
    let targets = targets.get(&call.view.root.id).into_iter().flatten();
    targets.filter_map(|versions| Some((versions, compatibility.obstacle(call.code.as_ref()?, versions)?))).collect()
}

pub fn find(analysis: &Analysis, compatibility: &Compatibility, targets: &Targets) -> Vec<(Blocker, Finding)> {
    let mut found = Vec::new();
    for call in analysis.under_path().flat_map(remote_call::of_root) {
        for (versions, obstacle) in held_by(compatibility, &call, targets) {
            let first = compatibility.published.list(&call).and_then(|(current, releases)| {
                compatibility.first_fit_release(
                    &[(&call, versions)],
                    &current,
                    &remote_call::onwards(releases, &current),
                )
            });
            let release = first.as_ref().ok().map(|first| (*first).clone());
            let (outlook, help) = match first {
                Ok(first) => {
                    let provider = call.view.facts.short(&versions.address);
                    let command = format!("provup bump --modules --provider {provider} --to {} --fix", versions.to);
                    (
                        format!("{} is the first release that works with it", first.version),
                        format!("`{command}` raises both"),
                    )
                }
                Err(Unknown::Because { cause, help }) => (cause, help),
                Err(Unknown::Pending) => continue,
            };
            let finding = finding(compatibility, &call, versions, &obstacle, &outlook, help);
            let Some(code) = &call.code else { continue };
            let module = code.tree[code.modules[0]].path.clone();
            let (at, inside) = (call.at.clone(), code.modules.iter().map(|&id| code.tree[id].path.clone()).collect());
            found.push((
                Blocker {
                    root: call.view.root.id,
                    address: versions.address.clone(),
                    module,
                    inside,
                    at,
                    release,
                    outlook,
                },
                finding,
            ));
        }
    }
    found
}

pub fn finding(
    compatibility: &Compatibility,
    call: &RemoteCall,
    versions: &Versions,
    obstacle: &Obstacle,
    outlook: &str,
    help: String,
) -> Finding {
    let provider = call.view.facts.short(&versions.address);
    let release =
        compatibility.published.list(call).map(|(current, _)| format!(" {}", current.version)).unwrap_or_default();
    let message =
        format!("{provider} {} is blocked by {}{release}, which {obstacle}; {outlook}", versions.to, call.module());
    Finding::new(Rule::ModuleBlocksUpgrade, call.at.clone(), message, help)
}
