//! Facts that are fetched when a plan asks for them.

use std::{
    collections::BTreeSet,
    hash::Hash,
    sync::{Mutex, PoisonError},
};

use elsa::sync::FrozenMap;

/// A question with no answer yet is noted, so that the caller can fetch it and plan again.
/// An answer never changes once it is there, so what was worked out from it stays true while others arrive.
pub struct OnDemand<K, V> {
    known: FrozenMap<K, Box<V>>,
    wanted: Mutex<BTreeSet<K>>,
}

impl<K, V> Default for OnDemand<K, V> {
    fn default() -> Self {
        Self { known: FrozenMap::new(), wanted: Mutex::default() }
    }
}

impl<K: Clone + Ord + Hash, V> OnDemand<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        let value = self.known.get(key);
        if value.is_none() {
            self.wanted.lock().unwrap_or_else(PoisonError::into_inner).insert(key.clone());
        }
        value
    }

    /// Like `get`, without asking for what is missing.
    pub fn peek(&self, key: &K) -> Option<&V> {
        self.known.get(key)
    }

    /// The first answer to a question stays.
    pub fn insert(&self, key: K, value: V) {
        self.known.insert(key, Box::new(value));
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        let mut keys = self.known.keys_cloned();
        keys.sort();
        keys.into_iter().filter_map(|key| self.known.get(&key).map(|value| (key, value)))
    }

    pub fn take_wanted(&self) -> BTreeSet<K> {
        std::mem::take(&mut self.wanted.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
