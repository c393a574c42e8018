//! The values that a unit gives to the variables of its module: its `inputs`, and its `extra_arguments`.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use memchr::memmem;

use super::{
    file_cache::{FileCache, FileError},
    layout::Layout,
    session::{FrameId, Session},
};
use crate::syntax::{
    eval::{Budget, Cause, Expression, Fault, Marks, Place, Term, Value},
    hcl::{blocks::Body, parsed::Parsed},
};

pub struct UnitInputs {
    /// An object or null, or else unknown.
    pub inputs: Value,
    /// `TF_VAR_NAME` in `env_vars`, by NAME.
    pub environment: HashMap<String, Value>,
    /// In the order of the engine's command line, where a later one wins.
    pub options: Vec<VariableOption>,
}

pub enum VariableOption {
    /// `-var-file`. A relative path counts from where the engine runs.
    File { path: PathBuf, is_optional: bool },
    /// `-var NAME=TEXT`.
    Text(String, String),
    /// It may be either.
    Unknown,
}

impl UnitInputs {
    /// For a unit of which only the place of its `inputs` is known.
    pub fn unevaluated(place: &Place) -> Self {
        Self::of(Fault::new(Cause::Unsupported, "Terragrunt's `inputs` may set the variable").at(place).into())
    }

    fn of(inputs: Value) -> Self {
        Self { inputs, environment: HashMap::new(), options: Vec::new() }
    }

    pub(super) fn read(
        file: &Path,
        file_cache: &FileCache,
        layout: &Layout,
        budget: &Budget,
    ) -> Result<Self, FileError> {
        let session = Session::new(file_cache, layout, budget, file.parent().unwrap_or(file));
        let id = session.start(file)?;
        let layers: Vec<_> = session.layers(id).flatten().map(|layer| layer.id).collect();
        let inputs = match session.export(id, "inputs") {
            Ok(Some(Term::Value(inputs))) => inputs,
            Ok(_) => Value::NULL,
            Err(fault) => fault.at(&Place::of_path(file)).into(),
        };

        // A literal anywhere else may also be part of a state's key or of generated code, so no fix may change it.
        let frames = || layers.iter().map(|&id| session.frame(id));
        let written: Vec<_> = frames().filter_map(|frame| frame.argument("inputs")).map(Expression::place).collect();
        let is_read_back = frames().any(|frame| memmem::find(frame.config.file.text(), b".inputs").is_some());
        let is_in_inputs = |place: &Place| {
            let holds =
                |all: &Place| all.path() == place.path() && (all.span.start..all.span.end).contains(&place.span.start);
            !is_read_back && written.iter().any(holds)
        };
        let mut unit = Self::of(inputs.keeping_origins(&is_in_inputs).marked(Marks::PRIVATE));

        // A block replaces one of the same name in a file that is included.
        let parse = |id: &FrameId| {
            let file = &session.frame(*id).config.file;
            memmem::find(file.text(), b"extra_arguments")?;
            Some((*id, Parsed::new(file.text().into(), file.dialect()).ok()?))
        };
        let parsed: Vec<_> = layers.iter().rev().filter_map(parse).collect();
        let mut blocks: Vec<(&[String], FrameId, &Body)> = Vec::new();
        for (id, file) in &parsed {
            let settings = file.items.iter().filter(|item| item.name == "terraform").flat_map(|item| &item.bodies);
            for item in settings.flat_map(|body| body.named("extra_arguments")) {
                blocks.retain(|(labels, ..)| *labels != item.labels);
                match item.bodies.first().filter(|_| !file.is_json()) {
                    Some(body) => blocks.push((&item.labels, *id, body)),
                    None => unit.options.push(VariableOption::Unknown),
                }
            }
        }
        for (_, id, body) in blocks {
            unit.add_extra_arguments(&session, id, body);
        }
        Ok(unit)
    }

    fn add_extra_arguments(&mut self, session: &Session, id: FrameId, block: &Body) {
        let file = &session.frame(id).config.file;
        let argument = |name| {
            let value = session.evaluate(id, &Expression::new(file, block.get(name)?.node.value));
            (!value.is_null()).then_some(value)
        };
        // `None` stands for any number of unknown words.
        let words = |name| match argument(name).as_ref().map(Value::items) {
            Some(Ok(items)) => items.iter().map(|item| item.string().ok()).collect(),
            Some(Err(_)) => vec![None],
            None => Vec::new(),
        };
        if !words("commands").iter().any(|command| command.as_deref().is_none_or(|command| command == "plan")) {
            return;
        }
        let mut arguments = words("arguments").into_iter();
        while let Some(word) = arguments.next() {
            let Some(word) = word else {
                self.options.push(VariableOption::Unknown);
                continue;
            };
            let (option, value) = word.split_once('=').map_or((&*word, None), |(option, value)| (option, Some(value)));
            let option = option.trim_start_matches('-');
            if option == "var" || option == "var-file" {
                let value = value.map(String::from).or_else(|| arguments.next().flatten());
                self.options.push(match (option, value.as_deref().map(|value| (value, value.split_once('=')))) {
                    ("var-file", Some((path, _))) => VariableOption::File { path: path.into(), is_optional: false },
                    (_, Some((_, Some((name, text))))) => VariableOption::Text(name.to_owned(), text.to_owned()),
                    _ => VariableOption::Unknown,
                });
            }
        }
        for (name, is_optional) in [("required_var_files", false), ("optional_var_files", true)] {
            let option = |path: String| VariableOption::File { path: path.into(), is_optional };
            self.options.extend(words(name).into_iter().map(|path| path.map_or(VariableOption::Unknown, option)));
        }
        let environment = argument("env_vars");
        for (name, value) in environment.iter().filter_map(Value::as_object).flat_map(|object| &object.entries) {
            self.environment.extend(name.strip_prefix("TF_VAR_").map(|name| (name.to_owned(), value.clone())));
        }
    }
}
