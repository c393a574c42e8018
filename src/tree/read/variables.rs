//! The values that a root's variables have before `init`, and the code that a computed source is evaluated in.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{module::ReadModule, walk, walk::Listing};
use crate::{
    os::file_system::FileSystem,
    syntax::{
        eval::{Budget, Cause, Evaluated, Fault, File, Input, ModuleCode, Place, Value, VariableFile},
        hcl::node::Dialect,
    },
    tree::module::Module,
};

/// What the user gives for the variables of every root.
#[derive(Clone, Default)]
pub struct GivenVariables {
    /// `TF_VAR_NAME`, by NAME.
    pub environment: HashMap<String, String>,
    /// Each is absolute, or else is looked for in every root.
    pub files: Vec<PathBuf>,
    /// These win over all else.
    pub values: HashMap<String, String>,
}

pub struct Variables<'a> {
    given: &'a GivenVariables,
    /// A later one wins. One that cannot be read is there by its name.
    files: Vec<Result<VariableFile, Arc<str>>>,
    /// A unit's `inputs`, which win only over the defaults.
    inputs: Option<Place>,
}

fn open(fs: &dyn FileSystem, path: &Path) -> Option<Arc<File>> {
    let text = fs.is_file(path).then(|| fs.read(path).ok())??;
    Some(File::new(path, text, Dialect::of(&path.to_string_lossy())))
}

impl<'a> Variables<'a> {
    pub fn of_root(root: &ReadModule, given: &'a GivenVariables, fs: &dyn FileSystem) -> Self {
        let is_automatic = |name: &str| name.ends_with(".auto.tfvars") || name.ends_with(".auto.tfvars.json");
        let dirs = || [&root.reading.module.dir].into_iter().chain(root.unit.as_ref().map(|unit| &unit.own.dir));
        let mut paths = Vec::new();
        for dir in dirs() {
            paths.extend([dir.join("terraform.tfvars"), dir.join("terraform.tfvars.json")]);
            paths.extend(fs.children(dir).into_iter().filter(|(name, _)| is_automatic(name)).map(|(_, path)| path));
        }
        paths.retain(|path| fs.is_file(path));
        let given_file = |file: &PathBuf| dirs().map(|dir| dir.join(file)).rfind(|path| fs.is_file(path));
        paths.extend(
            given.files.iter().map(|file| given_file(file).unwrap_or_else(|| root.reading.module.dir.join(file))),
        );
        let read = |path: &PathBuf| {
            let file = open(fs, path).and_then(|file| VariableFile::parse(&file).ok());
            file.ok_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().into())
        };
        Self {
            given,
            files: paths.iter().map(read).collect(),
            inputs: root.unit.as_ref().and_then(|unit| unit.inputs.clone()),
        }
    }

    pub fn input(&self, name: &str, budget: &Budget) -> Option<Input> {
        let text = |values: &HashMap<String, String>| values.get(name).cloned().map(Input::Text);
        let in_file = |file: &Result<VariableFile, Arc<str>>| match file {
            Ok(file) => file.input(name, budget),
            Err(unreadable) => Some(Input::Unreadable(unreadable.clone())),
        };
        text(&self.given.values)
            .or_else(|| self.files.iter().rev().find_map(in_file))
            .or_else(|| text(&self.given.environment))
            .or_else(|| {
                let fault = Fault::new(Cause::Unsupported, format!("Terragrunt's `inputs` may set `var.{name}`"));
                let value = Value::Unknown(fault.at(self.inputs.as_ref()?));
                Some(Input::Value(Evaluated { value, is_sensitive: false }))
            })
    }
}

/// Reads a module's files again, since few modules need this and the tree does not keep them.
pub fn code_of(module: &Module, fs: &dyn FileSystem) -> ModuleCode {
    if let Some(unit) = &module.unit {
        let on_disk = unit.files.iter().filter_map(|file| Some((file.is_override, open(fs, file.id.path())?)));
        let generated = module.text.files.iter().filter(|file| file.generation().is_some());
        let generated = generated.map(|file| (file.is_override, File::new(file.id.path(), &*file.text, file.dialect)));
        let mut files: Vec<_> = on_disk.chain(generated).collect();
        files.sort_by_key(|(is_override, _)| *is_override);
        return ModuleCode::new(files.into_iter().map(|(_, file)| file));
    }
    let listing = Listing::read(fs, module.dir.clone());
    let mut names: Vec<_> =
        listing.iter().flat_map(|listing| listing.files_for(module.engine)).map(|file| &file.name).collect();
    names.sort_by_key(|name| walk::is_override(name));
    ModuleCode::new(names.into_iter().filter_map(|name| open(fs, &module.dir.join(name))))
}
