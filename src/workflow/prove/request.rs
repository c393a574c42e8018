//! What is to be proven, and how.

use std::collections::BTreeSet;

use crate::{
    model::location::Location,
    model::{edit::Safety, version::Version},
    plan::{analysis::Analysis, edit::change::Change, state::allow::Allow},
    workflow::{engines::EngineOptions, gather::Estate, turn::Turn},
};

pub struct Request {
    pub engine: EngineOptions,
    pub allow: Allow,
    /// Whether a root that fails stays bumped.
    pub keep: bool,
    /// Which fixes are taken from the plans, if any.
    pub fix: Option<Safety>,
}

pub(in crate::workflow) struct Prover<'p> {
    pub estate: &'p Estate<'p>,
    pub analysis: &'p Analysis<'p>,
    pub turn: &'p Turn,
    pub request: &'p Request,
    /// All those of the bump.
    pub changes: &'p [Change],
    /// Each module whose calls the bump is about, with the release that a call gets.
    pub modules: Vec<(&'p str, &'p Version)>,
    /// The calls that get a new release.
    pub raised: BTreeSet<&'p Location>,
}
