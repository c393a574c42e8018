//! What is read again for the model of the code: the inputs of roots, and test files.

use super::{
    variables::{GivenVariables, Variables},
    walk,
    walk::Listing,
};
use crate::{
    model::edit::FileId,
    os::{file_system::FileSystem, paths},
    syntax::{
        eval::{Budget, Inputs, ModuleCode},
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

pub struct RootInputs<'a> {
    sources: Sources<'a>,
    units: Reader<'a>,
}

impl<'a> RootInputs<'a> {
    pub fn new(tree: &Tree, sources: Sources<'a>) -> Self {
        Self { sources, units: Reader::new(sources.fs, sources.environment, &tree.own_dirs()) }
    }

    /// What `root` gives the variables of `module`, which it runs at its top.
    pub fn read(&self, root: &Root, module: &Module, code: &ModuleCode) -> Inputs {
        let Sources { fs, variables, .. } = self.sources;
        let budget = Budget::default();
        match &root.runner {
            _ if code.variable_names().next().is_none() => Inputs::default(),
            Runner::Engine => Variables::read(&[&module.dir], None, variables, fs).inputs(code, &budget),
            Runner::Stacks => Inputs::any(),
            Runner::Terragrunt(run) => {
                let dir = root.template.as_ref().map_or(&root.dir, |(dir, _)| dir);
                let file = self.units.unit_file(&root.dir, &run.layout);
                let unit = file.and_then(|file| self.units.inputs(&file, &run.layout).ok());
                let Some(unit) = unit else { return Inputs::any() };
                Variables::read(&[&module.dir, dir], Some(unit), variables, fs).inputs(code, &budget)
            }
        }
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
