//! What `terraform_remote_state` reads, and which unit's state that may be.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use memchr::memmem;

use crate::{
    meaning::{
        At, Model, Values,
        index::{Index, Subject},
        mention::Resource,
        references,
    },
    model::location::Location,
    os::paths,
    syntax::hcl::{parsed::Parsed, snippet::Snippet},
    tree::{ModuleId, SourceFile, StateLocation},
};

const KIND: &str = "data.terraform_remote_state";

pub struct StateRead {
    pub output: String,
    pub at: Location,
    /// For each setting that is known, the values that it has in any run.
    settings: Settings,
}

type Settings = BTreeMap<&'static str, Vec<String>>;

impl StateRead {
    /// Whether it is not known to read another state than that of the unit in `dir`.
    pub fn may_be_of(&self, dir: &Path, state: &StateLocation) -> bool {
        self.settings.iter().all(|(name, values)| match (state.get(name), *name) {
            (None, _) => true,
            (Some(own), "path") => {
                values.iter().any(|path| paths::joined(dir, own).ends_with(paths::known_ending(path)))
            }
            (Some(own), _) => values.iter().any(|value| value == own),
        })
    }
}

/// In all the user's modules. `code` gives the files of one.
pub fn find<'c>(model: &Model, code: impl Fn(ModuleId) -> &'c [SourceFile]) -> Vec<StateRead> {
    let is_own = |id: &ModuleId| model.tree[*id].unit.is_some() || !model.tree[*id].origin.is_remote();
    let has_block =
        |id: &ModuleId| code(*id).iter().any(|it| memmem::find(&it.text, b"terraform_remote_state").is_some());
    let declaring: Vec<_> = model.tree.all_modules().map(|(id, _)| id).filter(is_own).filter(has_block).collect();
    let reading: BTreeSet<_> = declaring.iter().flat_map(|&id| model.tree.below(id)).filter(is_own).collect();

    let (mut blocks, mut reads) = (BTreeMap::new(), Vec::new());
    for id in reading {
        let files = code(id);
        let parse = |file: &SourceFile| Parsed::new(file.text.as_slice().into(), file.dialect).ok().map(Arc::new);
        let Some(parsed) = files.iter().map(parse).collect::<Option<Vec<_>>>() else { continue };
        let index = Index::new(&parsed, files.partition_point(|file| !file.is_override));
        let values = model.values(id, files, &parsed);
        blocks.extend(index.of_kind(KIND).map(|block| ((Some(id), block.name.clone()), settings(block, &values))));
        for mention in references::find(&index, &values).mentions.iter().filter(|it| it.resource.kind == KIND) {
            let is_output = |hop: &usize| matches!(mention.path(*hop)[..], ["outputs", _]);
            if let Some(hop) = (0..mention.hops.len()).find(is_output).map(|hop| &mention.hops[hop]) {
                reads.push((mention.resource.clone(), hop.name.clone(), files[mention.file].location(hop.key)));
            }
        }
    }
    let read = |(block, output, at): (Arc<Resource>, _, _)| {
        let settings = blocks.get(&(block.module, block.name.clone())).cloned().unwrap_or_default();
        StateRead { output, at, settings }
    };
    reads.into_iter().map(read).collect()
}

fn settings(block: &Subject, values: &Values) -> Settings {
    let at = At { file: block.parts[0].number, offset: block.parts[0].body.braces.start };
    let known = |name: &'static str| {
        let snippet = match name {
            "backend" => block.value(name)?,
            _ => Snippet::parse(&format!("{}.{name}", block.value("config")?.base()))?,
        };
        let all: Option<Vec<_>> =
            values.arriving(at, &snippet).alternatives().iter().map(|it| it.string().ok()).collect();
        Some((name, all.filter(|all| !all.is_empty())?))
    };
    StateLocation::SETTINGS.into_iter().filter_map(known).collect()
}
