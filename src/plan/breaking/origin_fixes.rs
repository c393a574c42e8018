//! Changes a value where it is written: in a local, a default, a caller, a variable file or a unit's `inputs`.
//!
//! Each module's fixer assumes that it may. Here that is checked across all modules: every use of the literal has to be an
//! argument that wants the same change. Otherwise the place is disputed, and those arguments are fixed themselves.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use serde_json::Value;

use super::rejected::{Rejected, ValuePlace};
use crate::{
    meaning,
    meaning::{LiteralUses, Model, Use},
    model::{
        edit::{Edit, FileId, Span},
        version::Version,
    },
    plan::edit::restriction::Restriction,
    syntax::{
        eval::VariableFile,
        hcl::{json_values, node::Dialect, parsed::Parsed, snippet::Snippet},
        recipe::as_text,
    },
    tree::{ModuleId, SourceFile},
};

/// Arguments that get the same rejected values, and rely on those being changed where they are written.
pub(super) struct OriginFix {
    pub rejected: Arc<Rejected>,
    pub arguments: Vec<ValuePlace>,
    /// The number of the provider among the module's upgrades.
    pub upgrade: usize,
    /// The lowest version that takes the new values.
    pub floor: Version,
}

pub(super) struct ValueChange<'a> {
    pub place: &'a ValuePlace,
    pub old: &'a Value,
    pub new: &'a Value,
}

impl OriginFix {
    pub fn changes(&self) -> impl Iterator<Item = ValueChange<'_>> {
        let with_new = self.rejected.values.iter().filter_map(|it| Some((it, it.new.as_ref()?)));
        with_new.flat_map(|(it, new)| it.places.iter().map(move |place| ValueChange { place, old: &it.value, new }))
    }
}

/// A file in which values are written.
pub struct ValueFile {
    pub source: SourceFile,
    /// The modules that it is a part of, or that it gives inputs to as roots.
    pub readers: Vec<ModuleId>,
    /// The parts in which a value may be changed, in the order of the text.
    changeable: Vec<Span>,
}

/// An edit of a file as it was read.
#[derive(Clone)]
pub struct ValueEdit {
    pub file: Arc<ValueFile>,
    pub edit: Edit,
}

/// What the fixes ask of one place: for each major version, the change and the numbers of the fixes that want it.
type Steps<'a> = Vec<(&'a Value, &'a Value, Vec<usize>)>;

pub(super) struct OriginChecker<'a> {
    model: &'a Model<'a>,
    uses: LiteralUses<'a>,
    files: HashMap<FileId, Option<Arc<ValueFile>>>,
}

impl<'a> OriginChecker<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        Self { model, uses: LiteralUses::new(model), files: HashMap::new() }
    }

    /// The edit of each place that `fixes` want to change. `None` if it is disputed.
    pub fn edits(&mut self, fixes: &[&OriginFix]) -> BTreeMap<ValuePlace, Option<ValueEdit>> {
        let mut by_place = BTreeMap::<&ValuePlace, Steps>::new();
        for (number, fix) in fixes.iter().enumerate() {
            for ValueChange { place, old, new } in fix.changes() {
                let steps = by_place.entry(place).or_default();
                match steps.iter_mut().find(|step| (step.0, step.1) == (old, new)) {
                    Some((.., wanted_by)) => wanted_by.push(number),
                    None => steps.push((old, new, vec![number])),
                }
            }
        }
        // The literals of one list have the same uses and the same fixes, and are judged together.
        let mut is_covered = HashMap::<(Vec<usize>, Vec<*const Use>), bool>::new();
        let mut edits = BTreeMap::new();
        for (place, steps) in by_place {
            let groups = self.uses.of(place.file.path(), place.span);
            let all_agree = groups.is_some_and(|groups| {
                steps.iter().all(|(.., wanted_by)| {
                    let key = (wanted_by.clone(), groups.iter().map(|group| group.as_ptr()).collect());
                    *is_covered.entry(key).or_insert_with(|| covers(fixes, wanted_by, &groups))
                })
            });
            let (old, new) = (steps[0].0, steps[steps.len() - 1].1);
            edits.insert(place.clone(), if all_agree { self.edit(place, old, new) } else { None });
        }
        edits
    }

    fn edit(&mut self, place: &ValuePlace, old: &Value, new: &Value) -> Option<ValueEdit> {
        if !self.files.contains_key(&place.file) {
            let file = self.open(&place.file).map(Arc::new);
            self.files.insert(place.file.clone(), file);
        }
        let file = self.files[&place.file].clone()?;
        let span = place.span;
        let written = file.source.text.get(span.start..span.end)?;
        let (found, text) = match file.source.dialect {
            Dialect::Native => {
                let literal = Snippet::parse(str::from_utf8(written).ok()?).filter(|it| it.tree.is_literal())?;
                (meaning::constant(&literal)?, json_values::literal(new))
            }
            // A string is a template in code, and plain text in a variable file.
            Dialect::Json if as_text(new).contains(['$', '%']) => return None,
            Dialect::Json => (serde_json::from_slice(written).ok()?, new.to_string()),
        };
        let earlier_parts = &file.changeable[..file.changeable.partition_point(|part| part.start <= span.start)];
        let is_changeable = earlier_parts.last().is_some_and(|part| span.end <= part.end);
        (is_changeable && found == *old).then(|| ValueEdit { file, edit: Edit::replace(span, text) })
    }

    /// `None` if it may not be changed.
    fn open(&self, id: &FileId) -> Option<ValueFile> {
        let tree = self.model.tree;
        let readers = self.uses.readers(id.path()).to_vec();
        let code = self.model.read_code(*readers.first()?).ok()?;
        let in_module = code.into_iter().find(|file| file.id == *id);
        let is_code = in_module.is_some();
        let source = in_module.or_else(|| self.model.read_other_file(id.path()))?;
        if source.generation().is_some() || readers.iter().any(|&id| Restriction::of(&tree[id], &source).is_some()) {
            return None;
        }
        if !is_code && tree.may_be_read_elsewhere(id.path()) {
            return None;
        }
        let is_read_by_unit = readers.iter().any(|&id| tree[id].unit.is_some());
        let is_read_by_root = readers.iter().any(|&id| tree.root_in(id).is_some());
        let name = source.name.trim_end_matches(".json");
        let is_automatic = name == "terraform.tfvars" || name.ends_with(".auto.tfvars");
        let changeable = if is_code {
            // A command line or a workspace may give a root's variable the same spelling as its default.
            top_level_values(&source, |name| !is_read_by_root || name != "variable")?
        } else if VariableFile::is_name(name) && (is_automatic || !is_read_by_unit) {
            vec![Span::new(0, source.text.len())]
        } else if is_read_by_unit && source.name.ends_with(".hcl") {
            // Terragrunt may use its other values for anything, such as the key of a state.
            top_level_values(&source, |name| name == "inputs")?
        } else {
            return None;
        };
        Some(ValueFile { source, readers, changeable })
    }
}

/// Whether each use is an argument of one of the fixes with these numbers.
fn covers(fixes: &[&OriginFix], numbers: &[usize], groups: &[Arc<[Use]>]) -> bool {
    let arguments = numbers.iter().flat_map(|&number| &fixes[number].arguments);
    let arguments: BTreeSet<_> = arguments.map(|argument| (argument.span.start, argument.file.path())).collect();
    let mut uses = groups.iter().flat_map(|group| group.iter());
    !groups.is_empty() && uses.all(|used| arguments.contains(&(used.span.start, used.path.as_path())))
}

/// The bodies and values of the top-level blocks and arguments whose names are wanted.
fn top_level_values(file: &SourceFile, is_wanted: impl Fn(&str) -> bool) -> Option<Vec<Span>> {
    let parsed = Parsed::new(file.text.as_slice().into(), file.dialect).ok()?;
    Some(parsed.items.iter().filter(|item| is_wanted(&item.name)).map(|item| item.node.value).collect())
}
