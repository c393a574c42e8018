//! What was found in one module, by the place in the text as its author left it. A cause that several versions or a
//! recipe and a schema all speak of is there once.

use std::collections::{BTreeMap, btree_map::Entry as Slot};

use crate::model::{
    edit::{Safety, Span},
    rule::Rule,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub file: usize,
    pub span: Span,
    /// The name of what is missing from the block there, if it is about that.
    pub missing_name: String,
    pub rule: Rule,
}

#[derive(Clone, Default)]
pub struct Wording {
    pub message: String,
    /// Sentences, each on a line of its own.
    pub advice: Vec<String>,
    pub guide: Option<String>,
}

#[derive(Clone, Default)]
pub struct Entry {
    pub wording: Wording,
    /// `None` if it needs a person.
    pub safety: Option<Safety>,
    pub is_fixed: bool,
    pub can_replace: bool,
    /// What the user still has to do after the fix.
    pub follow_up: Option<String>,
    /// The file and place of its resource, if it only follows from that getting another type.
    pub cause: Option<(usize, Span)>,
    /// The entries that follow from this one, and are fixed along with it.
    pub consequences: Vec<(Key, Wording)>,
}

#[derive(Default)]
pub struct Ledger(BTreeMap<Key, Entry>);

impl Ledger {
    /// An entry that was fixed takes on what a later version asks of the same place.
    pub fn add(&mut self, key: Key, new: Entry) {
        let entry = match self.0.entry(key) {
            Slot::Vacant(slot) => {
                slot.insert(new);
                return;
            }
            Slot::Occupied(slot) => slot.into_mut(),
        };
        if entry.is_fixed {
            entry.safety = entry.safety.zip(new.safety).map(|(first, second)| first.max(second));
            entry.is_fixed = new.is_fixed;
            entry.can_replace |= new.can_replace;
            entry.follow_up = new.follow_up.or(entry.follow_up.take());
            if entry.wording.message != new.wording.message {
                entry.wording.advice.push(format!("then {}", new.wording.message));
                entry.wording.advice.extend(new.wording.advice);
            }
        }
    }

    /// In the order of the files and their text. What is fixed along with its cause is part of that.
    pub fn into_entries(mut self) -> impl Iterator<Item = (Key, Entry)> {
        let fixed_cause = |(key, entry): (&Key, &Entry)| {
            let (file, span) = entry.cause.filter(|_| entry.safety.is_some())?;
            let mut of_type = self.at(file, span).filter(|(other, _)| other.missing_name.is_empty());
            let (cause, _) = of_type.find(|(_, it)| it.safety.is_some() && it.is_fixed == entry.is_fixed)?;
            Some((key.clone(), cause.clone()))
        };
        for (key, cause) in self.0.iter().filter_map(fixed_cause).collect::<Vec<_>>() {
            if let (Some(entry), Some(cause)) = (self.0.remove(&key), self.0.get_mut(&cause)) {
                cause.safety = cause.safety.max(entry.safety);
                cause.follow_up = cause.follow_up.take().or(entry.follow_up);
                cause.consequences.push((key, entry.wording));
            }
        }
        self.0.into_iter()
    }

    /// Whether it has been reported, and not fixed.
    pub fn is_left(&self, key: &Key) -> bool {
        self.0.get(key).is_some_and(|entry| !entry.is_fixed)
    }

    /// Every entry at a place, whatever its rule and missing name.
    pub fn at(&self, file: usize, span: Span) -> impl Iterator<Item = (&Key, &Entry)> {
        let first = Key { file, span, missing_name: String::new(), rule: Rule::ALL[0] };
        self.0.range(first..).take_while(move |(key, _)| key.file == file && key.span == span)
    }
}
