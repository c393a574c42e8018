//! What all units share: the files, each read and outlined once, and the environment.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use elsa::sync::FrozenMap;

use super::hook_effects::HookEffects;
use crate::{
    os::file_system::{FileSystem, Kind},
    syntax::{
        error::SyntaxError,
        eval::{Blame, Body, Budget, Fault, File, Files, Schema, Text, VariableFile, to_json},
        hcl::node::Dialect,
    },
};

/// In the order in which Terragrunt looks for them.
pub const UNIT_FILES: [&str; 2] = ["terragrunt.hcl.json", "terragrunt.hcl"];
pub const STACK_FILE: &str = "terragrunt.stack.hcl";
pub const AUTOINCLUDE_FILE: &str = "terragrunt.autoinclude.hcl";
pub const STACK_AUTOINCLUDE_FILE: &str = "terragrunt.autoinclude.stack.hcl";
pub const VALUES_FILE: &str = "terragrunt.values.hcl";

/// Outlining a byte takes as much time and memory as making this many.
const OUTLINE_COST: usize = 16;

const SCHEMA: &Schema = &[
    ("locals", 0),
    ("terraform", 0),
    ("remote_state", 0),
    ("include", 1),
    ("generate", 1),
    ("feature", 1),
    ("dependency", 1),
    ("unit", 1),
    ("stack", 1),
    ("autoinclude", 0),
];

pub type Environment = HashMap<String, String>;

/// One of Terragrunt's own variables. An empty one counts as unset.
pub fn variable<'e>(environment: &'e Environment, name: &str) -> Option<&'e str> {
    environment.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

/// A value, or the expression to blame for not knowing it.
pub type Known<T> = Result<T, Arc<Blame>>;

/// A configuration file that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileError {
    pub path: PathBuf,
    pub error: SyntaxError,
}

pub struct Config {
    pub file: Arc<File>,
    pub body: Body,
    pub hook_effects: HookEffects,
}

pub struct FileCache<'a> {
    pub disk: &'a dyn FileSystem,
    pub environment: &'a Environment,
    pub files: Files<'a>,
    within: Vec<PathBuf>,
    kinds: FrozenMap<PathBuf, Box<Option<Kind>>>,
    configs: FrozenMap<PathBuf, Box<OnceLock<Result<Config, FileError>>>>,
    variable_files: FrozenMap<PathBuf, Box<Text>>,
}

impl<'a> FileCache<'a> {
    pub fn new(disk: &'a dyn FileSystem, environment: &'a Environment, within: &[PathBuf]) -> Self {
        let files = Files::new(disk, within);
        let within = within.iter().filter_map(|dir| disk.real(dir).ok()).collect();
        Self {
            disk,
            environment,
            files,
            within,
            kinds: FrozenMap::new(),
            configs: FrozenMap::new(),
            variable_files: FrozenMap::new(),
        }
    }

    /// `None` if nothing is there.
    pub fn kind(&self, path: &Path) -> Option<Kind> {
        *self.kinds.get(path).unwrap_or_else(|| self.kinds.insert(path.into(), Box::new(self.disk.kind(path).ok())))
    }

    pub fn config(&self, path: &Path) -> Result<&Config, &FileError> {
        let slot = self.configs.get(path).unwrap_or_else(|| self.configs.insert(path.into(), Box::default()));
        slot.get_or_init(|| self.parse(path).map_err(|error| FileError { path: path.into(), error })).as_ref()
    }

    pub fn variables_as_json(&self, path: &Path, budget: &Budget) -> Result<Text, Fault> {
        let file = self.files.file(path, budget)?;
        if let Some(json) = self.variable_files.get(file.path()) {
            return Ok(json.clone());
        }
        budget.spend(file.text().len() * OUTLINE_COST)?;
        let variables =
            VariableFile::parse(file).map_err(|_| Fault::invalid("the file is not a valid variable file"))?;
        let json = to_json(variables.values(budget)?.known()?, budget)?;
        Ok(self.variable_files.insert(file.path().into(), Box::new(json)).clone())
    }

    fn parse(&self, path: &Path) -> Result<Config, SyntaxError> {
        let (real, text) = self.read(path).map_err(SyntaxError::whole)?;
        let file = File::new(real, text, Dialect::of(&path.to_string_lossy()));
        Ok(Config { body: Body::parse(&file, SCHEMA)?, hook_effects: HookEffects::of(&file), file })
    }

    fn read(&self, path: &Path) -> io::Result<(PathBuf, Vec<u8>)> {
        let real = self.disk.real(path)?;
        // A parent's configuration may lie above everything that was asked for.
        let is_hcl = [".hcl", ".hcl.json"].iter().any(|ending| real.to_string_lossy().ends_with(ending));
        if !is_hcl && !self.within.iter().any(|dir| real.starts_with(dir)) {
            return Err(io::Error::other("it lies outside the repository"));
        }
        if self.kind(path) != Some(Kind::File) {
            return Err(io::Error::other("it is not a regular file"));
        }
        self.disk.read(&real).map(|text| (real, text))
    }
}
