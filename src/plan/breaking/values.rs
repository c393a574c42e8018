//! What can be told of a value without running anything, from how it is written and from the module's variables and locals.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::constant;
use crate::{
    model::{edit::Span, schema::Shape},
    syntax::hcl::{
        blocks::Item,
        expr::{Expr, Kind},
        parsed::Parsed,
        snippet::Snippet,
    },
};

/// How many variables and locals are looked into for one question.
const MAX_LOOKS: usize = 64;

/// A literal that a value may come to.
pub struct Candidate {
    pub value: Value,
    /// The literal itself, or the reference that leads to it.
    pub span: Span,
    pub is_in_place: bool,
    /// Whether it is an element of what is at `span`.
    pub is_element: bool,
}

#[derive(Default)]
pub struct Values<'a> {
    /// By `local` or `var` and the name, with the last override's first.
    declared: HashMap<(&'a str, &'a str), Vec<(&'a Parsed, &'a Item)>>,
}

/// The results of a conditional, or the arguments that a function may hand on. A result that its condition has
/// looked at is left out.
fn alternatives<'e>(snippet: &Snippet, expr: &'e Expr) -> Option<Vec<&'e Expr>> {
    match &expr.kind {
        Kind::Choice(parts) => {
            let is_tested = |result: &Expr| {
                let tests = |pair: &[Expr]| snippet.at(pair[0].span).contains(snippet.at(result.span));
                !result.is_literal() && parts.chunks_exact(2).any(tests)
            };
            Some(parts.chunks(2).filter_map(<[Expr]>::last).filter(|result| !is_tested(result)).collect())
        }
        Kind::Call(name, arguments) => match snippet.at(*name) {
            "try" | "concat" | "distinct" | "compact" | "tolist" | "toset" => Some(arguments.iter().collect()),
            "lookup" => Some(arguments.iter().skip(2).collect()),
            "coalesce" => Some(arguments.iter().filter(|argument| argument.is_literal()).collect()),
            _ => None,
        },
        _ => None,
    }
}

/// `aws_vpc.main.id` or `data.aws_vpc.main.arn`. An iterator's second word would be `value`.
fn is_resource_id(reference: &str) -> bool {
    let words: Vec<_> = reference.strip_prefix("data.").unwrap_or(reference).split('.').collect();
    matches!(words[..], [kind, name, "id" | "arn" | "name" | "json" | "rendered"] if kind.contains('_') && !name.starts_with("value"))
}

impl<'a> Values<'a> {
    pub fn new(files: &'a [Arc<Parsed>]) -> Self {
        let mut values = Self::default();
        for (file, block) in files.iter().rev().flat_map(|file| file.items.iter().map(move |block| (&**file, block))) {
            let mut declare = |key, item| values.declared.entry(key).or_default().push((file, item));
            match (block.name.as_str(), block.labels.first()) {
                ("variable", Some(name)) => declare(("var", name.as_str()), block),
                ("locals", _) => block
                    .bodies
                    .iter()
                    .flat_map(|body| &body.items)
                    .for_each(|local| declare(("local", &local.name), local)),
                _ => {}
            }
        }
        values
    }

    /// For `var.x`, its argument `setting`. For `local.x` and the setting `default`, its value.
    fn setting(&self, reference: &Snippet, setting: &str) -> Option<Snippet> {
        let (scope, name) =
            reference.text().split_once('.').filter(|_| matches!(reference.tree.kind, Kind::Reference(..)))?;
        let (file, item) = self.declared.get(&(scope, name))?.iter().find_map(|&(file, item)| match scope {
            "local" => (setting == "default").then_some((file, item)),
            _ => Some((file, item.bodies.first()?.get(setting)?)),
        })?;
        file.snippet(item.node.value)
    }

    fn local(&self, reference: &Snippet, looks: &mut usize) -> Option<Snippet> {
        *looks = looks.checked_sub(1)?;
        self.setting(reference, "default").filter(|_| reference.text().starts_with("local."))
    }

    /// The literals that it may come to, or that may be among its elements.
    pub fn candidates(&self, value: &Snippet) -> Vec<Candidate> {
        self.collect(value, &value.tree, &mut { MAX_LOOKS })
    }

    fn collect(&self, snippet: &Snippet, expr: &Expr, looks: &mut usize) -> Vec<Candidate> {
        let expr = expr.bare();
        let span = expr.span;
        if let Some(inner) = alternatives(snippet, expr) {
            return inner.into_iter().flat_map(|inner| self.collect(snippet, inner, looks)).collect();
        }
        match &expr.kind {
            Kind::Tuple(items) => {
                let found = items.iter().flat_map(|item| self.collect(snippet, item, looks));
                found
                    .filter(|inner| !inner.value.is_null())
                    .map(|inner| Candidate { is_element: inner.is_in_place, ..inner })
                    .collect()
            }
            Kind::Scalar | Kind::Template(_) if expr.is_literal() => {
                let value = constant::of(&snippet.part(expr));
                Vec::from_iter(value.map(|value| Candidate { value, span, is_in_place: true, is_element: false }))
            }
            Kind::Reference(..) if *looks > 0 => {
                *looks -= 1;
                let Some(default) = self.setting(&snippet.part(expr), "default") else { return Vec::new() };
                let found = self.collect(&default, &default.tree, looks).into_iter();
                found.map(|inner| Candidate { span, is_in_place: false, ..inner }).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether null is written somewhere as what it may come to.
    pub fn is_likely_null(&self, value: &Snippet) -> bool {
        !self.is_never_null(value) && self.candidates(value).iter().any(|candidate| candidate.value.is_null())
    }

    /// Whether it rests on variables alone, so that `count` may depend on it.
    pub fn is_known_early(&self, value: &Snippet) -> bool {
        self.known_early(value, &mut { MAX_LOOKS })
    }

    fn known_early(&self, value: &Snippet, looks: &mut usize) -> bool {
        value.free().iter().all(|free| match (free.name, free.steps.first()) {
            ("local", Some(Some(name))) => {
                let local =
                    Snippet::parse(&format!("local.{name}")).and_then(|reference| self.local(&reference, looks));
                local.is_some_and(|local| self.known_early(&local, looks))
            }
            (name, _) => matches!(name, "var" | "each" | "count" | "path" | "terraform"),
        })
    }

    pub fn uses_sensitive_variable(&self, value: &Snippet) -> bool {
        let names =
            value.free().into_iter().filter(|free| free.name == "var").filter_map(|free| *free.steps.first()?);
        let mut settings = names.filter_map(|name| self.setting(&Snippet::parse(&format!("var.{name}"))?, "sensitive"));
        settings.any(|setting| setting.text() == "true")
    }

    pub fn is_never_null(&self, value: &Snippet) -> bool {
        self.never_null(&value.bare(), &mut { MAX_LOOKS })
    }

    fn never_null(&self, value: &Snippet, looks: &mut usize) -> bool {
        match &value.tree.kind {
            Kind::Scalar => !value.is_null(),
            Kind::Template(_) | Kind::Tuple(_) | Kind::Object(_) | Kind::Operation(..) | Kind::For(_) => true,
            Kind::Choice(parts) => parts
                .chunks(2)
                .filter_map(<[Expr]>::last)
                .all(|result| self.never_null(&value.part(result.bare()), looks)),
            Kind::Call(name, _) => {
                let name = value.at(*name);
                let hands_on =
                    ["try", "lookup", "one", "element", "sensitive", "nonsensitive", "jsondecode", "yamldecode"];
                !hands_on.contains(&name) && !name.starts_with("to") && !name.contains("::")
            }
            Kind::Reference(..) => match self.local(value, looks) {
                Some(local) => self.never_null(&local.bare(), looks),
                None => {
                    let is_given = matches!(value.text(), "count.index" | "each.key") || is_resource_id(value.text());
                    is_given || self.setting(value, "nullable").is_some_and(|nullable| nullable.text() == "false")
                }
            },
            Kind::Traversal(..) | Kind::Parens(_) | Kind::Spread(_) => false,
        }
    }

    /// `None` if it is null or cannot be told.
    pub fn shape(&self, value: &Snippet) -> Option<Shape> {
        self.shape_of(&value.bare(), &mut { MAX_LOOKS })
    }

    fn shape_of(&self, value: &Snippet, looks: &mut usize) -> Option<Shape> {
        let named = |word: &str| match word.trim_matches('"') {
            "string" | "tostring" | "join" | "format" | "lower" | "upper" | "jsonencode" | "file" | "templatefile" => {
                Some(Shape::String)
            }
            "number" | "tonumber" | "length" => Some(Shape::Number),
            "bool" | "tobool" => Some(Shape::Bool),
            "list" | "tuple" | "tolist" | "split" | "concat" | "compact" | "distinct" | "flatten" => Some(Shape::List),
            "set" | "toset" => Some(Shape::Set),
            "map" | "object" | "tomap" | "merge" => Some(Shape::Map),
            _ => None,
        };
        match &value.tree.kind {
            Kind::Scalar if value.is_null() => None,
            Kind::Scalar => Some(if matches!(value.text(), "true" | "false") { Shape::Bool } else { Shape::Number }),
            Kind::Template(_) => Some(Shape::String),
            Kind::Tuple(_) | Kind::Object(_) | Kind::For(_) => {
                Some(if value.text().starts_with('[') { Shape::List } else { Shape::Map })
            }
            Kind::Choice(parts) => {
                let shapes = parts
                    .chunks(2)
                    .filter_map(<[Expr]>::last)
                    .filter_map(|result| self.shape_of(&value.part(result.bare()), looks));
                shapes.min_by_key(|shape| *shape != Shape::String)
            }
            Kind::Call(name, _) => named(value.at(*name)),
            Kind::Reference(..) => match self.local(value, looks) {
                Some(local) => self.shape_of(&local.bare(), looks),
                None => named(self.setting(value, "type")?.text().split('(').next()?),
            },
            Kind::Operation(..) | Kind::Traversal(..) | Kind::Parens(_) | Kind::Spread(_) => None,
        }
    }
}
