//! `module-blocks-upgrade`.

use std::collections::BTreeMap;

use super::{
    published::Unknown,
    uses,
    uses::Use,
    verdict::{Block, Judge},
};
use crate::{
    model::{finding::Finding, rule::Rule},
    plan::{
        analysis::Analysis,
        breaking::{
            impact::Blocker,
            upgrades::{RootUpgrade, Versions},
        },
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
pub fn held_by<'t>(judge: &Judge, used: &Use, targets: &'t Targets) -> Vec<(&'t Versions, Block)> {
    let targets = targets.get(&used.view.root.id).into_iter().flatten();
    targets.filter_map(|versions| Some((versions, judge.block(used.code.as_ref()?, versions)?))).collect()
}

pub fn find(analysis: &Analysis, judge: &Judge, targets: &Targets) -> Vec<(Blocker, Finding)> {
    let mut found = Vec::new();
    for used in analysis.under_path().flat_map(uses::of_root) {
        for (versions, block) in held_by(judge, &used, targets) {
            let first = judge.published.list(&used).and_then(|(current, releases)| {
                let mut later = uses::onwards(releases, &current);
                later.retain(|release| **release != current);
                judge.first_release(&[(&used, versions)], &later)
            });
            let (outlook, help) = match first {
                Ok(first) => {
                    let provider = used.view.facts.short(&versions.address);
                    let command = format!("provup bump --modules --provider {provider} --to {}", versions.to);
                    (
                        format!("{} is the first release that works with it", first.version),
                        format!("`{command}` raises both"),
                    )
                }
                Err(Unknown::Because { cause, help }) => (cause, help),
                Err(Unknown::Pending) => continue,
            };
            let finding = finding(judge, &used, versions, &block, &outlook, help);
            let Some(code) = &used.code else { continue };
            let module = code.tree[code.modules[0]].path.clone();
            found.push((
                Blocker { root: used.view.root.id, address: versions.address.clone(), module, outlook },
                finding,
            ));
        }
    }
    found
}

pub fn finding(judge: &Judge, used: &Use, versions: &Versions, block: &Block, outlook: &str, help: String) -> Finding {
    let provider = used.view.facts.short(&versions.address);
    let release = judge.published.list(used).map(|(current, _)| format!(" {}", current.version)).unwrap_or_default();
    let message =
        format!("{provider} {} is blocked by {}{release}, which {block}; {outlook}", versions.to, used.module());
    Finding::new(Rule::ModuleBlocksUpgrade, used.at.clone(), message, help)
}
