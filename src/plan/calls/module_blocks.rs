//! The `module` blocks of one module, and the references to their outputs.

use std::{collections::HashMap, sync::Arc};

use super::{arguments::CallArguments, compatibility::Reader, pin, pin::NO_VERSION};
use crate::{
    meaning::{Values, index::Index, references},
    model::{edit::Span, location::Location},
    syntax::hcl::{layout::Lines, parsed::Parsed},
    tree::{Module, SourceFile},
};

/// What a `module` block takes for itself.
const META_ARGUMENTS: [&str; 7] = ["source", "version", "providers", "count", "for_each", "depends_on", "lifecycle"];

pub struct ModuleBlocks {
    files: Vec<SourceFile>,
    calls: HashMap<String, MergedBlock>,
}

/// One call, with its override files merged in.
#[derive(Default)]
struct MergedBlock {
    /// The number of a file, and a value in it.
    source: Option<(usize, Span)>,
    version: Option<(usize, Span)>,
    inputs: Vec<(String, Location)>,
    outputs: Vec<(String, Location)>,
}

impl ModuleBlocks {
    pub fn read(module: &Module, read: Reader) -> Option<Self> {
        let files = read(module).ok()?;
        let parse = |file: &SourceFile| Parsed::new(file.text.as_slice().into(), file.dialect).ok().map(Arc::new);
        let parsed: Vec<_> = files.iter().map(parse).collect::<Option<_>>()?;
        let index = Index::of_calls(&parsed, files.partition_point(|file| !file.is_override));
        let mut lines: Vec<_> = files.iter().map(|file| Lines::new(&file.text)).collect();
        let mut place = |file: usize, span: Span| files[file].at(lines[file].region(span));

        let mut calls = HashMap::<_, MergedBlock>::new();
        for (subject, part) in index.subjects.iter().flat_map(|it| it.parts.iter().map(move |part| (it, part))) {
            let call = calls.entry(subject.name.clone()).or_default();
            for item in part.body.items.iter().filter(|item| item.has_value()) {
                match item.name.as_str() {
                    "source" => call.source = Some((part.number, item.node.value)),
                    "version" => call.version = Some((part.number, item.node.value)),
                    name if META_ARGUMENTS.contains(&name) => {}
                    name => call.inputs.push((name.to_owned(), place(part.number, item.key))),
                }
            }
        }
        for mention in
            references::find(&index, &Values::alone(&parsed)).mentions.iter().filter(|it| it.outer.is_empty())
        {
            let output = (mention.hops[0].name.clone(), place(mention.file, mention.hops[0].key));
            calls.entry(mention.resource.name.clone()).or_default().outputs.push(output);
        }
        Some(Self { files, calls })
    }

    pub fn arguments(&self, module: &Module, name: &str, is_git: bool) -> Option<CallArguments> {
        let MergedBlock { source, version, inputs, outputs } = self.calls.get(name)?;
        let pin = if is_git { source } else { version };
        let pin = pin
            .ok_or(NO_VERSION.to_owned())
            .and_then(|(file, span)| pin::in_value(module, &self.files[file], span, is_git));
        Some(CallArguments {
            pin,
            inputs: inputs.clone(),
            has_unknown_inputs: false,
            outputs: outputs.clone(),
            today: None,
        })
    }
}
