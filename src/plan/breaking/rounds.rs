//! Applies the rows of one phase to a editor, a round at a time. Deeper places go first, and a body takes one fix in a round.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    fix_context,
    fix_context::PlannedFix,
    hits::{Hit, Place},
};
use crate::{
    model::{
        edit::{Fix, Span},
        rule::Rule,
    },
    plan::edit::{
        editor::{Cause, Editor},
        patch::{INVALID, Obstacle},
    },
    syntax::recipe::Verb,
};

/// What became of a hit.
pub enum Outcome<'a> {
    Fixed(&'a PlannedFix),
    /// There is a fix, which this run may not make.
    Withheld(&'a PlannedFix),
    Stuck(&'a str),
}

pub trait FixPolicy {
    /// Whether the hit is to be looked at at all.
    fn is_open(&self, editor: &Editor, hit: &Hit) -> bool;

    fn plan_fix(&self, editor: &Editor, hit: &Hit) -> Result<PlannedFix, Obstacle>;

    fn allows(&self, hit: &Hit, planned: &PlannedFix) -> bool;

    /// Told before any edit lands, so the hit's spans are those of `editor`.
    fn record(&mut self, editor: &Editor, hit: &Hit, outcome: Outcome);
}

/// The places that a phase is done with, as they were when it began.
pub struct Progress {
    start: usize,
    done: BTreeSet<(usize, Span, String, Rule)>,
}

impl Progress {
    pub fn new(editor: &Editor) -> Self {
        Self { start: editor.rounds(), done: BTreeSet::new() }
    }

    /// `None` for text that this phase wrote, of which its rows do not speak.
    fn key(&self, editor: &Editor, hit: &Hit) -> Option<(usize, Span, String, Rule)> {
        let traced = editor[hit.file()].trace(hit.places()[0], self.start);
        (!traced.is_new).then(|| (hit.file(), traced.span, hit.lacks().to_owned(), hit.rule))
    }

    /// Settles the hits that can be done together. Returns whether there may be more.
    pub fn round(&mut self, editor: &mut Editor, mut hits: Vec<Hit>, policy: &mut dyn FixPolicy) -> bool {
        hits.retain(|hit| {
            self.key(editor, hit).is_some_and(|key| !self.done.contains(&key)) && policy.is_open(editor, hit)
        });
        hits.sort_by_cached_key(order);
        let mut claims = BTreeMap::<(usize, usize), usize>::new();
        let mut batch = Vec::new();
        for hit in &hits {
            let (file, claim) = (hit.file(), fix_context::claim(hit));
            let nearest = claims.range(..(file, claim.end)).next_back();
            if nearest.is_some_and(|(&(other, _), &end)| other == file && end > claim.start) {
                continue;
            }
            match policy.plan_fix(editor, hit) {
                Ok(planned) if policy.allows(hit, &planned) => {
                    claims.insert((file, claim.start), claim.end);
                    batch.push((hit, planned));
                }
                Ok(planned) => self.finish(editor, hit, policy, Outcome::Withheld(&planned)),
                Err(obstacle) => self.finish(editor, hit, policy, Outcome::Stuck(&obstacle)),
            }
        }
        if batch.is_empty() {
            return false;
        }
        if batch.iter().any(|(_, planned)| planned.is_preparation) {
            batch.retain(|(_, planned)| planned.is_preparation);
        }
        let fix = |(hit, planned): &(&Hit, PlannedFix)| Fix {
            place: Some(hit.places()[0]),
            ..editor.fix(planned.edits.iter().cloned())
        };
        let round = editor.prepare(&batch.iter().map(fix).collect::<Vec<_>>());
        let is_any_applied = round.refused.len() < batch.len();
        for (number, (hit, planned)) in batch.iter().enumerate() {
            match round.refused.get(&number).map(|refusal| &refusal.cause) {
                None if planned.is_preparation => {}
                None => self.finish(editor, hit, policy, Outcome::Fixed(planned)),
                // Another fix is in its way, so it is worked out again in the next round.
                Some(Cause::Overlap) if is_any_applied => {}
                Some(Cause::Restricted(why)) => self.finish(editor, hit, policy, Outcome::Stuck(&why.to_string())),
                Some(_) => self.finish(editor, hit, policy, Outcome::Stuck(&INVALID)),
            }
        }
        editor.commit(round);
        true
    }

    fn finish(&mut self, editor: &Editor, hit: &Hit, policy: &mut dyn FixPolicy, outcome: Outcome) {
        self.done.extend(self.key(editor, hit));
        policy.record(editor, hit, outcome);
    }
}

/// A fix that takes its neighbours along comes before their own rows. Literals go first, so that a block which is made for several values is `dynamic` only if it has to be. Each new
/// resource goes directly after the old one, so the last goes first.
fn order(hit: &Hit) -> (Reverse<usize>, bool, bool, isize) {
    let is_computed =
        matches!(&hit.place, Place::Site(site) if site.value().is_some_and(|value| !value.tree.is_literal()));
    let goes_into_block = hit.row.destinations().iter().any(|to| !to.blocks.is_empty());
    let position = hit.places()[0].start.cast_signed();
    let is_split = matches!(hit.row.verb, Some(Verb::Split(_)));
    (
        Reverse(hit.path().len()),
        hit.row.drop.is_empty(),
        is_computed && goes_into_block,
        if is_split { -position } else { position },
    )
}
