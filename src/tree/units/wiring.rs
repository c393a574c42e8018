//! What a unit gives its module, and what it takes from other units. Only the names count.

use std::path::{Path, PathBuf};

use memchr::memmem;

use super::{
    file_cache::{FileCache, FileError, UNIT_FILES},
    layout::Layout,
    session::{FrameId, Session},
};
use crate::{
    model::edit::Span,
    os::paths,
    syntax::{
        dependency_read::{DependencyRead, Taken},
        eval::{Block, Budget, Data, Expression, Place, Term, Value},
        hcl::{
            blocks::Item,
            expr::{Expr, Kind},
            parsed::Parsed,
        },
    },
    tree::state_location::StateLocation,
};

#[derive(Default)]
pub struct Wiring {
    /// The keys of its `inputs`, each with its place if it is written out there.
    pub inputs: Vec<(String, Option<Place>)>,
    /// Whether it may have others.
    pub has_unknown_inputs: bool,
    pub reads: Vec<OutputRead>,
    /// The files whose `inputs` it reads by name, and not only by including them.
    pub takes_inputs_of: Vec<PathBuf>,
    /// Its own file, and then those that it includes.
    pub files: Vec<PathBuf>,
    /// By its `remote_state`.
    pub state: Option<StateLocation>,
}

/// A file that has `dependency.NAME.outputs`, or the block that it names.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct OutputRead {
    pub unit: Dependency,
    /// The label of the `dependency` block.
    pub name: String,
    pub file: PathBuf,
}

/// The directory of the unit that a `dependency` block names.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependency {
    At(PathBuf),
    /// Only these last parts of it are known, which may be none.
    EndingIn(PathBuf),
}

impl Wiring {
    pub(super) fn read(
        file: &Path,
        file_cache: &FileCache,
        layout: &Layout,
        budget: &Budget,
    ) -> Result<Self, FileError> {
        let session = Session::new(file_cache, layout, budget, file.parent().unwrap_or(file));
        let id = session.start(file)?;
        let mut wiring = Self::default();
        let mut keys = Vec::new();
        for layer in session.layers(id).flatten() {
            let frame = session.frame(layer.id);
            let file = &frame.config.file;
            let Ok(parsed) = Parsed::new(file.text().into(), file.dialect()) else { continue };
            wiring.files.push(file.path().to_owned());
            let items = match frame.autoinclude {
                Some(block) => items_of_block(&parsed.items, block.place.span),
                None => &parsed.items,
            };
            for inputs in items.iter().filter(|item| item.name == "inputs") {
                let found = parsed.expression(inputs.node.value).map(|expr| top_keys(&expr)).unwrap_or_default();
                keys.extend(found.into_iter().map(|key| (unquoted(&parsed, key), file.place(key))));
            }
        }
        match session.export(id, "inputs") {
            Ok(Some(Term::Value(Value { data: Data::Object(object), .. }))) => {
                let place = |name: &String| keys.iter().find(|(key, _)| key == name).map(|(_, place)| place.clone());
                wiring.inputs = object.entries.keys().map(|name| (name.clone(), place(name))).collect();
                wiring.has_unknown_inputs = object.others.is_some();
            }
            Ok(Some(Term::Value(inputs))) if inputs.is_null() => {}
            _ => {
                wiring.inputs = keys.into_iter().map(|(key, place)| (key, Some(place))).collect();
                wiring.has_unknown_inputs = true;
            }
        }
        session.add_reads(id, &mut wiring);
        if let Some(Ok(section)) = session.remote_state_section(id) {
            let (state, _) = session.remote_state(&section);
            let settings = state.settings.into_iter().map(|(name, value)| (name, value.ok()));
            wiring.state = Some(StateLocation::new(state.backend.ok(), settings));
        }
        Ok(wiring)
    }
}

impl Session<'_> {
    /// The `config_path` of a `dependency` block, made absolute. `None` if it is unknown.
    pub fn dependency_path(&self, id: FrameId, block: &Block) -> Option<PathBuf> {
        let path = self.argument(id, block, "config_path", Value::string)?.ok()?;
        Some(paths::joined(&self.frame(id).unit_dir, path))
    }

    /// What a `dependency` block names, and the files that have a part of that block.
    fn dependency(&self, id: FrameId, name: &str) -> Option<(Dependency, Vec<PathBuf>)> {
        let block = |id| self.frame(id).blocks("dependency").find(|block| block.label == name);
        let (owner, written) = self.first(id, |id| Some((id, block(id)?.get("config_path")?)))?.ok()?;
        let unit = match self.dependency_path(owner, block(owner)?) {
            Some(path) => {
                let (disk, named) = (self.file_cache.disk, self.file_cache.disk.real_once_made(&path));
                Dependency::At(if disk.is_file(&named) { named.parent()?.to_owned() } else { named })
            }
            None => {
                let text = self.evaluate(owner, written).text().ok();
                let end = text.as_ref().and_then(|text| text.known_end().split_once('/')).map_or("", |(_, end)| end);
                let dir = UNIT_FILES.iter().find_map(|name| end.strip_suffix(name)).unwrap_or(end);
                Dependency::EndingIn(paths::known_ending(dir))
            }
        };
        let blocks = self.layers(id).flatten().filter_map(|layer| block(layer.id));
        Some((unit, blocks.map(|block| block.place.path().to_owned()).collect()))
    }

    fn files_of(&self, id: FrameId) -> impl Iterator<Item = PathBuf> {
        self.layers(id).flatten().map(|layer| self.frame(layer.id).config.file.path().to_owned())
    }

    /// In the files of the unit `id`, and in those that its `inputs` have read.
    fn add_reads(&self, id: FrameId, wiring: &mut Wiring) {
        let layers: Vec<_> = self.layers(id).flatten().map(|layer| layer.id).collect();
        for here in self.frame_ids() {
            if here != id && self.exports.has(&(here, "inputs".to_owned())) {
                wiring.takes_inputs_of.extend(self.files_of(here));
            }
            let file = &self.frame(here).config.file;
            let has_word = memmem::find(file.text(), b"dependency").is_some();
            let Some(Ok(parsed)) = has_word.then(|| Parsed::new(file.text().into(), file.dialect())) else { continue };
            let expressions = parsed.expressions_with("dependency");
            let all = expressions.iter().flat_map(Expr::descendants);
            for DependencyRead { config, name, taken } in all.filter_map(|expr| DependencyRead::of(&parsed, expr)) {
                let owner = match config {
                    Some(config) => self.config(here, &Expression::new(file, config)),
                    None => Some(if layers.contains(&here) { id } else { here }),
                };
                let Some(owner) = owner else { continue };
                let blocks = self.layers(owner).flatten().flat_map(|layer| self.frame(layer.id).blocks("dependency"));
                let names = blocks.map(|block| &block.label).filter(|it| name.as_ref().is_none_or(|name| name == *it));
                for (name, (unit, files)) in names.filter_map(|name| Some((name, self.dependency(owner, name)?))) {
                    if let (Taken::Inputs, Dependency::At(dir)) = (taken, &unit)
                        && let Ok(Some(path)) = self.unit_file(dir)
                        && let Ok(other) = self.open(&path, None)
                    {
                        wiring.takes_inputs_of.extend(self.files_of(other));
                    }
                    let files = files.into_iter().chain([file.path().to_owned()]);
                    wiring.reads.extend(files.map(|file| OutputRead { unit: unit.clone(), name: name.clone(), file }));
                }
            }
        }
        wiring.reads.sort();
        wiring.reads.dedup();
    }
}

/// The items in the block whose first word is at `key`, at any depth.
fn items_of_block(mut items: &[Item], key: Span) -> &[Item] {
    while let Some(item) = items.iter().rfind(|item| item.key.start <= key.start) {
        items = item.bodies.first().map_or(&[], |body| &body.items);
        if item.key.start == key.start {
            break;
        }
    }
    items
}

fn unquoted(parsed: &Parsed, span: Span) -> String {
    parsed.code(span).trim_matches('"').to_owned()
}

/// The keys of an object, or of the objects that a function such as `merge` is given.
fn top_keys(expr: &Expr) -> Vec<Span> {
    match &expr.bare().kind {
        Kind::Object(parts) => parts.iter().step_by(2).map(|key| key.span).collect(),
        Kind::Call(_, arguments) => arguments.iter().flat_map(top_keys).collect(),
        _ => Vec::new(),
    }
}
