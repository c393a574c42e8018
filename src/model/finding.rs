//! The one type in which every command says that something needs attention.

use super::{
    edit::{Fix, Safety},
    location::Location,
    remedy::Remedy,
    rule::{Rule, Severity},
};

/// A further place that a finding is about, and what stands there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub at: Location,
    pub text: String,
}

/// Findings sort by place. Those with the same rule, message and help are shown
/// to people once, so a message names its own module only where it must.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub at: Option<Location>,
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    /// The places to show together, such as both sides of a conflict. `at` may be among them.
    pub labels: Box<[Label]>,
    /// The places that it sums up, for those who ask for more.
    pub details: Box<[Label]>,
    /// The edits that fix it. Only `upgrade` applies them, and only those of the findings that a module keeps as fixable.
    pub fix: Option<Box<Fix>>,
    /// How safely `bump --fix` fixes it, if it can.
    pub safety: Option<Safety>,
    pub remedy: Option<Remedy>,
}

impl Finding {
    pub fn new(
        rule: Rule,
        at: impl Into<Option<Location>>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self {
            at: at.into(),
            rule,
            severity: rule.severity(),
            message: message.into(),
            help: help.into(),
            labels: Box::default(),
            details: Box::default(),
            fix: None,
            safety: None,
            remedy: None,
        }
    }

    pub fn with_labels(self, labels: impl IntoIterator<Item = Label>) -> Self {
        Self { labels: labels.into_iter().collect(), ..self }
    }

    pub fn with_details(self, details: impl IntoIterator<Item = Label>) -> Self {
        Self { details: details.into_iter().collect(), ..self }
    }

    pub fn with_fix(self, fix: Fix) -> Self {
        Self { fix: Some(Box::new(fix)), ..self }
    }

    pub fn with_remedy(self, remedy: impl Into<Option<Remedy>>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn into_error(self) -> Self {
        Self { severity: Severity::Error, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Puts findings in their stable order and drops repeats.
pub fn sort_and_dedup(findings: &mut Vec<Finding>) {
    findings.sort();
    findings.dedup();
}
