//! Fills the templates of a module's recipe from a call. What is written out stays written out.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::draft::{Scope, View, With};
use crate::{
    meaning::{constant, release::Sketch, simplified},
    model::edit::Span,
    plan::edit::patch::{INVALID, Obstacle},
    syntax::{
        hcl::{
            expr::{Expr, Kind},
            json_values,
            snippet::Snippet,
        },
        recipe::Set,
    },
};

/// The keys of an object with their values, as they were before a major version's rows.
pub type Neighbours = BTreeMap<String, Snippet>;

/// How far into a written value a template is worked out.
const MAX_DEPTH: usize = 5;

/// What the names of a template stand for.
pub struct Names<'n> {
    pub view: &'n View<'n>,
    pub scope: &'n Scope,
    pub value: &'n Snippet,
    pub old: &'n Neighbours,
    pub call: &'n Neighbours,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holds {
    No,
    /// With some of the inputs that the calling module gets today.
    Sometimes,
    Today,
    Always,
}

fn stand_in(number: usize) -> String {
    format!("\"provup-part-{number}\"")
}

/// Notes the parts of `expr` at `depth`, and those above it that are not written out.
fn parts_at(expr: &Expr, depth: usize, found: &mut Vec<Span>) {
    match &expr.kind {
        Kind::Object(parts) if depth > 0 => {
            parts.iter().skip(1).step_by(2).for_each(|it| parts_at(it, depth - 1, found))
        }
        Kind::Tuple(items) if depth > 0 => items.iter().for_each(|it| parts_at(it, depth - 1, found)),
        Kind::Scalar | Kind::Template(_) if expr.is_literal() => {}
        _ => found.push(expr.span),
    }
}

fn without_nulls(value: &mut Json) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(without_nulls),
        Json::Object(entries) => {
            entries.retain(|_, inner| !inner.is_null());
            entries.values_mut().for_each(without_nulls);
        }
        _ => {}
    }
}

impl Names<'_> {
    fn substituted(&self, template: &Snippet, mut change: impl FnMut(&Snippet) -> Snippet) -> Option<Snippet> {
        template.substitute(|free| {
            let neighbour =
                |all: &Neighbours| Some(all.get(free.steps.first().copied()??).cloned().unwrap_or_else(Snippet::null));
            let (steps, code) = match free.name {
                "old" => (1, neighbour(self.old)?),
                "call" => (1, neighbour(self.call)?),
                _ => (0, self.value.clone()),
            };
            let is_stepped_into = code.is_null() && free.steps.len() > steps;
            Some((steps, if is_stepped_into { Snippet::parse("(null)")? } else { change(&code) }))
        })
    }

    pub fn decide(&self, condition: &Snippet) -> Holds {
        let Some(filled) = self.substituted(condition, Snippet::clone) else { return Holds::No };
        let known = |with| self.view.known(self.scope, &filled, with);
        match (known(With::Any).truth(), known(With::Today)) {
            (Some(true), _) => Holds::Always,
            (None, today) if today.truth() == Some(true) => Holds::Today,
            (None, today) if today.can_be_true() => Holds::Sometimes,
            _ => Holds::No,
        }
    }

    /// `template` is one of those of `set`.
    pub fn fill(&self, template: &Snippet, set: &Set) -> Result<Snippet, Obstacle> {
        let is_guarded = !set.takes_null && template.uses("value") && template.text() != "value";
        if is_guarded && self.value.is_null() {
            return Ok(Snippet::null());
        }
        let filled = simplified(self.substituted(template, Snippet::clone).ok_or(INVALID)?);
        let computes = |expr: &Expr| {
            matches!(
                expr.kind,
                Kind::For(_) | Kind::Call(..) | Kind::Operation(..) | Kind::Choice(_) | Kind::Traversal(..)
            )
        };
        if template.tree.descendants().any(computes) && filled.text() != self.value.text() {
            let mut folded = (1..=MAX_DEPTH).filter_map(|depth| Some(self.folded(template, depth)?.0));
            if let Some(folded) =
                folded.find(|it| self.are_same(it, &filled)).or_else(|| self.passed_through(template, set, &filled))
            {
                return Ok(folded);
            }
        }
        let handles_null =
            template.tree.descendants().any(|it| it.compared_with_null(template.source().as_bytes()).is_some());
        match is_guarded && !handles_null && self.view.known(self.scope, self.value, With::Any).is_likely_null() {
            true => {
                Snippet::parse(&format!("{} == null ? null : {}", self.value.operand(), filled.branch())).ok_or(INVALID)
            }
            false => Ok(filled),
        }
    }

    /// For a template whose value is not known, so that nothing can be compared. It is taken only to move the computed
    /// parts of its inputs about, if each of them comes out of one of the row's templates.
    fn passed_through(&self, template: &Snippet, set: &Set, filled: &Snippet) -> Option<Snippet> {
        let known = self.view.known(self.scope, filled, With::Today);
        let all: Vec<_> = set.to.iter().map(|(_, other)| self.folded(other, usize::MAX)).collect::<Option<_>>()?;
        let (folded, parts) = self.folded(template, usize::MAX)?;
        let comes_out = |part: &String| all.iter().any(|(other, _)| other.text().contains(part));
        (known.alternatives().iter().all(|it| it.as_unknown().is_some()) && parts.iter().all(comes_out))
            .then_some(folded)
    }

    /// The template's value, if it only moves about what stands `depth` levels down in its inputs, and those parts.
    fn folded(&self, template: &Snippet, depth: usize) -> Option<(Snippet, Vec<String>)> {
        let (mut parts, mut has_null) = (Vec::new(), false);
        let masked = self.substituted(template, |input| {
            let mut spans = Vec::new();
            if matches!(input.tree.kind, Kind::Object(_) | Kind::Tuple(_)) {
                parts_at(&input.tree, depth, &mut spans);
                has_null |= input.tree.descendants().any(|it| input.at(it.span) == "null");
            }
            let replace = |span| {
                parts.push(input.at(span).to_owned());
                (span, stand_in(parts.len()))
            };
            input.with(spans.into_iter().map(replace).collect()).unwrap_or_else(|| input.clone())
        })?;
        let mut value = constant(&masked).filter(|_| masked.free().is_empty())?;
        if !has_null {
            without_nulls(&mut value);
        }
        let mut text = json_values::laid_out(&value);
        for (number, part) in parts.iter().enumerate() {
            text = text.replace(&stand_in(number + 1), &Snippet::parse(part)?.element());
        }
        Some((Snippet::parse(&text).filter(|_| !text.contains("provup-part-"))?, parts))
    }

    fn are_same(&self, a: &Snippet, b: &Snippet) -> bool {
        let known = |snippet, with| self.view.known(self.scope, snippet, with);
        b.free().is_empty() && constant(a).zip(constant(b)).is_some_and(|(a, b)| Sketch::are_alike(&a, &b))
            || [With::Any, With::Today].iter().all(|&with| Sketch::are_same(&known(a, with), &known(b, with)))
    }
}
