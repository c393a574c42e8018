//! A tree and a registry in memory, for the tests of what decides.

use std::{collections::HashMap, path::Path, sync::LazyLock};

use super::{
    analysis::Analysis,
    edit::change::Change,
    facts::known::{Inputs, Known},
};
use crate::{
    meaning::{Model, Sources},
    model::{
        address::Source,
        engine::{Engine, PerEngine},
        finding::Finding,
        lookup::{Answer, Listing, Release},
    },
    os::{file_system::FileSystem, memory::Memory},
    tree::{Excludes, GivenVariables, ModuleId, Tree, testing::load},
};

pub struct Scene {
    files: Memory,
    pub tree: Tree,
    known: PerEngine<Known>,
}

impl Scene {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let files = Memory::with(files);
        Self { tree: load(&files), files, known: PerEngine::default() }
    }

    /// Has both public registries list these versions.
    pub fn publish(self, source: &str, versions: &[&str]) -> Self {
        let release = |version: &&str| Release::new(version.parse().unwrap(), Vec::new());
        let listing = Listing { releases: versions.iter().map(release).collect(), ..Listing::default() };
        for engine in Engine::ALL {
            self.known[engine]
                .answers
                .insert(source.parse::<Source>().unwrap().on(engine), Answer::Found(listing.clone()));
        }
        self
    }

    pub fn analyse(&self) -> Analysis<'_> {
        Analysis::new(Inputs { tree: &self.tree, known: &self.known })
    }

    pub fn model(&self) -> Model<'_> {
        static NONE: LazyLock<(Excludes, GivenVariables, HashMap<String, String>)> = LazyLock::new(Default::default);
        let (excludes, variables, environment) = &*NONE;
        let sources =
            Sources { fs: &self.files, excludes, libraries: excludes, test_dir: "tests", variables, environment };
        Model::new(&self.tree, sources)
    }

    /// The scene once `changes` are written.
    pub fn after(mut self, changes: &[Change]) -> Self {
        for change in changes {
            self.files.write(change.file.path(), &change.after);
        }
        Self { tree: load(&self.files), ..self }
    }

    pub fn read(&self, path: &str) -> String {
        String::from_utf8(self.files.read(Path::new(path)).unwrap()).unwrap()
    }

    pub fn module(&self, path: &str) -> ModuleId {
        self.tree.modules().find(|(_, module)| &*module.path == path).expect(path).0
    }
}

/// A module that requires one source, under the name of its type.
pub fn needs(source: &str, version: &str) -> String {
    let name = source.rsplit('/').next().unwrap();
    let version = if version.is_empty() { String::new() } else { format!(", version = \"{version}\"") };
    format!("terraform {{\n  required_providers {{\n    {name} = {{ source = \"{source}\"{version} }}\n  }}\n}}\n")
}

pub fn calls(source: &str) -> String {
    let name: String = source.chars().filter(char::is_ascii_alphanumeric).collect();
    format!("module \"m{name}\" {{\n  source = \"{source}\"\n}}\n")
}

pub fn uses(name: &str) -> String {
    format!("resource \"{name}_thing\" \"x\" {{}}\n")
}

/// `rule path:line` for each finding.
pub fn places(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(|finding| format!("{} {}", finding.rule.id(), finding.at.as_ref().unwrap())).collect()
}
