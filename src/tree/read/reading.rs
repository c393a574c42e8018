//! A module while it is read, with the findings about it.

use std::{path::Path, sync::Arc};

use crate::{
    model::{address::Source, finding::Finding, location::Location, rule::Rule},
    os::{file_system::FileSystem, paths},
    syntax::{
        error::SyntaxError,
        eval::{Blame, Cause},
    },
    tree::{generated::location, module::Module},
};

pub fn unreadable(path: &Arc<str>, error: &SyntaxError, help: &str) -> Finding {
    let message = format!("cannot read this file: {error}");
    Finding::new(Rule::UnreadableFile, Location::new(path, error.region), message, help)
}

/// The finding for a unit, configured at `unit`, of which `what` depends on an unknown value.
pub fn unknown(what: &str, blame: &Blame, unit: &Location, cwd: &Path) -> Finding {
    let blamed = location(&blame.place, cwd);
    let (at, elsewhere) =
        if blamed.path == unit.path { (blamed, String::new()) } else { (unit.clone(), format!(" ({blamed})")) };
    let message = format!("{what} is not known, since {}{elsewhere}", blame.description);
    let help = match blame.cause {
        Cause::RunTime | Cause::Directory => {
            "provup runs nothing to read a unit: build it from values that are in the files"
        }
        Cause::Invalid | Cause::Unset | Cause::UnreadableFile => {
            "run provup in the environment that Terragrunt runs in, or fix the expression"
        }
        Cause::Unsupported | Cause::UnknownFunction | Cause::Cycle | Cause::Limit => {
            "write it more simply; docs/terragrunt.md says what is evaluated"
        }
    };
    Finding::new(Rule::UnitNotRead, at, message, help)
}

pub struct Reading {
    pub module: Module,
    pub findings: Vec<Finding>,
}

impl Reading {
    /// Reports something that makes the engine refuse the whole module.
    pub fn reject(&mut self, finding: Finding) {
        self.module.flaws.is_broken = true;
        self.findings.push(finding);
    }

    /// Reports a file that cannot be read, and notes the sources that it may give once it is fixed.
    pub fn report_unreadable(&mut self, fs: &dyn FileSystem, file: &Path, finding: Finding) {
        let at = finding.at.clone();
        self.findings.push(finding);
        let text = fs.read(file).unwrap_or_default();
        let words = text
            .split(|byte| b"\"\\".contains(byte))
            .filter(|word| word.len() < 200)
            .filter_map(|word| str::from_utf8(word).ok());
        let local = words.clone().filter(|word| word.starts_with("./") || word.starts_with("../"));
        let dirs = local.map(|word| paths::joined(&self.module.dir, word.split("${").next().unwrap_or(word)));
        self.module.flaws.possible_callees.extend(dirs.filter_map(|dir| Some((dir, at.clone()?))));
        // A registry module's source has three parts too, and no dot in the first.
        let is_source = |word: &&str| {
            word.matches('/').count() == 1 || word.split_once('/').is_some_and(|(host, _)| host.contains('.'))
        };
        let sources =
            words.filter(is_source).filter_map(|word| word.parse::<Source>().ok()).filter(|source| !source.is_legacy());
        let engine = self.module.engine;
        self.module.flaws.possible_sources.extend(sources.map(|source| source.on(engine)));
    }
}
