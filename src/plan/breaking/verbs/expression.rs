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
