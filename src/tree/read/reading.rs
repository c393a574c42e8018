//! A module while it is read, with the findings about it.

use std::{path::Path, sync::Arc};

use crate::{
    model::{address::Source, finding::Finding, location::Location, rule::Rule},
    os::file_system::FileSystem,
    syntax::error::SyntaxError,
    tree::module::Module,
};

pub fn unreadable(path: &Arc<str>, error: &SyntaxError, help: &str) -> Finding {
    let message = format!("cannot read this file: {error}");
    Finding::new(Rule::UnreadableFile, Location::new(path, error.region), message, help)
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

    /// Reports a file that cannot be read, and notes the sources that it may give once it is mended.
    pub fn give_up_on(&mut self, fs: &dyn FileSystem, file: &Path, finding: Finding) {
        self.findings.push(finding);
        let text = fs.read(file).unwrap_or_default();
        let words = text
            .split(|byte| b"\"\\".contains(byte))
            .filter(|word| word.len() < 200)
            .filter_map(|word| str::from_utf8(word).ok());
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
