//! The rules of `provup check`. Each root is judged with its children, lock file and local states.

mod code;
mod locks;
mod releases;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;

use super::{
    advice,
    analysis::{Analysis, RootView},
    supply,
    supply::Supply,
};
use crate::{
    model::{
        address::{Address, SourcePattern},
        constraint::Constraint,
        finding::Finding,
        location::Location,
        platform::Platform,
        rule::{Rule, Severity},
        version::Version,
    },
    syntax::ignore::Ignore,
    tree::{Access, ModuleId, Tree},
};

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
    pub allowed_versions: BTreeMap<Address, Constraint>,
}

impl Options {
    fn is_on(&self, rule: Rule) -> bool {
        self.levels.get(&rule).map_or(rule.is_on_by_default(), |level| *level != Level::Off)
    }
}

/// One provider of one root, for the table.
pub struct Row {
    pub root: ModuleId,
    pub address: Address,
    pub constraint: Constraint,
    pub locked: Option<Version>,
    pub newest_allowed: Option<Version>,
    pub newest: Option<Version>,
    pub lag: Option<Lag>,
}

#[derive(Default)]
pub struct Report {
    pub rows: Vec<Row>,
    /// The rules that lacked an answer for some provider.
    pub skipped: BTreeSet<Rule>,
    pub findings: Vec<Finding>,
}

impl Report {
    fn add(&mut self, rule: Rule, at: &Location, message: String, help: impl Into<String>) {
        self.findings.push(Finding::new(rule, at.clone(), message, help));
    }

    fn merge(mut self, mut other: Self) -> Self {
        self.rows.append(&mut other.rows);
        self.skipped.append(&mut other.skipped);
        self.findings.append(&mut other.findings);
        self
    }
}

fn judge_root(analysis: &Analysis, supply: Supply, view: &RootView, options: &Options) -> Report {
    let mut report = Report::default();
    for (address, need) in &supply::needs_today(analysis, view, &mut Vec::new()) {
        releases::judge(analysis.facts, view, address, need, options, &mut report);
        locks::judge_entry(supply, view, address, need, options, &mut report);
        report.findings.extend(advice::lifecycle(analysis.facts, address, need));
    }
    locks::judge_files(analysis, view, &mut report);
    // Roots that share a child repeat its findings.
    report.findings.sort();
    report.findings.dedup();
    report
}

pub fn check(analysis: &Analysis, supply: Supply, options: &Options) -> Report {
    let tree = analysis.facts.tree;
    let mut report = analysis
        .roots
        .par_iter()
        .map(|view| judge_root(analysis, supply, view, options))
        .reduce(Report::default, Report::merge);
    for (id, _) in tree.modules() {
        code::judge(analysis, id, options, &mut report);
    }
    if options.is_on(Rule::VersionDrift) {
        locks::judge_drift(analysis, &mut report);
    }
    report.findings.extend(tree.findings.iter().chain(&analysis.resolution.conflicts).cloned());
    silence(tree, &mut report);
    report.skipped.retain(|&rule| options.is_on(rule));
    report.findings.retain(|finding| options.is_on(finding.rule));
    for finding in &mut report.findings {
        finding.severity = match options.levels.get(&finding.rule) {
            Some(Level::Error) => Severity::Error,
            // `--max-lag` decides which of these are errors.
            Some(Level::Warning) if finding.rule != Rule::Outdated => Severity::Warning,
            _ => finding.severity,
        };
    }
    report
}

/// Drops what an ignore comment covers, and what lies in excluded files.
fn silence(tree: &Tree, report: &mut Report) {
    let mut comments = HashMap::<&str, Vec<_>>::new();
    for (path, ignore) in tree.modules().flat_map(|(_, module)| &module.ignores) {
        comments.entry(path).or_default().push(ignore);
        for unknown in ignore
            .rules
            .iter()
            .filter(|id| Rule::from_id(id).is_none())
            .map(|id| format!("`{id}` is no rule"))
            .chain(ignore.rules.is_empty().then(|| "it names no rule".to_owned()))
        {
            report.add(
                Rule::UnusedOption,
                &Location::new(path, ignore.region),
                format!("this comment silences nothing: {unknown}"),
                "write `# provup:ignore RULE`, with an id from docs/rules.md",
            );
        }
    }
    let files = tree.modules().flat_map(|(_, module)| &module.files);
    let excluded: BTreeSet<&str> =
        files.filter(|file| file.access == Access::Excluded).map(|file| &*file.path).collect();
    report.findings.retain(|finding| {
        let Some(Location { path, region: Some(region) }) = &finding.at else { return true };
        let covers = |ignore: &&Ignore| {
            ignore.lines.contains(&region.line) && ignore.rules.iter().any(|id| id == finding.rule.id())
        };
        let is_of_the_code = matches!(
            finding.rule,
            Rule::MissingSource | Rule::ProviderBlockVersion | Rule::CoreVersion | Rule::UnusedProvider
        );
        let is_ignored = comments.get(&**path).is_some_and(|here| here.iter().any(covers));
        !(is_ignored || (is_of_the_code && excluded.contains(&**path)))
    });
}
