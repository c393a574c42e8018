//! Finds every reference to a module's subjects: through indexes, splats, templates, loops, locals and the functions
//! that hand an object on. A name that a `for` or a `dynamic` block binds hides any other.

use std::collections::HashMap;

use super::{
    index::Index,
    mention,
    mention::{Hop, Mention, Setting},
};
use crate::{
    model::edit::Span,
    syntax::hcl::{
        blocks::{Body, Item},
        expr::{Expr, Kind, Loop, Step, StepKind},
        parsed::Parsed,
    },
};

/// Locals that name each other are followed this far.
const MAX_ALIASES: usize = 16;

#[derive(Default)]
pub struct References {
    pub mentions: Vec<Mention>,
    /// Each place where a reference spells a subject's type: the subject, the file and the type's name.
    pub types: Vec<(usize, usize, Span)>,
    /// The expressions that nest too deep to be read.
    pub unread: Vec<(usize, Span)>,
}

/// What an expression's value is known to be.
#[derive(Clone)]
struct Reach {
    subject: usize,
    path: Vec<String>,
    /// How many collections are around the subject's instances.
    wraps: usize,
}

impl Reach {
    fn element(self) -> Option<Self> {
        if self.path.is_empty() { Some(Self { wraps: self.wraps.checked_sub(1)?, ..self }) } else { Some(self) }
    }
}

struct Binding {
    name: String,
    /// Whether the value is under `.value`, as with `each`.
    is_iterator: bool,
    reach: Option<Reach>,
}

struct Finder<'a> {
    index: &'a Index<'a>,
    locals: HashMap<&'a str, (usize, Span)>,
    aliases: HashMap<String, Option<Reach>>,
    /// How many locals are being looked through. Nothing is recorded meanwhile.
    depth: usize,
    file: usize,
    bound: Vec<Binding>,
    found: References,
}

pub fn find(index: &Index) -> References {
    let mut locals = HashMap::new();
    for (number, file) in index.files.iter().enumerate() {
        let blocks = file.items.iter().filter(|item| item.name == "locals").flat_map(|item| &item.bodies);
        locals
            .extend(blocks.flat_map(|body| &body.items).map(|local| (local.name.as_str(), (number, local.node.value))));
    }
    let found = References::default();
    let mut finder = Finder { index, locals, aliases: HashMap::new(), depth: 0, file: 0, bound: Vec::new(), found };
    for (number, file) in index.files.iter().enumerate() {
        finder.file = number;
        for item in file.items.iter().filter(|item| !matches!(item.name.as_str(), "terraform" | "moved" | "removed")) {
            item.bodies.iter().for_each(|body| finder.top_level(item, body));
        }
    }
    finder.found
}

impl<'a> Finder<'a> {
    fn parsed(&self) -> &'a Parsed {
        &self.index.files[self.file]
    }

    fn bind(&mut self, name: &str, is_iterator: bool, reach: Option<Reach>) {
        self.bound.push(Binding { name: name.to_owned(), is_iterator, reach });
    }

    fn top_level(&mut self, block: &Item, body: &Body) {
        let subject = self.index.of_block(self.parsed(), block);
        self.bind("self", false, subject.map(|subject| Reach { subject, path: Vec::new(), wraps: 0 }));
        let for_each = body.get("for_each").filter(|_| block.name != "locals");
        let each = for_each.and_then(|item| self.value(item.node.value, false)).and_then(Reach::element);
        self.bind("each", true, each);
        for item in body.items.iter().filter(|item| for_each.is_none_or(|seen| seen.key != item.key)) {
            for lifecycle in item.bodies.iter().filter(|_| item.name == "lifecycle") {
                subject
                    .zip(lifecycle.get("ignore_changes"))
                    .inspect(|(subject, list)| self.ignored(*subject, list.node.value));
            }
            self.item(item);
        }
        self.bound.clear();
    }

    fn item(&mut self, item: &Item) {
        let outer = self.bound.len();
        if let Some(dynamic) = item.dynamic() {
            let element = self.value(dynamic.for_each, false).and_then(Reach::element);
            self.bind(&dynamic.iterator, true, element);
        } else if item.bodies.is_empty() && item.name != "ignore_changes" {
            self.value(item.node.value, matches!(item.name.as_str(), "depends_on" | "replace_triggered_by" | "to"));
        }
        item.bodies.iter().flat_map(|body| &body.items).for_each(|inner| self.item(inner));
        self.bound.truncate(outer);
    }

    fn ignored(&mut self, subject: usize, list: Span) {
        let file = self.parsed();
        let Some(Expr { kind: Kind::Tuple(entries), .. }) = file.addresses(list) else { return };
        for written in entries {
            let quotes = usize::from(file.is_json());
            let entry = Span::new(written.span.start - quotes, written.span.end + quotes);
            let inner =
                if matches!(written.kind, Kind::Template(_)) { file.unquoted(written.span) } else { Some(written) };
            let Some(Expr { span: whole, kind: Kind::Reference(key, steps) }) = inner else { continue };
            let first = Hop { name: file.code(key).into_owned(), key, span: key, pick: None, splats: Vec::new() };
            let (hops, _) = mention::follow(file, &steps, 0, vec![first]);
            let setting = Setting::Ignored { entry, list };
            self.found.mentions.push(Mention { subject, file: self.file, whole, setting, outer: Vec::new(), hops });
        }
    }

    fn value(&mut self, span: Span, are_addresses: bool) -> Option<Reach> {
        let file = self.parsed();
        if !file.text[span].iter().any(|byte| matches!(byte, b'.' | b'[')) {
            return None;
        }
        let expr = if are_addresses { file.addresses(span) } else { file.expression(span) };
        if expr.is_none() && self.depth == 0 {
            self.found.unread.push((self.file, span));
        }
        self.expr(&expr?, if are_addresses { Setting::Address } else { Setting::Free })
    }

    fn expr(&mut self, expr: &Expr, setting: Setting) -> Option<Reach> {
        let (reach, steps) = match &expr.kind {
            Kind::Reference(name, steps) => {
                expr.children().into_iter().for_each(|key| drop(self.expr(key, Setting::Free)));
                self.start(*name, steps)?
            }
            Kind::Traversal(base, steps) => {
                expr.children().into_iter().skip(1).for_each(|key| drop(self.expr(key, Setting::Free)));
                (self.expr(base, Setting::Operand)?, &steps[..])
            }
            Kind::For(head) => return self.repetition(expr, head),
            Kind::Call(name, arguments) => return self.call(expr.span, &self.parsed().code(*name), arguments),
            Kind::Choice(parts) => {
                let reaches: Vec<_> = parts.iter().map(|part| (part, self.expr(part, Setting::Operand))).collect();
                let is_result = |number: &usize| number % 2 == 1 || number + 1 == parts.len();
                return self.agreed(
                    reaches.into_iter().enumerate().filter(|(number, _)| is_result(number)).map(|(_, pair)| pair),
                );
            }
            Kind::Tuple(items) => {
                let setting = if setting == Setting::Address { setting } else { Setting::Free };
                let reaches: Vec<_> = items.iter().map(|item| (item, self.expr(item, setting))).collect();
                let element = self.agreed(reaches.into_iter()).filter(|reach| reach.path.is_empty())?;
                return Some(Reach { wraps: element.wraps + 1, ..element });
            }
            other => {
                let setting = if matches!(other, Kind::Operation(_)) { Setting::Operand } else { Setting::Free };
                let last = expr.children().into_iter().fold(None, |_, inner| self.expr(inner, setting));
                return last.filter(|_| expr.bare().span != expr.span);
            }
        };
        let wraps = if reach.path.is_empty() { reach.wraps } else { 0 };
        let (hops, wraps) = mention::follow(self.parsed(), steps, wraps, Vec::new());
        let path = reach.path.iter().chain(hops.iter().map(|hop| &hop.name)).cloned().collect();
        let Reach { subject, path: outer, .. } = reach;
        if !hops.is_empty() && self.depth == 0 {
            self.found.mentions.push(Mention { subject, file: self.file, whole: expr.span, setting, outer, hops });
        }
        Some(Reach { subject, path, wraps })
    }

    /// What the first words of a reference stand for, and the steps after them.
    fn start<'e>(&mut self, first: Span, steps: &'e [Step]) -> Option<(Reach, &'e [Step])> {
        let file = self.parsed();
        let key =
            |number: usize| if let StepKind::Attribute(name) = steps.get(number)?.kind { Some(name) } else { None };
        let word = |number| key(number).map(|name| file.code(name));
        let name = file.code(first);
        if let Some(binding) = self.bound.iter().rfind(|binding| binding.name == name) {
            let reach = binding
                .reach
                .clone()
                .filter(|_| !binding.is_iterator || word(0).is_some_and(|word| word == "value"))?;
            return Some((reach, &steps[usize::from(binding.is_iterator)..]));
        }
        let (kind, spelled, taken) = match &*name {
            "var" => return None,
            "local" => return Some((self.alias(&word(0)?)?, &steps[1..])),
            "data" | "ephemeral" => (format!("{name}.{}", word(0)?), key(0)?, 2),
            "resource" => (word(0)?.into_owned(), key(0)?, 2),
            _ => (name.into_owned(), first, 1),
        };
        let subject = self.index.find(&kind, &word(taken - 1)?)?;
        if self.depth == 0 {
            self.found.types.push((subject, self.file, spelled));
        }
        let wraps = usize::from(self.index.subjects[subject].is_repeated());
        Some((Reach { subject, path: Vec::new(), wraps }, &steps[taken..]))
    }

    fn alias(&mut self, name: &str) -> Option<Reach> {
        if let Some(known) = self.aliases.get(name) {
            return known.clone();
        }
        let &(file, span) = self.locals.get(name).filter(|_| self.depth < MAX_ALIASES)?;
        self.aliases.insert(name.to_owned(), None);
        let here = (std::mem::replace(&mut self.file, file), std::mem::take(&mut self.bound));
        self.depth += 1;
        let reach = self.value(span, false);
        self.depth -= 1;
        (self.file, self.bound) = here;
        self.aliases.insert(name.to_owned(), reach.clone());
        reach
    }

    fn repetition(&mut self, expr: &Expr, head: &Loop) -> Option<Reach> {
        let (file, outer) = (self.parsed(), self.bound.len());
        let element = self.expr(&head.collection, Setting::Free).and_then(Reach::element);
        head.key.inspect(|&key| self.bind(&file.code(key), false, None));
        self.bind(&file.code(head.value), false, element);
        let results: Vec<_> = head.body.iter().map(|inner| self.expr(inner, Setting::Free)).collect();
        self.bound.truncate(outer);
        let is_object = file.text[expr.span.start] == b'{';
        let groups =
            file.text[head.body.get(usize::from(is_object))?.span.end..].trim_ascii_start().starts_with(b"...");
        let result = results.into_iter().nth(usize::from(is_object))?.filter(|reach| reach.path.is_empty())?;
        Some(Reach { wraps: result.wraps + 1 + usize::from(groups), ..result })
    }

    fn call(&mut self, whole: Span, name: &str, arguments: &[Expr]) -> Option<Reach> {
        let setting = |number| if name == "element" && number == 0 { Setting::Picked } else { Setting::Free };
        let reaches: Vec<_> =
            (0..).zip(arguments).map(|(number, inner)| (inner, self.expr(inner, setting(number)))).collect();
        match name {
            "one" | "element" => reaches.into_iter().next()?.1?.element(),
            "values" => reaches.into_iter().next()?.1.filter(|reach| reach.path.is_empty() && reach.wraps > 0),
            "flatten" => {
                let reach = reaches.into_iter().next()?.1.filter(|reach| reach.path.is_empty() && reach.wraps > 0)?;
                Some(Reach { wraps: 1, ..reach })
            }
            "zipmap" => reaches.into_iter().nth(1)?.1.filter(|reach| reach.path.is_empty() && reach.wraps > 0),
            "lookup" => self.lookup(whole, reaches.into_iter().next()?.1?, arguments.get(1)?),
            "slice" | "tolist" | "toset" | "distinct" | "reverse" | "sensitive" | "nonsensitive" => {
                reaches.into_iter().next()?.1
            }
            "try" | "coalesce" | "coalescelist" | "concat" => self.agreed(reaches.into_iter()),
            _ => None,
        }
    }

    /// It picks an instance, or else reads an attribute.
    fn lookup(&mut self, whole: Span, reach: Reach, key: &Expr) -> Option<Reach> {
        if reach.path.is_empty() && reach.wraps > 0 {
            return reach.element();
        }
        let file = self.parsed();
        if self.depth == 0 && key.is_literal() && file.code(key.span).starts_with('"') {
            let key = Span::new(key.span.start + 1, key.span.end - 1);
            let hops = vec![Hop { name: file.code(key).into_owned(), key, span: key, pick: None, splats: Vec::new() }];
            let Reach { subject, path: outer, .. } = reach;
            self.found.mentions.push(Mention {
                subject,
                file: self.file,
                whole,
                setting: Setting::LookedUp,
                outer,
                hops,
            });
        }
        None
    }

    /// What several alternatives all are, leaving aside null and empty collections.
    fn agreed<'e>(&self, alternatives: impl Iterator<Item = (&'e Expr, Option<Reach>)>) -> Option<Reach> {
        let counts = |(expr, _): &(&Expr, _)| !expr.is_literal() || !expr.children().is_empty();
        let reaches: Vec<_> = alternatives.filter(counts).map(|(_, reach)| reach).collect::<Option<_>>()?;
        let essence = |reach: &Reach| (&self.index.subjects[reach.subject].kind, reach.path.clone(), reach.wraps);
        reaches.first().filter(|first| reaches.iter().all(|other| essence(other) == essence(first))).cloned()
    }
}
