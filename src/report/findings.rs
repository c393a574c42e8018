//! Findings as text. One that repeats in many places is shown once.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use super::{
    excerpt::Excerpts,
    text::{CYAN, DIM, PLAIN, Page, RED, YELLOW},
};
use crate::model::{
    finding::{Finding, Label},
    rule::{Rule, Severity},
    words::count,
};

/// How many places of a finding are named without `-v`.
pub(super) const PLACES: usize = 3;

/// How many different warnings of one rule are written out without `-v`.
const WARNINGS: usize = 10;

/// Groups findings that differ only in place. Errors come last, next to the prompt.
pub fn fold(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    let mut index = HashMap::new();
    for finding in findings {
        let at = *index
            .entry((finding.rule, finding.severity, finding.safety, &finding.message, &finding.help))
            .or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.sort_by_key(|group| Reverse(group[0].severity));
    groups
}

pub fn write(page: &mut Page, findings: &[Finding]) {
    write_with(page, findings, Severity::Error, None);
}

/// A quiet page shows only what `fails` the run.
pub fn write_with(page: &mut Page, findings: &[Finding], fails: Severity, excerpts: Option<&Excerpts>) {
    let mut seen = HashMap::<_, usize>::new();
    let mut left_out = BTreeMap::<_, usize>::new();
    let groups = fold(findings);
    let (warnings, errors) = groups.split_at(groups.partition_point(|group| !group[0].is_error()));
    let least_shown = if page.is_quiet() { fails } else { Severity::Note };
    for group in warnings.iter().filter(|group| group[0].severity <= least_shown) {
        let seen = seen.entry(group[0].rule).or_default();
        *seen += 1;
        if *seen <= page.limit(WARNINGS) {
            write_group(page, group, excerpts, PLACES);
        } else {
            *left_out.entry(group[0].rule).or_default() += group.len();
        }
    }
    left_out.into_iter().for_each(|(rule, number)| write_left_out(page, rule, number));
    errors.iter().for_each(|group| write_group(page, group, excerpts, PLACES));
}

pub(super) fn write_left_out(page: &mut Page, rule: Rule, number: usize) {
    page.line(DIM, &format!("  {} has {} (-v lists them)", rule.id(), count(number, "other finding")));
}

pub(super) fn write_group(page: &mut Page, group: &[&Finding], excerpts: Option<&Excerpts>, places: usize) {
    let first = group[0];
    let color = match first.severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Note => CYAN,
    };
    page.gap();
    page.hanging(color.bold(), &format!("{}[{}]: ", first.severity.as_str(), first.rule.id()), &first.message, 2);
    write_places(page, group, excerpts, places);
    let details: BTreeSet<_> = group.iter().flat_map(|finding| &finding.details).collect();
    for Label { at, text } in details.into_iter().take(page.limit(0)) {
        page.hanging(PLAIN, &format!("      {at}: "), text, 8);
    }
    for (index, line) in first.help.lines().enumerate() {
        page.hanging(CYAN, if index == 0 { "  help: " } else { "        " }, line, 8);
    }
}

/// The first finding's labelled places come together, and then the places of its repeats.
fn write_places(page: &mut Page, group: &[&Finding], excerpts: Option<&Excerpts>, usual: usize) {
    let first = group[0];
    let mut places: Vec<_> = group.iter().filter_map(|finding| finding.at.as_ref()).collect();
    places.dedup_by_key(|place| place.to_string());
    if let Some(excerpts) = excerpts.filter(|_| !first.labels.is_empty()) {
        let limit = page.limit(6);
        for Label { at, text } in first.labels.iter().take(limit) {
            page.put(CYAN, "  --> ").line(PLAIN, &at.to_string());
            excerpts.draw(page, at, Some(text));
        }
        places.retain(|place| first.labels.iter().take(limit).all(|label| label.at != **place));
    }
    let limit = page.limit(usual);
    for (index, place) in places.iter().take(limit).enumerate() {
        page.put(CYAN, "  --> ").line(PLAIN, &place.to_string());
        if let Some(excerpts) = excerpts.filter(|excerpts| index == 0 && excerpts.is_wanted_for(first)) {
            excerpts.draw(page, place, None);
        }
    }
    if places.len() > limit {
        page.line(PLAIN, &format!("      and {} (-v lists them)", count(places.len() - limit, "more place")));
    }
}

/// One line for each finding, for a list in which all share their next step.
pub fn list(page: &mut Page, findings: &[Finding]) {
    for finding in findings {
        page.hanging(CYAN, &finding.at.as_ref().map(|at| format!("{at}: ")).unwrap_or_default(), &finding.message, 2);
    }
}

pub(super) fn list_fixed(page: &mut Page, fixed: &[Finding], dry_run: bool) {
    if !fixed.is_empty() {
        page.heading(&format!("{} {}:", if dry_run { "Would fix" } else { "Fixed" }, count(fixed.len(), "place")));
        page.list(&fixed.iter().filter_map(one_line).collect::<Vec<_>>());
    }
}

pub(super) fn one_line(finding: &Finding) -> Option<String> {
    Some(format!("{}: {}", finding.at.as_ref()?, finding.message))
}

/// `2 errors and 1 warning`, or `None` if there are none.
pub fn tally(findings: &[Finding]) -> Option<String> {
    let number = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let parts = [Severity::Error, Severity::Warning].map(|severity| (number(severity), severity.as_str()));
    let parts: Vec<_> = parts.into_iter().filter(|part| part.0 > 0).map(|(number, noun)| count(number, noun)).collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}

/// What a summary says of the roots whose code was not all read.
pub fn incomplete(roots: usize) -> Option<String> {
    let verb = if roots == 1 { "is" } else { "are" };
    (roots > 0).then(|| format!("{} {verb} incomplete: not all of the code was read.", count(roots, "root")))
}

pub fn count_incomplete(page: &mut Page, roots: usize) {
    if let Some(text) = incomplete(roots).filter(|_| !page.is_quiet()) {
        page.gap();
        page.paragraph(&text);
    }
}
