//! `outdated-module`.

use super::{
    published::{Published, Unknown},
    remote_call,
};
use crate::{
    model::{finding::Finding, remedy::Remedy, rule::Rule},
    plan::analysis::Analysis,
};

#[derive(Default)]
pub struct Outdated {
    pub findings: Vec<Finding>,
    /// Whether the releases of some module are not known.
    pub has_gaps: bool,
}

pub fn findings(analysis: &Analysis, published: &Published) -> Outdated {
    let mut outdated = Outdated::default();
    for call in analysis.under_path().flat_map(remote_call::of_root).filter(|call| !published.has_no_release(call)) {
        let (current, releases) = match published.list(&call) {
            Ok(list) => list,
            Err(Unknown::Pending | Unknown::Because { .. }) => {
                outdated.has_gaps = true;
                continue;
            }
        };
        let onwards = remote_call::onwards(releases, &current);
        let Some(newest) = onwards.last().map(|release| &release.version).filter(|newest| **newest > current.version)
        else {
            continue;
        };
        let is_major = newest.major() > current.version.major();
        let is_admitted = call.package().is_some() && current.tag().is_none() && call.request.constraint.allows(newest);
        let remedy = (!is_admitted).then_some(if is_major { Remedy::BumpModulesMajor } else { Remedy::BumpModules });
        let help = match remedy {
            None => "`init -upgrade` replaces the copy that an earlier `init` made".to_owned(),
            Some(remedy) => format!("`{}` raises it", remedy.command()),
        };
        let message = format!("{} is at {}, and the newest release is {newest}", call.module(), current.version);
        outdated.findings.push(Finding::new(Rule::OutdatedModule, call.at.clone(), message, help).with_remedy(remedy));
    }
    outdated
}
