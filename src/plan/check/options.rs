//! Which rules run, and how severe each is.

use std::collections::BTreeMap;

use crate::model::{address::SourcePattern, platform::Platform, rule::Rule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lag {
    Patch,
    Minor,
    Major,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Off,
}

#[derive(Default)]
pub struct Options {
    pub platforms: Vec<Platform>,
    pub levels: BTreeMap<Rule, Level>,
    /// The greatest lag that is no error.
    pub max_lag: Option<Lag>,
    /// `None` allows every source.
    pub allowed_sources: Option<Vec<SourcePattern>>,
}

impl Options {
    pub fn is_on(&self, rule: Rule) -> bool {
        self.levels.get(&rule).map_or(rule.is_on_by_default(), |level| *level != Level::Off)
    }
}
