//! The line of code at a place, as the terminal would show it.

use std::{collections::HashMap, path::Path, sync::Arc};

use serde::Serialize;

use crate::{
    model::{location::Location, rule::Rule},
    report::excerpt::{Excerpts, is_quoted, masked},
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

impl<'a> Code<'a> {
    pub fn new(cwd: &'a Path) -> Self {
        Self { excerpts: Excerpts::of_every_finding(cwd), files: HashMap::new() }
    }

    pub fn line(&mut self, rule: Rule, at: &Location) -> Option<Line> {
        let region = at.region.filter(|_| is_quoted(rule))?;
        let lines = self.files.entry(at.path.clone()).or_insert_with(|| self.excerpts.lines(&at.path));
        let line = lines.get((region.line as usize).checked_sub(1)?)?;
        let [before, marked, after] = masked(line, region)?;
        Some(Line { before: before.trim_start().to_owned(), marked, after })
    }
}
