//! What is read again for the model of the code: the inputs of roots, and test files.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use elsa::sync::FrozenMap;

use super::{
    variables,
    variables::{GivenVariables, Variables},
    walk,
    walk::Listing,
};
use crate::{
    model::edit::FileId,
    os::{file_system::FileSystem, paths},
    syntax::{
        config::Backend,
        eval::{Budget, Inputs, ModuleCode, VariableFile},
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
    /// Its variable files, its unit or the command line show how it is run.
    Unlikely,
    /// Nothing gives it a value, and it needs none.
    Possible,
    /// It needs a value that nothing gives, a variable file beside it has one, or its workspace is on a server.
    Likely,
}

pub struct RootInputs<'a> {
    sources: Sources<'a>,
    units: Reader<'a>,
    own_dirs: Vec<PathBuf>,
    /// For a directory of roots, the names that are set in the variable files there which belong to none of them.
    set_beside: FrozenMap<PathBuf, Box<HashSet<String>>>,
}

impl<'a> RootInputs<'a> {
    pub fn new(tree: &Tree, sources: Sources<'a>) -> Self {
        let own_dirs = tree.own_dirs();
        let units = Reader::new(sources.fs, sources.environment, &own_dirs);
        Self { sources, units, own_dirs, set_beside: FrozenMap::new() }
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
                // Unless the user says which file is passed with `-var-file`, any may be.
                let others =
                    if given.files.is_empty() { self.other_variable_files(&module.dir, 0) } else { Vec::new() };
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
        let is_on_server = matches!(&root.backend, Some(Backend::Remote(kind)) if kind == "cloud" || kind == "remote");
        let is_unset = |name: &&str| ways.iter().all(|way| !way.values.contains_key(*name));
        let is_set_beside = |name: &str| root.dir.parent().is_some_and(|dir| self.set_beside(dir).contains(name));
        if !matches!(root.runner, Runner::Engine) || !given.files.is_empty() {
            Overrides::Unlikely
        } else if !ways.iter().any(is_whole)
            || (is_on_server && given.values.is_empty())
            || code.variable_names().filter(is_unset).any(is_set_beside)
        {
            Overrides::Likely
        } else if ways.iter().all(|way| way.values.is_empty()) {
            Overrides::Possible
        } else {
            Overrides::Unlikely
        }
    }

    /// As in `envs/prod.tfvars` beside the root `terraform/`.
    fn set_beside(&self, dir: &Path) -> &HashSet<String> {
        self.set_beside.get(dir).unwrap_or_else(|| {
            let is_own = self.own_dirs.iter().any(|own| dir.starts_with(own));
            let paths = if is_own { self.other_variable_files(dir, 0) } else { Vec::new() };
            let files = paths.iter().filter_map(|path| variables::read_file(self.sources.fs, path));
            self.set_beside.insert(dir.to_owned(), Box::new(files.flat_map(VariableFile::into_names).collect()))
        })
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
