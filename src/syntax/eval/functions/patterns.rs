//! The functions that take a regular expression.

use regex_lite::{Captures, Regex, RegexBuilder};

use super::{
    arguments::{Arguments, Outcome},
    strings,
};
use crate::syntax::eval::{
    blame::{Cause, Fault},
    budget::Budget,
    text::TextBuilder,
    value::{Type, Value},
};

/// The bytes of a compiled pattern, which come to about `MAX_STATES` states.
const MAX_COMPILED: usize = 32 << 10;
const MAX_STATES: usize = 1024;

struct Pattern {
    regex: Regex,
    /// The most work that a byte of the text can take.
    weight: usize,
}

impl Pattern {
    fn new(pattern: &str, budget: &Budget) -> Result<Self, Fault> {
        let (pattern, has_counts) = with_plain_braces_escaped(pattern);
        let states = if has_counts { MAX_STATES } else { pattern.len() + 1 };
        budget.spend_steps(pattern.len() + states)?;
        // Go's syntax is a little wider, so a refusal here is not the engine's.
        let refused =
            |_| Fault::new(Cause::Unsupported, "the pattern is too large, or of a form that is not evaluated");
        let regex = RegexBuilder::new(&pattern).size_limit(MAX_COMPILED).build().map_err(refused)?;
        Ok(Self { weight: states * regex.captures_len(), regex })
    }

    /// The first `most` matches. Each search may run to the end of the text, and is paid for as if it did.
    fn matches<'t>(&self, text: &'t str, most: usize, budget: &Budget) -> Result<Vec<Captures<'t>>, Fault> {
        let mut found = Vec::new();
        let mut searches = self.regex.captures_iter(text);
        let mut rest = text.len();
        while found.len() < most {
            budget.spend(rest.saturating_mul(self.weight))?;
            budget.spend_steps(self.regex.captures_len())?;
            let Some(captures) = searches.next() else { break };
            rest = text.len() - captures.get(0).map_or(0, |whole| whole.end());
            found.push(captures);
        }
        Ok(found)
    }

    /// The match if there are no groups, or else the groups: an object if they have names, a list if not.
    fn value(&self, captures: &Captures) -> Outcome {
        let group = |index: usize| captures.get(index).map_or(Value::NULL, |found| found.as_str().into());
        let named = self.regex.capture_names().enumerate();
        let named: Vec<_> = named.filter_map(|(index, name)| Some((name?.to_owned(), group(index)))).collect();
        match captures.len() - 1 {
            0 => Ok(group(0)),
            groups if named.is_empty() => Value::from_list((1..=groups).map(group).collect()),
            groups if named.len() == groups => Value::from_entries(named.into_iter().collect()),
            _ => Err(Fault::invalid("the pattern has groups with and without names")),
        }
    }
}

/// To Go, a `{` that begins no count such as `{2,3}` is a plain character. Also says whether there is a count.
fn with_plain_braces_escaped(pattern: &str) -> (String, bool) {
    let mut pieces = pattern.split('{');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    let mut has_counts = false;
    for piece in pieces {
        let is_count = piece.starts_with(|c: char| c.is_ascii_digit())
            && piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',').starts_with('}');
        // As in `\{` and `\x{41}`.
        let before = escaped.strip_suffix(['x', 'p', 'P']).unwrap_or(&escaped);
        let is_in_escape = before.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        escaped.push_str(if is_count || is_in_escape { "{" } else { "\\{" });
        escaped.push_str(piece);
        has_counts |= is_count;
    }
    (escaped, has_counts)
}

fn search(arguments: &Arguments, most: usize) -> Result<Vec<Value>, Fault> {
    let pattern = Pattern::new(&arguments.string(0)?, arguments.budget)?;
    let text = arguments.string(1)?;
    pattern.matches(&text, most, arguments.budget)?.iter().map(|captures| pattern.value(captures)).collect()
}

pub fn regex(arguments: &Arguments) -> Outcome {
    search(arguments, 1)?.pop().ok_or_else(|| Fault::invalid("the pattern does not match"))
}

pub fn regexall(arguments: &Arguments) -> Outcome {
    let element = if arguments.string(0)?.contains('(') { Type::Any } else { Type::String };
    Value::list_of(element, search(arguments, usize::MAX)?, arguments.budget)
}

/// What is looked for is a pattern if it stands between slashes.
pub fn replace(arguments: &Arguments) -> Outcome {
    let old = arguments.string(1)?;
    let Some(pattern) = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        return strings::replaced(arguments, &arguments.text(0)?, &old, &arguments.text(2)?);
    };
    let text = arguments.string(0)?;
    let new = arguments.string(2)?;
    let references = new.matches('$').count();
    let mut result = TextBuilder::new(arguments.budget);
    let mut done = 0;
    for captures in Pattern::new(pattern, arguments.budget)?.matches(&text, usize::MAX, arguments.budget)? {
        let Some(whole) = captures.get(0) else { continue };
        arguments.budget.spend(references.saturating_mul(whole.len() + new.len()))?;
        let mut expanded = String::new();
        captures.expand(&new, &mut expanded);
        result.push_str(&text[done..whole.start()])?;
        result.push_str(&expanded)?;
        done = whole.end();
    }
    result.push_str(&text[done..])?;
    Ok(Value::from(result.finish()))
}
