//! What can be worked out of an expression without any module.

use serde_json::Value as Json;

use super::values::{At, Values};
use crate::{
    model::edit::Span,
    syntax::hcl::{
        expr::{Expr, Kind, Operator, Part},
        snippet::Snippet,
    },
};

/// The value of an expression that refers to nothing.
pub fn constant(snippet: &Snippet) -> Option<Json> {
    Values::alone(&[]).possible(At::default(), snippet).constant()
}

/// Without a condition that is constant, a double negation, or an interpolation of a plain string.
pub fn simplified(snippet: Snippet) -> Snippet {
    let simpler = match &snippet.tree.kind {
        Kind::Choice(parts) if parts.len() == 3 => {
            let holds = constant(&snippet.part(&parts[0])).and_then(|value| value.as_bool());
            holds.map(|holds| snippet.part(parts[if holds { 1 } else { 2 }].bare()))
        }
        Kind::Operation(..) => {
            negated(&snippet.tree).and_then(|inner| negated(inner.bare())).map(|it| snippet.part(it))
        }
        Kind::Template(parts) if snippet.text().starts_with('"') => {
            parts.iter().find_map(|part| inlined(&snippet, part))
        }
        _ => None,
    };
    simpler.map_or(snippet, simplified)
}

fn negated(expr: &Expr) -> Option<&Expr> {
    if let Kind::Operation(Operator::Not, operands) = &expr.kind { operands.first() } else { None }
}

/// The template with `a` in the place of `${"a"}`.
fn inlined(template: &Snippet, part: &Part) -> Option<Snippet> {
    let Part::Interpolation(inner) = part else { return None };
    let text = template.at(inner.span).strip_prefix('"')?.strip_suffix('"')?;
    let whole = Span::new(inner.span.start - 2, inner.span.end + 1);
    let is_tight =
        template.source().get(whole.start..whole.end).is_some_and(|it| it.starts_with("${") && it.ends_with('}'));
    (inner.is_literal() && is_tight && !text.contains(['$', '%', '{']))
        .then(|| template.with(vec![(whole, text.to_owned())]))?
}
