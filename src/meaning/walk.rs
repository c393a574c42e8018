//! Visits every expression of a module, and evaluates a part of one where the visitor asks for it.
//! A name that `for_each`, `dynamic` or `for` binds stands for any one of the elements.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    sync::Arc,
};

use super::values::Values;
use crate::{
    model::edit::Span,
    syntax::{
        eval::{
            Bindings, Expression, File, Identity, Inputs, Instance, Name, Place, Term, Type, Value, address_of, force,
        },
        hcl::{
            blocks::{Body, Item},
            expr::{Expr, Kind, Step},
            node::Dialect,
            parsed::Parsed,
        },
    },
};

/// Enough for blocks and expressions that nest as deep as the scanner lets them, in a debug build.
pub const STACK: usize = 16 << 20;

/// The arguments in which only references may stand.
const ADDRESS_ARGUMENTS: [&str; 3] = ["depends_on", "replace_triggered_by", "to"];
const ADDRESS_ARGUMENTS_OF_TESTS: [&str; 2] = ["expect_failures", "target"];

pub(super) trait Visitor {
    /// Each expression, at any depth, inner ones first.
    fn visit(&mut self, place: &Visit, expr: &Expr);

    /// An argument whose expression could not be parsed.
    fn skip(&mut self, file: usize, value: Span);
}

pub(super) struct Walk<'w, 'a> {
    values: &'w Values<'a>,
    /// Whether the visitor cares about a value. The elements of other collections are not worked out.
    matters: &'w dyn Fn(&Value) -> bool,
    /// Whether variables may have other values than those that arrive.
    or_anything: bool,
    instance: OnceCell<usize>,
    /// By the identity of a collection: the collection, which keeps that in use, and any key and any element of it.
    elements: RefCell<HashMap<Identity, [Value; 3]>>,
}

/// Where a visited expression stands.
#[derive(Clone, Copy)]
pub(super) struct Visit<'v> {
    walk: &'v Walk<'v, 'v>,
    pub file: usize,
    pub parsed: &'v Parsed,
    /// What the spans of expressions are read in.
    code: &'v Arc<File>,
    pub block: &'v Item,
    /// The argument's name and value. The name is `for_each` for that of a `dynamic` block too.
    pub argument: (&'v str, Span),
    pub is_at_top_of_block: bool,
    pub holds_addresses: bool,
    pub parent: Option<&'v Parent<'v>>,
    /// The number of the instance, in a test that runs another module.
    other_module: Option<usize>,
    names: Option<&'v Names<'v>>,
}

pub(super) struct Parent<'v> {
    pub expr: &'v Expr,
    pub outer: Option<&'v Parent<'v>>,
}

/// The names that one block or loop binds. Their values are worked out when one is needed.
struct Names<'v> {
    outer: Option<&'v Names<'v>>,
    names: Vec<String>,
    evaluate: &'v dyn Fn() -> Vec<Value>,
    values: OnceCell<Vec<Value>>,
}

impl<'w, 'a> Walk<'w, 'a> {
    pub fn new(values: &'w Values<'a>, matters: &'w dyn Fn(&Value) -> bool, or_anything: bool) -> Self {
        Self { values, matters, or_anything, instance: OnceCell::new(), elements: RefCell::default() }
    }

    pub fn run(&self, visitor: &mut dyn Visitor) {
        for (file, parsed) in self.values.parsed.iter().enumerate() {
            let own = &self.values.files[file];
            let code =
                if parsed.is_json() { &File::new(own.path(), parsed.code.clone(), Dialect::Native) } else { own };
            let runs = OnceCell::new();
            for block in parsed.items.iter().filter(|it| !matches!(it.name.as_str(), "terraform" | "moved" | "removed"))
            {
                let place = Visit {
                    walk: self,
                    file,
                    parsed,
                    code,
                    block,
                    argument: ("", Span::default()),
                    is_at_top_of_block: true,
                    holds_addresses: false,
                    parent: None,
                    other_module: self.tested_module(file, block),
                    names: None,
                };
                self.values.instances.surroundings.budget.extend();
                let names = Vec::from_iter(self.values.is_test[file].then(|| "run".to_owned()));
                place.with_names(names, &|| vec![runs.get_or_init(|| place.runs()).clone()], |place| {
                    block.bodies.iter().for_each(|body| place.top_level(body, visitor));
                });
            }
        }
    }

    /// The instance for a test's `run` block that names a module other than this one.
    fn tested_module(&self, file: usize, block: &Item) -> Option<usize> {
        let named = block.bodies.first().filter(|_| self.values.is_test[file])?.get("module")?;
        let (model, id) = self.values.home?;
        let source = named.bodies.first()?.get("source")?;
        let source = self.values.parsed[file].expression(source.node.value).and_then(|expr| expr.string());
        let tested = model.tested_module(id, source.as_deref().unwrap_or_default());
        let code = tested.and_then(|tested| model.module(tested)).map(|read| read.code.clone()).unwrap_or_default();
        (tested != Some(id)).then(|| self.values.instances.add(code, Arc::new(Inputs::any())).number)
    }
}

impl<'v> Visit<'v> {
    pub fn instance(&self) -> Instance<'v, 'v> {
        let Walk { values, matters, or_anything, .. } = *self.walk;
        let own = || *self.walk.instance.get_or_init(|| values.joined(matters, or_anything).number);
        values.instances.get(self.other_module.unwrap_or_else(own))
    }

    pub fn is_in_other_module(&self) -> bool {
        self.other_module.is_some()
    }

    pub fn is_bound(&self, name: &str) -> bool {
        std::iter::successors(self.names, |names| names.outer).any(|names| names.names.iter().any(|it| it == name))
    }

    pub fn evaluate(&self, expr: &Expr) -> Value {
        self.instance().evaluate_tree(self.code, expr, &self.bindings(expr))
    }

    /// What the steps of a reference or traversal begin from.
    pub fn start(&self, expr: &Expr) -> Option<Term<Name>> {
        match &expr.kind {
            Kind::Reference(name, _) => self.instance().start(&self.parsed.code(*name), &self.bindings(expr)),
            Kind::Traversal(base, _) => Some(self.evaluate(base).into()),
            _ => None,
        }
    }

    pub fn step(&self, expr: &Expr, from: &Term<Name>, step: &Step) -> Term<Name> {
        self.instance().step(self.code, from, step, &self.bindings(expr))
    }

    /// Those that `expr` names.
    fn bindings(&self, expr: &Expr) -> Bindings {
        let mut bindings = Bindings::new();
        for inner in expr.descendants().take_while(|_| self.names.is_some()) {
            let Kind::Reference(name, _) = inner.kind else { continue };
            let name = self.parsed.code(name);
            let mut scopes = std::iter::successors(self.names, |names| names.outer);
            let found = scopes.find_map(|names| Some((names, names.names.iter().rposition(|it| *it == name)?)));
            if let Some((names, number)) = found.filter(|_| bindings.iter().all(|(bound, _)| *bound != name)) {
                bindings.push((name.into_owned(), names.values.get_or_init(names.evaluate)[number].clone()));
            }
        }
        bindings
    }

    fn place(&self) -> Place {
        self.code.place(self.block.key)
    }

    /// `run` in a test file: the outputs of each `run` block.
    fn runs(&self) -> Value {
        let outputs = |block: &Item| {
            let run = Visit { other_module: self.walk.tested_module(self.file, block), ..*self };
            let instance = run.instance();
            Some((block.labels.first()?.clone(), force(&instance, instance.start("output", &[])?, &self.place())))
        };
        let runs = self.parsed.items.iter().filter(|block| block.name == "run").filter_map(outputs);
        Value::from_entries(runs.collect()).unwrap_or_else(|limit| limit.at(&self.place()).into())
    }

    /// The value that the steps before the number `end` lead to.
    pub fn value_before(&self, expr: &Expr, steps: &[Step], end: usize) -> Option<Value> {
        match steps[..end].iter().fold(self.start(expr)?, |term, step| self.step(expr, &term, step)) {
            Term::Value(value) => Some(value),
            Term::Lazy(_) => None,
        }
    }

    /// The type of the variable that the argument sets, if it is that of a call whose module is read.
    pub fn input_type(&self) -> Option<Type> {
        let (model, id) = self.walk.values.home?;
        let callee = model.callee(id, self.call_name()?)?;
        model.module(callee)?.code.variable_type(self.argument.0)
    }

    /// The name of the `module` block that it is in.
    pub fn call_name(&self) -> Option<&'v str> {
        self.block.labels.first().filter(|_| self.block.name == "module").map(String::as_str)
    }

    /// Any key and any element of a collection.
    fn pair(&self, collection: Value) -> [Value; 2] {
        let any = |values| Value::any_of(&self.place(), values);
        if !(self.walk.matters)(&collection) {
            return [any(Vec::new()), any(Vec::new())];
        }
        let mut elements = self.walk.elements.borrow_mut();
        let [_, key, element] = elements.entry(collection.identity()).or_insert_with(|| match collection.pairs() {
            Ok(pairs) => {
                let (keys, values) = pairs.into_iter().unzip();
                [collection.clone(), any(keys), any(values)]
            }
            Err(_) => [collection.clone(), any(Vec::new()), any(Vec::new())],
        });
        [key.clone(), element.clone()]
    }

    /// `each`, or the iterator of a `dynamic` block.
    fn iterator(&self, for_each: Value) -> Value {
        let [key, value] = self.pair(for_each);
        let iterator = Value::from_entries([("key".into(), key), ("value".into(), value)].into());
        iterator.unwrap_or_else(|limit| limit.at(&self.place()).into())
    }

    fn with_names(&self, names: Vec<String>, evaluate: &dyn Fn() -> Vec<Value>, inside: impl FnOnce(Visit)) {
        inside(Visit { names: Some(&Names { outer: self.names, names, evaluate, values: OnceCell::new() }), ..*self });
    }

    fn top_level(&self, body: &Body, visitor: &mut dyn Visitor) {
        let address = address_of(self.block);
        let unknown = || Value::any_of(&self.place(), Vec::new());
        let this = || {
            let named = address.as_deref().and_then(|address| address.rsplit_once('.'));
            vec![named.map_or_else(unknown, |(kind, name)| self.instance().resource(kind, name, &self.place()))]
        };
        let each = || {
            // An override file may set it, and blocks such as `import` have no address.
            let own =
                || body.get("for_each").map(|it| Expression::new(&self.walk.values.files[self.file], it.node.value));
            let for_each = match &address {
                Some(address) => self.instance().repeater(address).map(|(_, _, value)| value),
                None => own().map(|expression| self.instance().evaluate(&expression, &[])),
            };
            vec![self.iterator(for_each.unwrap_or_else(unknown))]
        };
        self.with_names(vec!["self".to_owned()], &this, |outer| {
            outer.with_names(vec!["each".to_owned()], &each, |inner| {
                body.items.iter().for_each(|item| inner.item(item, visitor));
            });
        });
    }

    fn item(&self, item: &Item, visitor: &mut dyn Visitor) {
        let nested = Visit { is_at_top_of_block: false, ..*self };
        let inside = |place: Visit, visitor: &mut dyn Visitor| {
            item.bodies.iter().flat_map(|body| &body.items).for_each(|inner| place.item(inner, visitor));
        };
        match item.dynamic() {
            Some(dynamic) => {
                let for_each = nested.argument("for_each", dynamic.for_each, visitor);
                let value = || {
                    for_each.as_ref().map_or_else(|| Value::any_of(&self.place(), Vec::new()), |it| self.evaluate(it))
                };
                nested.with_names(vec![dynamic.iterator.clone()], &|| vec![self.iterator(value())], |it| {
                    inside(it, visitor)
                });
            }
            None if !item.bodies.is_empty() => inside(nested, visitor),
            None if item.name == "ignore_changes" => {}
            None => drop(self.argument(&item.name, item.node.value, visitor)),
        }
    }

    fn argument(&self, name: &str, value: Span, visitor: &mut dyn Visitor) -> Option<Expr> {
        let is_for_each = name == "for_each";
        if !is_for_each && !self.parsed.text[value].iter().any(|byte| matches!(byte, b'.' | b'[')) {
            return None;
        }
        let holds_addresses = ADDRESS_ARGUMENTS.contains(&name)
            || (self.walk.values.is_test[self.file] && ADDRESS_ARGUMENTS_OF_TESTS.contains(&name));
        let expr = if holds_addresses { self.parsed.addresses(value) } else { self.parsed.expression(value) };
        match &expr {
            Some(expr) => Visit { argument: (name, value), holds_addresses, ..*self }.expression(expr, visitor),
            None => visitor.skip(self.file, value),
        }
        expr
    }

    fn expression(&self, expr: &Expr, visitor: &mut dyn Visitor) {
        let inner = Visit { parent: Some(&Parent { expr, outer: self.parent }), ..*self };
        match &expr.kind {
            Kind::For(head) => {
                inner.expression(&head.collection, visitor);
                let name = |span: Span| self.parsed.code(span).into_owned();
                let names = vec![head.key.map(name).unwrap_or_default(), name(head.value)];
                inner.with_names(names, &|| self.pair(self.evaluate(&head.collection)).into(), |body| {
                    head.body().for_each(|part| body.expression(part, visitor));
                });
            }
            _ => stacker::maybe_grow(STACK / 64, STACK / 4, || {
                expr.children().into_iter().for_each(|child| inner.expression(child, visitor));
            }),
        }
        visitor.visit(self, expr);
    }
}
