//! Everything on the page names the roots that it concerns, so that one choice of roots filters all of it.

use std::collections::HashMap;

use serde::Serialize;

use crate::{plan::analysis::RootView, tree::RootId};

/// A set, by its place in the page's list of them.
#[derive(Clone, Copy, Serialize)]
pub struct RootSet {
    pub id: usize,
    pub size: usize,
}

/// Each distinct set once, as numbers of the grid's rows.
pub struct RootSets {
    rows: HashMap<RootId, usize>,
    ids: HashMap<Vec<usize>, usize>,
}

impl RootSets {
    pub fn new(rows: &[&RootView]) -> Self {
        Self { rows: rows.iter().map(|view| view.root.id).zip(0..).collect(), ids: HashMap::new() }
    }

    pub fn add<'r>(&mut self, roots: impl IntoIterator<Item = &'r RootId>) -> RootSet {
        let mut rows: Vec<_> = roots.into_iter().filter_map(|root| self.rows.get(root).copied()).collect();
        rows.sort_unstable();
        rows.dedup();
        let size = rows.len();
        let next = self.ids.len();
        RootSet { id: *self.ids.entry(rows).or_insert(next), size }
    }

    /// An array of arrays of numbers, which needs no escaping.
    pub fn into_json(self) -> String {
        let mut sets: Vec<_> = self.ids.into_iter().collect();
        sets.sort_unstable_by_key(|(_, id)| *id);
        serde_json::Value::from_iter(sets.into_iter().map(|(rows, _)| rows)).to_string()
    }
}
