//! `values`, `accepts`, `spellings` and `rejects`: fixes at an argument for values that a version no longer takes.

use serde_json::Value;

use super::{
    expression::{NO_FIX, UNREADABLE, literal, parse, unless_null},
    rewrite::Rewrite,
};
use crate::{
    plan::{
        breaking::rejected::{Rejected, RejectedValue},
        edit::patch::Obstacle,
    },
    syntax::{
        hcl::snippet::Snippet,
        recipe::{ValueRule, as_text},
    },
};

/// How an expression turns old values into new ones when the engine runs.
enum Mapping<'a> {
    Pairs(Vec<(Value, &'a Value)>),
    /// The same, for an input that has to be made a string before it is compared.
    PairsOfText(Vec<(Value, &'a Value)>),
    /// To the one of these that differs only in letter case.
    LetterCase(&'a [Value]),
}

impl Rewrite<'_> {
    /// Replaces only the literals in the argument itself. The others are changed where they are written.
    pub fn replace_literals(&mut self, rejected: &Rejected) -> Result<(), Obstacle> {
        if rejected.values.iter().any(|it| !it.in_argument.is_empty()) {
            let value = self.with_new_literals(rejected, None)?;
            self.patch.set_value(self.site.items[0].node.value, &value);
        }
        Ok(())
    }

    /// Replaces the literals in the argument, and maps what comes from elsewhere. `fallback` is for a value that nothing
    /// takes the place of.
    pub fn replace_values(
        &mut self,
        rejected: &Rejected,
        rule: &ValueRule,
        fallback: Option<&Value>,
    ) -> Result<(), Obstacle> {
        let mut value = self.with_new_literals(rejected, fallback)?;
        let from_elsewhere: Vec<_> = rejected.values.iter().filter(|it| it.comes_from_elsewhere()).collect();
        if let Some(first) = from_elsewhere.first() {
            if from_elsewhere.iter().any(|it| it.is_element != first.is_element) {
                return Err("it may be a list or a single value".into());
            }
            let mapping = Mapping::new(&from_elsewhere, rejected.needs_whole_rule.then_some(rule), fallback)?;
            let (mapped, fails_on_null) = if first.is_element {
                let item = mapping.apply(&parse("item")?)?;
                (parse(&format!("[for item in {} : {}]", value.branch(), item.element()))?, true)
            } else {
                (mapping.apply(&value)?, matches!(mapping, Mapping::LetterCase(_)))
            };
            let needs_guard = fails_on_null && !self.site.is_never_null(&value);
            value = if needs_guard { unless_null(&value, "null", &mapped)? } else { mapped };
        }
        self.patch.set_value(self.site.items[0].node.value, &value);
        Ok(())
    }

    fn with_new_literals(&self, rejected: &Rejected, fallback: Option<&Value>) -> Result<Snippet, Obstacle> {
        let mut replacements = Vec::new();
        for rejected in &rejected.values {
            let new = literal(replacement(rejected, fallback)?);
            replacements.extend(rejected.in_argument.iter().map(|&span| (span, new.text().to_owned())));
        }
        self.site.value().and_then(|value| value.with(replacements)).ok_or(UNREADABLE)
    }
}

/// A list cannot do without an element by making it null.
fn replacement<'v>(rejected: &'v RejectedValue, fallback: Option<&'v Value>) -> Result<&'v Value, Obstacle> {
    rejected.new.as_ref().or(fallback.filter(|_| !rejected.is_element)).ok_or(NO_FIX)
}

impl<'a> Mapping<'a> {
    /// With `whole_rule`, it does not show which of the rule's values have arrived.
    fn new(
        rejected: &[&'a RejectedValue],
        whole_rule: Option<&'a ValueRule>,
        fallback: Option<&'a Value>,
    ) -> Result<Self, Obstacle> {
        let pairs = match whole_rule {
            None => {
                let pair = |it: &&'a RejectedValue| Ok((it.value.clone(), replacement(it, fallback)?));
                return rejected.iter().map(pair).collect::<Result<_, _>>().map(Self::Pairs);
            }
            Some(ValueRule::Accepts(all) | ValueRule::Spellings(all)) => return Ok(Self::LetterCase(all)),
            Some(ValueRule::Changed(pairs)) => pairs.iter().map(|(old, new)| (old.as_str().into(), new)).collect(),
            Some(ValueRule::Rejects(all)) => {
                let fallback = fallback.ok_or(NO_FIX)?;
                all.iter().map(|old| (as_text(old).into(), fallback)).collect()
            }
        };
        Ok(if rejected.iter().all(|it| it.value.is_string()) { Self::Pairs(pairs) } else { Self::PairsOfText(pairs) })
    }

    fn apply(&self, input: &Snippet) -> Result<Snippet, Obstacle> {
        let (pairs, compared) = match self {
            Self::Pairs(pairs) => (pairs, input.operand()),
            Self::PairsOfText(pairs) => (pairs, format!("tostring({})", input.element())),
            Self::LetterCase(all) => {
                let entry = |value| {
                    format!("{} = {}", literal(&as_text(value).to_lowercase().into()).text(), literal(value).text())
                };
                let table = all.iter().map(entry).collect::<Vec<_>>().join(", ");
                return parse(&format!("lookup({{ {table} }}, lower({input}), {input})", input = input.element()));
            }
        };
        let case = |(old, new): &(Value, &Value)| {
            format!("{compared} == {} ? {} : ", literal(old).text(), literal(new).text())
        };
        parse(&(pairs.iter().map(case).collect::<String>() + &input.branch()))
    }
}
