//! Puts the parts of the page together.

use std::path::PathBuf;

use minijinja::{Value, context, value::Serde};

use super::{
    code::Code, findings, grid, obstacles, root_sets::RootSets, spread, standing, standing::Standing, steps, templates,
};
use crate::{
    model::{finding::Finding, rule::Severity, words::listed_briefly},
    plan::{
        analysis::Analysis,
        breaking::impact::{Impact, Tally},
        check::{
            Report, overview,
            overview::{Distance, ProviderStatus, RootsByPath},
        },
        upgrades::{Blocker, CallUpgrade},
    },
    report,
    report::{rollout::Rollout, text::count_roots},
};

/// What a command found.
struct Outcome<'o, 'a> {
    command: &'static str,
    statuses: Vec<ProviderStatus<'o, 'a>>,
    findings: &'o [Finding],
    blockers: &'o [Blocker],
    /// They take the place of the providers, if there are none.
    calls: &'o [CallUpgrade],
    rollout: Option<&'o Rollout>,
    /// What the findings do not cover.
    note: Option<String>,
}

/// `tops` has the real path of each PATH.
pub fn check(analysis: &Analysis, report: &Report, tops: &[PathBuf]) -> String {
    let statuses = overview::of_check(analysis, report);
    let note = report::check::not_run(report);
    render(
        analysis,
        &Outcome {
            command: "check",
            statuses,
            findings: &report.findings,
            blockers: &[],
            calls: &[],
            rollout: None,
            note,
        },
        tops,
    )
}

pub fn impact(analysis: &Analysis, impact: &Impact, rollout: &Rollout, tops: &[PathBuf]) -> String {
    let statuses = overview::of_impact(analysis, impact);
    let note = report::impact::not_run(impact);
    render(
        analysis,
        &Outcome {
            command: "impact",
            statuses,
            findings: &impact.findings,
            blockers: &impact.blockers,
            calls: &impact.calls,
            rollout: Some(rollout),
            note,
        },
        tops,
    )
}

fn render(analysis: &Analysis, outcome: &Outcome, tops: &[PathBuf]) -> String {
    let tree = analysis.tree;
    let mut views: Vec<_> = analysis.under_path().collect();
    views.sort_by_key(|view| &view.root.path);
    let roots_by_path = RootsByPath::new(analysis);
    let mut sets = RootSets::new(&views);

    let counts = findings::by_root(outcome.findings, &roots_by_path);
    let is_about_modules = outcome.statuses.is_empty() && !outcome.calls.is_empty();
    let mut standings: Vec<_> = match is_about_modules {
        true => standing::of_modules(outcome.calls),
        false => outcome.statuses.iter().map(standing::of_provider).collect(),
    };
    for Standing { root, distance, work, .. } in standings.iter_mut().filter(|it| it.distance == Distance::Current) {
        let has_error = counts.get(root).is_some_and(|counts| counts.errors > 0);
        if work.is_some_and(|(tally, _)| tally.places > 0 || has_error) {
            *distance = Distance::Faulty;
        }
    }
    let providers = spread::providers(&standings, &mut sets);
    let rows = grid::rows(&views, &standings, &providers, &counts, &mut sets);
    let estate = grid::summary(rows.iter(), &mut sets);
    let checkouts = grid::checkouts(tree, tops, &rows, &mut sets);
    let caps = overview::caps(&outcome.statuses, outcome.blockers);
    let caps: Vec<_> = caps.iter().map(|cap| obstacles::cap(cap, &providers, &mut sets)).collect();
    let work = obstacles::work(outcome.findings, &roots_by_path, &mut sets);
    let gaps: Vec<_> =
        overview::gaps(analysis).iter().map(|gap| obstacles::gap(tree, gap, &roots_by_path, &mut sets)).collect();
    let groups = findings::groups(outcome.findings, &roots_by_path, Code::new(&tree.cwd), &mut sets);
    let steps = outcome.rollout.map(|rollout| steps::of(tree, rollout, &mut sets)).unwrap_or_default();
    let mut paths: Vec<_> = roots_by_path.all().collect();
    paths.sort();
    paths.retain(|(path, roots)| !matches!(roots, [only] if *tree[*only].path == **path));
    let paths: Vec<_> = paths.into_iter().map(|(path, roots)| (path, sets.add(roots))).collect();
    let target = |spread::Provider { source, goal, .. }: &spread::Provider| match (goal.lowest, goal.highest) {
        (Some(lowest), Some(highest)) if lowest < highest => format!("{source} {lowest} – {highest}"),
        (_, Some(only)) => format!("{source} {only}"),
        _ => source.clone(),
    };
    let targets: Vec<_> = providers.iter().filter(|_| outcome.rollout.is_some()).map(target).collect();
    let of_severity =
        |severity: Severity| (severity, outcome.findings.iter().filter(|it| it.severity == severity).count());

    templates::render(context! {
        target => listed_briefly(&targets, 2),
        subject => if is_about_modules { "module" } else { "provider" },
        versions => Serde(grid::versions(&standings)),
        paths => Serde(paths),
        steps => Serde(steps),
        command => outcome.command,
        scope => count_roots(tree),
        severities => Serde([Severity::Error, Severity::Warning, Severity::Note].map(of_severity)),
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
