//! What the rows of one major version remember of the objects that they have seen.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use super::{
    draft::{Draft, View},
    holder::Holder,
    templates::Neighbours,
    walk::{Walker, Wanted},
};
use crate::syntax::eval::ModuleCode;

/// The number of a call, that of a file, and the key of a holder.
pub type HolderId = (usize, usize, Vec<String>);

/// What the rows of one major version have seen of the holders.
#[derive(Clone, Default)]
pub struct Notes {
    before: HashMap<HolderId, Rc<Neighbours>>,
    /// The keys that a row has dealt with, though they may still be there.
    pub done: BTreeSet<(HolderId, String)>,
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

    pub fn id(call: usize, holder: &Holder) -> HolderId {
        (call, if holder.key.is_empty() { 0 } else { holder.scope().file }, holder.key.clone())
    }

    pub fn before(&mut self, call: usize, view: &View, holder: &Holder) -> Rc<Neighbours> {
        self.before.entry(Self::id(call, holder)).or_insert_with(|| Rc::new(neighbours(view, holder))).clone()
    }

    pub fn follow(&mut self, (call, _, from): &HolderId, to: &[String]) {
        let moved = |id: HolderId| match id.2.strip_prefix(&from[..]).filter(|_| id.0 == *call) {
            Some(rest) => (id.0, id.1, [to, rest].concat()),
            None => id,
        };
        self.before = self.before.drain().map(|(id, before)| (moved(id), before)).collect();
        self.done = std::mem::take(&mut self.done).into_iter().map(|(id, name)| (moved(id), name)).collect();
    }
}

pub fn neighbours(view: &View, holder: &Holder) -> Neighbours {
    holder.names(view).into_iter().filter_map(|name| Some((name.clone(), holder.entry(view, &name)?.value))).collect()
}
