//! What a crossing is given.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use crate::{
    meaning::{Model, release::Release},
    model::{
        edit::{FileId, Span},
        location::Location,
        module_address::Subdir,
        rule::Rule,
        version::Version,
    },
    plan::breaking::engine_limits::EngineLimit,
    syntax::recipe::Row,
    tree::{ModuleId, RootId, Wiring},
};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub model: &'a Model<'a>,
    /// The same tree `with_remote_calls_unread`.
    pub model_for_reads: &'a Model<'a>,
    /// The same tree `with_defaults_overridden`.
    pub model_with_overrides: &'a Model<'a>,
    pub wirings: &'a BTreeMap<RootId, Wiring>,
    /// The recipes of the provider whose types begin with this word.
    pub provider_rows: &'a dyn Fn(&str) -> Rc<[Row]>,
    pub engine_limits: &'a dyn Fn(ModuleId) -> Vec<EngineLimit>,
    /// The rules that the settings turn off.
    pub off: &'a BTreeSet<Rule>,
}

/// A `module` block, or the `source` of a unit.
#[derive(Clone)]
pub struct Call {
    pub caller: ModuleId,
    /// `None` for a unit.
    pub name: Option<String>,
    /// One that runs it.
    pub root: RootId,
    pub at: Location,
}

impl Context<'_> {
    pub(super) fn is_silenced(&self, call: &Call, rule: Rule, at: &Location) -> bool {
        let mut comments = self.model.tree[call.caller].flaws.ignores.iter();
        self.off.contains(&rule)
            || comments.any(|(path, it)| *path == at.path && at.region.is_some_and(|region| it.covers(rule, region)))
    }
}

/// One release on the way.
pub struct Stage<'a> {
    pub version: Version,
    pub release: &'a Release,
    /// The releases on both sides of the start of its major version. They show a rename that later changes hide.
    pub boundary: Option<(&'a Release, &'a Release)>,
    pub subdir: Subdir,
    /// The recipes that lead to it from the release before.
    pub rows: Vec<Row>,
    /// The path of its upgrade guide in its package.
    pub guide: Option<String>,
}

/// The calls whose release is named in one place.
pub struct Job<'a> {
    /// As the code spells it.
    pub module: String,
    pub calls: Vec<Call>,
    /// Where the release is named, if that may be changed.
    pub pin: Option<(FileId, Span)>,
    /// From today's release to the target, so there are at least two.
    pub stages: Vec<Stage<'a>>,
}

impl<'a> Job<'a> {
    pub(super) fn today(&self) -> &Stage<'a> {
        &self.stages[0]
    }

    pub(super) fn target(&self) -> &Stage<'a> {
        &self.stages[self.stages.len() - 1]
    }
}
