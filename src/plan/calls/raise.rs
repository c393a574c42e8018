//! Plans the raising of calls: a release for each site, the edits, and what to say about the rest.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    blockers,
    choice::{Choice, Chooser, Decided},
    compatibility::Obstacle,
    crossings::Raise,
    sites::Site,
    step::CallStep,
};
use crate::{
    model::{finding::Finding, rule::Rule},
    plan::{
        upgrades::Versions,
        versions::{bump::Shortfall, goal::Goal},
    },
    tree::RootId,
};

#[derive(Default)]
pub struct Raised {
    pub steps: Vec<CallStep>,
    pub raises: Vec<Raise>,
    /// The roots that run a call which changes.
    pub roots: BTreeSet<RootId>,
    /// About the calls that are raised.
    pub findings: Vec<Finding>,
    /// About the calls that stay.
    pub refusals: Vec<Finding>,
    /// The targets that a module which stays would break on, though it has no cap, with that module.
    pub broken: Vec<(RootId, Versions, String)>,
}

pub fn plan(chooser: &Chooser) -> Raised {
    let sites = &chooser.sites.list;
    let (concerned, others): (Vec<_>, Vec<_>) = (0..sites.len()).partition(|&id| chooser.concerns(&sites[id]));
    let mut decided: Decided = others.into_iter().map(|id| (id, None)).collect();
    let mut choices = BTreeMap::<_, Choice>::new();
    // Calls may be able to move only together. So each is first chosen as if the later ones were not there.
    loop {
        let mut has_changed = false;
        for &id in &concerned {
            if decided.get(&id) != Some(&None) {
                let choice = chooser.choose(id, &decided);
                has_changed |= decided.insert(id, choice.new_release.clone()).as_ref() != Some(&choice.new_release);
                choices.insert(id, choice);
            }
        }
        if !has_changed {
            break;
        }
    }

    let mut raised = Raised::default();
    for (id, site) in sites.iter().enumerate() {
        let choice = choices.remove(&id);
        match choice.as_ref().and_then(|choice| choice.new_release.as_ref()) {
            Some(new_release) => {
                raised.raises.push((id, new_release.release.clone(), new_release.text.clone()));
                raised.roots.extend(site.uses().map(|call| call.view.root.id));
            }
            None => raised.note_blockers(chooser, site, choice.as_ref()),
        }
        if let Some(choice) = choice {
            raised.record(chooser, site, choice);
        }
    }
    raised
}

impl Raised {
    /// For a site that stays as it is.
    fn note_blockers(&mut self, chooser: &Chooser, site: &Site, choice: Option<&Choice>) {
        let unnamed = ("--module does not name it".to_owned(), "name it too".to_owned());
        let (cause, help) = choice.and_then(|choice| choice.held.as_ref()).unwrap_or(&unnamed);
        for call in site.under_path() {
            for (versions, obstacle) in blockers::held_by(chooser.compatibility, call, chooser.targets) {
                self.refusals.push(blockers::finding(
                    chooser.compatibility,
                    call,
                    versions,
                    &obstacle,
                    cause,
                    help.clone(),
                ));
                if matches!(obstacle, Obstacle::Breaks(_)) {
                    self.broken.push((call.view.root.id, versions.clone(), call.module()));
                }
            }
        }
    }

    fn record(&mut self, chooser: &Chooser, site: &Site, choice: Choice) {
        let Choice { new_release, held, next_major, findings: mismatches } = choice;
        let options = chooser.options;
        let from = chooser.current_and_all(site).ok().map(|(release, _)| release.version);
        let to = new_release.as_ref().map(|new_release| &new_release.release.version).or(from.as_ref());
        let findings = if new_release.is_some() { &mut self.findings } else { &mut self.refusals };
        let is_explained = options.only_blockers || (new_release.is_none() && !mismatches.is_empty());
        findings.extend(mismatches);
        for call in site.under_path() {
            if let Some((cause, help)) = held.as_ref().filter(|_| !is_explained) {
                let stays = match to {
                    Some(to) if Some(to) == from.as_ref() => format!("stays at {to}"),
                    Some(to) => format!("is raised only to {to}"),
                    None => "stays".to_owned(),
                };
                let message = format!("{} {stays}: {cause}", call.module());
                let finding = Finding::new(Rule::LeftBehind, call.at.clone(), message, help);
                let misses_request = match &options.to {
                    Some(Goal::Version(asked)) => to < Some(asked),
                    Some(goal) => to.is_none_or(|to| Some(to.major()) < goal.major(from.as_ref())),
                    None => false,
                };
                findings.push(if misses_request { finding.into_error() } else { finding });
            }
            if let Some((from, to)) = from.clone().zip(to.cloned()) {
                let reason = held
                    .clone()
                    .map(|(cause, _)| Shortfall::HeldBack(cause))
                    .or(next_major.clone().map(Shortfall::NeedsMajor));
                let file = new_release.as_ref().and(site.pin().ok()).map(|pin| pin.file.clone());
                self.steps.push(CallStep {
                    at: call.at.clone(),
                    module: call.module(),
                    from,
                    to,
                    reason,
                    file,
                    roots: vec![call.view.root.id],
                });
            }
        }
    }
}
