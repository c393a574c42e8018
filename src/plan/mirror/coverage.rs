//! Whether a mirror serves every root.

use std::collections::BTreeMap;

use super::contents;
use crate::{
    model::{
        finding::Finding,
        package::{Hashes, PackageId},
        platform::Platform,
        rule::Rule,
    },
    plan::{
        analysis::Analysis,
        versions::required::{Reason, Required},
    },
};

/// The findings for each root that `init` could not serve from a mirror with these undamaged packages.
pub fn findings(analysis: &Analysis, packages: &BTreeMap<PackageId, Hashes>, platforms: &[Platform]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for required in contents::required_by_roots(analysis, &mut findings) {
        let found = required.relocate(check_requirement(&required, packages, platforms));
        // What only a lock file shows may no longer be needed.
        findings.extend(
            found
                .into_iter()
                .map(|finding| if required.reason == Reason::Locked { finding.into_warning() } else { finding }),
        );
    }
    findings
}

fn check_requirement(
    required: &Required,
    packages: &BTreeMap<PackageId, Hashes>,
    platforms: &[Platform],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let address = &required.address;
    let source = required.facts.short(address);
    let mut report_missing = |message: String| {
        findings.push(Finding::new(
            Rule::MirrorIncomplete,
            required.at.clone(),
            message,
            "run `provup mirror build` with this PATH",
        ))
    };
    // The engine pools the versions of all platforms before it chooses one.
    let newest = required.constraint.select(packages.keys().filter(|id| id.address == *address).map(|id| &id.version));
    let Some(version) = required.locked().map(|(locked, _)| &locked.version).or(newest) else {
        report_missing(format!(
            "the mirror has no release of {source}{}{}",
            if required.constraint.is_empty() { "" } else { " that meets " },
            required.described
        ));
        return findings;
    };
    for platform in platforms {
        let id = PackageId { address: address.clone(), version: version.clone(), platform: platform.clone() };
        if !packages.contains_key(&id) {
            report_missing(format!("the mirror lacks {source} {version} for {platform}"));
        }
    }
    let Some(locked) = required.locked_hashes(version) else { return findings };
    for (id, hashes) in packages {
        let is_needed = id.address == *address && id.version == *version && platforms.contains(&id.platform);
        if is_needed && !hashes.pass(locked) {
            let message = format!(
                "the mirror's {source} {version} for {} matches none of the hashes in the root's lock file",
                id.platform
            );
            findings.push(Finding::new(
                Rule::HashMismatch,
                required.at.clone(),
                message,
                format!(
                    "run `provup lock --platform {}`, which tells a missing hash from a changed package",
                    id.platform
                ),
            ));
        }
    }
    findings
}
