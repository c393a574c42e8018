//! What a unit gives its module, and what it takes from other units. Only the names count.

use std::path::{Path, PathBuf};

use super::{
    file_cache::{FileCache, FileError},
    layout::Layout,
    session::{FrameId, Session},
};
use crate::{
    model::edit::Span,
    os::paths,
    syntax::{
        eval::{Block, Budget, Data, Place, Term, Value},
        hcl::{
            blocks::Item,
            expr::{Expr, Kind, Step, StepKind},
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
    /// Its own file, and then those that it includes.
    pub files: Vec<PathBuf>,
    /// By its `remote_state`.
    pub state: Option<StateLocation>,
}

/// `dependency.NAME.outputs`.
pub struct OutputRead {
    /// The directory of the unit that it depends on.
    pub unit: PathBuf,
    /// The label of the `dependency` block.
    pub name: String,
    pub file: PathBuf,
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
            let mut visit = |expr: &Expr| {
                if let Some(name) = dependency_read(&parsed, expr) {
                    let unit = session.dependency(id, &name);
                    wiring.reads.extend(unit.map(|unit| OutputRead { unit, name, file: file.path().to_owned() }));
                }
            };
            for item in items {
                each_expression(&parsed, item, &mut visit);
            }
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

    /// The real directory that a `dependency` block names.
    fn dependency(&self, id: FrameId, name: &str) -> Option<PathBuf> {
        let path = self.first(id, |id| {
            let block = self.frame(id).blocks("dependency").find(|block| block.label == name)?;
            block.get("config_path").map(|_| self.dependency_path(id, block))
        });
        let named = self.file_cache.disk.real_once_made(&path?.ok()??);
        if self.file_cache.disk.is_file(&named) { named.parent().map(PathBuf::from) } else { Some(named) }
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

fn each_expression(parsed: &Parsed, item: &Item, visit: &mut dyn FnMut(&Expr)) {
    item.bodies.iter().flat_map(|body| &body.items).for_each(|inner| each_expression(parsed, inner, visit));
    let value = item.is_argument().then(|| parsed.expression(item.node.value)).flatten();
    let mut ahead = Vec::from_iter(&value);
    while let Some(expr) = ahead.pop() {
        visit(expr);
        ahead.extend(expr.children());
    }
}

/// The name of the dependency whose outputs it reads.
fn dependency_read(parsed: &Parsed, expr: &Expr) -> Option<String> {
    let Kind::Reference(first, steps) = &expr.kind else { return None };
    let key = |step: &Step| match &step.kind {
        StepKind::Attribute(name) => Some(*name),
        StepKind::Index(key) if key.is_literal() => Some(key.span),
        _ => None,
    };
    let [name, outputs, ..] = &steps[..] else { return None };
    let name = key(name)?;
    let outputs = key(outputs)?;
    (parsed.code(*first) == "dependency" && unquoted(parsed, outputs) == "outputs").then(|| unquoted(parsed, name))
}
