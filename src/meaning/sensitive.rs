//! The places where the engine refuses a sensitive value, and the locals that lead to one.

use std::collections::{HashMap, HashSet};

use super::{values::Values, walk::Visit};
use crate::syntax::hcl::{
    blocks::Body,
    expr::{Expr, Kind},
};

/// Where the value of an expression goes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum UsedIn {
    /// Of a root, and not sensitive.
    Output,
    /// It takes a collection with sensitive parts, so locals are not followed to it.
    ForEach,
    /// With whether it is only a part of that local.
    Local(String, bool),
}

impl UsedIn {
    pub fn of(place: &Visit, values: &Values) -> Option<Self> {
        let around = || std::iter::successors(place.parent, |parent| parent.outer).map(|parent| parent.expr);
        let reveals = |it: &Expr| matches!(it.kind, Kind::Call(name, _) if place.parsed.code(name) == "nonsensitive");
        let is_collection = |it: &Expr| matches!(it.kind, Kind::Object(_) | Kind::Tuple(_) | Kind::For(_));
        let is_root = || values.home.and_then(|(model, id)| model.tree.root_in(id)).is_some_and(|it| !it.is_library);
        let is_sensitive =
            |body: &Body| body.get("sensitive").is_some_and(|it| place.parsed.code(it.node.value) != "false");
        let used_in = match (place.block.name.as_str(), place.argument.0) {
            _ if !place.is_at_top_of_block => return None,
            ("locals", name) => Self::Local(name.to_owned(), around().any(is_collection)),
            ("output", "value") if !place.block.bodies.iter().any(is_sensitive) && is_root() => Self::Output,
            (_, "for_each") if place.parent.is_none() => Self::ForEach,
            _ => return None,
        };
        (!around().any(reveals)).then_some(used_in)
    }
}

/// By where they go, the locals that are read, each with whether all of it is.
#[derive(Default)]
pub(super) struct LocalReads(HashMap<UsedIn, Vec<(String, bool)>>);

impl LocalReads {
    pub fn add(&mut self, local: String, is_whole: bool, used_in: UsedIn) {
        self.0.entry(used_in).or_default().push((local, is_whole));
    }

    /// All that leads to a refusal. A part of a local does so only where the whole local is read.
    pub fn refusing(&self) -> HashSet<UsedIn> {
        let (mut found, mut ahead) = (HashSet::from([UsedIn::ForEach]), vec![UsedIn::Output]);
        while let Some(used_in) = ahead.pop() {
            let reads = self.0.get(&used_in).filter(|_| !found.contains(&used_in));
            for (local, is_whole) in reads.into_iter().flatten() {
                ahead.push(UsedIn::Local(local.clone(), false));
                ahead.extend(is_whole.then(|| UsedIn::Local(local.clone(), true)));
            }
            found.insert(used_in);
        }
        found
    }
}
