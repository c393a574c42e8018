//! What a mirror has to hold.

use std::collections::{BTreeMap, BTreeSet};

use super::plugin_layout;
use crate::{
    model::{
        address::Address,
        constraint::Constraint,
        finding::Finding,
        package::{Package, PackageId, Place},
        platform::Platform,
        rule::Rule,
        words::listed,
    },
    plan::{
        analysis::Analysis,
        versions::{
            install::Unavailable,
            required,
            required::{Reason, Required, UnreadStates},
        },
    },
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
    /// Providers that only a lock file shows, and that could not be fetched.
    pub lacking: BTreeSet<Address>,
    pub findings: Vec<Finding>,
}

/// What the roots need. A source that is still to be written is counted, with a warning.
pub(super) fn required_by_roots<'a>(analysis: &Analysis<'a>, findings: &mut Vec<Finding>) -> Vec<Required<'a>> {
    let unwritten = analysis.roots.iter().flat_map(|view| required::unwritten_sources(analysis, view));
    findings.extend(unwritten.map(Finding::into_warning));
    analysis
        .roots
        .iter()
        .flat_map(|view| required::by_root(analysis, view, UnreadStates::WhatIsLocked))
        .filter(|required| !required.facts.is_overridden(&required.address))
        .collect()
}

pub fn plan(analysis: &Analysis, options: &Options) -> Contents {
    let facts = analysis.inputs.on(analysis.tree.engine);
    let mut contents = Contents::default();
    let mut all = required_by_roots(analysis, &mut contents.findings);
    all.extend(
        options.providers.iter().map(|(address, constraint)| Required::named(facts, address, constraint.clone())),
    );
    let mut selections: Vec<_> = Vec::new();
    for required in &all {
        match required.select(false, &options.platforms) {
            // It may no longer be needed.
            Err(Unavailable::Refused(refusal)) if required.reason == Reason::Locked => {
                contents.findings.extend(required.relocate(refusal).into_iter().map(Finding::into_warning));
                contents.lacking.insert(required.address.clone());
            }
            Err(Unavailable::Refused(refusal)) => {
                selections.push(Err(Unavailable::Refused(required.relocate(refusal))))
            }
            selection => selections.push(selection),
        }
    }

    // A plugin that the user names goes in for its own platform, whether or not any code asks for it.
    for address in &options.plugins {
        let wanted = all.iter().find(|required| required.address == *address);
        let named =
            Required::named(facts, address, wanted.map(|required| required.constraint.clone()).unwrap_or_default());
        let packages = facts.local_packages(None, address).into_iter();
        for package in packages.filter(|package| package.place == Place::Named && package.address.is_some()) {
            selections.push(match facts.version_of(package, &named.constraint) {
                Some(version) => named.packages(version.clone(), std::slice::from_ref(&package.platform)),
                None => Err(Unavailable::Refused(vec![plugin_layout::unversioned(facts, package)])),
            });
        }
    }
    contents.is_complete = selections.iter().all(Result::is_ok)
        && !analysis.tree.findings.iter().any(Finding::is_error)
        && analysis.roots.iter().all(|view| view.is_readable() && view.is_complete());
    for selection in selections {
        let packages = match selection {
            Ok(selected) => {
                contents.findings.extend(selected.warning);
                selected.packages
            }
            Err(unavailable) => {
                contents.findings.extend(unavailable.into_findings());
                continue;
            }
        };
        for (id, package) in packages {
            let known = contents.packages.entry(id.clone()).or_insert_with(|| package.clone());
            if known.hashes.h1 != package.hashes.h1 {
                let files = listed([&known.path, &package.path].map(|path| facts.tree.shown(path)));
                let message =
                    format!("two different files are {}, and the first was used: {files}", facts.describe(&id));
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
