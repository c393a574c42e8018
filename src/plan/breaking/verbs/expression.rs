//! Small expressions that the verbs write.

use serde_json::Value;

use crate::{
    plan::edit::patch::Obstacle,
    syntax::hcl::{
        expr::{Expr, Kind},
        json_values,
        snippet::Snippet,
    },
};

/// The recipe has no fix for this, and its own words say why.
pub const NO_FIX: Obstacle = Obstacle::Borrowed("");
pub const UNREADABLE: Obstacle = Obstacle::Borrowed("an expression here cannot be rewritten");

pub fn parse(text: &str) -> Result<Snippet, Obstacle> {
    Snippet::parse(text).ok_or(UNREADABLE)
}

pub fn literal(value: &Value) -> Snippet {
    Snippet::parse(&json_values::literal(value)).unwrap_or_else(Snippet::null)
}

/// `value`, or `fallback` where that is null. `coalesce` would pass over an empty string too.
pub fn or_else(value: &Snippet, fallback: &Snippet) -> Result<Snippet, Obstacle> {
    parse(&format!("{} != null ? {} : {}", value.operand(), value.branch(), fallback.branch()))
}

/// `if_null` where `tested` is null, and else `otherwise`.
pub fn unless_null(tested: &Snippet, if_null: &str, otherwise: &Snippet) -> Result<Snippet, Obstacle> {
    parse(&format!("{} == null ? {if_null} : {}", tested.operand(), otherwise.branch()))
}

/// The arguments of `expr`, a part of `snippet`, if it is a call of `function`.
pub fn arguments_of<'e>(function: &str, snippet: &Snippet, expr: &'e Expr) -> Option<&'e [Expr]> {
    match &expr.kind {
        Kind::Call(name, arguments) if snippet.at(*name) == function => Some(arguments),
        _ => None,
    }
}

pub fn calls(snippet: &Snippet, function: &str) -> bool {
    snippet.tree.descendants().any(|expr| arguments_of(function, snippet, expr).is_some())
}

/// The names and values of an object that is written out. `None` if a key is computed, or no name.
pub fn attributes(object: &Snippet) -> Option<Vec<(String, Snippet)>> {
    let Kind::Object(parts) = &object.tree.kind else { return None };
    let attribute = |[key, value]: &[Expr; 2]| {
        let is_bare_name = matches!(key.kind, Kind::Scalar);
        let name = if is_bare_name { object.at(key.span).to_owned() } else { key.string()? };
        Snippet::parse(&name)?.is_name().then(|| (name, object.part(value)))
    };
    parts.as_chunks::<2>().0.iter().map(attribute).collect()
}

/// Whether it is written as null, or as the empty string.
pub fn is_blank(value: &Snippet) -> bool {
    value.bare().is_null() || value.tree.string().is_some_and(|text| text.is_empty())
}

/// The objects that a list writes out, or the one that a `for` makes of each element.
pub fn written_objects(list: &Snippet) -> Option<Vec<Snippet>> {
    let elements = match &list.tree.kind {
        Kind::Tuple(elements) => &elements[..],
        Kind::For(head) if head.result_key.is_none() => std::slice::from_ref(&head.result),
        _ => return None,
    };
    elements.iter().map(|element| matches!(element.kind, Kind::Object(_)).then(|| list.part(element))).collect()
}
