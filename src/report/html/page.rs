//! Puts the parts of the page together.

use std::path::PathBuf;

use minijinja::{Value, context, value::Serde};

use super::{code::Code, findings, grid, obstacles, root_sets::RootSets, spread, templates};
use crate::{
    model::finding::Finding,
    plan::{
        analysis::Analysis,
        breaking::impact::{Blocker, Impact, Tally},
        check::{
            Report, overview,
            overview::{Reach, Standing},
        },
    },
    report,
    report::text::count_roots,
};

/// What a command found.
struct Outcome<'o, 'a> {
    command: &'static str,
    standings: Vec<Standing<'o, 'a>>,
    findings: &'o [Finding],
    blockers: &'o [Blocker],
    /// What the findings do not cover.
    note: Option<String>,
}

/// `tops` has the real path of each PATH.
pub fn check(analysis: &Analysis, report: &Report, tops: &[PathBuf]) -> String {
    let standings = overview::of_check(analysis, report);
    let note = report::check::not_run(report);
    render(analysis, &Outcome { command: "check", standings, findings: &report.findings, blockers: &[], note }, tops)
}

pub fn impact(analysis: &Analysis, impact: &Impact, tops: &[PathBuf]) -> String {
    let standings = overview::of_impact(analysis, impact);
    let note = report::impact::not_run(impact);
    render(
        analysis,
        &Outcome { command: "impact", standings, findings: &impact.findings, blockers: &impact.blockers, note },
        tops,
    )
}

fn render(analysis: &Analysis, outcome: &Outcome, tops: &[PathBuf]) -> String {
    let tree = analysis.tree;
    let mut views: Vec<_> = analysis.under_path().collect();
    views.sort_by_key(|view| &view.root.path);
    let reach = Reach::new(analysis);
    let mut sets = RootSets::new(&views);

    let providers = spread::providers(&outcome.standings, &mut sets);
    let counts = findings::by_root(outcome.findings, &reach);
    let rows = grid::rows(&views, &outcome.standings, &providers, &counts, &mut sets);
    let estate = grid::summary(rows.iter(), &mut sets);
    let checkouts = grid::checkouts(tree, tops, &rows, &mut sets);
    let caps = overview::caps(&outcome.standings, outcome.blockers);
    let caps: Vec<_> = caps.iter().map(|cap| obstacles::cap(cap, &providers, &mut sets)).collect();
    let work = obstacles::work(outcome.findings, &reach, &mut sets);
    let gaps: Vec<_> = overview::gaps(analysis).iter().map(|gap| obstacles::gap(tree, gap, &mut sets)).collect();
    let groups = findings::groups(outcome.findings, &reach, Code::new(&tree.cwd), &mut sets);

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
