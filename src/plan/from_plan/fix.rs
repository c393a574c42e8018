//! A fix from a plan, as data: where it goes and what is written there.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use serde_json::Value;

use crate::{
    model::{edit::FileId, finding::Finding, rule::Rule},
    plan::analysis::RootView,
    tree::ModuleId,
};

/// One step from the top of a file. It stays true while other fixes add to the file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// Into a block that is written: the `nth` of its name. In JSON, that may have several bodies.
    Block { name: String, nth: usize, body: usize },
    /// To the blocks of this name, of which none is written.
    NewBlocks(String),
    /// Into one of those, or into an element of a list that is written out.
    Element(usize),
    /// To an argument, or to a key of an object that is written out.
    Argument(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// An argument of a resource, or an input of a call. If it ends in `NewBlocks`, the value is their number.
    Value { file: FileId, steps: Vec<Step> },
    /// The value is the new address. `after` is the top-level block that it follows, if not the last.
    Move { file: FileId, after: Option<Step>, from: String },
    /// The value is the id. `resource` is the `TYPE.NAME` in `to`.
    Import { file: FileId, after: Option<Step>, to: String, resource: String },
}

impl Target {
    pub fn file(&self) -> &FileId {
        let (Self::Value { file, .. } | Self::Move { file, .. } | Self::Import { file, .. }) = self;
        file
    }

    /// What an error of the engine about it would mention.
    pub fn name(&self) -> &str {
        match self {
            Self::Value { steps, .. } => match steps.last() {
                Some(Step::Argument(name) | Step::NewBlocks(name)) => name,
                _ => "",
            },
            Self::Move { from, .. } => from,
            Self::Import { resource, .. } => resource,
        }
    }

    /// The outermost new blocks that it is part of. Those are written with all their fixes, or not at all.
    pub(super) fn new_blocks(&self) -> Option<(&FileId, &[Step])> {
        let Self::Value { file, steps } = self else { return None };
        Some((file, &steps[..=steps.iter().position(|step| matches!(step, Step::NewBlocks(_)))?]))
    }
}

/// Each is a root's path, and an address in it.
pub type Instances = BTreeSet<(Arc<str>, String)>;

#[derive(Clone)]
pub struct PlanFix {
    /// Never printed.
    pub(super) value: Value,
    /// One whose code the file belongs to, or would.
    pub(super) module: ModuleId,
    /// That of the module, or of the unit, that has the file.
    pub(super) dir: PathBuf,
    /// How it is listed once it is made.
    pub finding: Finding,
    /// How a message begins that says why it is not.
    pub(super) not_made: String,
    pub(super) wanted_by: Instances,
}

impl PlanFix {
    pub fn is_run_by(&self, view: &RootView) -> bool {
        view.root.dir == self.dir || view.modules().any(|module| module.dir == self.dir)
    }

    pub fn is_wanted_by(&self, root: &str) -> bool {
        self.wanted_by.iter().any(|(other, _)| **other == *root)
    }

    pub fn skipped(&self, why: &str) -> Skipped {
        self.skipped_with(why, "make the change by hand, or accept the plan's with --allow KIND:ADDRESS")
    }

    pub(super) fn skipped_with(&self, why: &str, help: &str) -> Skipped {
        let finding = Finding::new(Rule::NotFixed, self.finding.at.clone(), format!("{}: {why}", self.not_made), help);
        Skipped { finding, wanted_by: self.wanted_by.clone() }
    }
}

pub type Fixes = BTreeMap<Target, PlanFix>;

/// A fix that a plan calls for, and why it is not made.
pub struct Skipped {
    pub finding: Finding,
    pub wanted_by: Instances,
}

#[derive(Default)]
pub struct Proposal {
    pub fixes: Fixes,
    pub skipped: Vec<Skipped>,
}
