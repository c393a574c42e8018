//! `provup check`.

use super::{
    conclude::{Conclusion, Job, Status, conclude_graded},
    error::Result,
    gather::Estate,
    releases,
};
use crate::{
    model::rule::{Rule, Severity},
    plan::{
        calls::{outdated, published::Published},
        check,
        check::Report,
    },
};

/// The report holds every finding. Any as severe as `fail_on` fails the run.
pub fn run(estate: &Estate, options: &check::Options, fail_on: Severity) -> Result<(Report, Status)> {
    let analysis = estate.analyse();
    let mut report = estate.complete(|| check::roots(&analysis, options));
    report.findings.append(&mut check::modules(&analysis, options));
    let published = Published::default();
    if options.is_on(Rule::OutdatedModule) {
        let outdated = releases::complete(estate, &published, || outdated::findings(&analysis, &published))?;
        report.findings.extend(outdated.findings);
        report.skipped.extend(outdated.has_gaps.then_some(Rule::OutdatedModule));
        report.cache_age = report.cache_age.max(published.greatest_age());
    }
    let grade = |findings| check::grade(&estate.tree, findings, options);
    let Conclusion { findings, status, incomplete } =
        conclude_graded(estate, &analysis, Job::Check, report.findings, grade)
            .cut_off(published.failures("the check is incomplete"));
    let fails = status == Status::Done && findings.iter().any(|finding| finding.severity <= fail_on);
    Ok((Report { findings, incomplete, ..report }, if fails { Status::NeedsAPerson } else { status }))
}
