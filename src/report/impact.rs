//! The text, Markdown and JSON of `provup impact`. No line of code is quoted, since any argument may hold a secret.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{findings, markdown, rollout::Rollout, text::Page};
use crate::{
    model::{address::Source, rule::Severity, version::Version, words::count},
    plan::breaking::impact::{Impact, Row, Tally, is_place},
    plan::upgrades::CallUpgrade,
    tree::Tree,
};

const HEADER: [&str; 8] = ["root", "provider", "from", "to", "places", "need a person", "deprecated", "note"];

/// Roots in which nothing was found share a row.
fn table(tree: &Tree, impact: &Impact) -> Vec<Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<&Row>>::new();
    for row in &impact.rows {
        let own = (row.tally != Tally::default()).then_some(&tree[row.root].path);
        groups
            .entry((own.is_none(), own, &row.versions.address, &row.versions.from, &row.versions.to))
            .or_default()
            .push(row);
    }
    let cells = |rows: &Vec<&Row>| {
        let Row { root, versions, tally, has_schema, .. } = rows[0];
        vec![
            if rows.len() == 1 { tree[*root].path.to_string() } else { count(rows.len(), "root") },
            versions.address.source(tree[*root].engine).to_string(),
            versions.from.as_ref().map_or("-".to_owned(), Version::to_string),
            versions.to.to_string(),
            tally.places.to_string(),
            tally.need_a_person.to_string(),
            tally.deprecated.to_string(),
            if *has_schema { "" } else { "no schema" }.to_owned(),
        ]
    };
    groups.values().map(cells).collect()
}

const CALL_HEADER: [&str; 6] = ["call", "module", "from", "to", "places", "need a person"];

/// A call that several roots run has one row.
fn call_table(impact: &Impact) -> Vec<Vec<String>> {
    let cells = |call: &CallUpgrade| {
        let Tally { places, need_a_person, .. } = Tally::of(&call.findings);
        let (from, to) = (call.from.to_string(), call.to.to_string());
        let cells =
            vec![call.at.to_string(), call.module.clone(), from, to, places.to_string(), need_a_person.to_string()];
        (places == 0, call.at.clone(), cells)
    };
    impact.calls.iter().map(cells).collect::<BTreeSet<_>>().into_iter().map(|(.., cells)| cells).collect()
}

/// Each with its header. `impact --modules` has no providers.
fn tables(tree: &Tree, impact: &Impact) -> Vec<(&'static [&'static str], Vec<Vec<String>>)> {
    let providers = (!impact.rows.is_empty() || impact.calls.is_empty()).then(|| (&HEADER[..], table(tree, impact)));
    providers.into_iter().chain((!impact.calls.is_empty()).then(|| (&CALL_HEADER[..], call_table(impact)))).collect()
}

/// What the findings do not cover.
pub fn not_run(impact: &Impact) -> Option<String> {
    let unchecked = impact
        .rows
        .iter()
        .any(|row| !row.has_schema)
        .then(|| "Without a schema, only what recipes know was checked.".to_owned());
    let notes: Vec<_> = [findings::incomplete(impact.incomplete), unchecked].into_iter().flatten().collect();
    (!notes.is_empty()).then(|| notes.join(" "))
}

fn verdict(impact: &Impact) -> String {
    let Tally { places, safe, not_safe, need_a_person, deprecated } = Tally::of(&impact.findings);
    let places = match places {
        0 => "No place was found that has to change.".to_owned(),
        _ => format!(
            "{} to change: {safe} with a safe fix, {not_safe} with an unsafe one, {need_a_person} for a person.",
            count(places, "place")
        ),
    };
    let modules = impact.blockers.iter().map(|blocker| &blocker.module).collect::<BTreeSet<_>>().len();
    let blockers =
        (modules > 0).then(|| format!("In the way: {}, for `provup bump --modules`.", count(modules, "remote module")));
    let others = impact.findings.iter().filter(|finding| finding.is_error() && !is_place(finding)).count();
    let others = (others > 0).then(|| format!("Fix the {} first.", count(others, "other error")));
    let deprecated = (deprecated > 0).then(|| format!("{}.", count(deprecated, "deprecated use")));
    [Some(places), deprecated, blockers, others, not_run(impact)].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn text(page: &mut Page, tree: &Tree, impact: &Impact, rollout: &Rollout, fails: Severity) {
    findings::write_with(page, &impact.findings, fails, None);
    if !page.is_quiet() {
        for (header, rows) in tables(tree, impact) {
            page.gap();
            page.short_table(header, &rows, 30);
        }
        page.gap();
        page.paragraph(&verdict(impact));
        rollout.steps(page);
    }
}

pub fn markdown(tree: &Tree, impact: &Impact, rollout: &Rollout) -> String {
    let mut out = markdown::findings("provup impact", &verdict(impact), &impact.findings);
    tables(tree, impact).iter().for_each(|(header, rows)| markdown::table(&mut out, header, rows));
    rollout.markdown(&mut out);
    out
}

#[derive(Serialize)]
struct RowRecord<'a> {
    root: &'a str,
    source: Source,
    from: &'a Option<Version>,
    to: &'a Version,
    has_schema: bool,
    #[serde(flatten)]
    tally: Tally,
}

#[derive(Serialize)]
struct CallRecord<'a> {
    root: &'a str,
    path: &'a str,
    line: Option<u32>,
    source: &'a str,
    from: &'a Version,
    to: &'a Version,
    #[serde(flatten)]
    tally: Tally,
}

pub fn json<'a>(tree: &'a Tree, impact: &'a Impact, rollout: &Rollout) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Record<'a> {
        providers: Vec<RowRecord<'a>>,
        modules: Vec<CallRecord<'a>>,
        groups: serde_json::Value,
        incomplete_roots: usize,
    }
    let row = |row: &'a Row| RowRecord {
        root: &tree[row.root].path,
        source: row.versions.address.source(tree[row.root].engine),
        from: &row.versions.from,
        to: &row.versions.to,
        has_schema: row.has_schema,
        tally: row.tally,
    };
    let call = |call: &'a CallUpgrade| CallRecord {
        root: &tree[call.root].path,
        path: &call.at.path,
        line: call.at.region.map(|region| region.line),
        source: &call.module,
        from: &call.from,
        to: &call.to,
        tally: Tally::of(&call.findings),
    };
    Record {
        providers: impact.rows.iter().map(row).collect(),
        modules: impact.calls.iter().map(call).collect(),
        groups: rollout.json(),
        incomplete_roots: impact.incomplete,
    }
}
