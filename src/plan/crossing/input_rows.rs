//! Applies one row to the inputs of calls.

use std::rc::Rc;

use super::{
    draft::{Draft, Edits, View, With},
    holder::{Entry, Holder},
    notes::{HolderId, Notes, neighbours},
    templates::{Holds, Names},
    verbs::Writer,
    walk::{Walker, Wanted},
    wording::Outcome,
};
use crate::{
    model::{edit::Safety, location::Location, schema::Shape},
    plan::edit::{entries, patch::INVALID},
    syntax::{
        eval::ModuleCode,
        hcl::snippet::Snippet,
        recipe::{Destination, Judgement, Row, ValueRule, Verb},
    },
};

/// Each pass writes out one more level of a value.
const MAX_OPENINGS: usize = 16;

/// A place that a row is about.
pub struct Hit {
    pub at: Location,
    pub outcome: Outcome,
}

pub struct InputRow<'r> {
    pub row: &'r Row,
    pub path: &'r [String],
    pub target: &'r ModuleCode,
    /// `None` if no fix is made.
    pub allowed: Option<Safety>,
    /// For an old default, whether it also took the place of null.
    pub fills_null: bool,
}

/// One look at all the calls.
#[derive(Default)]
struct Pass {
    hits: Vec<Hit>,
    edits: Edits,
    openings: Edits,
    /// The holders whose keys change, since what they are in gets another name.
    moves: Vec<(HolderId, Vec<String>)>,
    done: Vec<(HolderId, String)>,
}

impl InputRow<'_> {
    fn name(&self) -> &str {
        &self.path[self.path.len() - 1]
    }

    /// Whether it gives its key a new value, and leaves it there.
    fn keeps_key(&self) -> bool {
        !self.row.is_about_missing && (self.row.keeps_name("") || self.row.keeps_name(self.name()))
    }

    /// A key that is there and null, where that meant the old default, or brings in a new one that can replace the resource.
    fn null_entry(&self, view: &View, holder: &Holder) -> Option<Entry> {
        let counts = self.row.is_about_missing && self.row.replaces && matches!(self.row.verb, Some(Verb::Set(_)));
        let is_null = |it: &Entry| !it.may_be_missing && view.known(&it.scope, &it.value, With::Today).is_likely_null();
        (counts || self.fills_null).then(|| holder.entry(view, self.name()))?.filter(is_null)
    }

    /// Whether a key is only there because a variable's type has it, and means nothing to the row.
    fn is_unset(&self, view: &View, entry: &Entry) -> bool {
        entry.written.is_none()
            && !matches!(self.row.verb, Some(Verb::Rename(_)))
            && view.known(&entry.scope, &entry.value, With::Today).constant().is_some_and(|it| it.is_null())
    }

    /// A value is changed where it is written. If that cannot be, it is changed on its way into the call.
    pub fn apply(&self, draft: &mut Draft, notes: &mut Notes) -> Vec<Hit> {
        let has_obstacle =
            |pass: &Pass| pass.hits.iter().any(|it| it.outcome.as_ref().is_err_and(|why| !why.is_empty()));
        let (mut changed, mut pass) = self.attempt(draft, notes, true);
        if has_obstacle(&pass) {
            let (other, second) = self.attempt(draft, notes, false);
            if !has_obstacle(&second) && !second.hits.is_empty() {
                (changed, pass) = (other, second);
            }
        }
        notes.done.extend(pass.done);
        if let Some(changed) = changed {
            *draft = changed;
            pass.moves.iter().for_each(|(from, to)| notes.follow(from, to));
        }
        pass.hits
    }

    fn attempt<'a>(&self, draft: &Draft<'a>, notes: &mut Notes, follows: bool) -> (Option<Draft<'a>>, Pass) {
        let mut opened = None::<Draft>;
        let mut pass = self.look(draft, notes, follows);
        let mut result = Ok(());
        for round in 0..=MAX_OPENINGS {
            let is_last = pass.openings.is_empty();
            if is_last && pass.edits.is_empty() {
                return (None, pass);
            }
            let draft = opened.get_or_insert_with(|| draft.clone());
            let edits = std::mem::take(if is_last { &mut pass.edits } else { &mut pass.openings });
            result = if round < MAX_OPENINGS { draft.apply(edits) } else { Err(INVALID) };
            if is_last || result.is_err() {
                break;
            }
            pass = self.look(draft, notes, follows);
        }
        let Err(obstacle) = result else { return (opened, pass) };
        pass.hits.iter_mut().filter(|hit| hit.outcome.is_ok()).for_each(|hit| hit.outcome = Err(obstacle.clone()));
        (None, pass)
    }

    fn look(&self, draft: &Draft, notes: &mut Notes, follows: bool) -> Pass {
        let mut pass = Pass::default();
        let wanted = if self.row.is_about_missing { Wanted::Without(self.name()) } else { Wanted::With(self.name()) };
        draft.each_view(|call, view| {
            let mut walker = Walker::new(&view, follows, wanted, self.target);
            let Some(top) = walker.top() else { return };
            walker.descend(&top, &self.path[..self.path.len() - 1]);
            for (at, edits) in std::mem::take(&mut walker.openings) {
                match edits {
                    Ok(edits) => pass.openings.extend(edits),
                    Err(obstacle) => pass.hits.push(Hit { at: view.location(at), outcome: Err(obstacle) }),
                }
            }
            let of_call = notes.before(call, &view, &top);
            let wiring = draft.context.wirings.get(&view.opened.call.root).filter(|_| view.opened.call.name.is_none());
            for holder in &walker.found {
                let entry = holder.entry(&view, self.name()).filter(|_| !self.row.is_about_missing);
                let null_entry = self.null_entry(&view, holder);
                let mut of_unit = wiring.iter().filter(|_| holder.key.is_empty()).flat_map(|it| &it.inputs);
                let is_about_it = match self.row.is_about_missing {
                    true => {
                        (holder.lacks(&view, self.name()) || null_entry.is_some())
                            && !of_unit.any(|(name, _)| name == self.name() && !of_call.contains_key(name))
                    }
                    false => entry.as_ref().is_some_and(|entry| !self.is_unset(&view, entry)),
                };
                let done = (Notes::id(call, holder), self.name().to_owned());
                if !is_about_it || notes.done.contains(&done) {
                    continue;
                }
                // Later rows see the keys that a fold brings as the object's own.
                let is_fold = matches!(self.row.verb, Some(Verb::Fold(_)));
                let old = if is_fold { Rc::new(neighbours(&view, holder)) } else { notes.before(call, &view, holder) };
                let value = entry.as_ref().map_or_else(Snippet::null, |entry| entry.value.clone());
                let scope = entry.as_ref().map_or(holder.scope(), |entry| &entry.scope);
                let names = Names { view: &view, scope, value: &value, old: &old, call: &of_call };
                let Some(least) = self.condition(&names) else { continue };
                let at = match (&entry, holder.key.is_empty()) {
                    (None, true) => view.opened.call.at.clone(),
                    _ => view.location(entry.as_ref().map_or(holder.at, |entry| entry.at)),
                };
                let is_silenced = draft.context.is_silenced(&view.opened.call, self.row.rule, &at);
                if let Some(edits) = walker.inputs_for(holder).filter(|_| !is_silenced) {
                    pass.openings.extend(edits);
                    continue;
                }
                let (values, edits, openings) = Default::default();
                let mut writer = Writer {
                    row: self.row,
                    name: self.name(),
                    target: self.target,
                    names,
                    holder,
                    follows,
                    values,
                    edits,
                    openings,
                };
                let outcome = match wiring.filter(|it| it.has_unknown_inputs && entry.is_none() && holder.home > 0) {
                    Some(_) => Err("not all the `inputs` of its unit are known".into()),
                    None => writer.write(entry.as_ref(), null_entry.as_ref()).map(|safety| safety.max(least)),
                };
                let is_made = !is_silenced && outcome.as_ref().is_ok_and(|safety| Some(*safety) <= self.allowed);
                if is_made {
                    pass.edits.append(&mut writer.edits);
                    pass.openings.append(&mut writer.openings);
                }
                if let Some(Verb::Rename(to)) = self.row.verb.as_ref().filter(|_| is_made) {
                    let from = (call, 0, [&holder.key[..], std::slice::from_ref(&done.1)].concat());
                    pass.moves.push((from, holder.key.iter().chain(&to.blocks).chain([&to.name]).cloned().collect()));
                }
                let is_gone = is_made
                    && if entry.is_some() { holder.has_only_written(&view, self.name()) } else { null_entry.is_none() };
                pass.done.extend((!is_gone && !self.keeps_key()).then_some(done));
                pass.hits.extend((!is_silenced).then_some(Hit { at, outcome }));
            }
        });
        pass
    }

    /// `None` if the row is not about this value. Otherwise, how safe its fix can be at best.
    fn condition(&self, names: &Names) -> Option<Safety> {
        let row = self.row;
        let is_written = |to: &Destination| {
            let mut path = to.blocks.iter().chain([&to.name]);
            let first = path.next().and_then(|name| names.old.get(name)).cloned();
            path.fold(first, |outer, name| entries::entry(&outer?, name)).is_some_and(|value| !value.is_null())
        };
        let today = || names.view.known(names.scope, names.value, With::Today);
        let has_shape =
            |given: Shape| today().shape().is_some_and(|it| it == given || (it, given) == (Shape::Set, Shape::List));
        let is_judged =
            |rule: &ValueRule| today().literals().iter().any(|it| !matches!(rule.judge(&it.value), Judgement::Taken));
        let applies = row.neighbours.iter().all(|(to, is_wanted)| is_written(to) == *is_wanted)
            && row.given.is_none_or(has_shape)
            && row.value_rule.as_ref().is_none_or(is_judged);
        // A template that writes to its own key tests the value itself.
        match row.when.as_ref().filter(|_| applies).map_or(Holds::Always, |when| names.decide(when)) {
            _ if !applies => None,
            Holds::Always => Some(Safety::Safe),
            Holds::Today | Holds::Sometimes if self.keeps_key() => Some(Safety::Safe),
            Holds::Today if row.is_about_missing => Some(Safety::Safe),
            Holds::Today => Some(Safety::Unsafe),
            Holds::Sometimes | Holds::No => None,
        }
    }
}
