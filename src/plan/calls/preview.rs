//! What `impact` says of remote modules: all that another release would change for each call.

use std::collections::BTreeMap;

use super::{
    choice::{Choice, Chooser, Decided},
    published::Unknown,
    remote_call,
    sites::SiteId,
};
use crate::{
    model::{finding::Finding, module_release::ModuleRelease, rule::Rule},
    plan::upgrades::{Blocker, CallUpgrade},
};

fn add(
    chooser: &Chooser,
    id: SiteId,
    to: &ModuleRelease,
    findings: &[Finding],
    all: &mut Vec<CallUpgrade>,
) -> Result<(), Unknown> {
    let site = &chooser.sites.list[id];
    for call in site.under_path() {
        let from = chooser.compatibility.published.list(call)?.0.version;
        // The units that share a release have their own inputs.
        let dir = &call.view.root.path;
        let is_of_other_unit = |finding: &&Finding| {
            let path = finding.at.as_ref().map_or("", |at| &at.path);
            let is_in = |dir: &str| path.rsplit_once('/').is_some_and(|(parent, _)| parent == dir);
            call.name.is_none() && !is_in(dir) && site.uses().any(|other| is_in(&other.view.root.path))
        };
        let findings = findings.iter().filter(|finding| !is_of_other_unit(finding)).cloned().collect();
        all.push(CallUpgrade {
            root: call.view.root.id,
            at: call.at.clone(),
            module: call.module(),
            from,
            to: to.version.clone(),
            findings,
        });
    }
    Ok(())
}

fn not_checked(chooser: &Chooser, id: SiteId, unknown: Unknown) -> Vec<Finding> {
    let Unknown::Because { cause, help } = unknown else { return Vec::new() };
    let finding = |call: &remote_call::RemoteCall| {
        let message = format!("{} was not compared with another release: {cause}", call.module());
        Finding::new(Rule::NotChecked, call.at.clone(), message, &help)
    };
    chooser.sites.list[id].under_path().map(finding).collect()
}

/// For the release that the options ask for, whether the root can have it yet or not. Also returns what was not compared.
pub fn of_modules(chooser: &Chooser) -> (Vec<CallUpgrade>, Vec<Finding>) {
    let (mut upgrades, mut others) = (Vec::new(), Vec::new());
    for (id, site) in chooser.sites.list.iter().enumerate().filter(|(_, site)| chooser.concerns(site)) {
        let mut look = || {
            let (current, releases) = chooser.current_and_all(site)?;
            let asked =
                chooser.asked(&mut Choice::default(), &current, releases, remote_call::onwards(releases, &current))?;
            let (target, mut findings) = (*asked.last().ok_or(Unknown::Pending)?, Vec::new());
            if *target != current {
                findings.extend(chooser.crossings.gone(site.first(), target)?);
            }
            if *target != current && findings.is_empty() {
                findings = chooser.findings(id, target, &Decided::new())?;
                if let Some(why) = chooser.obstacle(id, target, &Decided::new())? {
                    let message = format!("{} {} {why}", site.first().module(), target.version);
                    let help =
                        "`provup bump --modules --provider SOURCE` raises a provider with the modules that block it";
                    findings.extend(
                        site.under_path().map(|call| Finding::new(Rule::LeftBehind, call.at.clone(), &message, help)),
                    );
                }
            }
            add(chooser, id, target, &findings, &mut upgrades)
        };
        if let Err(unknown) = look() {
            others.extend(not_checked(chooser, id, unknown));
        }
    }
    (upgrades, others)
}

/// For the first release of each blocking module that works.
pub fn of_blockers(chooser: &Chooser, blockers: &[Blocker]) -> (Vec<CallUpgrade>, Vec<Finding>) {
    let mut firsts = BTreeMap::new();
    for (blocker, release) in blockers.iter().filter_map(|it| Some((it, it.release.as_ref()?))) {
        let first = firsts.entry((blocker.root, &blocker.at)).or_insert(release);
        *first = release.max(first);
    }
    let (mut upgrades, mut others) = (Vec::new(), Vec::new());
    for (id, site) in chooser.sites.list.iter().enumerate() {
        let Some(target) = site.uses().filter_map(|call| firsts.get(&(call.view.root.id, call.at))).max() else {
            continue;
        };
        let findings = chooser.findings(id, target, &Decided::new());
        if let Err(unknown) = findings.and_then(|findings| add(chooser, id, target, &findings, &mut upgrades)) {
            others.extend(not_checked(chooser, id, unknown));
        }
    }
    (upgrades, others)
}
