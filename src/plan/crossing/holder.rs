//! An object among a call's inputs, or the call's own arguments: its keys, and the edits that change them.
//!
//! A part that is not written out cannot be edited, so it is merged with new objects: defaults before it, and the keys
//! that take the place of its own after it.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::draft::{Edits, Scope, View, With, edits_of};
use crate::{
    model::edit::Span,
    plan::edit::{
        entries,
        entries::{EntryChange, EntryChanges},
        patch::{IN_JSON, INVALID, Obstacle, Patch},
    },
    syntax::{
        eval::{Cause, META_ARGUMENTS, Type, Value},
        hcl::{
            blocks::Body,
            expr::{Expr, Kind},
            parsed::Parsed,
            snippet::Snippet,
        },
        recipe::EACH,
    },
};

/// An expression in a file.
#[derive(Clone)]
pub struct Spot {
    pub scope: Scope,
    pub expr: Expr,
}

#[derive(Clone)]
pub enum Part {
    Written { scope: Scope, body: Rc<Body>, is_object: bool },
    Computed(Spot),
}

#[derive(Clone)]
pub struct Holder {
    /// The names and keys that lead to it.
    pub key: Vec<String>,
    /// A later one wins.
    pub parts: Vec<Part>,
    /// The number of the first part that is this call's own.
    pub home: usize,
    /// The expression that the parts from `home` on make up. `None` for a block.
    pub whole: Option<Spot>,
    pub at: (usize, Span),
}

pub struct Entry {
    pub value: Snippet,
    pub scope: Scope,
    /// `None` if it comes from a computed part.
    pub written: Option<Expr>,
    pub at: (usize, Span),
    pub may_be_missing: bool,
}

pub enum KeyChange {
    Remove(String),
    /// Of a key that is written, to one that is free.
    Rename(String, String),
    Set(String, Snippet),
    /// For where the key is missing.
    Default(String, Snippet),
    /// The same, for all the keys of an object.
    Defaults(Snippet),
}

/// The arguments of a call of one of `functions`, unless it spreads a list.
pub fn arguments<'e>(file: &Parsed, expr: &'e Expr, functions: &[&str]) -> Option<&'e [Expr]> {
    let Kind::Call(name, all) = &expr.kind else { return None };
    let is_plain = !all.is_empty() && !all.iter().any(|it| matches!(it.kind, Kind::Spread(_)));
    (is_plain && functions.contains(&&*file.code(*name))).then_some(all)
}

/// What a value may be, apart from null and errors.
pub fn present(values: &[Value]) -> Vec<Value> {
    let fails = |value: &Value| value.as_unknown().is_some_and(|it| it.blame.cause == Cause::Invalid);
    values.iter().flat_map(Value::alternatives).filter(|value| !value.is_null() && !fails(value)).collect()
}

pub fn has_key(value: &Value, name: &str) -> bool {
    match (value.as_object(), value.as_unknown().map(|it| &it.kind)) {
        (Some(object), _) => object.entries.contains_key(name),
        (_, Some(Type::Object(attributes))) => attributes.contains_key(name),
        _ => false,
    }
}

pub fn may_lack(value: &Value, name: &str) -> bool {
    let kind = value.kind();
    !has_key(value, name) && (kind.is_mapping() || kind == Type::Any)
}

fn names_keys(kind: &Type) -> bool {
    matches!(kind, Type::Object(_)) || kind.under(EACH).is_some_and(names_keys)
}

impl Spot {
    pub fn snippet(&self, view: &View) -> Option<Snippet> {
        view.file(self.scope.file).snippet(self.expr.span)
    }

    pub fn values(&self, view: &View, with: With) -> Vec<Value> {
        self.snippet(view).map(|it| present(view.known(&self.scope, &it, with).alternatives())).unwrap_or_default()
    }

    /// Those of today, and the others that are written in the code, as for another environment or in a variable's type.
    pub fn all_values(&self, view: &View) -> Vec<Value> {
        let mut others = self.values(view, With::Any);
        others.retain(|value| value.as_unknown().is_none() || names_keys(&value.kind()));
        [self.values(view, With::Today), others].concat()
    }

    pub fn is_likely_null(&self, view: &View) -> bool {
        let is_null = |it: Snippet| {
            [With::Today, With::Any].iter().any(|&with| view.known(&self.scope, &it, with).is_likely_null())
        };
        self.snippet(view).is_some_and(is_null)
    }

    pub fn replaced(&self, view: &View, text: &str) -> Result<Edits, Obstacle> {
        let mut patch = Patch::new(view.file(self.scope.file));
        patch.set_value(self.expr.span, &Snippet::parse(text).ok_or(INVALID)?);
        finished(view, self.scope.file, patch)
    }
}

fn finished(view: &View, file: usize, patch: Patch) -> Result<Edits, Obstacle> {
    view.may_write(file)?;
    edits_of(file, patch)
}

impl Part {
    fn scope(&self) -> &Scope {
        let (Self::Written { scope, .. } | Self::Computed(Spot { scope, .. })) = self;
        scope
    }

    fn items_named(&self, name: &str) -> Vec<usize> {
        let Self::Written { body, .. } = self else { return Vec::new() };
        (0..body.items.len()).filter(|&it| body.items[it].name == name && body.items[it].has_value()).collect()
    }

    /// Whether it lacks a key, whatever the inputs are.
    fn never_has(&self, view: &View, name: &str) -> bool {
        let Self::Computed(spot) = self else { return self.items_named(name).is_empty() };
        let values = spot.values(view, With::Any);
        !values.is_empty() && values.iter().all(|value| matches!(value.get(name), Ok(None)))
    }
}

impl Holder {
    pub fn scope(&self) -> &Scope {
        self.whole.as_ref().map_or_else(|| self.parts[0].scope(), |whole| &whole.scope)
    }

    pub fn entry(&self, view: &View, name: &str) -> Option<Entry> {
        entry_in(&self.parts, view, name)
    }

    /// Whether it is an object that may well be without this key.
    pub fn lacks(&self, view: &View, name: &str) -> bool {
        match (&self.parts[..], self.entry(view, name)) {
            (_, Some(entry)) => entry.may_be_missing,
            ([Part::Computed(spot)], None) if !self.key.is_empty() => {
                spot.values(view, With::Today).iter().any(|value| may_lack(value, name))
            }
            _ => true,
        }
    }

    pub fn names(&self, view: &View) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for part in &self.parts {
            match part {
                Part::Written { body, is_object, .. } => {
                    let all = body.items.iter().filter(|it| it.has_value() && !it.name.is_empty()).map(|it| &it.name);
                    names.extend(all.filter(|it| *is_object || !META_ARGUMENTS.contains(&it.as_str())).cloned());
                }
                Part::Computed(spot) => {
                    let values = spot.values(view, With::Today);
                    names.extend(values.iter().filter_map(Value::as_object).flat_map(|it| it.entries.keys().cloned()));
                }
            }
        }
        names
    }

    /// Whether a new name for each item that is written would leave the old one nowhere.
    pub fn has_only_written(&self, view: &View, name: &str) -> bool {
        self.parts
            .iter()
            .all(|it| matches!(it, Part::Written { .. }) || entry_in(std::slice::from_ref(it), view, name).is_none())
    }

    /// Whether all that a value refers to can be named in `scope`.
    fn check_fit(&self, view: &View, scope: &Scope, value: &Snippet) -> Result<(), Obstacle> {
        let binds = |scope: &Scope, name: &str| scope.loops.iter().flat_map(|it| &it.names).any(|it| it == name);
        let is_in_reach = |name: &str| match name {
            "each" | "count" => scope.is_in_call,
            _ => binds(scope, name) || !binds(self.scope(), name),
        };
        let is_plain =
            || value.free().is_empty() && !value.tree.descendants().any(|it| matches!(it.kind, Kind::Call(..)));
        let fits = match view.is_variable_file(scope.file) {
            true => is_plain(),
            false => value.free().iter().all(|free| is_in_reach(free.name)),
        };
        if fits { Ok(()) } else { Err("the new value cannot be written where the old one is".into()) }
    }

    pub fn edits(&self, view: &View, changes: &[KeyChange]) -> Result<Edits, Obstacle> {
        let mut plan = Plan {
            holder: self,
            view,
            parts: BTreeMap::new(),
            vacated: None,
            before: Vec::new(),
            defaults: None,
            after: Vec::new(),
        };
        changes.iter().try_for_each(|change| plan.add(change))?;
        let mut edits = plan.merged()?;
        for (number, changes) in &plan.parts {
            let Part::Written { scope, body, is_object } = &self.parts[*number] else { continue };
            view.may_write(scope.file)?;
            let own = changes.edits(view.file(scope.file), body, *is_object)?;
            edits.extend(own.into_iter().map(|edit| (scope.file, edit)));
        }
        Ok(edits)
    }
}

fn entry_in(parts: &[Part], view: &View, name: &str) -> Option<Entry> {
    let (last, earlier) = parts.split_last()?;
    let (scope, file) = (last.scope().clone(), view.file(last.scope().file));
    match last {
        Part::Written { body, .. } => {
            let Some(&number) = last.items_named(name).last() else { return entry_in(earlier, view, name) };
            let item = &body.items[number];
            let (value, written) = (file.snippet(item.node.value)?, file.expression(item.node.value));
            Some(Entry { value, written, at: (scope.file, item.key), scope, may_be_missing: false })
        }
        Part::Computed(spot) => {
            let (values, fallback) = (spot.all_values(view), entry_in(earlier, view, name));
            // With other inputs it may have the key, and would then win.
            let may_override =
                || fallback.as_ref().is_some_and(|it| it.written.is_none()) && !last.never_has(view, name);
            if !values.iter().any(|value| has_key(value, name)) && !may_override() {
                return fallback;
            }
            let read = format!("{}.{name}", spot.snippet(view)?.base());
            let always_has = |values: &[Value]| !values.is_empty() && values.iter().all(|value| has_key(value, name));
            let possible = spot.values(view, With::Any);
            let is_sure =
                always_has(&possible) && !possible.iter().any(Value::may_be_null) && !spot.is_likely_null(view);
            let otherwise = fallback.as_ref().map_or("null".to_owned(), |entry| entry.value.element());
            Some(Entry {
                value: Snippet::parse(&if is_sure { read } else { format!("try({read}, {otherwise})") })?,
                written: None,
                at: (scope.file, spot.expr.span),
                scope,
                may_be_missing: !always_has(&values) && fallback.is_none_or(|entry| entry.may_be_missing),
            })
        }
    }
}

/// Where each change goes.
struct Plan<'p> {
    holder: &'p Holder,
    view: &'p View<'p>,
    parts: BTreeMap<usize, EntryChanges>,
    /// A part, and the number of an item that leaves it.
    vacated: Option<(usize, usize)>,
    /// The lines of a new object to merge before the parts, a further object after that, and the lines of one after them.
    before: Vec<String>,
    defaults: Option<Snippet>,
    after: Vec<String>,
}

impl Plan<'_> {
    fn change(&mut self, part: usize, item: usize, change: EntryChange) {
        let items = &mut self.parts.entry(part).or_default().items;
        items.resize(items.len().max(item + 1), EntryChange::Kept);
        items[item] = change;
    }

    fn written(&self, name: &str) -> Vec<(usize, usize)> {
        let parts = self.holder.parts.iter().enumerate();
        parts.flat_map(|(part, it)| it.items_named(name).into_iter().map(move |item| (part, item))).collect()
    }

    fn add(&mut self, change: &KeyChange) -> Result<(), Obstacle> {
        let (holder, view) = (self.holder, self.view);
        let is_written = |part: &usize| matches!(holder.parts.get(*part), Some(Part::Written { .. }));
        let own = || (holder.home..holder.parts.len()).filter(is_written);
        let (name, value, place) = match change {
            KeyChange::Remove(name) => {
                for (part, item) in self.written(name) {
                    self.change(part, item, EntryChange::Removed);
                    self.vacated = self.vacated.max(Some((part, item)));
                }
                return Ok(());
            }
            KeyChange::Rename(old, new) => {
                for (part, item) in self.written(old) {
                    self.change(part, item, EntryChange::Changed { name: Some(new.clone()), value: None });
                }
                return Ok(());
            }
            KeyChange::Defaults(object) => {
                self.defaults = Some(object.clone());
                return holder.check_fit(view, holder.scope(), object);
            }
            KeyChange::Set(name, value) => match (holder.entry(view, name), self.written(name).pop()) {
                (Some(Entry { written: Some(_), scope, .. }), Some((part, item))) => {
                    self.change(part, item, EntryChange::Changed { name: None, value: Some(value.clone()) });
                    return holder.check_fit(view, &scope, value);
                }
                (Some(_), _) => (name, value, holder.parts.len().checked_sub(1).filter(is_written)),
                (None, _) => (name, value, self.vacated.map(|(part, _)| part).or(own().next())),
            },
            KeyChange::Default(name, value) => {
                let is_free = || holder.parts[holder.home..].iter().all(|part| part.never_has(view, name));
                (name, value, own().next().filter(|part| *part == holder.home || is_free()))
            }
        };
        holder.check_fit(view, place.map_or(holder.scope(), |part| holder.parts[part].scope()), value)?;
        match (place, change) {
            (Some(part), _) => {
                let item = self.vacated.filter(|(other, _)| *other == part).map(|(_, item)| item);
                self.parts.entry(part).or_default().added.push((item, name.clone(), value.clone()));
            }
            (None, KeyChange::Default(..)) => self.before.push(entries::line(name, value)),
            (None, _) => self.after.push(entries::line(name, value)),
        }
        Ok(())
    }

    /// The edits that merge new objects with the holder.
    fn merged(&self) -> Result<Edits, Obstacle> {
        let object = |lines: &[String]| (!lines.is_empty()).then(|| entries::object(lines));
        let first = object(&self.before).into_iter().chain(self.defaults.as_ref().map(Snippet::element));
        let before: String = first.map(|it| it + ", ").collect();
        let after = object(&self.after).map(|it| format!(", {it}")).unwrap_or_default();
        if before.is_empty() && after.is_empty() {
            return Ok(Vec::new());
        }
        let (view, whole) = (self.view, self.holder.whole.as_ref().ok_or(INVALID)?);
        if view.is_variable_file(whole.scope.file) {
            return Err("a variable file cannot call `merge`".into());
        }
        let file = view.file(whole.scope.file);
        let (span, before, after) =
            match (arguments(file, &whole.expr, &["merge"]), &self.holder.parts[self.holder.home..]) {
                (Some(all), _) => (Span::new(all[0].span.start, all[all.len() - 1].span.end), before, after),
                (None, [Part::Computed(_)]) => {
                    let old = whole.snippet(view).ok_or(INVALID)?;
                    let guard = if whole.is_likely_null(view) {
                        format!("{} == null ? null : ", old.operand())
                    } else {
                        String::new()
                    };
                    return whole.replaced(view, &format!("{guard}merge({before}{}{after})", old.element()));
                }
                (None, _) => (whole.expr.span, format!("merge({before}"), format!("{after})")),
            };
        if file.is_json() {
            return Err(IN_JSON);
        }
        let mut patch = Patch::new(file);
        for (offset, text) in [(span.start, before), (span.end, after)].iter().filter(|(_, text)| !text.is_empty()) {
            patch.splice(Span::new(*offset, *offset), text);
        }
        finished(view, whole.scope.file, patch)
    }
}
