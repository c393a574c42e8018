//! What each verb of a module's recipe does to one object.

use super::{
    draft::{Edits, With},
    holder::{Entry, Holder, KeyChange},
    templates::Names,
    walk::{Walker, Wanted},
    wording::NO_FIX,
};
use crate::{
    model::{edit::Safety, schema::Shape},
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
        recipe::{Destination, EACH, Judgement, Row, Verb, is_among},
    },
};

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
pub struct Writer<'w> {
    pub row: &'w Row,
    /// The key that the row is about.
    pub name: &'w str,
    pub target: &'w ModuleCode,
    pub names: Names<'w>,
    pub holder: &'w Holder,
    /// As `Walker::follows`.
    pub follows: bool,
    /// The new value of each key of the holder.
    pub values: Vec<(String, Snippet)>,
    /// In other holders.
    pub edits: Edits,
    pub openings: Edits,
}

impl Writer<'_> {
    fn put(&mut self, to: &Destination, value: Snippet) -> Result<(), Obstacle> {
        let (own, view) = (self.name, self.names.view);
        let mut path = to.blocks.clone();
        path.push(if to.name.is_empty() { own.to_owned() } else { to.name.clone() });
        if let Some(last) = path.iter().rposition(|step| step == EACH) {
            let value = entries::with_value_at(None, &path[last + 2..], &value).ok_or(INVALID)?;
            return self.spread(&path[..=last], &[(path[last + 1].clone(), value)], None);
        }
        let earlier = self.values.iter().position(|(name, _)| *name == path[0]).map(|it| self.values.remove(it).1);
        let is_replaced = path[0] == own && (path.len() == 1 || !self.row.is_about_missing);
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
        let mut walker = Walker::new(view, self.follows, Wanted::All, self.target);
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
        let (value, path, skipped) = (self.names.value, [into.to_owned(), EACH.to_owned()], &self.row.drop);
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

    /// `entry` is `None` for a row about a missing key, which may yet be there as a `null_entry`.
    pub fn write(&mut self, entry: Option<&Entry>, null_entry: Option<&Entry>) -> Result<Safety, Obstacle> {
        let row = self.row;
        let (name, view, value) = (self.name.to_owned(), self.names.view, self.names.value);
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
            changes.push(match null_entry.filter(|_| is_default) {
                Some(Entry { value: old, .. }) if !old.is_null() => {
                    let or_else = format!("{} != null ? {} : {}", old.operand(), old.branch(), value.branch());
                    KeyChange::Set(key, Snippet::parse(&or_else).ok_or(INVALID)?)
                }
                None if is_default => KeyChange::Default(key, value),
                _ => KeyChange::Set(key, value),
            });
        }
        self.edits.extend(self.holder.edits(view, &changes)?);
        Ok(safety)
    }
}
