//! The text, Markdown and JSON of `provup check`.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::{
    excerpt::Excerpts,
    findings, long_list, markdown,
    text::{Page, count_roots},
};
use crate::{
    model::{
        address::Source,
        constraint::Constraint,
        rule::Severity,
        version::Version,
        words::{count, listed, rough_duration},
    },
    plan::check::{BaselineSummary, Lag, Report, Row},
    tree::Tree,
};

const HEADER: [&str; 6] = ["provider", "constraint", "locked", "newest allowed", "newest", "root"];

/// How many rows the text has without `-v`.
const ROWS: usize = 12;

/// Roots that stand alike share a row. In a long table, the rows with most roots come first.
fn table(tree: &Tree, report: &Report) -> Vec<Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<&Row>>::new();
    for row in &report.rows {
        groups
            .entry((&row.address, row.constraint.to_string(), &row.locked, &row.newest_allowed, &row.newest))
            .or_default()
            .push(row);
    }
    let is_single = tree.all_roots().nth(1).is_none();
    let cells = |rows: &Vec<&Row>| {
        let Row { root, address, constraint, locked, newest_allowed, newest, .. } = rows[0];
        let roots = match rows.len() {
            _ if is_single => String::new(),
            1 => tree[*root].path.to_string(),
            several => count(several, "root"),
        };
        let [locked, newest_allowed, newest] = [locked, newest_allowed, newest]
            .map(|version| version.as_ref().map(Version::to_string).unwrap_or_default());
        vec![
            address.source(tree[*root].engine).to_string(),
            constraint.to_string(),
            locked,
            newest_allowed,
            newest,
            roots,
        ]
    };
    let mut groups: Vec<_> = groups.into_values().collect();
    if groups.len() > ROWS {
        groups.sort_by_key(|rows| Reverse(rows.len()));
    }
    groups.iter().map(cells).collect()
}

/// What the findings do not cover.
pub fn not_run(report: &Report) -> Option<String> {
    let skipped = (!report.skipped.is_empty()).then(|| {
        format!("Not run in full, without the registry: {}.", listed(report.skipped.iter().map(|rule| rule.id())))
    });
    let cached = report
        .cache_age
        .map(|age| format!("Version lists are from the cache, the oldest from {} ago.", rough_duration(age)));
    let notes: Vec<_> = [report.baseline.map(baseline_note), findings::incomplete(report.incomplete), cached, skipped]
        .into_iter()
        .flatten()
        .collect();
    (!notes.is_empty()).then(|| notes.join(" "))
}

fn baseline_note(BaselineSummary { known, stale, updated }: BaselineSummary) -> String {
    let entries = if stale == 1 { "1 entry".to_owned() } else { format!("{stale} entries") };
    let known = count(known, "finding");
    match (updated, stale) {
        (true, 0) => format!("The baseline now holds {known}."),
        (true, _) => format!("The baseline now holds {known}, and lost {entries} that no longer matched."),
        (false, 0) => format!("The baseline holds {known}, not shown."),
        (false, _) => format!(
            "The baseline holds {known}, not shown. It also has {entries} that nothing matches any more, for --update-baseline to drop."
        ),
    }
}

fn verdict(tree: &Tree, report: &Report) -> String {
    let tally = findings::tally(&report.findings).unwrap_or("No findings".to_owned());
    let scope = format!("{tally} in {} of {}.", count(tree.directories().count(), "module"), count_roots(tree));
    [Some(scope), not_run(report)].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn text(page: &mut Page, tree: &Tree, report: &Report, fails: Severity, excerpts: &Excerpts) {
    if !page.is_quiet() && (!report.findings.is_empty() || page.limit(0) > 0) {
        page.short_table(&HEADER, &table(tree, report), ROWS);
    }
    long_list::write(page, &report.findings, fails, excerpts);
    page.gap();
    if !page.is_quiet() {
        page.paragraph(&verdict(tree, report));
        long_list::count_per_rule(page, &report.findings);
    }
}

pub fn markdown(tree: &Tree, report: &Report) -> String {
    let mut out = markdown::findings("provup check", &verdict(tree, report), &report.findings);
    if !report.findings.is_empty() {
        out += "\n<details><summary>Provider versions</summary>\n";
        markdown::table(&mut out, &HEADER, &table(tree, report));
        out += "\n</details>\n";
    }
    out
}

#[derive(Serialize)]
struct RowRecord<'a> {
    root: &'a str,
    source: Source,
    constraint: Option<&'a Constraint>,
    locked: &'a Option<Version>,
    newest_allowed: &'a Option<Version>,
    newest: &'a Option<Version>,
    lag: Option<Lag>,
}

pub fn json<'a>(tree: &'a Tree, report: &'a Report) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Record<'a> {
        providers: Vec<RowRecord<'a>>,
        skipped: Vec<&'static str>,
        incomplete_roots: usize,
        cache_age_seconds: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        baseline: Option<BaselineSummary>,
    }
    let rows = report.rows.iter().map(|row| RowRecord {
        root: &tree[row.root].path,
        source: row.address.source(tree[row.root].engine),
        constraint: Some(&row.constraint).filter(|constraint| !constraint.is_empty()),
        locked: &row.locked,
        newest_allowed: &row.newest_allowed,
        newest: &row.newest,
        lag: row.lag,
    });
    Record {
        providers: rows.collect(),
        skipped: report.skipped.iter().map(|rule| rule.id()).collect(),
        incomplete_roots: report.incomplete,
        baseline: report.baseline,
        cache_age_seconds: report.cache_age.map(|age| age.as_secs()),
    }
}
