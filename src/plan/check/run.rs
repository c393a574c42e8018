//! Runs every rule. Each root is checked with its children, lock file and local states.

use super::{
    code, locks,
    options::{Level, Options},
    releases,
    report::Report,
    silence,
};
use crate::{
    model::{
        finding::Finding,
        rule::{Rule, Severity},
    },
    os::parallel,
    plan::{
        analysis::{Analysis, RootView},
        sources::lifecycle,
    },
    tree::Tree,
};

fn check_root(analysis: &Analysis, view: &RootView, options: &Options) -> Report {
    let mut report = Report::default();
    for (address, need) in &analysis.needs_today(view) {
        releases::check_provider(view.facts, view, address, need, options, &mut report);
        locks::check_entry(view, address, need, options, &mut report);
        report.findings.extend(lifecycle::findings(view.facts, address, need));
    }
    locks::check_lock_and_states(analysis, view, &mut report);
    if options.is_on(Rule::UnusedLockEntry) {
        report.findings.extend(locks::unused_entries(analysis, view));
    }
    report.findings = view.relocate(report.findings);
    // Roots that share a child repeat its findings.
    report.findings.sort();
    report.findings.dedup();
    report
}

/// The rules that ask registries. They are run again as the answers arrive.
pub fn roots(analysis: &Analysis, options: &Options) -> Report {
    let reports = parallel::map(analysis.under_path(), |view| check_root(analysis, view, options));
    let mut report = Report::merged(reports);
    if options.is_on(Rule::VersionDrift) {
        locks::check_drift(analysis, &mut report);
    }
    report.skipped.retain(|&rule| options.is_on(rule));
    report
}

/// The rules that need only the code.
pub fn modules(analysis: &Analysis, options: &Options) -> Vec<Finding> {
    let tree = analysis.tree;
    let mut report = Report::merged(parallel::map(tree.modules(), |(id, _)| {
        let mut report = Report::default();
        code::check_module(analysis, id, options, &mut report);
        // Sorted runs make the sort of all findings quick.
        report.findings.sort();
        report
    }));
    if options.is_on(Rule::EmptyProviderBlock) {
        code::check_empty_blocks(tree, &mut report);
    }
    report.findings
}

/// Applies the settings and the ignore comments to the findings, those that every command shares included.
pub fn grade(tree: &Tree, mut findings: Vec<Finding>, options: &Options) -> Vec<Finding> {
    silence::apply(tree, &mut findings);
    findings.retain(|finding| options.is_on(finding.rule));
    for finding in &mut findings {
        finding.severity = match options.levels.get(&finding.rule) {
            Some(Level::Error) => Severity::Error,
            // `--max-lag` decides which of these are errors.
            Some(Level::Warning) if finding.rule != Rule::Outdated => Severity::Warning,
            _ => finding.severity,
        };
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::{Scene, calls, needs, places};

    #[test]
    fn a_conflict_labels_the_constraints_that_clash_and_no_other() {
        let scene = Scene::new(&[
            ("main.tf", &(needs("acme/demo", "~> 3.0") + &calls("./a") + &calls("./b"))),
            ("a/main.tf", &needs("acme/demo", ">= 1.0")),
            ("b/main.tf", &needs("acme/demo", ">= 5.0")),
        ]);
        let findings = roots(&scene.analyse(), &Options::default()).findings;
        assert_eq!(places(&findings), ["conflicting-constraints main.tf:3"]);
        let marked: Vec<_> =
            findings[0].labels.iter().map(|label| (&*label.at.path, label.at.region.unwrap().width)).collect();
        assert_eq!(marked, [("main.tf", 8), ("b/main.tf", 8)]);
    }
}
