//! Applies the rows of one phase, a round of edits at a time. Deeper places go first, and a body takes one fix in a round.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{fix_context::PlannedFix, hit::Hit, ledger::Key, verbs::other_resources};
use crate::{
    model::edit::{Fix, Span},
    plan::edit::{
        editor::{Cause, Editor},
        patch::{INVALID, Obstacle},
    },
    syntax::recipe::Verb,
};

/// What became of a hit.
#[derive(Clone, Copy)]
pub enum Outcome<'a> {
    Fixed(&'a PlannedFix),
    /// The first half of its fix is applied. The hit will be found again for the second.
    Begun,
    /// There is a fix, which this run may not make.
    Withheld(&'a PlannedFix),
    /// There is no fix, for this reason.
    Stuck(&'a str),
}

pub trait FixPolicy {
    /// Whether the hit is to be looked at at all.
    fn is_open(&self, editor: &Editor, hit: &Hit) -> bool;

    fn plan_fix(&self, editor: &Editor, hit: &Hit) -> Result<PlannedFix, Obstacle>;

    fn allows(&self, hit: &Hit, planned: &PlannedFix) -> bool;

    /// It is called before the round is applied, so the hit's spans are those of `editor`.
    fn record(&mut self, editor: &Editor, hit: &Hit, outcome: Outcome);
}

/// How far a phase has come.
pub struct Progress {
    first_round: usize,
    /// The hits that it is done with, by their places when it began.
    done: BTreeSet<Key>,
}

/// The stretches of text that the fixes of a round edit: by file and start, the end.
#[derive(Default)]
struct Claims(BTreeMap<(usize, usize), usize>);

impl Claims {
    fn is_free(&self, file: usize, span: Span) -> bool {
        let nearest = self.0.range(..(file, span.end)).next_back();
        nearest.is_none_or(|(&(other_file, _), &end)| other_file != file || end <= span.start)
    }

    fn add(&mut self, file: usize, span: Span) {
        self.0.insert((file, span.start), span.end);
    }
}

impl Progress {
    pub fn new(editor: &Editor) -> Self {
        Self { first_round: editor.rounds(), done: BTreeSet::new() }
    }

    /// `None` for text that this phase wrote, to which its rows do not apply.
    fn key(&self, editor: &Editor, hit: &Hit) -> Option<Key> {
        let traced = editor[hit.file()].trace(hit.spans()[0], self.first_round);
        let missing_name = hit.missing_name().to_owned();
        (!traced.is_new).then_some(Key { file: hit.file(), span: traced.span, missing_name, rule: hit.rule })
    }

    /// Fixes the hits that can be fixed together. Returns whether the hits have to be looked for again.
    pub fn round(&mut self, editor: &mut Editor, mut hits: Vec<Hit>, policy: &mut dyn FixPolicy) -> bool {
        hits.retain(|hit| {
            self.key(editor, hit).is_some_and(|key| !self.done.contains(&key)) && policy.is_open(editor, hit)
        });
        hits.sort_by_cached_key(order);
        let mut claims = Claims::default();
        let mut batch = Vec::new();
        let mut adds_data_source = false;
        for hit in &hits {
            if !claims.is_free(hit.file(), hit.claim()) {
                continue;
            }
            match policy.plan_fix(editor, hit) {
                Err(obstacle) => self.finish(editor, hit, policy, Outcome::Stuck(&obstacle)),
                Ok(planned) if !policy.allows(hit, &planned) => {
                    self.finish(editor, hit, policy, Outcome::Withheld(&planned));
                }
                // All that changes is a value that is written elsewhere.
                Ok(planned) if planned.edits.is_empty() && hit.argument_if_fixed_at_origin.is_some() => {
                    self.finish(editor, hit, policy, Outcome::Fixed(&planned));
                }
                // In the next round the data source is there.
                Ok(planned) if planned.adds_data_source && adds_data_source => {}
                Ok(planned) => {
                    adds_data_source |= planned.adds_data_source;
                    claims.add(hit.file(), hit.claim());
                    batch.push((hit, planned));
                }
            }
        }
        // Preparations go first. Then what reads another resource's arguments, which has to see them before they change.
        let rank = |(hit, planned): &(&Hit, PlannedFix)| {
            (planned.is_preparation, !planned.is_preparation && other_resources::are_read_by(hit.row))
        };
        let first = batch.iter().map(rank).max();
        batch.retain(|fix| Some(rank(fix)) == first);
        if !batch.is_empty() {
            self.apply(editor, &batch, policy);
        }
        !batch.is_empty()
    }

    fn apply(&mut self, editor: &mut Editor, batch: &[(&Hit, PlannedFix)], policy: &mut dyn FixPolicy) {
        let fix = |(hit, planned): &(&Hit, PlannedFix)| Fix {
            place: Some(hit.spans()[0]),
            ..editor.fix(planned.edits.iter().cloned())
        };
        let round = editor.prepare(&batch.iter().map(fix).collect::<Vec<_>>());
        let is_any_applied = round.refused.len() < batch.len();
        for (number, (hit, planned)) in batch.iter().enumerate() {
            match round.refused.get(&number).map(|refusal| &refusal.cause) {
                None if planned.is_preparation => policy.record(editor, hit, Outcome::Begun),
                None => self.finish(editor, hit, policy, Outcome::Fixed(planned)),
                // Another fix is in its way, so it is worked out again in the next round.
                Some(Cause::Overlap) if is_any_applied => {}
                Some(Cause::Restricted(why)) => self.finish(editor, hit, policy, Outcome::Stuck(&why.to_string())),
                Some(_) => self.finish(editor, hit, policy, Outcome::Stuck(&INVALID)),
            }
        }
        editor.commit(round);
    }

    fn finish(&mut self, editor: &Editor, hit: &Hit, policy: &mut dyn FixPolicy, outcome: Outcome) {
        self.done.extend(self.key(editor, hit));
        policy.record(editor, hit, outcome);
    }
}

/// Hits are taken in the order of these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Order {
    depth: Reverse<usize>,
    /// A fix that takes its neighbours along comes before their own rows.
    keeps_neighbours: bool,
    /// Literals go first, so that a block which is made for several values is `dynamic` only if it has to be.
    puts_computed_value_into_block: bool,
    /// Negative for `split`: each new resource goes directly after the old one, so the last goes first.
    position: isize,
}

fn order(hit: &Hit) -> Order {
    let is_computed = hit.site().and_then(|site| site.value()).is_some_and(|value| !value.tree.is_literal());
    let goes_into_block = hit.row.destinations().iter().any(|to| !to.blocks.is_empty());
    let position = hit.spans()[0].start.cast_signed();
    Order {
        depth: Reverse(hit.path().len()),
        keeps_neighbours: hit.row.drop.is_empty(),
        puts_computed_value_into_block: is_computed && goes_into_block,
        position: if matches!(hit.row.verb, Some(Verb::Split(_))) { -position } else { position },
    }
}
