//! Which values of an argument a version takes.

use serde_json::Value;

#[derive(Clone, Debug)]
pub enum ValueRule {
    /// `values`: each old value as text, and the new one.
    Changed(Vec<(String, Value)>),
    /// `spellings`: some of the values that are taken, in their letter case.
    Spellings(Vec<Value>),
    /// `accepts`: all the values that are taken.
    Accepts(Vec<Value>),
    Rejects(Vec<Value>),
}

pub enum Judgement<'a> {
    Taken,
    Becomes(&'a Value),
    Rejected,
    /// It is not among those that the rule lists as taken.
    Unlisted,
}

impl ValueRule {
    pub fn judge(&self, value: &Value) -> Judgement<'_> {
        let text = as_text(value);
        match self {
            _ if value.is_null() => Judgement::Taken,
            Self::Changed(pairs) => {
                pairs.iter().find(|(old, _)| *old == text).map_or(Judgement::Taken, |(_, new)| Judgement::Becomes(new))
            }
            Self::Rejects(all) if is_among(value, all) => Judgement::Rejected,
            Self::Rejects(_) => Judgement::Taken,
            Self::Accepts(all) | Self::Spellings(all) if is_among(value, all) => Judgement::Taken,
            Self::Accepts(all) | Self::Spellings(all) => all
                .iter()
                .find(|other| as_text(other).eq_ignore_ascii_case(&text))
                .map_or(Judgement::Unlisted, Judgement::Becomes),
        }
    }
}

/// A string, number or bool as the engine turns it into a string.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

pub fn is_among(value: &Value, all: &[Value]) -> bool {
    let text = as_text(value);
    !value.is_null() && all.iter().any(|other| as_text(other) == text)
}
