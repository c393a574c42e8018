//! Finds where each remote call names its release, in a `module` block or in a Terragrunt unit.

use std::{collections::HashMap, sync::Arc};

use super::{
    compatibility::Reader,
    pin,
    pin::{NO_VERSION, Pin},
    remote_call::RemoteCall,
};
use crate::{
    meaning::index::Index,
    model::{edit::Span, module_source::ModuleSource},
    syntax::hcl::parsed::Parsed,
    tree::{Module, ModuleId, SourceFile, Tree},
};

/// Reads each caller once.
pub struct Pins<'a> {
    tree: &'a Tree,
    read: Reader<'a>,
    callers: HashMap<ModuleId, Option<ModuleBlocks>>,
}

struct ModuleBlocks {
    files: Vec<SourceFile>,
    /// By the name of a call and of its argument, the number of a file and the value there. Override files have won.
    arguments: HashMap<(String, &'static str), (usize, Span)>,
}

impl ModuleBlocks {
    fn read(module: &Module, read: Reader) -> Option<Self> {
        let files = read(module).ok()?;
        let parse = |file: &SourceFile| Parsed::new(file.text.as_slice().into(), file.dialect).ok().map(Arc::new);
        let parsed: Vec<_> = files.iter().map(parse).collect::<Option<_>>()?;
        let index = Index::of_calls(&parsed, files.partition_point(|file| !file.is_override));
        let mut arguments = HashMap::new();
        for (subject, part) in index.subjects.iter().flat_map(|it| it.parts.iter().map(move |part| (it, part))) {
            for name in ["source", "version"] {
                let value = part.body.get(name).map(|item| (part.number, item.node.value));
                arguments.extend(value.map(|value| ((subject.name.clone(), name), value)));
            }
        }
        Some(Self { files, arguments })
    }
}

impl<'a> Pins<'a> {
    pub fn new(tree: &'a Tree, read: Reader<'a>) -> Self {
        Self { tree, read, callers: HashMap::new() }
    }

    /// `Err` says why it cannot be changed.
    pub fn of(&mut self, call: &RemoteCall) -> Result<Pin, String> {
        let module = &self.tree[call.caller];
        let Some(name) = call.name else { return pin::of_unit(module) };
        if call.is_in_test() {
            return Err("it is called from a test file".to_owned());
        }
        let caller = self.callers.entry(call.caller).or_insert_with(|| ModuleBlocks::read(module, self.read));
        let caller = caller.as_ref().ok_or("a file of its caller cannot be read")?;
        let is_git = matches!(call.request.source, ModuleSource::Git { .. });
        let argument = (name.to_owned(), if is_git { "source" } else { "version" });
        let &(file, span) = caller.arguments.get(&argument).ok_or(NO_VERSION)?;
        pin::in_value(module, &caller.files[file], span, is_git)
    }
}
