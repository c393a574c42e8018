//! A long list of findings, cut to what a person reads: the commonest of each rule, and a count per rule.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{excerpt::Excerpts, findings, text::Page};
use crate::model::{
    finding::Finding,
    remedy::Remedy,
    rule::{Rule, Severity},
    words::{count, listed},
};

/// How many different findings are written out, unless there are more rules than that.
const SHOWN: usize = 12;

/// Warnings sort before errors.
type Kind = (Reverse<Severity>, Rule);

fn kind(finding: &Finding) -> Kind {
    (Reverse(finding.severity), finding.rule)
}

/// A quiet page shows only what `fails` the run.
pub fn write(page: &mut Page, all: &[Finding], fails: Severity, excerpts: &Excerpts) {
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for group in findings::fold(all).into_iter().filter(|group| !page.is_quiet() || group[0].severity <= fails) {
        by_kind.entry(kind(group[0])).or_default().push(group);
    }
    let fits = |each: &usize| by_kind.values().map(|groups| groups.len().min(*each)).sum::<usize>() <= SHOWN;
    let each = page.limit((1..=SHOWN).rfind(fits).unwrap_or(1));
    let places = if fits(&usize::MAX) { findings::PLACES } else { 1 };
    for ((_, rule), mut groups) in by_kind {
        if groups.len() > each {
            groups.sort_by_key(|group| Reverse(group.len()));
        }
        let (shown, rest) = groups.split_at(each.min(groups.len()));
        shown.iter().for_each(|group| findings::write_group(page, group, Some(excerpts), places));
        if !rest.is_empty() {
            findings::write_left_out(page, rule, rest.iter().map(Vec::len).sum());
        }
    }
}

/// Errors come last here too.
pub fn count_per_rule(page: &mut Page, all: &[Finding]) {
    let mut counts = BTreeMap::<Kind, (usize, BTreeMap<Remedy, usize>)>::new();
    for finding in all {
        let (found, remedies) = counts.entry(kind(finding)).or_default();
        *found += 1;
        if let Some(remedy) = finding.remedy {
            *remedies.entry(remedy).or_default() += 1;
        }
    }
    let row = |((Reverse(severity), rule), (found, remedies)): (Kind, (usize, BTreeMap<Remedy, usize>))| {
        let fixes = listed(remedies.iter().map(|(remedy, number)| format!("{number} by `{}`", remedy.command())));
        vec![
            rule.id().to_owned(),
            count(found, severity.as_str()),
            if fixes.is_empty() { "none".to_owned() } else { fixes },
        ]
    };
    page.table(&["rule", "found", "provup fixes"], &counts.into_iter().map(row).collect::<Vec<_>>());
}
