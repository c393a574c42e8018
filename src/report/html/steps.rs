//! The groups of roots that move together.

use std::collections::HashMap;

use serde::Serialize;

use super::root_sets::{RootSet, RootSets};
use crate::{
    report::rollout::{Group, Rollout},
    tree::Tree,
};

/// How many roots and ties of a group are named. Its number opens all the roots.
const NAMED: usize = 3;

#[derive(Serialize)]
pub struct Step<'s> {
    source: &'s str,
    names: String,
    work: String,
    tied_by: String,
    command: String,
    roots: RootSet,
    /// How many more are outside PATH or excluded.
    outside: usize,
}

pub fn of<'s>(tree: &Tree, rollout: &'s Rollout, sets: &mut RootSets) -> Vec<Step<'s>> {
    let ids: HashMap<_, _> = tree.all_roots().map(|root| (&root.dir, root.id)).collect();
    let step = |group: &'s Group| {
        let roots = sets.add(group.members.iter().filter_map(|member| ids.get(&member.dir)));
        Step {
            source: &group.source,
            names: group.roots(NAMED),
            work: group.work(),
            tied_by: group.tied_by(NAMED),
            command: rollout.command(group),
            outside: group.members.len() - roots.size,
            roots,
        }
    };
    rollout.groups.iter().map(step).collect()
}
