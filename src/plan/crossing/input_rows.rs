//! Applies one row to the inputs of calls.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use super::{
    draft::{Draft, Edits, View, With},
    holder::{Entry, Holder, KeyChange},
    templates::{Holds, Names, Neighbours},
    walk::{Walker, Wanted},
    wording::{NO_FIX, Outcome},
};
use crate::{
    model::{edit::Safety, location::Location, schema::Shape},
    plan::edit::{
        entries,
        patch::{INVALID, Obstacle},
    },
    syntax::{
        eval::ModuleCode,
        hcl::{
            blocks::{Body, Item},
            expr::Kind,
            json_values,
            snippet::Snippet,
        },
        recipe::{Destination, EACH, Judgement, Row, ValueRule, Verb, is_among},
    },
};

/// Each pass writes out one more level of a value.
const MAX_OPENINGS: usize = 16;

/// The number of a call, that of a file, and the key of a holder.
type HolderId = (usize, usize, Vec<String>);

/// What the rows of one major version have seen of the holders.
#[derive(Clone, Default)]
pub struct Notes {
    before: HashMap<HolderId, Rc<Neighbours>>,
    /// The keys that a row has dealt with, though they may still be there.
    done: BTreeSet<(HolderId, String)>,
}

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

impl Notes {
    /// For the start of a major version.
    pub fn new(draft: &Draft, target: &ModuleCode) -> Self {
        let mut notes = Self::default();
        draft.each_view(|call, view| {
            if let Some(top) = Walker::new(&view, true, Wanted::All, target).top() {
                notes.before(call, &view, &top);
            }
        });
        notes
    }

    fn id(call: usize, holder: &Holder) -> HolderId {
        (call, if holder.key.is_empty() { 0 } else { holder.scope().file }, holder.key.clone())
    }

    fn before(&mut self, call: usize, view: &View, holder: &Holder) -> Rc<Neighbours> {
        self.before.entry(Self::id(call, holder)).or_insert_with(|| Rc::new(neighbours(view, holder))).clone()
    }

    fn follow(&mut self, (call, _, from): &HolderId, to: &[String]) {
        let moved = |id: HolderId| match id.2.strip_prefix(&from[..]).filter(|_| id.0 == *call) {
            Some(rest) => (id.0, id.1, [to, rest].concat()),
            None => id,
        };
        self.before = self.before.drain().map(|(id, before)| (moved(id), before)).collect();
        self.done = std::mem::take(&mut self.done).into_iter().map(|(id, name)| (moved(id), name)).collect();
    }
}

fn neighbours(view: &View, holder: &Holder) -> Neighbours {
    holder.names(view).into_iter().filter_map(|name| Some((name.clone(), holder.entry(view, &name)?.value))).collect()
}

fn literal(value: &serde_json::Value) -> Result<Snippet, Obstacle> {
    Snippet::parse(&json_values::laid_out(value)).ok_or(INVALID)
}

fn is_empty(value: &Snippet) -> bool {
    matches!(&value.tree.kind, Kind::Object(all) | Kind::Tuple(all) if all.is_empty())
}

/// The keys and values of an object that is written out, if none of its keys is computed.
fn written_entries(object: &Snippet) -> Option<Vec<(String, Snippet)>> {
    let body = Body::of_object(object.source().as_bytes(), &object.tree)?;
    let entry = |item: &Item| {
        Some((item.name.clone(), Snippet::parse(object.at(item.node.value))?)).filter(|_| !item.name.is_empty())
    };
    body.items.iter().map(entry).collect()
}

/// For two rows that write to one place: maps are merged, and lists joined.
fn combined(names: &Names, old: Option<&Snippet>, new: &Snippet) -> Result<Snippet, Obstacle> {
    let Some(old) = old.filter(|old| !old.is_null() && !is_empty(old) && old.text() != new.text()) else {
        return Ok(new.clone());
    };
    let shape = [old, new].into_iter().find_map(|it| names.view.known(names.scope, it, With::Today).shape());
    let joined = match (&old.tree.kind, &new.tree.kind, written_entries(new), shape) {
        (Kind::Object(_), _, Some(all), _) if all.iter().all(|(name, _)| entries::entry(old, name).is_none()) => {
            all.iter().try_fold(old.clone(), |object, (name, value)| entries::with_entry(&object, name, value))
        }
        (Kind::Tuple(a), Kind::Tuple(b), ..) if !old.text().contains(['#', '/']) => {
            let elements = a.iter().map(|it| old.part(it)).chain(b.iter().map(|it| new.part(it)));
            Snippet::parse(&format!("[\n{}]", elements.map(|it| it.element() + ",\n").collect::<String>()))
        }
        (.., Some(Shape::Map)) => Snippet::parse(&format!("merge({}, {})", new.element(), old.element())),
        (.., Some(Shape::List | Shape::Set)) => {
            Snippet::parse(&format!("concat({}, {})", old.element(), new.element()))
        }
        _ => return Err("its new place has a value already".into()),
    };
    joined.ok_or(INVALID)
}

/// What a verb does to one holder.
struct Writer<'w> {
    rule: &'w InputRow<'w>,
    names: Names<'w>,
    holder: &'w Holder,
    follows: bool,
    /// The new value of each key of the holder.
    values: Vec<(String, Snippet)>,
    /// In other holders.
    edits: Edits,
    openings: Edits,
}

impl Writer<'_> {
    fn put(&mut self, to: &Destination, value: Snippet) -> Result<(), Obstacle> {
        let (own, view) = (self.rule.name(), self.names.view);
        let mut path = to.blocks.clone();
        path.push(if to.name.is_empty() { own.to_owned() } else { to.name.clone() });
        if let Some(last) = path.iter().rposition(|step| step == EACH) {
            let value = entries::with_value_at(None, &path[last + 2..], &value).ok_or(INVALID)?;
            return self.spread(&path[..=last], &[(path[last + 1].clone(), value)], None);
        }
        let earlier = self.values.iter().position(|(name, _)| *name == path[0]).map(|it| self.values.remove(it).1);
        let is_replaced = path[0] == own && (path.len() == 1 || !self.rule.row.is_about_missing);
        let outer = earlier.or_else(|| self.holder.entry(view, &path[0]).filter(|_| !is_replaced).map(|it| it.value));
        let old = path[1..].iter().try_fold(outer.clone(), |outer, name| Some(entries::entry(&outer?, name))).flatten();
        let value = combined(&self.names, old.as_ref(), &value)?;
        let merged = || {
            let [_, name] = &path[..] else { return None };
            let new = entries::object(&[entries::line(name, &value)]);
            Snippet::parse(&format!("merge({}, {new})", outer.as_ref()?.element()))
        };
        let whole = entries::with_value_at(outer.as_ref(), &path[1..], &value).or_else(merged);
        self.values.push((path[0].clone(), whole.ok_or("the object that would get it is not written out")?));
        Ok(())
    }

    /// Gives each object at `path` the `defaults` that it lacks, or else those that `object` has.
    fn spread(
        &mut self,
        path: &[String],
        defaults: &[(String, Snippet)],
        object: Option<&Snippet>,
    ) -> Result<(), Obstacle> {
        let view = self.names.view;
        let mut walker = Walker::new(view, self.follows, Wanted::All, self.rule.target);
        walker.descend(self.holder, path);
        for (_, edits) in walker.openings {
            self.openings.extend(edits?);
        }
        if walker.found.is_empty()
            && self.openings.is_empty()
            && self
                .holder
                .entry(view, &path[0])
                .is_some_and(|it| view.known(&it.scope, &it.value, With::Any).constant().is_none())
        {
            return Err(format!("the elements of `{}` are not known", path[0]).into());
        }
        for element in &walker.found {
            let missing = defaults.iter().filter(|(name, _)| element.lacks(view, name));
            let changes = missing.map(|(name, value)| KeyChange::Default(name.clone(), value.clone()));
            let changes: Vec<_> = changes.chain(object.cloned().map(KeyChange::Defaults)).collect();
            self.edits.extend(element.edits(view, &changes)?);
        }
        Ok(())
    }

    fn fold(&mut self, into: &str) -> Result<(), Obstacle> {
        let (value, path, skipped) = (self.names.value, [into.to_owned(), EACH.to_owned()], &self.rule.row.drop);
        if let Some(mut defaults) = written_entries(value).or(value.is_null().then(Vec::new)) {
            defaults.retain(|(name, _)| !skipped.contains(name));
            return if defaults.is_empty() { Ok(()) } else { self.spread(&path, &defaults, None) };
        }
        let known = self.names.view.known(self.names.scope, value, With::Today);
        match known.keys().into_iter().flatten().flatten().find(|key| skipped.iter().any(|it| it == key)) {
            Some(key) => Err(format!("its key `{key}` would then count for each element").into()),
            None => self.spread(&path, &[], Some(value)),
        }
    }

    fn write(&mut self, entry: Option<&Entry>) -> Result<Safety, Obstacle> {
        let InputRow { row, .. } = self.rule;
        let (name, view, value) = (self.rule.name().to_owned(), self.names.view, self.names.value);
        let mut changes = vec![KeyChange::Remove(name.clone())];
        let mut safety = row.safety;
        match &row.verb {
            Some(Verb::Was(old)) => self.values.push((name.clone(), literal(old)?)),
            Some(Verb::Delete(harmless)) => {
                let constant = view.known(self.names.scope, value, With::Any).constant();
                if constant.is_some_and(|it| it.is_null() || is_among(&it, harmless)) {
                    safety = Safety::Safe;
                }
            }
            Some(Verb::Rename(to))
                if to.is_in_same_block()
                    && self.holder.entry(view, &to.name).is_none()
                    && self.holder.has_only_written(view, &name) =>
            {
                changes = vec![KeyChange::Rename(name.clone(), to.name.clone())];
            }
            Some(Verb::Rename(to)) => self.put(to, value.clone())?,
            Some(Verb::Fold(into)) => self.fold(into)?,
            Some(Verb::Set(set)) => {
                for (to, template) in &set.to {
                    let new = self.names.fill(template, set)?;
                    let is_computed = entry.is_some_and(|it| it.written.is_none());
                    let is_own = to.is_in_same_block() && (to.name.is_empty() || to.name == name);
                    let says_nothing =
                        if is_own { new.is_null() && !is_computed } else { new.is_null() || is_empty(&new) };
                    if row.keeps_null || !says_nothing {
                        self.put(to, new)?;
                    }
                }
            }
            _ => {
                let constant = view.known(self.names.scope, value, With::Any).constant();
                let judged = row.value_rule.as_ref().zip(constant.filter(|_| value.tree.is_literal()));
                let Some(Judgement::Becomes(new)) = judged.as_ref().map(|(rule, old)| rule.judge(old)) else {
                    return Err(NO_FIX);
                };
                self.values.push((name.clone(), literal(new)?));
            }
        }
        if entry.is_none() || self.values.iter().any(|(other, _)| *other == name) {
            changes.clear();
        }
        let dropped = row.drop.iter().filter(|_| !matches!(row.verb, Some(Verb::Fold(_))));
        changes.extend(dropped.cloned().map(KeyChange::Remove));
        for (key, value) in self.values.drain(..) {
            let is_default = entry.is_none() && key == name;
            changes.push(if is_default { KeyChange::Default(key, value) } else { KeyChange::Set(key, value) });
        }
        self.edits.extend(self.holder.edits(view, &changes)?);
        Ok(safety)
    }
}

impl InputRow<'_> {
    fn name(&self) -> &str {
        &self.path[self.path.len() - 1]
    }

    /// Whether it gives its key a new value, and leaves it there.
    fn keeps_key(&self) -> bool {
        !self.row.is_about_missing && (self.row.keeps_name("") || self.row.keeps_name(self.name()))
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
                let mut of_unit = wiring.iter().filter(|_| holder.key.is_empty()).flat_map(|it| &it.inputs);
                let is_about_it = match self.row.is_about_missing {
                    true => {
                        holder.lacks(&view, self.name())
                            && !of_unit.any(|(name, _)| name == self.name() && !of_call.contains_key(name))
                    }
                    false => entry.is_some(),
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
                let mut writer = Writer { rule: self, names, holder, follows, values, edits, openings };
                let outcome = match wiring.filter(|it| it.has_unknown_inputs && entry.is_none() && holder.home > 0) {
                    Some(_) => Err("not all the `inputs` of its unit are known".into()),
                    None => writer.write(entry.as_ref()).map(|safety| safety.max(least)),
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
                let is_gone = is_made && (entry.is_none() || holder.has_only_written(&view, self.name()));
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
