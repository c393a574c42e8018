//! Follows a release's inputs through locals, iterators and calls to the places that they feed, with no values.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    mem::discriminant,
    rc::Rc,
};

use super::{
    address::{Address, Key, StateBlocks},
    code::{Declarations, Member, Release},
};
use crate::{
    meaning::known::to_json,
    syntax::{
        eval::Expression,
        hcl::{
            expr::{Expr, Kind, Part, Step, StepKind},
            snippet::Snippet,
        },
    },
};

/// An expression with all that it refers to put in its place.
#[derive(Clone, Default)]
pub struct Trace {
    /// Equal for expressions that differ only in layout, in the names of locals and iterators, and in nameless inputs.
    pub shape: u64,
    /// Each input in it, with a digest of the positions where it stands.
    pub inputs: BTreeMap<String, u64>,
    /// The attributes and keys that it names.
    pub words: BTreeSet<String>,
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Trace {
    fn of(head: impl Hash, parts: impl IntoIterator<Item = Rc<Self>>) -> Self {
        let mut trace = Self { shape: digest(head), ..Self::default() };
        for (number, part) in parts.into_iter().enumerate() {
            trace.shape = digest((trace.shape, part.shape));
            for (name, position) in &part.inputs {
                let own = trace.inputs.entry(name.clone()).or_default();
                *own = digest((*own, number, position));
            }
            trace.words.extend(part.words.iter().cloned());
        }
        trace
    }
}

/// The names that blocks and loops bind.
type Bound = Vec<(String, Rc<Trace>)>;

/// The calls that lead to a module, and a name there.
type Reference = (Vec<String>, String);

pub struct Flow<'a> {
    release: &'a Release,
    /// Whether an input's name is left out of shapes.
    is_nameless: Box<dyn Fn(&str) -> bool + 'a>,
    known: RefCell<HashMap<Reference, Rc<Trace>>>,
}

impl<'a> Flow<'a> {
    pub fn new(release: &'a Release) -> Self {
        Self::with_nameless(release, |_| false)
    }

    pub fn with_nameless(release: &'a Release, is_nameless: impl Fn(&str) -> bool + 'a) -> Self {
        Self { release, is_nameless: Box::new(is_nameless), known: RefCell::default() }
    }

    pub fn output(&self, name: &str) -> Rc<Trace> {
        self.expression(&[], self.release.code().output(name), &Bound::new())
    }

    /// What decides whether the instance at `address` is there, and with a name, what that argument or block is.
    pub fn of(&self, address: &Address, member: Option<&str>) -> Trace {
        let names: Vec<_> = address.0.iter().map(|(name, _)| name.clone()).collect();
        let Some((block, calls)) = names.split_last() else { return Trace::default() };
        let Some(member) = member else {
            return Trace::of("", (0..names.len()).map(|depth| self.repeater(&names[..depth], &names[depth])));
        };
        let mut places = Vec::new();
        if let Some(written) = self.module(calls).and_then(|module| module.resources.get(block)?.members.get(member)) {
            self.add_member(calls, member, written, &self.repetition(calls, block), &mut places);
        }
        Trace::of("", places.into_iter().map(|(_, trace)| trace))
    }

    /// Every argument and repetition of every resource, and of the calls whose code is not known.
    /// Each goes by the address that the blocks of `later` give it.
    pub fn places(&self, later: &StateBlocks) -> Vec<(String, Rc<Trace>)> {
        let mut places = Vec::new();
        for (calls, number) in self.release.calls() {
            let module = &self.release.modules[number];
            let place = |block: &str| {
                let names = calls.iter().map(String::as_str).chain([block]);
                later.destination(&Address(names.map(|name| (name.to_owned(), Key::Single)).collect())).block()
            };
            for block in module.resources.keys().chain(module.calls.keys()) {
                places.push((place(block), self.repeater(&calls, block)));
            }
            for (block, resource) in &module.resources {
                let bound = self.repetition(&calls, block);
                for (name, member) in &resource.members {
                    self.add_member(&calls, &format!("{}.{name}", place(block)), member, &bound, &mut places);
                }
            }
            for block in module.calls.iter().filter(|(_, callee)| callee.is_none()).map(|(block, _)| block) {
                for (name, argument) in module.code.inputs_of(block) {
                    let trace = self.expression(&calls, Some(argument), &self.repetition(&calls, block));
                    places.push((format!("{}.{name}", place(block)), trace));
                }
            }
        }
        places
    }

    fn add_member(
        &self,
        calls: &[String],
        at: &str,
        member: &Member,
        bound: &Bound,
        places: &mut Vec<(String, Rc<Trace>)>,
    ) {
        let blocks = match member {
            Member::Argument(value) => return places.push((at.to_owned(), self.expression(calls, Some(value), bound))),
            Member::Blocks(blocks) => blocks,
        };
        for block in blocks {
            let mut bound = bound.clone();
            if let Some((iterator, for_each)) = &block.for_each {
                let all = self.expression(calls, Some(for_each), &bound);
                bound.push((iterator.clone(), Trace::of("each", [all.clone()]).into()));
                places.push((at.to_owned(), all));
            }
            for (name, inner) in &block.members {
                self.add_member(calls, &format!("{at}.{name}"), inner, &bound, places);
            }
        }
    }

    fn module(&self, calls: &[String]) -> Option<&'a Declarations> {
        let modules = &self.release.modules;
        calls.iter().try_fold(&modules[0], |module, call| Some(&modules[(*module.calls.get(call)?)?]))
    }

    /// A reference that leads back to itself comes to nothing.
    fn once(&self, calls: &[String], name: String, make: impl FnOnce() -> Rc<Trace>) -> Rc<Trace> {
        let key = (calls.to_vec(), name);
        if let Some(known) = self.known.borrow().get(&key) {
            return known.clone();
        }
        self.known.borrow_mut().insert(key.clone(), Rc::default());
        let trace = make();
        self.known.borrow_mut().insert(key, trace.clone());
        trace
    }

    fn repeater(&self, calls: &[String], block: &str) -> Rc<Trace> {
        let argument = |name| self.module(calls)?.code.argument(block, name);
        self.once(calls, block.to_owned(), || {
            self.expression(calls, argument("count").or(argument("for_each")), &Bound::new())
        })
    }

    fn repetition(&self, calls: &[String], block: &str) -> Bound {
        vec![("each".to_owned(), Trace::of("each", [self.repeater(calls, block)]).into())]
    }

    fn expression(&self, calls: &[String], expression: Option<&Expression>, bound: &Bound) -> Rc<Trace> {
        let Some(snippet) = expression.and_then(Expression::snippet) else { return Rc::default() };
        self.trace(calls, &snippet, &snippet.tree, bound)
    }

    fn trace(&self, calls: &[String], snippet: &Snippet, expr: &Expr, bound: &Bound) -> Rc<Trace> {
        let expr = expr.bare();
        let inner = |part: &Expr, bound: &Bound| {
            stacker::maybe_grow(1 << 18, 4 << 20, || self.trace(calls, snippet, part, bound))
        };
        let children = || expr.children().into_iter().map(|child| inner(child, bound));
        let follow = |start: Rc<Trace>, steps: &[Step]| {
            steps.iter().fold(start, |before, step| match &step.kind {
                StepKind::Attribute(name) => {
                    let mut trace = Trace::of(snippet.at(*name), [before]);
                    trace.words.insert(snippet.at(*name).to_owned());
                    trace.into()
                }
                StepKind::Index(key) => Trace::of("[]", [before, inner(key, bound)]).into(),
                _ => Trace::of(snippet.at(step.span), [before]).into(),
            })
        };
        Rc::new(match &expr.kind {
            Kind::Reference(first, steps) => {
                let (start, taken) = self.start(calls, snippet, snippet.at(*first), steps, bound);
                return follow(start, &steps[taken..]);
            }
            Kind::Traversal(base, steps) => return follow(inner(base, bound), steps),
            Kind::Scalar => Trace::of(snippet.at(expr.span), []),
            Kind::Template(parts) => {
                let text = |part: &Part| match part {
                    Part::Literal(literal) => Some(literal.text.clone()),
                    Part::If { .. } => Some(snippet.at(expr.span).to_owned()),
                    Part::Interpolation(_) | Part::For(_) => None,
                };
                let mut trace = Trace::of(parts.iter().map(text).collect::<Vec<_>>(), children());
                trace.words.extend(expr.string());
                trace
            }
            Kind::Call(name, _) => Trace::of(("()", snippet.at(*name)), children()),
            Kind::Operation(operator, _) => Trace::of(("operator", *operator as u8), children()),
            Kind::For(head) => {
                let all = inner(&head.collection, bound);
                let mut bound = bound.clone();
                for (name, role) in [(head.key, "key"), (Some(head.value), "value")] {
                    bound.extend(name.map(|name| (snippet.at(name).to_owned(), Trace::of(role, [all.clone()]).into())));
                }
                let form = (head.result_key.is_some(), head.condition.is_some(), head.groups);
                Trace::of(form, [all].into_iter().chain(head.body().map(|part| inner(part, &bound))))
            }
            other => Trace::of(discriminant(other), children()),
        })
    }

    /// What a reference begins with, and how many of its steps that takes.
    fn start(
        &self,
        calls: &[String],
        snippet: &Snippet,
        first: &str,
        steps: &[Step],
        bound: &Bound,
    ) -> (Rc<Trace>, usize) {
        let word = |number: usize| match steps.get(number)?.kind {
            StepKind::Attribute(name) => Some(snippet.at(name)),
            _ => None,
        };
        if let Some((_, trace)) = bound.iter().rfind(|(name, _)| name == first) {
            return (trace.clone(), 0);
        }
        let local = |name| self.expression(calls, self.module(calls).and_then(|it| it.code.local(name)), &Bound::new());
        match (first, word(0), word(1)) {
            ("var", Some(name), _) => (self.once(calls, format!("var.{name}"), || self.variable(calls, name)), 1),
            ("local", Some(name), _) => (self.once(calls, format!("local.{name}"), || local(name)), 1),
            ("module", Some(call), Some(name)) => {
                let inside = [calls, &[format!("module.{call}")]].concat();
                match self.module(&inside).and_then(|module| module.code.output(name)) {
                    Some(output) => {
                        let trace = || self.expression(&inside, Some(output), &Bound::new());
                        (self.once(&inside, format!("output.{name}"), trace), 2)
                    }
                    None => (Trace::of((calls, first), []).into(), 0),
                }
            }
            // All its outputs, which any of its arguments may feed.
            ("module", Some(call), None) => {
                let block = format!("module.{call}");
                let arguments = || {
                    let bound = self.repetition(calls, &block);
                    let all = self.module(calls).into_iter().flat_map(|module| module.code.inputs_of(&block));
                    Trace::of((calls, &block), all.map(|(_, it)| self.expression(calls, Some(it), &bound))).into()
                };
                (self.once(calls, format!("outputs.{call}"), arguments), 1)
            }
            _ => (Trace::of((calls, first), []).into(), 0),
        }
    }

    fn variable(&self, calls: &[String], name: &str) -> Rc<Trace> {
        let Some((call, outer)) = calls.split_last() else {
            let head = ("input", Some(name).filter(|name| !(self.is_nameless)(name)));
            return Trace { inputs: BTreeMap::from([(name.to_owned(), 0)]), ..Trace::of(head, []) }.into();
        };
        match self.module(outer).and_then(|caller| caller.code.argument(call, name)) {
            Some(argument) => self.expression(outer, Some(argument), &self.repetition(outer, call)),
            None => {
                let default = self.module(calls).and_then(|module| to_json(&module.code.variable_default(name)?));
                Trace::of(default.map(|it| it.to_string()), []).into()
            }
        }
    }
}
