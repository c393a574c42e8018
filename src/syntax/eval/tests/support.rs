//! Evaluates the calls of a module that is held in memory.

use std::path::Path;

use crate::{
    os::memory::Memory,
    syntax::{
        eval::{Budget, Cause, File, Files, Input, Instance, ModuleCode, Surroundings, Value},
        hcl::node::Dialect,
    },
};

pub fn code(files: &[(&str, &str)]) -> ModuleCode {
    let is_code = |(name, _): &&(&str, &str)| name.contains(".tf");
    ModuleCode::new(
        files.iter().filter(is_code).map(|(name, text)| File::new(name, text.as_bytes(), Dialect::of(name))),
    )
}

pub fn with_root<T>(
    files: &[(&str, &str)],
    inputs: &dyn Fn(&str) -> Option<Input>,
    ask: impl FnOnce(&Instance, Surroundings) -> T,
) -> T {
    let memory = Memory::with(files);
    let top = Path::new(Memory::TOP);
    let readable = Files::new(&memory, &[top.into()]);
    let budget = Budget::default();
    let surroundings = Surroundings {
        root_dir: top,
        module_dir: top,
        workspace: Some("default"),
        files: Some(&readable),
        budget: &budget,
    };
    ask(&Instance::new(&code(files), surroundings, inputs), surroundings)
}

/// The value of `expression` in a module that also has `files`.
pub fn value_with(files: &[(&str, &str)], expression: &str) -> Value {
    let call = format!("module \"m\" {{\n  x = {expression}\n}}\n");
    with_root(&[files, &[("call.tf", &call)]].concat(), &|_| None, |root, _| match root.argument("m", "x") {
        Some(Input::Value(evaluated)) => evaluated.value,
        _ => panic!("the scanner refused the expression"),
    })
}

/// The value as JSON, or the cause and the text of the expression to blame.
pub fn json(expression: &str) -> Result<String, (Cause, String)> {
    let value = value_with(&[], &format!("jsonencode({expression})"));
    match value.unknown() {
        Some(blame) => Err((blame.cause, String::from_utf8_lossy(blame.place.bytes()).into_owned())),
        None => Ok(value.string().unwrap()),
    }
}
