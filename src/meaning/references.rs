//! Finds every place in a module and its tests that reads a resource's attributes. The evaluator says what a reference
//! begins with, so the resource may come by way of locals, loops, objects, functions, outputs and inputs.

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use super::{
    index::Index,
    mention,
    mention::{Hop, Mention, Resource, Setting},
    sensitive::{LocalReads, UsedIn},
    values::Values,
    walk::{Visit, Visitor, Walk},
};
use crate::{
    model::edit::Span,
    syntax::{
        eval::{Attribute, Cause, Data, Marks, Term, Type, Value},
        hcl::expr::{Expr, Kind, Step, StepKind},
    },
};

#[derive(Default)]
pub struct References {
    pub mentions: Vec<Mention>,
    /// Each place where a reference spells a subject's type: the subject, the file and the type's name.
    pub types: Vec<(usize, usize, Span)>,
    /// The expressions that are past a limit, so that their references are not all known.
    pub unread: Vec<(usize, Span)>,
}

/// A resource, with its number in the index if this module declares it.
type Declared = (Option<usize>, Arc<Resource>);

struct Finder<'f> {
    index: &'f Index<'f>,
    values: &'f Values<'f>,
    /// By the module's number, kind and name.
    resources: HashMap<(usize, String, String), Option<Declared>>,
    other_indexes: HashMap<usize, Index<'f>>,
    /// With the number of the mention whose value goes there.
    mentions_used_in: Vec<(usize, UsedIn)>,
    local_reads: LocalReads,
    found: References,
}

/// `values` is of the same files as `index`.
pub fn find(index: &Index, values: &Values) -> References {
    let mut finder = Finder {
        index,
        values,
        resources: HashMap::new(),
        other_indexes: HashMap::new(),
        mentions_used_in: Vec::new(),
        local_reads: LocalReads::default(),
        found: References::default(),
    };
    Walk::new(values, &has_resource, false).run(&mut finder);
    let refusing = finder.local_reads.refusing();
    for (number, used_in) in &finder.mentions_used_in {
        finder.found.mentions[*number].refuses_sensitive = refusing.contains(used_in);
    }
    for number in 0..index.subjects.len() {
        finder.ignored(number);
    }
    finder.found.unread.dedup();
    finder.found
}

pub(super) fn has_resource(value: &Value) -> bool {
    value.deep_marks().has(Marks::RESOURCE) || is_past_limit(value)
}

fn is_past_limit(value: &Value) -> bool {
    value.as_unknown().is_some_and(|unknown| unknown.blame.cause == Cause::Limit && !unknown.kind.is_primitive())
}

/// The resources that a value may be, one of each kind and path, and whether it is nothing else that has attributes.
fn resources_in(alternatives: &[Value]) -> (Vec<&Attribute>, bool) {
    let mut found: Vec<&Attribute> = Vec::new();
    let mut is_certain = true;
    for value in alternatives {
        match value.as_attribute() {
            Some(attribute) => {
                is_certain &= !attribute.is_narrowed;
                // Resources of one type have the same attributes, and two calls need not have the same outputs.
                let is_alike = |it: &&Attribute| match attribute.resource.kind.as_str() {
                    "module" => it.resource == attribute.resource,
                    kind => it.resource.kind == kind,
                };
                if !found.iter().any(|it| is_alike(it) && it.path == attribute.path) {
                    found.push(attribute);
                }
            }
            None => is_certain &= value.known().is_ok() && value.parts().next().is_none(),
        }
    }
    let is_certain = is_certain && found.len() == 1;
    (found, is_certain)
}

impl Visitor for Finder<'_> {
    fn visit(&mut self, place: &Visit, expr: &Expr) {
        match &expr.kind {
            Kind::Reference(name, steps) => {
                let taken = self.address(place, *name, steps);
                self.follow(place, expr, steps, taken);
                self.computed_indexes(place, expr, steps);
            }
            Kind::Traversal(_, steps) => {
                self.follow(place, expr, steps, 0);
                self.computed_indexes(place, expr, steps);
            }
            Kind::Call(name, arguments) if place.parsed.code(*name) == "lookup" => self.lookup(place, expr, arguments),
            _ => {}
        }
        if place.parent.is_none() && place.call_name().is_some() && !place.holds_addresses {
            let value = place.evaluate(expr);
            if let Some(kind) = has_resource(&value).then(|| place.input_type()).flatten() {
                self.required_by(&kind, place, expr, &value);
            }
        }
    }

    fn skip(&mut self, file: usize, value: Span) {
        self.found.unread.push((file, value));
    }
}

impl Finder<'_> {
    /// Notes a reference that begins with a subject's address. Returns how many steps only name a declaration.
    fn address(&mut self, place: &Visit, first: Span, steps: &[Step]) -> usize {
        let name = place.parsed.code(first);
        let key = |number: usize| if let StepKind::Attribute(key) = steps.get(number)?.kind { Some(key) } else { None };
        let word = |number| key(number).map(|key| place.parsed.code(key)).unwrap_or_default();
        let (kind, spelled, taken) = match &*name {
            _ if place.is_bound(&name) => return 0,
            "local" => {
                if let Some(used_in) = UsedIn::of(place, self.values) {
                    self.local_reads.add(word(0).into_owned(), steps.len() == 1, used_in);
                }
                return 1;
            }
            "data" | "ephemeral" => (Cow::Owned(format!("{name}.{}", word(0))), key(0), 2),
            "resource" => (word(0), key(0), 2),
            _ => (name.clone(), Some(first), 1),
        };
        let subject = self.index.find(&kind, &word(taken - 1)).filter(|_| !place.is_in_other_module());
        self.found.types.extend(subject.zip(spelled).map(|(subject, span)| (subject, place.file, span)));
        taken
    }

    /// Takes steps until they begin from a resource. The first `taken` cannot read an attribute of one.
    fn follow(&mut self, place: &Visit, expr: &Expr, steps: &[Step], taken: usize) {
        let Some(last) = steps.iter().rposition(|step| mention::key(place.parsed, step).is_some()) else { return };
        let Some(mut term) = (last >= taken).then(|| place.start(expr)).flatten() else { return };
        let mut is_in_dotted_splat = false;
        for (number, step) in steps.iter().enumerate().take(last + 1) {
            if let Term::Value(value) = &term {
                if is_past_limit(value) {
                    return self.skip(place.file, place.argument.1);
                } else if !has_resource(value) {
                    return;
                }
                let name = mention::key(place.parsed, step).map(|key| place.parsed.code(key));
                let alternatives = value.with_merged_instances(name.as_deref().unwrap_or_default().trim());
                if alternatives.iter().any(|value| value.as_attribute().is_some()) {
                    let hops = || mention::follow(place.parsed, steps, number, Vec::new());
                    return self.add(place, expr, &alternatives, setting(place, expr), &hops);
                }
            }
            // After `.*`, a bracket picks from the results, which the splat here has done already.
            if !(step.is_in_brackets() && std::mem::take(&mut is_in_dotted_splat)) {
                term = place.step(expr, &term, step);
            }
            is_in_dotted_splat |= matches!(step.kind, StepKind::DotSplat);
        }
    }

    fn lookup(&mut self, place: &Visit, call: &Expr, arguments: &[Expr]) {
        let [object, key, ..] = arguments else { return };
        let Some(key) = mention::quoted_name(place.parsed, key) else {
            return self.computed_key(place, call, &place.evaluate(object), key);
        };
        let name = place.parsed.code(key);
        let hops = || vec![Hop::of_key(place.parsed, key)];
        let object = place.evaluate(object);
        if has_resource(&object) {
            self.add(place, call, &object.with_merged_instances(name.trim()), Setting::LookedUp, &hops);
        }
    }

    /// The steps such as `[local.name]`.
    fn computed_indexes(&mut self, place: &Visit, expr: &Expr, steps: &[Step]) {
        for (number, step) in steps.iter().enumerate() {
            if let StepKind::Index(key) = &step.kind
                && !key.is_literal()
                && let Some(object) = place.value_before(expr, steps, number)
            {
                self.computed_key(place, expr, &object, key);
            }
        }
    }

    fn computed_key(&mut self, place: &Visit, whole: &Expr, object: &Value, key: &Expr) {
        let reads_resource =
            |name: &str| object.with_merged_instances(name).iter().any(|it| it.as_attribute().is_some());
        if !has_resource(object) || !reads_resource("") {
            return;
        }
        for case in place.evaluate(key).alternatives().iter().filter(|it| matches!(it.data, Data::Text(_))) {
            let Ok(name) = case.string() else { continue };
            if !case.marks.has(Marks::PRIVATE | Marks::SENSITIVE) {
                self.add_unwritten(place, whole, object, &name, key.span);
            } else if object.has_instance() {
                // A finding would print the name.
                self.skip(place.file, place.argument.1);
            }
        }
    }

    /// The attributes of resources in `value` that it needs to convert to the type of a callee's variable.
    fn required_by(&mut self, kind: &Type, place: &Visit, argument: &Expr, value: &Value) {
        if !has_resource(value) {
            return;
        }
        match kind {
            Type::Object(attributes) => {
                for (name, inner) in attributes.iter() {
                    if !matches!(inner, Type::Optional(_)) {
                        self.add_unwritten(place, argument, value, name, argument.span);
                    }
                    if let Ok(Some(part)) = value.attribute(name) {
                        self.required_by(inner, place, argument, &part);
                    }
                }
            }
            Type::List(inner) | Type::Set(inner) | Type::Map(inner) if !inner.is_primitive() => {
                value.elements().iter().for_each(|element| self.required_by(inner, place, argument, element));
            }
            Type::Optional(optional) => self.required_by(&optional.0, place, argument, value),
            _ => {}
        }
    }

    /// A read of the attribute `name` that the text at `span` does not spell, so that no edit there can follow it.
    fn add_unwritten(&mut self, place: &Visit, whole: &Expr, object: &Value, name: &str, span: Span) {
        let hops = || vec![Hop { name: name.to_owned(), key: span, span, pick: None, splats: Vec::new() }];
        let first = self.found.mentions.len();
        self.add(place, whole, &object.with_merged_instances(name), Setting::Free, &hops);
        self.found.mentions[first..].iter_mut().for_each(|mention| mention.is_certain = false);
    }

    fn add(
        &mut self,
        place: &Visit,
        whole: &Expr,
        alternatives: &[Value],
        setting: Setting,
        hops: &dyn Fn() -> Vec<Hop>,
    ) {
        let (attributes, is_certain) = resources_in(alternatives);
        for Attribute { resource: name, path, .. } in attributes {
            let hops = hops();
            if let Some((subject, resource)) =
                self.resource(name.module, &name.kind, &name.name).filter(|_| !hops.is_empty())
            {
                let (file, whole, outer) = (place.file, whole.span, path.clone());
                self.mentions_used_in
                    .extend(UsedIn::of(place, self.values).map(|used_in| (self.found.mentions.len(), used_in)));
                self.found.mentions.push(Mention {
                    subject,
                    resource,
                    is_certain,
                    file,
                    whole,
                    setting,
                    refuses_sensitive: false,
                    outer,
                    hops,
                });
            }
        }
    }

    fn resource(&mut self, module: usize, kind: &str, name: &str) -> Option<Declared> {
        let key = (module, kind.to_owned(), name.to_owned());
        if let Some(known) = self.resources.get(&key) {
            return known.clone();
        }
        let home = self.values.home;
        let is_own = module == home.map_or(0, |(_, id)| id.index());
        let id = home.and_then(|(model, _)| model.id(module));
        let index = match is_own {
            true => self.index,
            false => {
                let read = home?.0.module(id?)?;
                self.other_indexes.entry(module).or_insert_with(|| self.index.alike(&read.parsed, read.first_override))
            }
        };
        let known = index.find(kind, name).map(|number| {
            let provider = index.subjects[number].provider.clone();
            let resource = Resource { module: id, kind: kind.to_owned(), name: name.to_owned(), provider };
            (is_own.then_some(number), Arc::new(resource))
        });
        self.resources.insert(key, known.clone());
        known
    }

    /// The entries of a subject's `ignore_changes`.
    fn ignored(&mut self, number: usize) {
        let subject = &self.index.subjects[number];
        for part in &subject.parts {
            let lifecycles = part.body.named("lifecycle").flat_map(|item| &item.bodies);
            for list in lifecycles.filter_map(|body| body.get("ignore_changes")).map(|item| item.node.value) {
                let Some(Expr { kind: Kind::Tuple(entries), .. }) = part.file.addresses(list) else { continue };
                let module = self.values.home.map_or(0, |(_, id)| id.index());
                let Some((_, resource)) = self.resource(module, &subject.kind, &subject.name) else { continue };
                for written in entries {
                    let quotes = usize::from(part.file.is_json());
                    let entry = Span::new(written.span.start - quotes, written.span.end + quotes);
                    let is_quoted = matches!(written.kind, Kind::Template(_));
                    let inner = if is_quoted { part.file.unquoted(written.span) } else { Some(written) };
                    let Some(Expr { span: whole, kind: Kind::Reference(key, steps) }) = inner else { continue };
                    let first = Hop::of_key(part.file, key);
                    self.found.mentions.push(Mention {
                        subject: Some(number),
                        resource: resource.clone(),
                        is_certain: true,
                        file: part.number,
                        whole,
                        setting: Setting::Ignored { entry, list },
                        refuses_sensitive: false,
                        outer: Vec::new(),
                        hops: mention::follow(part.file, &steps, 0, vec![first]),
                    });
                }
            }
        }
    }
}

fn setting(place: &Visit, expr: &Expr) -> Setting {
    let mut around = std::iter::successors(place.parent, |parent| parent.outer);
    if place.holds_addresses && around.all(|parent| matches!(parent.expr.kind, Kind::Tuple(_))) {
        return Setting::Address;
    }
    match place.parent.map(|parent| &parent.expr.kind) {
        Some(Kind::Operation(..) | Kind::Choice(_)) => Setting::Operand,
        Some(Kind::Traversal(base, _)) if base.span == expr.span => Setting::Operand,
        Some(Kind::Call(name, arguments))
            if place.parsed.code(*name) == "element" && arguments[0].span == expr.span =>
        {
            Setting::Picked
        }
        _ => Setting::Free,
    }
}
