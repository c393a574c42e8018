//! What fixes are derived from. These types hold resources' values, and have no `Debug`.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::PathBuf,
    sync::Arc,
};

use super::fix::Target;
use crate::{
    meaning::Model,
    model::{edit::Safety, schema::Schema},
    plan::{
        edit::patch::Obstacle,
        state::{explain::Action, pending::OldPlan},
    },
    syntax::{
        plan_json::{Plan, ResourceChange},
        recipe::Row,
    },
    tree::{ModuleId, Root},
};

/// By a provider's full address.
pub type Schemas = BTreeMap<String, Arc<Schema>>;

/// One plan of one workspace.
pub struct Evidence {
    pub root: Arc<str>,
    pub root_dir: PathBuf,
    pub workspace: String,
    pub plan: Arc<Plan>,
    /// The plan of the code from before the bump. Without it, nothing shows what the bump has caused.
    pub old: Option<Arc<Plan>>,
    /// The addresses of the changes that are neither allowed nor wholly pending.
    pub failing: HashSet<String>,
    pub schemas: Schemas,
    /// The fixes that the code had when it was made.
    pub tried: Arc<BTreeSet<Target>>,
}

#[derive(Clone, Copy)]
pub enum StateBlock {
    Moved,
    Import,
}

pub struct Context<'a> {
    /// Of the tree with the bump, and with no fix from a plan.
    pub model: &'a Model<'a>,
    pub safety: Safety,
    /// The recipes of a provider, by its full address.
    pub rows_of: &'a dyn Fn(&str) -> Vec<Row>,
    /// Whether the engines that run a root's module take such a block.
    pub engines_take: &'a dyn Fn(ModuleId, StateBlock) -> Result<(), Obstacle>,
}

/// A piece of evidence, with its root in the tree.
pub(super) struct Witness<'e> {
    pub evidence: &'e Evidence,
    pub root: &'e Root,
    pub old: Option<OldPlan<'e>>,
}

impl<'e> Witness<'e> {
    pub fn resources(&self) -> impl Iterator<Item = &'e ResourceChange> + use<'e> {
        let all = self.evidence.plan.resource_changes.iter();
        all.filter(|resource| resource.is_managed() && resource.deposed.is_none())
    }

    /// Whether the bump has caused some of its change, and that fails the run.
    pub fn is_failing(&self, resource: &ResourceChange) -> bool {
        self.old.is_some() && self.evidence.failing.contains(&resource.address)
    }

    /// The failing changes of one kind that the old code has no change at all for.
    pub fn caused(&self, action: Action) -> impl Iterator<Item = &'e ResourceChange> {
        self.resources().filter(move |resource| {
            let before = self.old.as_ref().and_then(|old| old.find(resource)).and_then(Action::of);
            Action::of(resource) == Some(action) && self.is_failing(resource) && before != Some(action)
        })
    }

    /// As a message names an instance among those of other roots and workspaces.
    pub fn name_of(&self, address: &str) -> String {
        let Evidence { root, workspace, .. } = self.evidence;
        match (&**root, workspace.as_str()) {
            (".", "default") => address.to_owned(),
            (".", workspace) => format!("{address} in workspace {workspace}"),
            (root, "default") => format!("{address} in {root}"),
            (root, workspace) => format!("{address} in {root} (workspace {workspace})"),
        }
    }
}
