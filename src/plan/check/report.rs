//! What the rules found.

use std::{collections::BTreeSet, time::Duration};

use super::options::Lag;
use crate::{
    model::{
        address::Address, constraint::Constraint, finding::Finding, location::Location, remedy::Remedy, rule::Rule,
        version::Version,
    },
    tree::RootId,
};

/// One provider of one root, for the table.
pub struct Row {
    pub root: RootId,
    pub address: Address,
    pub constraint: Constraint,
    pub locked: Option<Version>,
    pub newest_allowed: Option<Version>,
    pub newest: Option<Version>,
    /// The newest release that an engine can run and the policy allows. The lag is measured against it.
    pub goal: Option<Version>,
    pub lag: Option<Lag>,
}

#[derive(Default)]
pub struct Report {
    pub rows: Vec<Row>,
    /// The rules that lacked an answer for some provider.
    pub skipped: BTreeSet<Rule>,
    /// The age of the oldest version list that came from the cache.
    pub cache_age: Option<Duration>,
    /// How many roots have code that was not read.
    pub incomplete: usize,
    pub findings: Vec<Finding>,
    pub baseline: Option<BaselineSummary>,
}

/// The result of comparing the findings with a baseline.
#[derive(Clone, Copy, serde::Serialize)]
pub struct BaselineSummary {
    /// The findings that it holds, and that are left out.
    pub known: usize,
    /// Its entries that match nothing any more.
    pub stale: usize,
    pub updated: bool,
}

impl Report {
    pub(super) fn add(&mut self, rule: Rule, at: &Location, message: String, help: impl Into<String>) {
        self.findings.push(Finding::new(rule, at.clone(), message, help));
    }

    /// Adds a finding that `remedy` resolves, if there is one.
    pub(super) fn add_for(
        &mut self,
        remedy: impl Into<Option<Remedy>>,
        rule: Rule,
        at: &Location,
        message: String,
        help: impl Into<String>,
    ) {
        self.findings.push(Finding::new(rule, at.clone(), message, help).with_remedy(remedy));
    }

    pub(super) fn merged(reports: Vec<Self>) -> Self {
        let mut all = Self::default();
        all.rows.reserve(reports.iter().map(|report| report.rows.len()).sum());
        all.findings.reserve(reports.iter().map(|report| report.findings.len()).sum());
        for report in reports {
            all.rows.extend(report.rows);
            all.cache_age = all.cache_age.max(report.cache_age);
            all.skipped.extend(report.skipped);
            all.findings.extend(report.findings);
        }
        all
    }
}
