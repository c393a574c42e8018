//! What a mirror has to hold, and whether one serves every root.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    advice,
    analysis::Analysis,
    supply,
    supply::{Delivery, Demand, Supply},
};
use crate::model::{
    address::Address,
    constraint::Constraint,
    finding::Finding,
    package::{Hashes, Package, PackageId, Place},
    platform::Platform,
    rule::Rule,
    words::listed,
};

pub struct Options {
    pub platforms: Vec<Platform>,
    /// `--provider`.
    pub providers: Vec<(Address, Constraint)>,
    /// The addresses that `--plugin` supplies.
    pub plugins: BTreeSet<Address>,
}

#[derive(Default)]
pub struct Contents {
    pub packages: BTreeMap<PackageId, Package>,
    /// Whether everything that the roots need is known and here, so that the rest may be pruned.
    pub is_complete: bool,
    pub findings: Vec<Finding>,
}

const NOT_COUNTED: &str = "a remote module is not downloaded, so its providers were not counted";

/// What the roots need. A source that is still to be written is counted, with a warning.
fn all_demands<'a>(analysis: &Analysis<'a>, findings: &mut Vec<Finding>) -> Vec<Demand<'a>> {
    let mut unsourced = Vec::new();
    let demands = analysis.roots.iter().flat_map(|view| supply::demands(analysis, view, &mut unsourced)).collect();
    findings
        .extend(unsourced.into_iter().map(Finding::into_warning).chain(analysis.facts.tree.findings.iter().cloned()));
    findings.extend(advice::not_downloaded(analysis.facts.tree, &analysis.roots, NOT_COUNTED));
    demands
}

pub fn build(analysis: &Analysis, supply: Supply, options: &Options) -> Contents {
    let (facts, mut contents) = (analysis.facts, Contents::default());
    let mut demands = all_demands(analysis, &mut contents.findings);
    let named = |address: &Address, constraint: Constraint| Demand {
        root: None,
        address: address.clone(),
        described: format!("`{constraint}`"),
        constraint,
        at: None,
        is_state_only: false,
    };
    demands.extend(options.providers.iter().map(|(address, constraint)| named(address, constraint.clone())));
    let mut deliveries: Vec<_> = demands
        .iter()
        .map(|demand| supply.deliver(demand, supply.version(demand, false)?, &options.platforms))
        .collect();

    // A plugin that the user names goes in for its own platform, whether or not any code asks for it.
    for address in &options.plugins {
        let any = Constraint::default();
        let wanted = demands.iter().find(|demand| demand.address == *address).map_or(&any, |demand| &demand.constraint);
        for package in facts
            .local_packages(None, address)
            .into_iter()
            .filter(|package| package.place == Place::Named && package.address.is_some())
        {
            deliveries.push(match facts.version_of(package, wanted) {
                Some(version) => supply.deliver(
                    &named(address, wanted.clone()),
                    version.clone(),
                    std::slice::from_ref(&package.platform),
                ),
                None => Err(vec![super::layout::unversioned(facts, package)]),
            });
        }
    }
    contents.is_complete = deliveries.iter().all(Result::is_ok)
        && analysis
            .roots
            .iter()
            .all(|view| view.is_readable(facts.tree) && facts.tree.is_complete(view.id, &view.closure));
    for delivery in deliveries {
        let Ok(Delivery { packages, .. }) = delivery.map_err(|refusal| contents.findings.extend(refusal)) else {
            continue;
        };
        for (id, package) in packages {
            let known = contents.packages.entry(id.clone()).or_insert_with(|| package.clone());
            if known.hashes.h1 != package.hashes.h1 {
                let files = listed([&known.path, &package.path].map(|path| facts.tree.shown(path)));
                let message =
                    format!("two different files are {}, and the first was used: {files}", supply.describe(&id));
                contents.findings.push(Finding::new(
                    Rule::HashMismatch,
                    None,
                    message,
                    "give one of them another version",
                ));
            }
        }
    }
    contents.is_complete &= !contents.findings.iter().any(Finding::is_error);
    contents
}

/// The findings for each root that `init` could not serve from a mirror with these sound packages.
pub fn coverage(analysis: &Analysis, packages: &BTreeMap<PackageId, Hashes>, platforms: &[Platform]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for demand in all_demands(analysis, &mut findings) {
        let (address, source) = (&demand.address, analysis.facts.short(&demand.address));
        let mut lacks = |message: String| {
            findings.push(Finding::new(
                Rule::MirrorIncomplete,
                demand.at.clone(),
                message,
                "run `provup mirror build` with this PATH",
            ))
        };
        // The engine pools the versions of all platforms before it chooses one.
        let newest =
            demand.constraint.select(packages.keys().filter(|id| id.address == *address).map(|id| &id.version));
        let Some(version) = demand.locked().map(|(locked, _)| &locked.version).or(newest) else {
            lacks(format!(
                "the mirror has no release of {source}{}{}",
                if demand.described.is_empty() { "" } else { " that meets " },
                demand.described
            ));
            continue;
        };
        for platform in platforms {
            let id = PackageId { address: address.clone(), version: version.clone(), platform: platform.clone() };
            if !packages.contains_key(&id) {
                lacks(format!("the mirror lacks {source} {version} for {platform}"));
            }
        }
        let Some(locked) = demand.locked_hashes(version) else { continue };
        for (id, hashes) in packages
            .iter()
            .filter(|(id, _)| (&id.address, &id.version) == (address, version) && platforms.contains(&id.platform))
        {
            if !hashes.pass(locked) {
                let message = format!(
                    "the mirror's {source} {version} for {} matches none of the hashes in the root's lock file",
                    id.platform
                );
                findings.push(Finding::new(
                    Rule::HashMismatch,
                    demand.at.clone(),
                    message,
                    format!(
                        "run `provup lock --platform {}`, which tells a missing hash from a changed package",
                        id.platform
                    ),
                ));
            }
        }
    }
    findings
}
