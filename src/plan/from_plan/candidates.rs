//! The fixes that might be made, each with a vote from every instance that it would reach.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    evidence::Witness,
    fix::{PlanFix, Proposal, Skipped, Target},
};
use crate::{
    model::{edit::Safety, words::listed},
    plan::edit::patch::Obstacle,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    /// Without the fix, the instance fails the run.
    Wants,
    /// It is needed along with such a fix, as a required argument of a new block is.
    Needs,
    /// The instance changes there, and that is allowed.
    Differs,
    /// It has this value, and has to keep it.
    Has,
}

pub struct Vote<'e> {
    pub witness: &'e Witness<'e>,
    pub address: &'e str,
    pub value: Value,
    pub stance: Stance,
}

impl Vote<'_> {
    fn is_for(&self) -> bool {
        matches!(self.stance, Stance::Wants | Stance::Needs)
    }
}

pub struct Candidate<'e> {
    /// Its value, and who wants it, come from the votes.
    pub fix: PlanFix,
    pub votes: Vec<Vote<'e>>,
    pub obstacle: Option<Obstacle>,
}

#[derive(Default)]
pub struct Candidates<'e> {
    all: BTreeMap<Target, Candidate<'e>>,
    /// Those that have no place to go.
    pub skipped: Vec<Skipped>,
}

/// How many instances, and how many groups of them, a message names.
const NAMED: usize = 5;

impl<'e> Candidates<'e> {
    pub fn entry(&mut self, target: Target, describe: impl FnOnce() -> PlanFix) -> &mut Candidate<'e> {
        self.all.entry(target).or_insert_with(|| Candidate { fix: describe(), votes: Vec::new(), obstacle: None })
    }

    pub fn get_mut(&mut self, target: &Target) -> Option<&mut Candidate<'e>> {
        self.all.get_mut(target)
    }

    /// `refused` are those that an engine has failed on.
    pub fn decide(self, allowed: Safety, refused: &BTreeSet<Target>) -> Proposal {
        let mut proposal = Proposal { skipped: self.skipped, ..Proposal::default() };
        let mut not_made = Vec::new();
        for (target, Candidate { mut fix, votes, obstacle }) in self.all {
            let Some(first) = votes.iter().find(|vote| vote.is_for()) else { continue };
            fix.value = first.value.clone();
            let in_favour = votes.iter().filter(|vote| vote.is_for());
            fix.wanted_by = in_favour.map(|vote| (vote.witness.evidence.root.clone(), vote.address.into())).collect();
            let is_in_vain = |vote: &Vote| {
                matches!(vote.stance, Stance::Wants | Stance::Differs) && vote.witness.evidence.tried.contains(&target)
            };
            let skipped = if let Some(obstacle) = obstacle {
                fix.skipped(&obstacle)
            } else if let Some(groups) = disagreement(&votes) {
                let help = "give each its own value in the code, or accept the changes with --allow KIND:ADDRESS";
                fix.skipped_with(&format!("these need different values: {groups}"), help)
            } else if fix.finding.safety > Some(allowed) {
                fix.skipped_with("that is an unsafe fix", "pass --unsafe-fixes, and read what it writes")
            } else if refused.contains(&target) {
                fix.skipped("it was tried, and the engine then failed in a root that runs it")
            } else if votes.iter().any(is_in_vain) {
                fix.skipped("it was tried, and the next plan still had the change")
            } else {
                proposal.fixes.insert(target, fix);
                continue;
            };
            proposal.skipped.push(skipped);
            not_made.push(target);
        }
        let incomplete: BTreeSet<_> = not_made.iter().filter_map(Target::new_blocks).collect();
        proposal.fixes.retain(|target, _| target.new_blocks().is_none_or(|blocks| !incomplete.contains(&blocks)));
        proposal
    }
}

/// The instances that agree with each other, if not all do.
fn disagreement(votes: &[Vote]) -> Option<String> {
    let mut by_value = BTreeMap::<String, BTreeSet<String>>::new();
    for vote in votes {
        by_value.entry(vote.value.to_string()).or_default().insert(vote.witness.name_of(vote.address));
    }
    // In the order of their values, the groups would tell something about those.
    let mut groups: Vec<_> = by_value.into_values().collect();
    groups.sort();
    let more = |total: usize| if total > NAMED { format!(" and {} more", total - NAMED) } else { String::new() };
    let describe = |names: &BTreeSet<String>| listed(names.iter().take(NAMED)) + &more(names.len());
    let named: Vec<_> = groups.iter().take(NAMED).map(describe).collect();
    (groups.len() > 1).then(|| named.join("; ") + &more(groups.len()))
}
