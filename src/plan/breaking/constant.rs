//! The value of an expression that needs nothing from a module.

use serde_json::Value;

use crate::syntax::{
    eval::{Body, Budget, Cause, Fault, File, Scope, Term, evaluate},
    hcl::{json_values, node::Dialect, snippet::Snippet},
};

struct Nothing(Budget);

impl Scope for Nothing {
    type Lazy = ();

    fn budget(&self) -> &Budget {
        &self.0
    }

    fn variable(&self, _: &str) -> Result<Term<()>, Fault> {
        Err(Fault::new(Cause::RunTime, "only a run can tell"))
    }

    fn attribute(&self, _: &(), _: &str) -> Result<Option<Term<()>>, Fault> {
        Ok(None)
    }

    fn attribute_names(&self, _: &()) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }
}

pub fn of(snippet: &Snippet) -> Option<Value> {
    let text = snippet.text();
    if !text.contains(['$', '%'])
        && let Ok(value) = serde_json::from_str(text)
    {
        return Some(value);
    }
    let file = File::new("", format!("x = jsonencode({})\n", snippet.element()).into_bytes(), Dialect::Native);
    let body = Body::parse(&file, &[]).ok()?;
    let Term::Value(json) = evaluate(&Nothing(Budget::default()), body.get("x")?) else { return None };
    serde_json::from_str(&json.string().ok()?).ok()
}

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
