//! Walks a resource's schema, its values and its code side by side, and gives each argument that could be set with the
//! place where it is written, or would be.

use serde_json::Value;

use super::{
    candidates::Stance,
    code::{ModuleCode, step_into},
    fix::Step,
};
use crate::{
    meaning::{
        At, Values,
        index::{Part, Subject},
    },
    model::{
        edit::Span,
        schema::{Field, Fields, Schema, Shape, Usage, Written},
    },
    plan::state::{
        difference,
        difference::{Sides, is_blank, is_zero},
    },
    syntax::{
        hcl::{
            blocks::{Body, Item},
            expr::{Expr, Kind},
            snippet::Snippet,
        },
        plan_json::{Change, has_mark},
    },
};

pub struct Slot<'s> {
    /// The number of the file in the module.
    pub file: usize,
    pub steps: Vec<Step>,
    /// From the resource's top.
    pub names: Vec<&'s str>,
    /// Where a finding about it goes.
    pub key: Span,
    /// The expression that the code has for it.
    pub written: Option<(At, Snippet)>,
    /// What the resource has.
    pub value: Value,
    pub is_sensitive: bool,
    /// `Differs`, `Needs` or `Has`.
    pub stance: Stance,
}

/// What the code has for one object of the resource.
#[derive(Clone)]
enum Holder<'s> {
    Resource,
    Block(&'s Body),
    /// The keys and values of an object that is written out.
    Object(Vec<Expr>),
    /// With whether it changes, so that it is about to be written.
    Missing(bool),
}

#[derive(Clone)]
struct Node<'s> {
    holder: Holder<'s>,
    part: &'s Part<'s>,
    steps: Vec<Step>,
    names: Vec<&'s str>,
    key: Span,
}

pub struct Walker<'s> {
    pub schema: &'s Schema,
    pub subject: &'s Subject<'s>,
    pub values: &'s Values<'s>,
    pub code: &'s ModuleCode<'s>,
    pub change: &'s Change,
}

/// Providers let these be set, and compute them from others.
const DERIVED: [&str; 2] = ["id", "tags_all"];

impl<'s> Walker<'s> {
    pub fn slots(&self) -> Vec<Slot<'s>> {
        let mut slots = Vec::new();
        if let Some(fields) = self.schema.types.get(&self.subject.kind).and_then(|it| self.schema.inside(it)) {
            self.walk(fields, Sides::of(self.change), &self.top(&self.subject.parts[0]), &mut slots);
        }
        slots
    }

    fn top(&self, part: &'s Part<'s>) -> Node<'s> {
        let steps = vec![step_into(&self.code.parsed[part.number].items, part.item, 0)];
        Node { holder: Holder::Resource, part, steps, names: Vec::new(), key: part.item.key }
    }

    fn walk(&self, fields: &'s Fields, sides: Sides, node: &Node<'s>, slots: &mut Vec<Slot<'s>>) {
        for (name, field) in fields.iter().filter(|(_, field)| field.usage != Usage::ReadOnly) {
            let mut node = match &node.holder {
                Holder::Resource if DERIVED.contains(&name.as_str()) => continue,
                // An override file takes the place of an argument, or of all the blocks of a name.
                Holder::Resource => {
                    let part = self.subject.parts.iter().rfind(|part| part.body.get(name).is_some());
                    let part = part.unwrap_or(node.part);
                    Node { holder: Holder::Block(part.body), ..self.top(part) }
                }
                _ => node.clone(),
            };
            node.names.push(name);
            let sides = sides.attribute(name);
            let items: Vec<_> =
                if let Holder::Block(body) = node.holder { body.named(name).collect() } else { Vec::new() };
            let has_bodies = items.iter().any(|item| !item.bodies.is_empty());
            let takes_blocks = match (field.written, &node.holder) {
                (_, Holder::Object(_)) | (Written::AsArgument, _) => false,
                (Written::AsBlock, _) => true,
                (Written::EitherWay, _) => items.is_empty() && !is_blank(sides.before),
            };
            match self.schema.inside(field).filter(|_| field.shape != Shape::Map) {
                Some(inner) if has_bodies => self.walk_blocks(inner, field, &items, sides, &node, slots),
                Some(inner) if takes_blocks && items.is_empty() => self.walk_missing(inner, field, sides, node, slots),
                _ if takes_blocks => {}
                inner => self.walk_argument(inner, field, items.first().copied(), sides, node, slots),
            }
        }
    }

    fn walk_blocks(
        &self,
        fields: &'s Fields,
        field: &Field,
        items: &[&'s Item],
        sides: Sides,
        node: &Node<'s>,
        slots: &mut Vec<Slot<'s>>,
    ) {
        let Holder::Block(around) = node.holder else { return };
        let mut written = Vec::new();
        for &item in items {
            for (number, body) in item.bodies.iter().enumerate() {
                let steps = [&node.steps[..], &[step_into(&around.items, item, number)]].concat();
                written.push(Node { holder: Holder::Block(body), steps, key: item.key, ..node.clone() });
            }
        }
        let is_in_order = field.shape != Shape::Set && items.iter().all(|item| item.dynamic().is_none());
        self.walk_elements(fields, field, &written, is_in_order, sides, slots);
    }

    /// Gives each element that stays to the code that it may come from.
    fn walk_elements(
        &self,
        fields: &'s Fields,
        field: &Field,
        written: &[Node<'s>],
        is_in_order: bool,
        sides: Sides,
        slots: &mut Vec<Slot<'s>>,
    ) {
        let constants: Vec<_> = written.iter().filter(|_| written.len() > 1).map(|it| self.constants(it)).collect();
        for (number, element) in elements(field, sides).into_iter().enumerate() {
            if element.after.is_null() && !element.is_unknown() {
                continue;
            }
            let planned = if element.after.is_null() { element.before } else { element.after };
            let fit = |at: usize| match constants.get(at) {
                None => Some(0),
                Some(_) if is_in_order => (at == number).then_some(0),
                Some(constants) => {
                    let agrees = |(name, value): &(String, Value)| as_text(&planned[name]) == as_text(value);
                    constants.iter().all(agrees).then_some(constants.len())
                }
            };
            let best = (0..written.len()).filter_map(fit).max();
            for at in (0..written.len()).filter(|&at| best.is_some() && fit(at) == best) {
                self.walk(fields, element, &written[at], slots);
            }
        }
    }

    /// The arguments of a block or object that are always the same string, number or bool.
    fn constants(&self, node: &Node<'s>) -> Vec<(String, Value)> {
        let constant = |(name, span): (String, Span)| {
            let (at, snippet) = self.expression(node, span)?;
            let value = self.values.arriving(at, &snippet).constant()?;
            Some((name, value)).filter(|(_, value)| value.is_string() || value.is_number() || value.is_boolean())
        };
        arguments(node).into_iter().filter_map(constant).collect()
    }

    fn expression(&self, node: &Node<'s>, span: Span) -> Option<(At, Snippet)> {
        Some((At { file: node.part.number, offset: span.start }, node.part.file.snippet(span)?))
    }

    fn walk_missing(&self, fields: &'s Fields, field: &Field, sides: Sides, node: Node<'s>, slots: &mut Vec<Slot<'s>>) {
        let elements = elements(field, sides);
        let is_lost = |element: &Sides| element.before != element.after && !has_mark(element.unknown);
        let changes = elements.iter().any(is_lost) && self.is_to_be_kept(&node, sides);
        let name = node.names.last().copied().unwrap_or_default();
        let steps = [&node.steps[..], &[Step::NewBlocks(name.to_owned())]].concat();
        for (number, element) in elements.iter().enumerate() {
            let steps = [&steps[..], &[Step::Element(number)]].concat();
            self.walk(fields, *element, &Node { holder: Holder::Missing(changes), steps, ..node.clone() }, slots);
        }
        slots.push(Slot {
            file: node.part.number,
            steps,
            names: node.names,
            key: node.key,
            written: None,
            value: elements.len().into(),
            is_sensitive: false,
            stance: if changes { Stance::Needs } else { Stance::Has },
        });
    }

    /// A replacement plans nothing for much that an update would leave alone, so there only what forces it counts.
    fn is_to_be_kept(&self, node: &Node, sides: Sides) -> bool {
        let forces = |path: &Vec<Value>| path.first().is_some_and(|top| top == node.names[0]);
        self.change.actions == ["update"] || !is_blank(sides.after) || self.change.replace_paths.iter().any(forces)
    }

    fn walk_argument(
        &self,
        fields: Option<&'s Fields>,
        field: &Field,
        item: Option<&'s Item>,
        sides: Sides,
        mut node: Node<'s>,
        slots: &mut Vec<Slot<'s>>,
    ) {
        let name = node.names.last().copied().unwrap_or_default();
        let span = arguments(&node).into_iter().find(|(other, _)| other == name).map(|(_, span)| span);
        node.steps.push(Step::Argument(name.to_owned()));
        node.key = item.map_or(node.key, |item| item.key);
        let tree = span.filter(|_| !node.part.file.is_json()).and_then(|span| node.part.file.expression(span));
        if let Some((fields, objects)) = fields.zip(tree.and_then(|tree| objects_in(tree, &node))) {
            return self.walk_elements(fields, field, &objects, field.shape != Shape::Set, sides, slots);
        }
        let is_noise = is_zero(sides.before) && is_zero(sides.after);
        let is_top_update = node.names.len() == 1 && self.change.actions == ["update"];
        let differs = sides.before != sides.after
            && !has_mark(sides.unknown)
            && (!is_noise || (is_top_update && !is_blank(sides.before)))
            && self.is_to_be_kept(&node, sides);
        let stance = match node.holder {
            Holder::Missing(true) if field.usage == Usage::Required && !differs => Stance::Needs,
            _ if differs => Stance::Differs,
            _ => Stance::Has,
        };
        slots.push(Slot {
            file: node.part.number,
            written: span.and_then(|span| self.expression(&node, span)),
            value: self.settable(field, sides.before),
            is_sensitive: sides.has_sensitive_part(),
            stance,
            steps: node.steps,
            names: node.names,
            key: node.key,
        });
    }

    /// Without the parts that are only read.
    fn settable(&self, field: &Field, value: &Value) -> Value {
        let Some(fields) = self.schema.inside(field) else { return value.clone() };
        let object = |value: &Value| {
            let settable = fields.iter().filter(|(_, inner)| inner.usage != Usage::ReadOnly);
            let entries = settable.map(|(name, inner)| (name.clone(), self.settable(inner, &value[name])));
            if value.is_object() { Value::Object(entries.collect()) } else { value.clone() }
        };
        match value {
            Value::Array(items) => items.iter().map(object).collect(),
            Value::Object(entries) if field.shape == Shape::Map => {
                Value::Object(entries.iter().map(|(key, inner)| (key.clone(), object(inner))).collect())
            }
            other => object(other),
        }
    }
}

/// The objects that the resource has, each with the one that it becomes.
fn elements<'p>(field: &Field, sides: Sides<'p>) -> Vec<Sides<'p>> {
    let Some(before) = sides.before.as_array() else {
        return Vec::from_iter(sides.before.is_object().then_some(sides));
    };
    let paired = match field.shape {
        Shape::Set => difference::pairs(before, sides.after.as_array().map_or(&[], Vec::as_slice)),
        _ => (0..before.len()).map(Some).collect(),
    };
    paired.into_iter().enumerate().map(|(old, new)| sides.element(old, new)).collect()
}

/// Each with the span of its value.
fn arguments(node: &Node) -> Vec<(String, Span)> {
    match &node.holder {
        Holder::Block(body) => {
            body.items.iter().filter(|item| item.has_value()).map(|item| (item.name.clone(), item.node.value)).collect()
        }
        Holder::Object(parts) => {
            let key = |key: &Expr| key.string().unwrap_or_else(|| node.part.file.code(key.span).into_owned());
            parts.as_chunks().0.iter().map(|[name, value]| (key(name), value.span)).collect()
        }
        Holder::Resource | Holder::Missing(_) => Vec::new(),
    }
}

/// `None` unless `tree` is an object that is written out, or a list of nothing else.
fn objects_in<'s>(tree: Expr, node: &Node<'s>) -> Option<Vec<Node<'s>>> {
    let object = |tree: Expr, step: Option<Step>| {
        let Kind::Object(parts) = tree.kind else { return None };
        let steps = node.steps.iter().cloned().chain(step).collect();
        Some(Node { holder: Holder::Object(parts), steps, key: tree.span, ..node.clone() })
    };
    match tree.kind {
        Kind::Tuple(items) if !items.is_empty() => {
            items.into_iter().enumerate().map(|(at, item)| object(item, Some(Step::Element(at)))).collect()
        }
        _ => Some(vec![object(tree, None)?]),
    }
}

/// The engine converts between strings, numbers and bools.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
