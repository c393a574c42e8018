//! `values`, `accepts` and `rejects`: values that a version no longer takes.

use serde_json::Value;

use super::{
    dynamic::{NO_FIX, UNREADABLE, parse},
    rewrite::Rewrite,
};
use crate::{
    plan::{
        breaking::{
            constant,
            values::{Candidate, Values},
        },
        edit::patch::Obstacle,
    },
    syntax::{hcl::snippet::Snippet, recipe::ValueRule},
};

/// A literal that is no longer taken, and the one that is in its place.
pub struct RejectedValue {
    pub found: Candidate,
    pub new: Option<Value>,
}

/// Unless the spelling `is_complete`, a value that it does not know is let be.
pub fn find(values: &Values, value: &Snippet, value_rule: &ValueRule, is_complete: bool) -> Vec<RejectedValue> {
    let judge = |found: Candidate| {
        let text = constant::text(&found.value);
        let new = match value_rule {
            ValueRule::Changed(pairs) => Some(pairs.iter().find(|(old, _)| *old == text)?.1.clone()),
            ValueRule::Rejects(all) => constant::is_among(&found.value, all).then_some(None)?,
            ValueRule::Accepts(all) | ValueRule::Cases(all) if constant::is_among(&found.value, all) => return None,
            ValueRule::Accepts(all) | ValueRule::Cases(all) => {
                let alike = all.iter().find(|other| constant::text(other).eq_ignore_ascii_case(&text));
                // A variable's empty default is mostly there to be replaced.
                (alike.is_some() || (is_complete && (found.is_in_place || !text.is_empty()))).then(|| alike.cloned())?
            }
        };
        Some(RejectedValue { found, new })
    };
    values.candidates(value).into_iter().filter(|found| !found.value.is_null()).filter_map(judge).collect()
}

impl Rewrite<'_> {
    /// Respells each literal where it stands, and maps one that comes from elsewhere. `otherwise` is for those with no new spelling.
    pub fn replace_values(&mut self, rejected: &[RejectedValue], otherwise: Option<Value>) -> Result<(), Obstacle> {
        let value = self.site.value().ok_or(UNREADABLE)?;
        let mut replacements = Vec::new();
        for group in rejected.chunk_by(|a, b| a.found.span == b.found.span) {
            let found = &group[0].found;
            let mut pairs = Vec::new();
            for RejectedValue { found, new } in group {
                let new = new.as_ref().or(otherwise.as_ref().filter(|_| !found.is_element)).ok_or(NO_FIX)?;
                pairs.push([&found.value, new].map(|literal| constant::written(literal).text().to_owned()));
            }
            pairs.sort();
            pairs.dedup();
            let mapped = |name: &str| {
                pairs.iter().map(|[old, new]| format!("{name} == {old} ? {new} : ")).collect::<String>() + name
            };
            let reference = value.at(found.span);
            let text = match (found.is_in_place, found.is_element) {
                (true, _) => pairs[0][1].clone(),
                (false, true) => format!("{reference} == null ? null : [for item in {reference} : {}]", mapped("item")),
                (false, false) => mapped(reference),
            };
            replacements.push((found.span, if found.span == value.tree.span { text } else { parse(&text)?.branch() }));
        }
        self.patch.set_value(self.site.items[0].node.value, &value.with(replacements).ok_or(UNREADABLE)?);
        Ok(())
    }
}
