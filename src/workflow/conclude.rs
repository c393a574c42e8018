//! The findings that every job shares, and the exit status. A job has no other way to end, so none can forget one.

use super::{gather::Estate, turn};
use crate::{
    model::{
        address::Address,
        finding::{Finding, sort_and_dedup},
        lookup::Failure,
        rule::{Rule, Severity},
    },
    plan::{analysis::Analysis, check::Level, gaps},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    NeedsAPerson = 1,
    CouldNotRun = 2,
}

pub struct Conclusion {
    /// In their stable order.
    pub findings: Vec<Finding>,
    pub status: Status,
    /// How many roots have code that was not read.
    pub incomplete: usize,
}

impl Conclusion {
    /// For a job that reads no code and falls back on nothing.
    pub(super) fn of(mut findings: Vec<Finding>) -> Self {
        sort_and_dedup(&mut findings);
        let status = if findings.iter().any(Finding::is_error) { Status::NeedsAPerson } else { Status::Done };
        Self { findings, status, incomplete: 0 }
    }

    pub(super) fn failing_on_warning(self, fails: bool) -> Self {
        if fails && self.findings.iter().any(|finding| finding.severity <= Severity::Warning) {
            Self { status: Status::NeedsAPerson, ..self }
        } else {
            self
        }
    }

    /// For the `failures` of requests that the job cannot do without.
    pub(super) fn cut_off(mut self, failures: Vec<Finding>) -> Self {
        if !failures.is_empty() {
            self.findings.extend(failures);
            sort_and_dedup(&mut self.findings);
            self.status = Status::CouldNotRun;
        }
        self
    }

    /// A person who says no leaves something undone, and so does a fix that was asked for and not made.
    pub(super) fn declined(self, was_declined: bool) -> Self {
        if was_declined && self.status == Status::Done { Self { status: Status::NeedsAPerson, ..self } } else { self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Job {
    Scan,
    Upgrade,
    StatePlan,
    StateApply,
    /// `verify` and `state restore`, in which the engine reads the code and reports its faults.
    RunEngine,
    Check,
    Impact,
    Bump,
    Lock,
    MirrorBuild,
    MirrorVerify,
}

/// What a failed request means to a job.
enum OnFailure {
    /// The cache and the catalogue stand in.
    FallBack,
    /// They do for a source. For a version or a package, the root that needs it gets a finding.
    FallBackForSources,
    /// The job could not run, with this consequence.
    Stop(&'static str),
}

impl Job {
    /// What follows from a module that was not read, unless the engine reads the code.
    fn without_module(self) -> Option<&'static str> {
        match self {
            Self::Upgrade | Self::Check => Some("its providers were not checked"),
            Self::Impact => Some("its code was not checked"),
            Self::Bump => Some("any cap that it puts on a provider was not seen"),
            Self::Lock => Some("its providers and constraints were not counted"),
            Self::Scan | Self::StatePlan | Self::StateApply | Self::MirrorBuild | Self::MirrorVerify => {
                Some("its providers were not counted")
            }
            Self::RunEngine => None,
        }
    }

    fn on_failure(self) -> OnFailure {
        match self {
            // What a registry did not answer must never pass for checked, nor an old answer be a ground for writing.
            Self::Check => OnFailure::Stop("the check is incomplete"),
            Self::Bump => OnFailure::Stop("nothing was changed"),
            Self::Lock | Self::MirrorBuild => OnFailure::FallBackForSources,
            Self::Scan
            | Self::Impact
            | Self::Upgrade
            | Self::StatePlan
            | Self::StateApply
            | Self::RunEngine
            | Self::MirrorVerify => OnFailure::FallBack,
        }
    }

    fn reports_conflicts(self) -> bool {
        matches!(self, Self::Upgrade | Self::StatePlan | Self::Check)
    }
}

/// Ends a job whose own findings are `own`.
pub(super) fn conclude(estate: &Estate, analysis: &Analysis, job: Job, own: Vec<Finding>) -> Conclusion {
    conclude_graded(estate, analysis, job, own, |findings| findings)
}

/// Like `conclude`, and `grade` may silence or regrade the findings about the code. It never sees a failed request.
pub(super) fn conclude_graded(
    estate: &Estate,
    analysis: &Analysis,
    job: Job,
    mut findings: Vec<Finding>,
    grade: impl FnOnce(Vec<Finding>) -> Vec<Finding>,
) -> Conclusion {
    if job != Job::RunEngine {
        findings.extend(estate.tree.findings.iter().cloned());
    }
    // `check` has the age in its report.
    if matches!(job, Job::Upgrade | Job::Bump | Job::Lock | Job::MirrorBuild) {
        estate.note_cache_age();
    }
    if job.reports_conflicts() {
        findings.extend(analysis.resolution.conflicts().cloned());
    }
    let mut incomplete = 0;
    if let Some(consequence) = job.without_module() {
        let unread = gaps::unread_modules(analysis.under_path(), consequence).into_iter();
        findings.extend(unread.filter_map(|finding| match estate.settings.unread_module_level {
            Some(Level::Off) => None,
            Some(Level::Error) => Some(finding.into_error()),
            Some(Level::Warning) | None => Some(finding),
        }));
        findings.extend(gaps::unused_maps(analysis, &estate.settings.mapped_now));
        incomplete = analysis.roots.iter().filter(|view| !view.is_complete()).count();
    }
    let mut findings =
        grade(findings.into_iter().flat_map(|finding| estate.tree.remote_calls.relocate(finding, None)).collect());

    findings.extend(turn::unfinished(estate));

    const FELL_BACK: &str = "the cache and the built-in catalogue were used";
    let mut has_run = true;
    match job.on_failure() {
        OnFailure::FallBack => findings.extend(gaps::registry_failures(estate.failures(), FELL_BACK)),
        OnFailure::FallBackForSources => {
            let for_sources = estate.failed_lookups().filter(|(address, _)| address.is_legacy());
            findings.extend(gaps::registry_failures(for_sources, FELL_BACK));
        }
        OnFailure::Stop(consequence) => {
            // A package that `bump` cannot get holds back only the root that needs it.
            let failures: Vec<_> =
                if job == Job::Bump { estate.failed_lookups().collect() } else { estate.failures().collect() };
            has_run = failures.is_empty();
            findings.extend(gaps::registry_failures(failures, consequence).into_iter().map(Finding::into_error));
        }
    }
    // A registry that cannot be reached is a reason not to have run, if it cost anything.
    let went_without = findings.iter().any(|finding| finding.rule == Rule::PackageUnavailable);
    let is_cut_off =
        |(address, failure): (Address, &Failure)| !address.is_legacy() && matches!(failure, Failure::Unreachable(_));
    let conclusion =
        Conclusion { incomplete, ..Conclusion::of(findings) }.failing_on_warning(estate.settings.fails_on_warning);
    if !has_run || (went_without && estate.failures().any(is_cut_off)) {
        return Conclusion { status: Status::CouldNotRun, ..conclusion };
    }
    conclusion
}
