//! The findings, with those that differ only in place folded into one.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use serde::Serialize;

use super::{
    code::{Code, Line},
    root_sets::{RootSet, RootSets},
};
use crate::{
    model::{
        edit::Safety,
        finding::Finding,
        location::Location,
        rule::{Rule, Severity},
    },
    plan::{breaking::impact::is_place, check::overview::RootsByPath},
    report::findings::fold,
    tree::RootId,
};

#[derive(Serialize)]
pub struct Group<'s> {
    rule: &'static str,
    severity: Severity,
    message: &'s str,
    help: Vec<&'s str>,
    /// The provider's upgrade guide.
    guide: Option<&'s str>,
    fix: Option<FixKind>,
    /// Whether it counts among the places that have to change.
    is_place: bool,
    occurrences: Vec<Occurrence<'s>>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum FixKind {
    Safe,
    Unsafe,
    Person,
}

#[derive(Serialize)]
struct Occurrence<'s> {
    /// `None` if it concerns the whole run.
    roots: Option<RootSet>,
    places: Vec<Place<'s>>,
    /// The places that it sums up.
    details: Vec<(String, &'s str)>,
}

#[derive(Serialize)]
struct Place<'s> {
    at: String,
    label: Option<&'s str>,
    code: Option<Line>,
}

fn is_about_a_move(finding: &Finding) -> bool {
    is_place(finding) || finding.rule == Rule::DeprecatedUse
}

fn fixing(finding: &Finding) -> Option<FixKind> {
    match finding.safety {
        Some(Safety::Safe) => Some(FixKind::Safe),
        Some(Safety::Unsafe) => Some(FixKind::Unsafe),
        None => is_about_a_move(finding).then_some(FixKind::Person),
    }
}

/// A recipe's guide is the last line of the help. No other text becomes a link.
fn help_and_guide(finding: &Finding) -> (Vec<&str>, Option<&str>) {
    let mut lines: Vec<_> = finding.help.lines().collect();
    let is_guide = |line: &mut &str| is_about_a_move(finding) && line.starts_with("https://") && !line.contains(' ');
    let guide = lines.pop_if(is_guide);
    (lines, guide)
}

fn places<'s>(finding: &'s Finding, code: &mut Code) -> Vec<Place<'s>> {
    let own = finding.at.iter().filter(|at| finding.labels.iter().all(|label| label.at != **at));
    let labelled = finding.labels.iter().map(|label| (&label.at, Some(&*label.text)));
    let place = |(at, label): (&Location, _)| Place { at: at.to_string(), label, code: code.line(finding.rule, at) };
    own.map(|at| (at, None)).chain(labelled).map(place).collect()
}

/// Errors come first, and then what occurs most.
pub fn groups<'s>(
    findings: &'s [Finding],
    roots_by_path: &RootsByPath,
    mut code: Code,
    sets: &mut RootSets,
) -> Vec<Group<'s>> {
    let mut known = HashMap::new();
    let mut occurrence = |finding: &'s Finding| {
        let owner = finding.at.as_ref().and_then(|at| roots_by_path.of(at));
        let roots = owner.map(|(owner, roots)| *known.entry(owner).or_insert_with(|| sets.add(roots)));
        let details = finding.details.iter().map(|label| (label.at.to_string(), &*label.text)).collect();
        Occurrence { roots, places: places(finding, &mut code), details }
    };
    let mut groups = Vec::new();
    for repeats in fold(findings) {
        let first = repeats[0];
        let (help, guide) = help_and_guide(first);
        groups.push(Group {
            rule: first.rule.id(),
            severity: first.severity,
            message: &first.message,
            help,
            guide,
            fix: fixing(first),
            is_place: is_place(first),
            occurrences: repeats.into_iter().map(&mut occurrence).collect(),
        });
    }
    groups.sort_by_key(|group| (group.severity, Reverse(group.occurrences.len())));
    groups
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub errors: usize,
    warnings: usize,
    /// The errors that no command settles, the code that was not read, and the places to change that have no fix.
    for_a_person: usize,
}

/// The findings in the code that each root runs.
pub fn by_root(findings: &[Finding], roots_by_path: &RootsByPath) -> HashMap<RootId, Counts> {
    let mut owners = HashMap::new();
    for finding in findings {
        let Some((owner, roots)) = finding.at.as_ref().and_then(|at| roots_by_path.of(at)) else { continue };
        let (_, counts) = owners.entry(owner).or_insert((roots, Counts::default()));
        let is_unread = matches!(finding.rule, Rule::ModuleNotDownloaded | Rule::UnitNotRead);
        let is_stuck = (finding.is_error() || is_unread) && finding.remedy.is_none() && finding.fix.is_none();
        counts.errors += usize::from(finding.is_error());
        counts.warnings += usize::from(finding.severity == Severity::Warning);
        counts.for_a_person += usize::from(if is_place(finding) { finding.safety.is_none() } else { is_stuck });
    }
    let mut totals = HashMap::<_, Counts>::new();
    for (roots, counts) in owners.into_values() {
        for &root in roots {
            let total = totals.entry(root).or_default();
            total.errors += counts.errors;
            total.warnings += counts.warnings;
            total.for_a_person += counts.for_a_person;
        }
    }
    totals
}

/// How often each rule was found.
pub fn by_rule(findings: &[Finding]) -> BTreeMap<&'static str, usize> {
    let mut rules = BTreeMap::new();
    for finding in findings {
        *rules.entry(finding.rule.id()).or_default() += 1;
    }
    rules
}
