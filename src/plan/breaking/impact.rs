//! What the moves would break, root by root.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    mender::Allowed,
    moves::{Move, Versions},
    survey,
    survey::{Passage, Surveyor},
};
use crate::{
    model::{address::Address, edit::Safety, finding::Finding, rule::Rule},
    tree::{ModuleId, RootId},
};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Tally {
    /// Breaking changes and changed defaults.
    pub places: usize,
    pub safe: usize,
    #[serde(rename = "unsafe")]
    pub not_safe: usize,
    pub need_a_person: usize,
    pub deprecated: usize,
}

impl Tally {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut tally = Self::default();
        for finding in findings {
            *match (finding.rule, finding.safety) {
                (Rule::DeprecatedUse, _) => &mut tally.deprecated,
                (rule, _) if !matches!(rule, Rule::BreakingChange | Rule::ChangedDefault) => continue,
                (_, Some(Safety::Safe)) => &mut tally.safe,
                (_, Some(Safety::Unsafe)) => &mut tally.not_safe,
                (_, None) => &mut tally.need_a_person,
            } += 1;
        }
        Self { places: tally.safe + tally.not_safe + tally.need_a_person, ..tally }
    }
}

pub struct Row {
    pub root: RootId,
    pub versions: Versions,
    pub tally: Tally,
    /// Whether the target's schema was there.
    pub has_schema: bool,
}

/// A remote module that holds one root back from its target.
pub struct Blocker {
    pub root: RootId,
    pub address: Address,
    /// Its label, with its release.
    pub module: Arc<str>,
    /// The first release that works, or why there is none.
    pub outlook: String,
}

#[derive(Default)]
pub struct Impact {
    pub blockers: Vec<Blocker>,
    pub rows: Vec<Row>,
    /// How many roots have code that was not read.
    pub incomplete: usize,
    pub findings: Vec<Finding>,
}

fn passages(step: &Move) -> BTreeMap<ModuleId, Passage> {
    let mut passages = BTreeMap::<_, Passage>::new();
    for (module, name) in &step.users {
        passages.entry(*module).or_default().entry(step.versions.clone()).or_default().insert(name.clone());
    }
    passages
}

/// A module is surveyed once for all the roots that take it the same way.
pub fn assess(surveyor: &Surveyor, moves: &[Move]) -> Impact {
    let of_moves: Vec<_> = moves.iter().map(passages).collect();
    let jobs = of_moves.iter().flatten().map(|(module, passage)| (*module, passage));
    let jobs = Vec::from_iter(jobs.collect::<BTreeSet<_>>());
    let surveyed: BTreeMap<_, _> = jobs.iter().copied().zip(surveyor.each(&jobs, Allowed::ALL, false)).collect();
    let row = |(step, passages): (&Move, &BTreeMap<_, _>)| {
        let findings = passages.iter().flat_map(|(&module, passage)| &surveyed[&(module, passage)].findings);
        let Versions { address, to, .. } = &step.versions;
        Row {
            root: step.root,
            versions: step.versions.clone(),
            tally: Tally::of(findings.map(|(finding, _)| finding)),
            has_schema: surveyor.library.schema(address, to).is_some_and(Result::is_ok),
        }
    };
    let rows = moves.iter().zip(&of_moves).map(row).collect();
    let mut findings: Vec<_> =
        surveyed.into_values().flat_map(|surveyed| surveyed.findings).map(|(finding, _)| finding).collect();
    findings.extend(survey::unchecked(surveyor.tree, surveyor.library, moves));
    Impact { rows, findings, ..Impact::default() }
}
