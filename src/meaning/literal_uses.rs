//! Where each literal goes, so that a fix can tell whether it may change a value at the place where it is written.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use super::{
    model::{Model, parse},
    values::Values,
    walk::{STACK, Visit, Visitor, Walk},
};
use crate::{
    model::edit::Span,
    syntax::{
        eval::{Cause, Identity, Place, Type, Value},
        hcl::expr::{Expr, Kind, Part},
    },
    tree::ModuleId,
};

/// An argument of a resource, data source or provider, as its file was read.
pub struct Use {
    pub path: PathBuf,
    /// Of the argument's whole value.
    pub span: Span,
}

/// Each module is walked once, when a literal that may reach it is first asked about.
pub struct LiteralUses<'a> {
    model: &'a Model<'a>,
    /// The modules that each file is a part of, or gives inputs to as a root.
    readers: OnceLock<HashMap<PathBuf, Vec<ModuleId>>>,
    reached: elsa::sync::FrozenMap<PathBuf, Vec<ModuleId>>,
    tables: Vec<OnceLock<Option<Table>>>,
}

/// By a literal's file and offset, what the references that carry it do with it. `None` if one looks at it.
type Table = HashMap<(PathBuf, usize), Option<Vec<Arc<[Use]>>>>;

impl<'a> LiteralUses<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        let tables = model.tree.by_index().iter().map(|_| OnceLock::new()).collect();
        Self { model, readers: OnceLock::new(), reached: elsa::sync::FrozenMap::new(), tables }
    }

    /// The arguments that references carry the literal at `span` of the file `path` to, unchanged. Literals that travel
    /// together, as in one list, share their groups.
    ///
    /// `None` if anything else may depend on the literal: a comparison, a template, a function, a key, a validation, an
    /// output, or code that was not read.
    pub fn of(&self, path: &Path, span: Span) -> Option<Vec<Arc<[Use]>>> {
        let key = (path.to_owned(), span.start);
        let mut groups = Vec::new();
        for &id in self.reached_from(path) {
            let table = self.tables[id.index()]
                .get_or_init(|| stacker::maybe_grow(STACK, STACK, || self.table(id)))
                .as_ref()?;
            if let Some(found) = table.get(&key) {
                groups.extend_from_slice(found.as_ref()?);
            }
        }
        Some(groups)
    }

    /// The modules that a file is a part of, or gives inputs to as roots.
    pub fn readers(&self, path: &Path) -> &[ModuleId] {
        self.readers.get_or_init(|| self.find_readers()).get(path).map_or(&[], Vec::as_slice)
    }

    fn reached_from(&self, path: &Path) -> &[ModuleId] {
        self.reached.get(path).unwrap_or_else(|| {
            let readers = self.readers(path).iter();
            let reached: BTreeSet<_> = readers.flat_map(|&id| self.model.tree.below(id)).collect();
            self.reached.insert(path.to_owned(), reached.into_iter().collect())
        })
    }

    fn find_readers(&self) -> HashMap<PathBuf, Vec<ModuleId>> {
        let mut readers = HashMap::<_, Vec<_>>::new();
        // A unit gives its inputs to remote code too.
        for (id, _) in
            self.model.tree.all_modules().filter(|(_, module)| !module.origin.is_remote() || module.unit.is_some())
        {
            let files = self.model.read_code(id).unwrap_or_default();
            let mut paths: BTreeSet<_> = files.iter().map(|file| file.id.path().to_owned()).collect();
            let given = self.model.tree.root_in(id).map_or(&[][..], |_| self.model.inputs(id));
            for value in given.iter().flat_map(|inputs| inputs.values.values()).filter_map(|input| input.value()) {
                for_each_origin(value, &mut |place| paths.extend([place.path().to_owned()]));
            }
            paths.into_iter().for_each(|path| readers.entry(path).or_default().push(id));
        }
        readers
    }

    /// `None` if not all of the module could be followed.
    fn table(&self, id: ModuleId) -> Option<Table> {
        let mut files = self.model.read_tests(id);
        files.extend(self.model.read_code(id).ok()?);
        let parsed: Vec<_> = files.iter().map(parse).collect::<Option<_>>()?;
        let values = self.model.values(id, &files, &parsed);
        let mut finder = Finder {
            model: self.model,
            id,
            values: &values,
            carried: HashMap::new(),
            passed: HashMap::new(),
            is_complete: true,
        };
        Walk::new(&values, &|_| true, true).run(&mut finder);

        let mut table = Table::new();
        for (value, uses) in finder.carried.into_values() {
            let group: Option<Arc<[Use]>> = uses.map(Arc::from);
            for_each_origin(&value, &mut |place| {
                let entry = table.entry((place.path().to_owned(), place.span.start)).or_insert(Some(Vec::new()));
                match (entry.as_mut(), &group) {
                    (Some(groups), Some(group)) if groups.last().is_some_and(|last| Arc::ptr_eq(last, group)) => {}
                    (Some(groups), Some(group)) => groups.push(group.clone()),
                    _ => *entry = None,
                }
            });
        }
        // A callee is walked with today's inputs, so nothing is known of a literal that a switch keeps from it.
        for ((callee, name), values) in finder.passed {
            let arriving = self.arriving(callee, &name);
            for value in values.values() {
                for_each_origin(value, &mut |place| {
                    if !arriving.contains(&(place.path(), place.span.start)) {
                        table.insert((place.path().to_owned(), place.span.start), None);
                    }
                });
            }
        }
        finder.is_complete.then_some(table)
    }

    /// The file and offset of each literal that a module's variable gets today.
    fn arriving(&self, id: ModuleId, name: &str) -> HashSet<(&Path, usize)> {
        let mut seen = HashSet::new();
        let mut places = HashSet::new();
        let mut pending: Vec<_> =
            self.model.inputs(id).iter().filter_map(|inputs| inputs.values.get(name)?.value()).collect();
        while let Some(value) = pending.pop() {
            if seen.insert(value.identity()) {
                places.extend(value.origins.iter().flat_map(|it| it.iter()).map(|it| (it.path(), it.span.start)));
                pending.extend(value.parts());
            }
        }
        places
    }
}

fn for_each_origin(value: &Value, visit: &mut dyn FnMut(&Place)) {
    value.for_each_part(&mut |part| part.origins.iter().flat_map(|places| places.iter()).for_each(&mut *visit));
}

struct Finder<'f> {
    model: &'f Model<'f>,
    id: ModuleId,
    values: &'f Values<'f>,
    /// Each value of a reference, by its identity, with the arguments that take it. `None` once something looks at it.
    carried: HashMap<Identity, (Value, Option<Vec<Use>>)>,
    /// The values of references in the arguments of calls, by the callee and its variable.
    passed: HashMap<(ModuleId, String), HashMap<Identity, Value>>,
    is_complete: bool,
}

/// What becomes of an expression's value.
#[derive(PartialEq)]
enum Fate {
    /// It is, or is part of, the value of its argument.
    Argument,
    /// Only the references to some other name tell, or only its keys or length count.
    Elsewhere,
    /// It goes to a variable of this module.
    Input(ModuleId),
    LookedAt,
}

impl Visitor for Finder<'_> {
    fn visit(&mut self, place: &Visit, expr: &Expr) {
        let (name, span) = place.argument;
        if place.parent.is_none() && name == "for_each" && place.is_at_top_of_block {
            // The elements of a set are the keys in the addresses of the instances.
            for case in place.evaluate(expr).alternatives().into_iter().filter(|it| matches!(it.kind(), Type::Set(_))) {
                self.note(case, Fate::LookedAt, place.file, span);
            }
        }
        for set in listed_sets(place, expr) {
            self.note(set, Fate::LookedAt, place.file, span);
        }
        let is_type = place.block.name == "variable" && name == "type";
        if !matches!(expr.kind, Kind::Reference(..) | Kind::Traversal(..)) || place.holds_addresses || is_type {
            return;
        }
        let fate = match fate_in_argument(place, expr) {
            Fate::Argument => self.fate_of_argument(place),
            other => other,
        };
        match fate {
            Fate::Elsewhere => {}
            Fate::Input(callee) => {
                let value = place.evaluate(expr);
                self.passed.entry((callee, name.to_owned())).or_default().insert(value.identity(), value);
            }
            Fate::Argument | Fate::LookedAt => self.note(place.evaluate(expr), fate, place.file, span),
        }
    }

    fn skip(&mut self, _: usize, _: Span) {
        self.is_complete = false;
    }
}

impl Finder<'_> {
    fn note(&mut self, value: Value, fate: Fate, file: usize, span: Span) {
        self.is_complete &=
            value.unknown().is_none_or(|blame| blame.cause != Cause::Limit || value.kind().is_primitive());
        let (_, uses) = self.carried.entry(value.identity()).or_insert((value, Some(Vec::new())));
        match uses {
            Some(uses) if fate == Fate::Argument => {
                uses.push(Use { path: self.values.files[file].path().to_owned(), span });
            }
            _ => *uses = None,
        }
    }

    fn fate_of_argument(&self, place: &Visit) -> Fate {
        let callee = || self.model.callee(self.id, place.call_name()?);
        match (place.block.name.as_str(), place.argument.0) {
            _ if self.values.is_test[place.file] => Fate::LookedAt,
            ("locals", _) | (_, "for_each") => Fate::Elsewhere,
            (_, "count") if place.is_at_top_of_block => Fate::LookedAt,
            ("module", _) => callee().map_or(Fate::LookedAt, Fate::Input),
            ("resource" | "data" | "ephemeral" | "provider", _) => Fate::Argument,
            _ => Fate::LookedAt,
        }
    }
}

/// The sets that `expr` counts or turns into lists. A new spelling may change their order, or join two elements.
fn listed_sets(place: &Visit, expr: &Expr) -> Vec<Value> {
    let mut listed = match &expr.kind {
        Kind::Call(name, arguments) => {
            let values = arguments.iter().map(|argument| place.evaluate(argument));
            match &*place.parsed.code(*name) {
                "length" if is_compared_with_zero(place) => Vec::new(),
                "length" | "tolist" | "concat" | "compact" | "coalescelist" | "element" | "slice" => values.collect(),
                "flatten" => values.flat_map(|value| nested_sequences(&value)).collect(),
                _ => Vec::new(),
            }
        }
        Kind::For(head) if head.result_key.is_none() || head.groups => vec![place.evaluate(&head.collection)],
        Kind::Reference(_, steps) | Kind::Traversal(_, steps) => {
            let splats = (0..steps.len()).filter(|&number| steps[number].is_splat());
            splats.filter_map(|number| place.value_before(expr, steps, number)).collect()
        }
        _ => Vec::new(),
    };
    if let Some(kind) = place.parent.is_none().then(|| place.input_type()).flatten() {
        add_converted_to_lists(&kind, place.evaluate(expr), &mut listed);
    }
    let has_order = |value: &Value| matches!(value.kind(), Type::Set(_)) && !value.items().is_ok_and(|it| it.len() < 2);
    listed.iter().flat_map(Value::alternatives).filter(has_order).collect()
}

fn is_compared_with_zero(place: &Visit) -> bool {
    let is_zero = |operand: &Expr| place.parsed.code(operand.span) == "0";
    place.parent.is_some_and(|parent| {
        matches!(parent.expr.kind, Kind::Operation(..)) && parent.expr.children().into_iter().any(is_zero)
    })
}

/// What `flatten` takes apart.
fn nested_sequences(value: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    for case in value.alternatives().into_iter().filter(|case| case.kind().is_sequence()) {
        found.extend(case.elements().iter().flat_map(nested_sequences));
        found.push(case);
    }
    found
}

/// The parts of `value` that become lists when it is converted to `kind`.
fn add_converted_to_lists(kind: &Type, value: Value, found: &mut Vec<Value>) {
    match kind {
        Type::List(inner) | Type::Set(inner) | Type::Map(inner) => {
            if !inner.is_primitive() {
                value.elements().into_iter().for_each(|element| add_converted_to_lists(inner, element, found));
            }
            found.extend(matches!(kind, Type::List(_)).then_some(value));
        }
        Type::Object(attributes) => {
            for (name, inner) in attributes.iter() {
                if let Ok(Some(part)) = value.attribute(name) {
                    add_converted_to_lists(inner, part, found);
                }
            }
        }
        Type::Optional(optional) => add_converted_to_lists(&optional.0, value, found),
        _ => {}
    }
}

fn fate_in_argument<'e>(place: &Visit<'e>, mut expr: &'e Expr) -> Fate {
    for parent in std::iter::successors(place.parent, |parent| parent.outer).map(|parent| parent.expr) {
        let is_it = |other: &Expr| std::ptr::eq(other, expr);
        let position = |parts: &[Expr]| parts.iter().position(is_it).unwrap_or_default();
        let is_passed_on = match &parent.kind {
            Kind::Parens(_) | Kind::Tuple(_) | Kind::Spread(_) => true,
            Kind::Template(parts) => matches!(parts[..], [Part::Interpolation(_)]),
            Kind::Object(parts) => position(parts) % 2 == 1,
            Kind::Choice(parts) => position(parts) % 2 == 1 || position(parts) + 1 == parts.len(),
            Kind::Traversal(base, _) if is_it(base) => return Fate::Elsewhere,
            Kind::For(head) if is_it(&head.collection) => return Fate::Elsewhere,
            Kind::For(head) => is_it(&head.result),
            Kind::Operation(..) if parent.compared_with_null(&place.parsed.code).is_some() => return Fate::Elsewhere,
            Kind::Call(name, arguments) => match (&*place.parsed.code(*name), position(arguments)) {
                ("keys" | "can", _) => return Fate::Elsewhere,
                ("length", _) if !place.evaluate(expr).alternatives().iter().any(|it| it.text().is_ok()) => {
                    return Fate::Elsewhere;
                }
                ("try" | "coalesce" | "coalescelist" | "concat" | "merge", _) | ("lookup", 0 | 2) => true,
                ("element" | "flatten" | "one" | "slice" | "values" | "tolist" | "tomap" | "toset", 0) => true,
                ("compact" | "sensitive" | "nonsensitive" | "tostring", 0) => true,
                _ => false,
            },
            _ => false,
        };
        if !is_passed_on {
            return Fate::LookedAt;
        }
        expr = parent;
    }
    Fate::Argument
}
