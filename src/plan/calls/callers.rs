//! Finds the arguments of each remote call, in a `module` block or in a Terragrunt unit.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use super::{
    arguments::CallArguments, compatibility::Reader, interface::Interface, module_blocks::ModuleBlocks, pin,
    remote_call::RemoteCall,
};
use crate::{
    model::{location::Location, module_source::ModuleSource},
    syntax::eval::Place,
    tree::{Module, ModuleId, RootId, SourceFile, Tree, Wiring},
};

/// Reads each caller once.
pub struct Callers<'a> {
    tree: &'a Tree,
    read: Reader<'a>,
    wirings: &'a BTreeMap<RootId, Wiring>,
    /// By the directory of a unit, the outputs that others read.
    outputs: HashMap<&'a Path, Vec<(String, Location)>>,
    calls: HashMap<ModuleId, Option<ModuleBlocks>>,
}

impl<'a> Callers<'a> {
    pub fn new(tree: &'a Tree, read: Reader<'a>, wirings: &'a BTreeMap<RootId, Wiring>) -> Self {
        let mut outputs = HashMap::<_, Vec<_>>::new();
        for read in wirings.values().flat_map(|wiring| &wiring.reads) {
            outputs.entry(read.unit.as_path()).or_default().push((read.output.clone(), location(tree, &read.place)));
        }
        Self { tree, read, wirings, outputs, calls: HashMap::new() }
    }

    pub fn arguments(&mut self, call: &RemoteCall) -> CallArguments {
        let module = &self.tree[call.caller];
        let Some(name) = call.name else { return self.of_unit(call, module) };
        if module.test_calls.iter().any(|in_test| in_test.at == *call.at) {
            return CallArguments::unknown("it is called from a test file");
        }
        let caller = self.calls.entry(call.caller).or_insert_with(|| ModuleBlocks::read(module, self.read));
        let is_git = matches!(call.request.source, ModuleSource::Git { .. });
        let arguments = caller.as_ref().and_then(|caller| caller.arguments(module, name, is_git));
        arguments.unwrap_or_else(|| CallArguments::unknown("a file of its caller cannot be read"))
    }

    fn of_unit(&self, call: &RemoteCall, module: &Module) -> CallArguments {
        let root = call.view.root;
        let (Some(wiring), Ok(mut files)) = (self.wirings.get(&root.id), (self.read)(module)) else {
            return CallArguments::unknown("a file of its unit cannot be read");
        };
        files.retain(SourceFile::is_in_module);
        let input = |(name, place): &(String, Option<Place>)| {
            (name.clone(), place.as_ref().map_or(call.at.clone(), |place| location(self.tree, place)))
        };
        CallArguments {
            pin: pin::of_unit(module),
            inputs: wiring.inputs.iter().map(input).collect(),
            has_unknown_inputs: wiring.has_unknown_inputs,
            outputs: self.outputs.get(root.dir.as_path()).cloned().unwrap_or_default(),
            today: Some(Interface::of(&files)),
        }
    }
}

fn location(tree: &Tree, place: &Place) -> Location {
    Location::new(&tree.shown(place.path()), place.region())
}
