//! The line of code at a place. A page gets passed around, so it shows no more than the terminal would, and no
//! argument's value.

use std::{collections::HashMap, path::Path, sync::Arc};

use serde::Serialize;

use crate::{
    model::{location::Location, rule::Rule},
    report::excerpt::{Excerpts, without_secrets},
    syntax::masked,
};

#[derive(Serialize)]
pub struct Line {
    before: String,
    marked: String,
    after: String,
}

/// Reads each file once, however many findings it has.
pub struct Code<'a> {
    excerpts: Excerpts<'a>,
    files: HashMap<Arc<str>, Vec<String>>,
}

/// Whether its places are sources, constraints, lock entries and the headers of blocks. Any other may be an argument.
fn is_about_requirements(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        MissingSource
            | UndeclaredProvider
            | ConflictingSource
            | ConflictingConstraints
            | InvalidConstraint
            | InvalidSource
            | InvalidName
            | NoMatchingRelease
            | UnknownProvider
            | LockStale
            | LockPlatforms
            | SourceNotAllowed
            | Outdated
            | MovedProvider
            | ArchivedProvider
            | ProviderBlockVersion
            | Unconstrained
            | CoreVersion
            | UnusedProvider
            | VersionDrift
    )
}

impl<'a> Code<'a> {
    pub fn new(cwd: &'a Path) -> Self {
        Self { excerpts: Excerpts::of_every_finding(cwd), files: HashMap::new() }
    }

    pub fn line(&mut self, rule: Rule, at: &Location) -> Option<Line> {
        let region = at.region.filter(|_| !matches!(rule, Rule::UnreadableFile | Rule::ModuleNotDownloaded))?;
        let lines = self.files.entry(at.path.clone()).or_insert_with(|| self.excerpts.lines(&at.path));
        let line = lines.get((region.line as usize).checked_sub(1)?)?;
        if !is_about_requirements(rule) {
            return Some(Line { before: masked::line(line)?, marked: String::new(), after: String::new() });
        }
        let mut rest = without_secrets(line)?.chars();
        let before: String = rest.by_ref().take((region.column as usize).saturating_sub(1)).collect();
        let marked = rest.by_ref().take(region.width as usize).collect();
        Some(Line { before: before.trim_start().to_owned(), marked, after: rest.collect() })
    }
}
