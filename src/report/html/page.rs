//! Puts the parts of the page together.

use std::path::PathBuf;

use minijinja::{Value, context, value::Serde};

use super::{code::Code, findings, grid, obstacles, root_sets::RootSets, spread, templates};
use crate::{
    model::finding::Finding,
    plan::{
        analysis::Analysis,
        breaking::impact::{Impact, Tally},
        check::{
            Report, overview,
            overview::{ProviderStatus, RootsByPath},
        },
        upgrades::Blocker,
    },
    report,
    report::text::count_roots,
};

/// What a command found.
struct Outcome<'o, 'a> {
    command: &'static str,
    statuses: Vec<ProviderStatus<'o, 'a>>,
    findings: &'o [Finding],
    blockers: &'o [Blocker],
    /// What the findings do not cover.
    note: Option<String>,
}

/// `tops` has the real path of each PATH.
pub fn check(analysis: &Analysis, report: &Report, tops: &[PathBuf]) -> String {
    let statuses = overview::of_check(analysis, report);
    let note = report::check::not_run(report);
    render(analysis, &Outcome { command: "check", statuses, findings: &report.findings, blockers: &[], note }, tops)
}

pub fn impact(analysis: &Analysis, impact: &Impact, tops: &[PathBuf]) -> String {
    let statuses = overview::of_impact(analysis, impact);
    let note = report::impact::not_run(impact);
    render(
        analysis,
        &Outcome { command: "impact", statuses, findings: &impact.findings, blockers: &impact.blockers, note },
        tops,
    )
}

fn render(analysis: &Analysis, outcome: &Outcome, tops: &[PathBuf]) -> String {
    let tree = analysis.tree;
    let mut views: Vec<_> = analysis.under_path().collect();
    views.sort_by_key(|view| &view.root.path);
    let roots_by_path = RootsByPath::new(analysis);
    let mut sets = RootSets::new(&views);

    let providers = spread::providers(&outcome.statuses, &mut sets);
    let counts = findings::by_root(outcome.findings, &roots_by_path);
    let rows = grid::rows(&views, &outcome.statuses, &providers, &counts, &mut sets);
    let estate = grid::summary(rows.iter(), &mut sets);
    let checkouts = grid::checkouts(tree, tops, &rows, &mut sets);
    let caps = overview::caps(&outcome.statuses, outcome.blockers);
    let caps: Vec<_> = caps.iter().map(|cap| obstacles::cap(cap, &providers, &mut sets)).collect();
    let work = obstacles::work(outcome.findings, &roots_by_path, &mut sets);
    let gaps: Vec<_> = overview::gaps(analysis).iter().map(|gap| obstacles::gap(tree, gap, &mut sets)).collect();
    let groups = findings::groups(outcome.findings, &roots_by_path, Code::new(&tree.cwd), &mut sets);

    templates::render(context! {
        command => outcome.command,
        scope => count_roots(tree),
        verdict => report::findings::tally(outcome.findings),
        tally => Serde(Tally::of(outcome.findings)),
        note => outcome.note.clone(),
        estate => Serde(estate),
        checkouts => Serde(checkouts),
        own_columns => grid::own_columns(&providers),
        providers => Serde(providers),
        rows => Serde(rows),
        caps => Serde(caps),
        work => Serde(work),
        gaps => Serde(gaps),
        rules => Serde(findings::by_rule(outcome.findings)),
        groups => Serde(groups),
        sets => Value::from_safe_string(sets.into_json()),
    })
}
