//! The values that a root's variables have before `init`, and the code that a computed source is evaluated in.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{module::ReadModule, walk, walk::Listing};
use crate::{
    os::file_system::FileSystem,
    syntax::{
        eval::{Budget, File, Input, Inputs, Marks, ModuleCode, VariableFile},
        hcl::{node::Dialect, parsed::Parsed},
    },
    tree::{
        module::Module,
        units::{UnitInputs, VariableOption},
    },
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
    /// A later one wins, and all win over the environment.
    layers: Vec<Layer>,
    unit: Option<UnitInputs>,
}

enum Layer {
    File(VariableFile),
    /// `-var NAME=TEXT`.
    Text(String, String),
    /// What may set any variable, by its name.
    Unreadable(Arc<str>),
}

fn open(fs: &dyn FileSystem, path: &Path) -> Option<Arc<File>> {
    let real = fs.real(path).ok().filter(|real| fs.is_file(real))?;
    Some(File::new(&real, fs.read(&real).ok()?, Dialect::of(&path.to_string_lossy())))
}

/// `None` if it is missing or does not parse.
pub fn read_file(fs: &dyn FileSystem, path: &Path) -> Option<VariableFile> {
    VariableFile::parse(&open(fs, path)?).ok()
}

/// Whether the engine loads a root's file of this name without `-var-file`.
pub fn is_loaded_by_itself(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    native == "terraform.tfvars" || native.ends_with(".auto.tfvars")
}

impl<'a> Variables<'a> {
    pub fn of_root(root: &ReadModule, given: &'a GivenVariables, fs: &dyn FileSystem) -> Self {
        let dirs: Vec<_> =
            [&root.reading.module.dir].into_iter().chain(root.unit.as_ref().map(|unit| &unit.own.dir)).collect();
        let unit = root.unit.as_ref().and_then(|unit| unit.inputs.as_ref()).map(UnitInputs::unevaluated);
        Self::read(&dirs, unit, given, fs)
    }

    /// The engine runs where the files of `dirs` are laid over each other, as a unit's are over those of its module.
    pub fn read(dirs: &[&PathBuf], unit: Option<UnitInputs>, given: &'a GivenVariables, fs: &dyn FileSystem) -> Self {
        let find = |file: &Path| dirs.iter().map(|dir| dir.join(file)).rfind(|path| fs.is_file(path));
        let read = |file: &Path| {
            let parsed = find(file).and_then(|path| read_file(fs, &path));
            parsed.map_or_else(
                || Layer::Unreadable(file.file_name().unwrap_or_default().to_string_lossy().into()),
                Layer::File,
            )
        };
        let names =
            dirs.iter().flat_map(|dir| fs.children(dir)).map(|(name, _)| name).filter(|name| is_loaded_by_itself(name));
        let names: BTreeSet<_> = names.map(|name| (name.contains(".auto."), name)).collect();
        let paths = names.iter().map(|(_, name)| Path::new(name));
        let mut layers: Vec<_> = paths.filter(|path| find(path).is_some()).map(read).collect();
        for option in unit.iter().flat_map(|unit| &unit.options) {
            layers.push(match option {
                VariableOption::File { path, is_optional: true } if find(path).is_none() => continue,
                VariableOption::File { path, .. } => read(path),
                VariableOption::Text(name, text) => Layer::Text(name.clone(), text.clone()),
                VariableOption::Unknown => Layer::Unreadable("a file in `extra_arguments`".into()),
            });
        }
        layers.extend(given.files.iter().map(|file| read(file)));
        Self { given, layers, unit }
    }

    pub fn inputs(&self, code: &ModuleCode, budget: &Budget) -> Inputs {
        let values = code.variable_names().filter_map(|name| Some((name.to_owned(), self.input(name, budget)?)));
        Inputs { values: values.collect(), others: None }
    }

    /// The inputs if `path` is passed too. `None` if it sets none of the variables.
    pub fn inputs_with(&self, path: &Path, fs: &dyn FileSystem, code: &ModuleCode, budget: &Budget) -> Option<Inputs> {
        let file = read_file(fs, path);
        let input = |name: &str| match &file {
            Some(file) => file.input(name, budget),
            None => Some(Input::Unreadable(path.file_name()?.to_string_lossy().into())),
        };
        let names = code.variable_names().filter(|name| !self.given.values.contains_key(*name));
        let set: Vec<_> = names.filter_map(|name| Some((name.to_owned(), input(name)?))).collect();
        let mut inputs = (!set.is_empty()).then(|| self.inputs(code, budget))?;
        inputs.values.extend(set);
        Some(inputs)
    }

    fn input(&self, name: &str, budget: &Budget) -> Option<Input> {
        let text = |values: &HashMap<String, String>| values.get(name).cloned().map(Input::Text);
        let in_layer = |layer: &Layer| match layer {
            Layer::File(file) => file.input(name, budget),
            Layer::Text(set, text) => (set == name).then(|| Input::Text(text.clone())),
            Layer::Unreadable(what) => Some(Input::Unreadable(what.clone())),
        };
        let in_unit_environment = || {
            let value = self.unit.as_ref()?.environment.get(name)?;
            Some(value.string().map_or_else(|_| Input::Value(value.clone().marked(Marks::PRIVATE)), Input::Text))
        };
        // Terragrunt passes no null.
        let in_inputs =
            || self.unit.as_ref()?.inputs.attribute(name).ok()?.filter(|value| !value.is_null()).map(Input::Value);
        text(&self.given.values)
            .or_else(|| self.layers.iter().rev().find_map(in_layer))
            .or_else(in_unit_environment)
            .or_else(|| text(&self.given.environment))
            .or_else(in_inputs)
    }
}

/// Reads a module's files again, since few modules need this and the tree does not keep them.
pub fn code_of(module: &Module, fs: &dyn FileSystem) -> ModuleCode {
    // The tree has a finding for a file that does not parse.
    let code = |files: Vec<Arc<File>>| {
        let parsed: Vec<_> = files
            .iter()
            .filter_map(|file| Some((file, Parsed::new(file.text().into(), file.dialect()).ok()?)))
            .collect();
        ModuleCode::new(0, module.dir.clone(), parsed.iter().map(|(file, parsed)| (*file, parsed)))
    };
    if let Some(unit) = &module.unit {
        let on_disk = unit.files.iter().filter_map(|file| Some((file.is_override, open(fs, file.id.path())?)));
        let generated = module.text.files.iter().filter(|file| file.generation().is_some());
        let generated = generated.map(|file| (file.is_override, File::new(file.id.path(), &*file.text, file.dialect)));
        let mut files: Vec<_> = on_disk.chain(generated).collect();
        files.sort_by_key(|(is_override, _)| *is_override);
        return code(files.into_iter().map(|(_, file)| file).collect());
    }
    let listing = Listing::read(fs, module.dir.clone());
    let mut names: Vec<_> =
        listing.iter().flat_map(|listing| listing.files_for(module.engine)).map(|file| &file.name).collect();
    names.sort_by_key(|name| walk::is_override(name));
    code(names.into_iter().filter_map(|name| open(fs, &module.dir.join(name))).collect())
}
