//! Where a resource's values differ before and after a change, at any depth. A plan comes with no schema, so this goes
//! by the values' shapes. These types hold resources' values, and have no `Debug`.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::syntax::plan_json::{Change, has_mark, marks_at};

pub struct Difference<'p> {
    /// The way to it, without indexes. Never empty. A map's keys are among them, so they are not printed.
    pub keys: Vec<&'p str>,
    /// How many of the keys are known to be names of blocks and arguments.
    named: usize,
    pub before: &'p Value,
    /// `None` if it is unknown until apply.
    pub after: Option<&'p Value>,
}

impl Difference<'_> {
    /// Such as `disk.size`.
    pub fn argument(&self) -> String {
        self.keys[..self.named].join(".")
    }

    /// Whether one of the two lies in the other.
    pub fn overlaps(&self, keys: &[&str]) -> bool {
        self.keys.iter().zip(keys).all(|(own, other)| own == other)
    }

    pub fn is_between_blanks(&self) -> bool {
        is_blank(self.before) && self.after.is_some_and(is_blank)
    }

    /// Many providers store a zero for what is not set, and plan a null.
    pub fn is_between_zeros(&self) -> bool {
        let is_unset = |after| is_zero(self.before) && is_zero(after) && (is_blank(self.before) || is_blank(after));
        self.after.is_some_and(is_unset)
    }
}

/// Null or empty.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Blank, `false` or 0.
pub fn is_zero(value: &Value) -> bool {
    is_blank(value) || *value == false || *value == 0
}

/// Their names, in order and each once.
pub fn arguments<'d>(differences: impl IntoIterator<Item = &'d Difference<'d>>) -> Vec<String> {
    differences.into_iter().map(Difference::argument).collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn of(change: &Change) -> Vec<Difference<'_>> {
    between(&change.before, change)
}

/// Without those between zeros.
pub fn real(change: &Change) -> Vec<Difference<'_>> {
    of(change).into_iter().filter(|difference| !difference.is_between_zeros()).collect()
}

/// Between any object and what `change` makes.
pub fn between<'p>(before: &'p Value, change: &'p Change) -> Vec<Difference<'p>> {
    let mut found = Vec::new();
    if before.is_object() && change.after.is_object() {
        let sides = Sides { before, ..Sides::of(change) };
        collect(sides, &mut Vec::new(), Naming { named: 0, is_next_a_name: true }, &mut found);
    }
    found
}

/// One place in a resource, on both sides of a change.
#[derive(Clone, Copy)]
pub struct Sides<'p> {
    pub before: &'p Value,
    pub after: &'p Value,
    pub unknown: &'p Value,
    /// The marks of each side.
    sensitive: [&'p Value; 2],
}

impl<'p> Sides<'p> {
    pub fn of(change: &'p Change) -> Self {
        let sensitive = [&change.before_sensitive, &change.after_sensitive];
        Self { before: &change.before, after: &change.after, unknown: &change.after_unknown, sensitive }
    }

    pub fn attribute(self, name: &str) -> Self {
        self.step(name, name)
    }

    /// An element of each side. With no `after`, there is none on that side.
    pub fn element(self, before: usize, after: Option<usize>) -> Self {
        self.step(before, after.unwrap_or(usize::MAX))
    }

    fn step<I: serde_json::value::Index + Copy>(self, before: I, after: I) -> Self {
        Self {
            before: &self.before[before],
            after: &self.after[after],
            unknown: marks_at(self.unknown, after),
            sensitive: [marks_at(self.sensitive[0], before), marks_at(self.sensitive[1], after)],
        }
    }

    pub fn is_unknown(self) -> bool {
        *self.unknown == true
    }

    /// Whether it is sensitive, or any part of it.
    pub fn has_sensitive_part(self) -> bool {
        self.sensitive.into_iter().any(has_mark)
    }
}

#[derive(Clone, Copy)]
struct Naming {
    named: usize,
    /// Only the keys of the resource and of the objects in a list are. Any other may be a map's.
    is_next_a_name: bool,
}

fn collect<'p>(sides: Sides<'p>, keys: &mut Vec<&'p str>, naming: Naming, found: &mut Vec<Difference<'p>>) {
    let has_unknown = has_mark(sides.unknown);
    if sides.before == sides.after && !has_unknown {
        return;
    }
    let count = found.len();
    match (sides.before, sides.after) {
        _ if sides.is_unknown() && !keys.is_empty() => {}
        (Value::Object(before), Value::Object(after)) => {
            let unknown = sides.unknown.as_object().into_iter().flat_map(|marks| marks.keys());
            let is_name = keys.is_empty() || (naming.is_next_a_name && !sides.sensitive.contains(&&Value::Bool(true)));
            let inner = Naming { named: naming.named + usize::from(is_name), is_next_a_name: false };
            for key in before.keys().chain(after.keys()).chain(unknown).collect::<BTreeSet<_>>() {
                keys.push(key);
                collect(sides.attribute(key), keys, inner, found);
                keys.pop();
            }
            return;
        }
        (Value::Array(before), Value::Array(after))
            if before.len() == after.len() && (has_unknown || before.iter().all(Value::is_object)) =>
        {
            let inner = Naming { is_next_a_name: naming.named == keys.len(), ..naming };
            for (old, new) in pairs(before, after).into_iter().enumerate() {
                collect(sides.element(old, new), keys, inner, found);
            }
        }
        _ => {}
    }
    // A list whose elements have only changed places differs as a whole.
    if found.len() == count {
        let after = (!sides.is_unknown()).then_some(sides.after);
        found.push(Difference { keys: keys.clone(), named: naming.named, before: sides.before, after });
    }
}

/// For each element of `before`, the one of `after` that it becomes: an equal one, or else the most similar. A set's
/// elements change places when their values change.
pub fn pairs(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let mut by_text = HashMap::<String, Vec<usize>>::new();
    after.iter().enumerate().rev().for_each(|(at, value)| by_text.entry(value.to_string()).or_default().push(at));
    let mut paired: Vec<_> = before.iter().map(|value| by_text.get_mut(&value.to_string())?.pop()).collect();
    let mut free: BTreeSet<_> = by_text.into_values().flatten().collect();
    let likeness = |old: &Value, new: &Value| {
        old.as_object().into_iter().flatten().filter(|(key, value)| !is_blank(value) && new[key] == **value).count()
    };
    let mut candidates = Vec::new();
    for old in (0..before.len()).filter(|&old| paired[old].is_none()) {
        let score =
            |&new: &usize| (std::cmp::Reverse(likeness(&before[old], &after[new])), old.abs_diff(new), old, new);
        candidates.extend(free.iter().map(score));
    }
    candidates.sort();
    for (.., old, new) in candidates {
        if paired[old].is_none() && free.remove(&new) {
            paired[old] = Some(new);
        }
    }
    paired
}
