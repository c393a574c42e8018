//! What is read again for the model of the code: the inputs of roots, and test files.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::{
    variable_search::VariableFileSearch,
    variables,
    variables::{GivenVariables, Variables},
    walk,
    walk::Listing,
};
use crate::{
    model::edit::FileId,
    os::{file_system::FileSystem, paths},
    syntax::{
        eval::{Budget, Cause, Fault, Input, Inputs, ModuleCode, Place},
        hcl::node::Dialect,
    },
    tree::{
        excludes::Excludes,
        file::{Layer, Link, SourceFile},
        module::Module,
        origin::Origin,
        root::{Root, Runner},
        units::{Environment, Reader},
        whole::Tree,
    },
};

/// How far below a root variable files are looked for, as in `env/prod/eu.tfvars`.
const MAX_DEPTH: usize = 2;

/// Where a tree was read from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub fs: &'a dyn FileSystem,
    pub excludes: &'a Excludes,
    pub libraries: &'a Excludes,
    pub test_dir: &'a str,
    pub variables: &'a GivenVariables,
    pub environment: &'a Environment,
}

/// Whether a root may be run with values that were not read, in the place of its defaults.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overrides {
    /// Its variable files or its unit show how it is run.
    Unlikely,
    /// It has no variable file, and needs none.
    Possible,
    /// It lacks a value that it needs, a file that was not tried sets one of its variables, or it runs on a server.
    Likely,
}

pub struct RootInputs<'a> {
    sources: Sources<'a>,
    units: Reader<'a>,
    /// If set, a root is also run with each file found that fits it, and with all its own variable files.
    pub search: Option<&'a VariableFileSearch<'a>>,
}

impl<'a> RootInputs<'a> {
    pub fn new(tree: &Tree, sources: Sources<'a>) -> Self {
        Self { sources, units: Reader::new(sources.fs, sources.environment, &tree.own_dirs()), search: None }
    }

    /// What `root` may give the variables of `module`, which it runs at its top. There is one set for each way to run it.
    pub fn read(&self, root: &Root, module: &Module, code: &ModuleCode) -> Vec<Inputs> {
        let Sources { fs, variables: given, .. } = self.sources;
        let budget = Budget::default();
        match &root.runner {
            _ if code.variable_names().next().is_none() => vec![Inputs::default()],
            Runner::Stacks => vec![Inputs::any()],
            Runner::Engine => {
                let variables = Variables::read(&[&module.dir], None, given, fs);
                let others = match self.search {
                    Some(search) => {
                        let named = given.files.iter().map(|file| module.dir.join(file)).collect();
                        [named, self.other_variable_files(&module.dir, 0), search.fitting(&module.dir, code)].concat()
                    }
                    // Unless the user says which file is passed with `-var-file`, any may be.
                    None if given.files.is_empty() => self.other_variable_files(&module.dir, 0),
                    None => Vec::new(),
                };
                let with_other = |path: &PathBuf| variables.inputs_with(path, fs, code, &budget);
                [variables.inputs(code, &budget)].into_iter().chain(others.iter().filter_map(with_other)).collect()
            }
            Runner::Terragrunt(run) => {
                let dir = root.template.as_ref().map_or(&root.dir, |(dir, _)| dir);
                let file = self.units.unit_file(&root.dir, &run.layout);
                let unit = file.and_then(|file| self.units.inputs(&file, &run.layout).ok());
                let Some(unit) = unit else { return vec![Inputs::any()] };
                vec![Variables::read(&[&module.dir, dir], Some(unit), given, fs).inputs(code, &budget)]
            }
        }
    }

    /// `ways` is what `read` gives for it.
    pub fn overrides(&self, root: &Root, code: &ModuleCode, ways: &[Inputs]) -> Overrides {
        let given = self.sources.variables;
        let is_whole = |way: &Inputs| code.variable_names().all(|it| !code.requires(it) || way.values.contains_key(it));
        let is_on_server = matches!(root.remote_backend(), Some("cloud" | "remote"));
        let is_set_elsewhere = || self.search.is_some_and(|search| search.set_any(&root.dir, &unset(code, ways)));
        // The command line and the environment give text.
        let has_file = ways.iter().flat_map(|way| way.values.values()).any(|input| input.value().is_some());
        if !matches!(root.runner, Runner::Engine) || !given.files.is_empty() {
            Overrides::Unlikely
        } else if !ways.iter().any(is_whole) || is_on_server || is_set_elsewhere() {
            Overrides::Likely
        } else if has_file {
            Overrides::Unlikely
        } else {
            Overrides::Possible
        }
    }

    /// Puts an unknown value in the place of each default that none of `ways` replaces, unless overrides are unlikely.
    pub fn override_defaults(&self, root: &Root, code: &ModuleCode, ways: &mut [Inputs]) {
        if self.overrides(root, code, ways) == Overrides::Unlikely {
            return;
        }
        let unknown = Fault::new(Cause::Unset, "its default may be overridden").at(&Place::of_path(&code.dir));
        for name in unset(code, ways).into_iter().filter(|name| !code.requires(name)) {
            for way in &mut *ways {
                way.values.insert(name.to_owned(), Input::Value(unknown.clone().into()));
            }
        }
    }

    /// Those that the engine does not load by itself: in a root's directory, and in those below that hold no code.
    fn other_variable_files(&self, dir: &Path, depth: usize) -> Vec<PathBuf> {
        let Sources { fs, excludes, test_dir, .. } = self.sources;
        let children = fs.children(dir);
        let is_code = |name: &str| walk::is_config(name) || name.starts_with("terragrunt.");
        if depth > 0 && children.iter().any(|(name, _)| is_code(name)) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for (name, path) in children.into_iter().filter(|(name, _)| !name.starts_with('.') && name != test_dir) {
            if name.ends_with(".tfvars") || name.ends_with(".tfvars.json") {
                let is_loaded = depth == 0 && variables::is_loaded_by_itself(&name);
                found.extend((!is_loaded && !excludes.covers(&path, false)).then_some(path));
            } else if depth < MAX_DEPTH && !is_code(&name) && fs.is_dir(&path) && !fs.is_link(&path) {
                found.extend(self.other_variable_files(&path, depth + 1));
            }
        }
        found
    }
}

/// The variables that none of `ways` sets.
fn unset<'c>(code: &'c ModuleCode, ways: &[Inputs]) -> HashSet<&'c str> {
    code.variable_names().filter(|name| ways.iter().all(|way| !way.values.contains_key(*name))).collect()
}

/// The test files of the user's own module, without their `config`. One that cannot be read is left out: the tree has a
/// finding for it.
pub fn read_tests(tree: &Tree, module: &Module, sources: Sources) -> Vec<SourceFile> {
    let Sources { fs, excludes, test_dir, .. } = sources;
    let listing = (!module.origin.is_remote()).then(|| Listing::read(fs, module.dir.clone()).ok()).flatten();
    let read = |name: String| {
        let full = module.dir.join(&name);
        let real = fs.real(&full).ok()?;
        let origin = match module.origin {
            _ if excludes.covers(&full, false) => Origin::Excluded,
            Origin::Own if !tree.is_inside(&real) => Origin::Outside,
            origin => origin,
        };
        Some(SourceFile {
            id: FileId::new(&real),
            path: paths::shown_in(&module.path, &name),
            link: (real != full)
                .then(|| Link { shown: tree.shown(&real), leaves_scope: !real.starts_with(&module.dir) }),
            origin,
            layer: Layer::Module,
            dialect: Dialect::of(&name),
            is_override: false,
            text: fs.read(&real).ok()?,
            config: Default::default(),
            name,
        })
    };
    listing.iter().flat_map(|listing| walk::test_names(fs, listing, test_dir, module.engine)).filter_map(read).collect()
}

/// A file that belongs to no module, without its `config`. `real` has no links in it.
pub fn read_other_file(tree: &Tree, real: &Path, sources: Sources) -> Option<SourceFile> {
    let name = real.file_name()?.to_string_lossy().into_owned();
    let is_downloaded = real.components().any(|part| part.as_os_str() == ".terraform");
    let origin = match tree.is_inside(real) {
        false => Origin::Outside,
        true if is_downloaded => Origin::Downloaded,
        true if sources.excludes.covers(real, false) => Origin::Excluded,
        true => Origin::Own,
    };
    Some(SourceFile {
        id: FileId::new(real),
        path: tree.shown(real),
        link: None,
        origin,
        layer: Layer::Module,
        dialect: Dialect::of(&name),
        is_override: false,
        text: sources.fs.read(real).ok()?,
        config: Default::default(),
        name,
    })
}
