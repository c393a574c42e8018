//! As much of a value as can be held against the same argument in another release.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value as Json;

use super::code::FIRST_ID;
use crate::{
    meaning::known::{Known, to_json},
    syntax::{
        eval::{Attribute, Blame, Cause, Data, Marks, Place, Type, Value},
        recipe::as_text,
    },
};

/// Longer lists are compared in their order only.
const MAX_REORDERED: usize = 64;

#[derive(Clone, Default)]
pub enum Sketch {
    /// Null, or empty. Providers seldom tell these apart.
    #[default]
    Nothing,
    /// With the place where it is written, unless it is computed or may not be printed.
    Scalar(Json, Option<Place>),
    /// The known parts of a string that has unknown ones.
    Text(String),
    Attribute(Attribute),
    Unknown,
    /// The engine would report an error.
    Failed(Arc<Blame>),
    List(Vec<Sketch>, Order),
    /// With whether it may have other keys too.
    Map(BTreeMap<String, Sketch>, bool),
    OneOf(Vec<Sketch>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Fixed,
    /// That of a set.
    None,
    Unknown,
}

/// What counts as a difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// Only what any provider would take for one.
    Loose,
    /// Also what may be one: another order, or an unknown value in the place of a known one.
    Doubtful,
    /// For values that are used as they are: also the order, the type of a scalar, and which attribute is read.
    Exact,
}

#[derive(Clone)]
pub struct Difference {
    /// Names and keys, without indexes.
    pub path: Vec<String>,
    pub old: Sketch,
    pub new: Sketch,
}

impl Sketch {
    pub(super) fn of(value: &Value) -> Self {
        let inner = |part: &Value| Self::of(&part.clone().marked(value.marks));
        match &value.data {
            Data::Null(_) => Self::Nothing,
            Data::Text(text) if text.known().is_err() => Self::Text(text.known_parts().to_owned()),
            Data::Bool(_) | Data::Number(_) | Data::Text(_) => {
                let is_public = !value.marks.has(Marks::PRIVATE | Marks::SENSITIVE);
                let place = value.origins.as_ref().filter(|_| is_public).and_then(|places| places.first().cloned());
                Self::of_json(to_json(value).unwrap_or_default(), &place)
            }
            Data::List(list) => {
                Self::list(list.items.iter().map(inner), if list.is_set { Order::None } else { Order::Fixed })
            }
            Data::Object(object) => {
                Self::map(object.entries.iter().map(|(key, it)| (key.clone(), inner(it))), object.others.is_some())
            }
            Data::Unknown(unknown) => match (value.as_attribute(), value.parts().next()) {
                _ if value.is_choice() => Self::one_of(value.parts().map(inner)),
                _ if unknown.blame.cause == Cause::Invalid => Self::Failed(unknown.blame.clone()),
                (Some(attribute), _) => Self::Attribute(attribute.clone()),
                (_, Some(encoded)) if unknown.kind == Type::String => inner(encoded),
                (_, Some(element)) if unknown.kind.is_sequence() => {
                    Self::list(element.alternatives().iter().map(inner), Order::Unknown)
                }
                _ => Self::Unknown,
            },
        }
    }

    /// A string that holds JSON counts as what it holds.
    fn of_json(json: Json, place: &Option<Place>) -> Self {
        match json {
            Json::Null => Self::Nothing,
            Json::String(text) if text.is_empty() => Self::Nothing,
            Json::String(text) => {
                match text.starts_with(['{', '[']).then(|| serde_json::from_str(&text).ok()).flatten() {
                    Some(decoded) => Self::of_json(decoded, &None),
                    None => Self::Scalar(text.into(), place.clone()),
                }
            }
            Json::Array(items) => Self::list(items.into_iter().map(|item| Self::of_json(item, place)), Order::Fixed),
            Json::Object(entries) => {
                Self::map(entries.into_iter().map(|(key, it)| (key, Self::of_json(it, place))), false)
            }
            scalar => Self::Scalar(scalar, place.clone()),
        }
    }

    pub(super) fn list(items: impl Iterator<Item = Self>, order: Order) -> Self {
        let items: Vec<_> = items.filter(|item| !item.is_nothing()).collect();
        if items.is_empty() { Self::Nothing } else { Self::List(items, order) }
    }

    pub(super) fn map(entries: impl Iterator<Item = (String, Self)>, is_open: bool) -> Self {
        let entries: BTreeMap<_, _> = entries.filter(|(_, value)| !value.is_nothing()).collect();
        match (entries.is_empty(), is_open) {
            (true, true) => Self::Unknown,
            (true, false) => Self::Nothing,
            (false, _) => Self::Map(entries, is_open),
        }
    }

    fn one_of(cases: impl Iterator<Item = Self>) -> Self {
        let mut cases: Vec<_> = cases.filter(|case| !case.is_nothing()).collect();
        if cases.iter().any(|case| !matches!(case, Self::Failed(_))) {
            cases.retain(|case| !matches!(case, Self::Failed(_)));
        }
        if cases.len() > 1 { Self::OneOf(cases) } else { cases.pop().unwrap_or_default() }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Nothing)
    }

    /// Whether two constants come to the same for a provider.
    pub fn are_alike(a: &Json, b: &Json) -> bool {
        Self::of_json(a.clone(), &None).differences(&Self::of_json(b.clone(), &None), Strictness::Loose).is_empty()
    }

    /// Whether two expressions come to the same, as far as is known of them.
    pub fn are_same(a: &Known, b: &Known) -> bool {
        let [a, b] = [a, b].map(|known| known.alternatives().iter().map(Self::of).collect::<Vec<_>>());
        let is_same = |a: &Self, b: &Self| {
            !matches!(a, Self::Failed(_) | Self::Unknown)
                && a.differences(b, Strictness::Exact).is_empty()
                && b.differences(a, Strictness::Exact).is_empty()
        };
        let covers = |a: &[Self], b: &[Self]| a.iter().all(|a| b.iter().any(|b| is_same(a, b)));
        !a.is_empty() && covers(&a, &b) && covers(&b, &a)
    }

    /// Whether the argument at `names`, in any of the blocks on the way, is known to be `value`.
    pub fn has_at(&self, names: &[String], value: &Json) -> bool {
        match (self, names.split_first()) {
            (Self::Scalar(..) | Self::List(..) | Self::Map(..), None) => {
                Self::of_json(value.clone(), &None).differences(self, Strictness::Loose).is_empty()
            }
            (Self::Map(entries, _), Some((name, rest))) => entries.get(name).is_some_and(|it| it.has_at(rest, value)),
            (Self::List(blocks, _), Some(_)) => blocks.iter().any(|block| block.has_at(names, value)),
            _ => false,
        }
    }

    /// Whether only a plan can tell what the argument at `names` is.
    pub fn is_open_at(&self, names: &[String]) -> bool {
        match (self, names.split_first()) {
            (Self::Unknown | Self::Text(_) | Self::Attribute(_) | Self::OneOf(_), _) => true,
            (Self::Map(entries, _), Some((name, rest))) => entries.get(name).is_some_and(|it| it.is_open_at(rest)),
            (Self::List(blocks, _), Some(_)) => blocks.iter().any(|block| block.is_open_at(names)),
            _ => false,
        }
    }

    /// What stands under a name, if it is a known string, number or bool.
    pub fn scalar(&self, name: &str) -> Option<&Json> {
        let Self::Map(entries, _) = self else { return None };
        if let Self::Scalar(json, _) = entries.get(name)? { Some(json) } else { None }
    }

    /// Where `new` is known to differ.
    pub fn differences(&self, new: &Self, strictness: Strictness) -> Vec<Difference> {
        let mut comparison = Comparison { strictness, path: Vec::new(), found: Vec::new() };
        comparison.compare(self, new);
        comparison.found
    }
}

struct Comparison {
    strictness: Strictness,
    path: Vec<String>,
    found: Vec<Difference>,
}

impl Comparison {
    fn compare(&mut self, old: &Sketch, new: &Sketch) {
        use Sketch::*;
        let no_entries = (&BTreeMap::new(), false);
        let is_exact = self.strictness == Strictness::Exact;
        let is_same = match (old, new) {
            (Scalar(..) | List(..) | Map(..), Unknown) => self.strictness != Strictness::Doubtful,
            (Failed(_), _) | (Nothing, Nothing) | (_, Unknown) => true,
            (_, Failed(_)) | (Unknown, Nothing) => false,
            (Unknown, _) => true,
            (OneOf(all), _) => return self.closest(all.iter().map(|old| (old, new))),
            (_, OneOf(all)) => return self.closest(all.iter().map(|new| (old, new))),
            (Map(a, a_is_open), Map(b, b_is_open)) => return self.entries((a, *a_is_open), (b, *b_is_open)),
            (Map(a, is_open), Nothing) => return self.entries((a, *is_open), no_entries),
            (Nothing, Map(b, is_open)) => return self.entries(no_entries, (b, *is_open)),
            (List(a, Order::Fixed), List(b, Order::Fixed)) if self.strictness != Strictness::Loose => {
                return self.in_order(a, b);
            }
            (List(_, Order::Fixed), List(_, Order::None)) | (List(_, Order::None), List(_, Order::Fixed))
                if is_exact =>
            {
                false
            }
            (List(a, _), List(b, _)) => return self.elements(a, b),
            (List(a, _), Nothing) => return self.elements(a, &[]),
            (Nothing, List(b, _)) => return self.elements(&[], b),
            (Nothing, _) | (_, Nothing) => false,
            (Scalar(a, _), Scalar(b, _)) => a == b || (!is_exact && as_text(a) == as_text(b)),
            (Text(a), Text(b)) => a == b,
            (Text(parts), Scalar(whole, _)) | (Scalar(whole, _), Text(parts)) => {
                let whole = as_text(whole);
                let mut rest = whole.chars();
                parts.chars().all(|wanted| rest.any(|c| c == wanted))
            }
            (Attribute(a), Attribute(b)) => match (a.resource.module >= FIRST_ID, b.resource.module >= FIRST_ID) {
                // Two attributes of a resource often have one value, and only its provider knows.
                (true, true) => !is_exact || (a.resource.kind == b.resource.kind && a.path == b.path),
                _ => a.resource == b.resource && a.path == b.path,
            },
            (Attribute(_), Scalar(..)) | (Scalar(..), Attribute(_)) => false,
            (Attribute(_) | Text(_), _) | (_, Attribute(_) | Text(_)) => true,
            // One block, or a list of one, may have become an object.
            (List(one, _), _) if one.len() == 1 && !is_exact => return self.compare(&one[0], new),
            (_, List(one, _)) if one.len() == 1 && !is_exact => return self.compare(old, &one[0]),
            _ => false,
        };
        if !is_same {
            self.found.push(Difference { path: self.path.clone(), old: old.clone(), new: new.clone() });
        }
    }

    fn of(&self, old: &Sketch, new: &Sketch) -> Vec<Difference> {
        let mut inner = Self { strictness: self.strictness, path: self.path.clone(), found: Vec::new() };
        inner.compare(old, new);
        inner.found
    }

    fn closest<'s>(&mut self, pairs: impl Iterator<Item = (&'s Sketch, &'s Sketch)>) {
        let fewest = pairs.take(MAX_REORDERED).map(|(old, new)| self.of(old, new)).min_by_key(Vec::len);
        self.found.extend(fewest.unwrap_or_default());
    }

    fn entries(&mut self, old: (&BTreeMap<String, Sketch>, bool), new: (&BTreeMap<String, Sketch>, bool)) {
        let absent = |is_open| if is_open { Sketch::Unknown } else { Sketch::Nothing };
        for key in old.0.keys().chain(new.0.keys().filter(|key| !old.0.contains_key(*key))) {
            self.path.push(key.clone());
            self.compare(old.0.get(key).unwrap_or(&absent(old.1)), new.0.get(key).unwrap_or(&absent(new.1)));
            self.path.pop();
        }
    }

    fn in_order(&mut self, old: &[Sketch], new: &[Sketch]) {
        for index in 0..old.len().max(new.len()) {
            let [old, new] = [old, new].map(|side| side.get(index).unwrap_or(&Sketch::Nothing));
            self.compare(old, new);
        }
    }

    /// Each element that has no equal on the other side is held against the next such one there.
    fn elements(&mut self, old: &[Sketch], new: &[Sketch]) {
        let reach = if old.len().max(new.len()) <= MAX_REORDERED { MAX_REORDERED } else { 0 };
        let near = |index: usize, length: usize| {
            let others = index.saturating_sub(reach)..(index + reach).min(length);
            (index..length.min(index + 1)).chain(others.filter(move |other| *other != index))
        };
        let is_equal = |a: usize, b: usize| self.of(&old[a], &new[b]).is_empty();
        let mut is_matched = vec![false; new.len()];
        let mut gone = Vec::new();
        for (a, element) in old.iter().enumerate() {
            match near(a, new.len()).find(|&b| is_equal(a, b)) {
                Some(b) => is_matched[b] = true,
                None => gone.push(element),
            }
        }
        let added = (0..new.len()).filter(|&b| !is_matched[b] && !near(b, old.len()).any(|a| is_equal(a, b)));
        let added: Vec<_> = added.map(|b| &new[b]).collect();
        for index in 0..gone.len().max(added.len()) {
            let [old, new] = [&gone, &added].map(|side| side.get(index).copied().unwrap_or(&Sketch::Nothing));
            self.compare(old, new);
        }
    }
}
