//! Evaluates the calls of a module that is held in memory.

use std::{path::Path, sync::Arc};

use crate::{
    os::memory::Memory,
    syntax::{
        eval::{Cause, File, Files, Input, Inputs, Instance, Instances, ModuleCode, Surroundings, Value},
        hcl::{node::Dialect, parsed::Parsed},
    },
};

pub fn code(dir: &str, files: &[(&str, &str)]) -> Arc<ModuleCode> {
    let read = |(name, text): &(&str, &str)| {
        let parsed = Parsed::new(text.as_bytes().into(), Dialect::of(name)).ok()?;
        Some((File::new(name, parsed.text.clone(), parsed.dialect), parsed))
    };
    let files: Vec<_> = files.iter().filter(|(name, _)| name.contains(".tf")).filter_map(read).collect();
    Arc::new(ModuleCode::new(0, Path::new(Memory::TOP).join(dir), files.iter().map(|(file, parsed)| (file, parsed))))
}

/// `input` is given for every variable.
pub fn with_root<T>(files: &[(&str, &str)], input: Option<Input>, ask: impl FnOnce(Instance) -> T) -> T {
    let memory = Memory::with(files);
    let top = Path::new(Memory::TOP);
    let readable = Files::new(&memory, &[top.into()]);
    let instances = Instances::new(Surroundings {
        root_dir: Some(top),
        workspace: Some("default"),
        files: Some(&readable),
        ..Surroundings::default()
    });
    ask(instances.add(code("", files), Arc::new(Inputs { others: input, ..Inputs::default() })))
}

/// An argument of a call.
pub fn argument(instance: Instance, call: &str, name: &str) -> Option<Value> {
    Some(instance.evaluate(instance.code().argument(&format!("module.{call}"), name)?, &[]))
}

/// The value of `expression` in a module that also has `files`.
pub fn value_with(files: &[(&str, &str)], expression: &str) -> Value {
    let call = format!("module \"m\" {{\n  x = {expression}\n}}\n");
    with_root(&[files, &[("call.tf", &call)]].concat(), None, |root| argument(root, "m", "x").expect(expression))
}

/// The value as JSON, or the cause and the text of the expression to blame.
pub fn json(expression: &str) -> Result<String, (Cause, String)> {
    let value = value_with(&[], &format!("jsonencode({expression})"));
    match value.unknown() {
        Some(blame) => Err((blame.cause, String::from_utf8_lossy(blame.place.bytes()).into_owned())),
        None => Ok(value.string().unwrap()),
    }
}
