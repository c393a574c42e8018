//! What the form of an argument's expression shows.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    meaning,
    model::edit::Span,
    syntax::hcl::{
        expr::{Expr, Kind, Operator},
        snippet::Snippet,
    },
};

/// The literals that may become the expression's value, or an element of it, and that nothing in it compares, sorts or
/// uses as a key. Changing one changes only the result.
pub fn result_literals(snippet: &Snippet) -> BTreeSet<Span> {
    let mut found = BTreeSet::new();
    let mut pending = vec![&snippet.tree];
    while let Some(expr) = pending.pop().map(Expr::bare) {
        match &expr.kind {
            Kind::Scalar | Kind::Template(_) if expr.is_literal() => drop(found.insert(expr.span)),
            Kind::Tuple(elements) => pending.extend(elements),
            Kind::Object(parts) => pending.extend(parts.iter().skip(1).step_by(2)),
            Kind::Choice(parts) => pending.extend(parts.chunks(2).filter_map(<[Expr]>::last)),
            Kind::Traversal(base, _) => pending.push(base),
            Kind::For(head) => pending.push(&head.result),
            Kind::Call(name, arguments) => match snippet.at(*name) {
                "try" | "coalesce" | "coalescelist" | "concat" | "compact" | "flatten" | "merge" => {
                    pending.extend(arguments)
                }
                "element" | "one" | "tolist" | "tostring" | "sensitive" => pending.extend(arguments.first()),
                "lookup" => pending.extend(arguments.iter().step_by(2)),
                // A new spelling may change the order or the length, which matters only to what is around the call.
                "toset" | "distinct" if expr.span == snippet.tree.bare().span => pending.extend(arguments),
                _ => {}
            },
            _ => {}
        }
    }
    found
}

/// Whether it is `X == OLD ? … : X`, as an earlier fix has left it.
pub fn is_mapped(snippet: &Snippet, old: &Value) -> bool {
    let Kind::Choice(parts) = &snippet.tree.bare().kind else { return false };
    let (cases, [otherwise]) = parts.as_chunks::<2>() else { return false };
    cases.iter().any(|[condition, _]| match &condition.kind {
        Kind::Operation(Operator::Equal, operands) => {
            snippet.at(operands[0].bare().span) == snippet.at(otherwise.bare().span)
                && meaning::constant(&snippet.part(&operands[1])).as_ref() == Some(old)
        }
        _ => false,
    })
}
