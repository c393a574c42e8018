//! Finds where two sketches of one value differ.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::{
    code::FIRST_ID,
    sketch::{Order, Sketch},
};
use crate::{
    meaning::known::Known,
    syntax::{eval::Attribute, recipe::as_text},
};

/// Longer lists are compared in their order only.
const MAX_REORDERED: usize = 64;

/// What counts as a difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// Only what any provider would take for one.
    Loose,
    /// Also what may be one: another order, or a value that only a plan knows in the place of another.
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

    /// Where `new` is known to differ.
    pub fn differences(&self, new: &Self, strictness: Strictness) -> Vec<Difference> {
        Comparison::new(strictness, &BTreeSet::new()).differences(self, new)
    }
}

pub struct Comparison<'c> {
    strictness: Strictness,
    /// The resources, as `TYPE.NAME`, that both releases have, so that none is another under a new name.
    shared: &'c BTreeSet<String>,
    path: Vec<String>,
    found: Vec<Difference>,
}

impl<'c> Comparison<'c> {
    pub fn new(strictness: Strictness, shared: &'c BTreeSet<String>) -> Self {
        Self { strictness, shared, path: Vec::new(), found: Vec::new() }
    }

    fn compare(&mut self, old: &Sketch, new: &Sketch) {
        use Sketch::*;
        let no_entries = (&BTreeMap::new(), false);
        let is_exact = self.strictness == Strictness::Exact;
        let is_lenient = self.strictness != Strictness::Doubtful;
        let is_same = match (old, new) {
            (Scalar(..) | List(..) | Map(..), Unknown) | (Unknown, Scalar(..)) => is_lenient,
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
            (Text(a, _), Text(b, _)) => a == b,
            (Text(parts, _), Scalar(whole, _)) | (Scalar(whole, _), Text(parts, _)) => {
                let whole = as_text(whole);
                let mut rest = whole.chars();
                parts.chars().all(|wanted| rest.any(|c| c == wanted))
            }
            (Attribute(a, _), Attribute(b, _)) => self.may_be_same(a, b),
            (Attribute(..), Text(parts, _)) | (Text(parts, _), Attribute(..)) if parts.is_empty() => true,
            // What is built from something else may well be its value, as with an ARN.
            (Attribute(_, blame), built @ (Text(..) | Call(..)))
            | (built @ (Text(..) | Call(..)), Attribute(_, blame)) => is_lenient && !built.uses(blame),
            (Attribute(..), Scalar(..)) | (Scalar(..), Attribute(..)) => false,
            // The file was not read.
            (Call(name, _), _) if matches!(&**name, "file" | "templatefile") && !is_lenient => false,
            (Call(a, old), Call(b, new)) if a == b => {
                let arguments = Self { path: Vec::new(), found: Vec::new(), ..*self };
                old.len() == new.len()
                    && old.iter().zip(new).all(|(old, new)| arguments.differences(old, new).is_empty())
            }
            (Call(..), _) | (_, Call(..)) => is_lenient,
            (Attribute(..) | Text(..), _) | (_, Attribute(..) | Text(..)) => true,
            // One block, or a list of one, may have become an object.
            (List(one, _), _) if one.len() == 1 && !is_exact => return self.compare(&one[0], new),
            (_, List(one, _)) if one.len() == 1 && !is_exact => return self.compare(old, &one[0]),
            _ => false,
        };
        if !is_same {
            self.found.push(Difference { path: self.path.clone(), old: old.clone(), new: new.clone() });
        }
    }

    fn may_be_same(&self, old: &Attribute, new: &Attribute) -> bool {
        let (a, b) = (&old.resource, &new.resource);
        if a.module < FIRST_ID || b.module < FIRST_ID {
            return a == b && old.path == new.path;
        }
        let is_shared = |name: &str| self.shared.contains(&format!("{}.{name}", a.kind));
        match a.kind == b.kind && old.path == new.path {
            true => a.name == b.name || !is_shared(&a.name) || !is_shared(&b.name),
            // Two attributes often have one value, and only their provider knows.
            false => self.strictness == Strictness::Loose,
        }
    }

    pub fn differences(&self, old: &Sketch, new: &Sketch) -> Vec<Difference> {
        let mut inner = Self { path: self.path.clone(), found: Vec::new(), ..*self };
        inner.compare(old, new);
        inner.found
    }

    fn closest<'s>(&mut self, pairs: impl Iterator<Item = (&'s Sketch, &'s Sketch)>) {
        let fewest = pairs.take(MAX_REORDERED).map(|(old, new)| self.differences(old, new)).min_by_key(Vec::len);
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
        let is_equal = |a: usize, b: usize| self.differences(&old[a], &new[b]).is_empty();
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
