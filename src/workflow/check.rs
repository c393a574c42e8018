//! `provup check`.

use super::{
    conclude::{Conclusion, Job, Status, conclude_graded},
    gather::Estate,
};
use crate::{
    model::rule::Severity,
    plan::{check, check::Report},
};

/// The report holds every finding. Any as severe as `fail_on` fails the run.
pub fn run(estate: &Estate, options: &check::Options, fail_on: Severity) -> (Report, Status) {
    let analysis = estate.analyse();
    let report = estate.complete(|| check::judge(&analysis, options));
    let grade = |findings| check::grade(&estate.tree, findings, options);
    let Conclusion { findings, status, incomplete } =
        conclude_graded(estate, &analysis, Job::Check, report.findings, grade);
    let fails = status == Status::Done && findings.iter().any(|finding| finding.severity <= fail_on);
    (Report { findings, incomplete, ..report }, if fails { Status::NeedsAPerson } else { status })
}
