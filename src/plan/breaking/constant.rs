//! The value of an expression that needs nothing from a module.

use serde_json::Value;

pub use crate::meaning::constant as of;
use crate::syntax::hcl::{json_values, snippet::Snippet};

pub fn written(value: &Value) -> Snippet {
    Snippet::parse(&json_values::literal(value)).unwrap_or_else(Snippet::null)
}

/// A string, number or bool as the engine turns it into a string.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

pub fn is_among(value: &Value, all: &[Value]) -> bool {
    !value.is_null() && all.iter().any(|other| text(other) == text(value))
}
