//! The one type in which every command says that something needs attention.

use std::{fmt, sync::Arc};

use super::rule::Rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// Line and column, both from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };
}

/// A path relative to the working directory, with `/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub path: Arc<str>,
    pub position: Option<Position>,
}

impl Location {
    pub fn new(path: &Arc<str>, position: Position) -> Self {
        Self { path: path.clone(), position: Some(position) }
    }

    pub fn whole(path: impl Into<Arc<str>>) -> Self {
        Self { path: path.into(), position: None }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.position {
            Some(position) => write!(f, "{}:{}", self.path, position.line),
            None => f.write_str(&self.path),
        }
    }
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
}

impl Finding {
    pub fn new(
        rule: Rule,
        at: impl Into<Option<Location>>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self { at: at.into(), rule, severity: rule.severity(), message: message.into(), help: help.into() }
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
pub fn settle(findings: &mut Vec<Finding>) {
    findings.sort();
    findings.dedup();
}

/// `1 module`, `2 modules`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
