//! Works out the fix for one hit.

use std::cell::OnceCell;

use super::{
    hits::{Hit, Place},
    provider_upgrade::ProviderUpgrade,
    site::Site,
    values::Values,
    verbs::{dynamic::NO_FIX, reference::ReferenceFix, relocate::FixNewResource, rewrite::Rewrite},
};
use crate::{
    meaning::{index::Index, mention::Setting, references, references::References},
    model::{
        edit::{Edit, Safety, Span},
        rule::Rule,
    },
    plan::edit::patch::{Obstacle, Patch, Patched},
    syntax::recipe::{ValueRule, Verb},
};

pub struct PlannedFix {
    /// Each with the number of its file.
    pub edits: Vec<(usize, Edit)>,
    pub safety: Safety,
    /// Whether it only makes room for the fix.
    pub is_preparation: bool,
    pub follow_up: Option<String>,
}

pub struct FixContext<'a> {
    pub index: &'a Index<'a>,
    pub values: &'a Values<'a>,
    /// Filled when it is first needed.
    pub references: &'a OnceCell<References>,
    pub upgrade: &'a ProviderUpgrade<'a>,
    pub takes_imports: bool,
    pub fix: FixNewResource<'a>,
}

/// The text in which the fix of a hit may edit, so that no other may in the same round.
pub fn claim(hit: &Hit) -> Span {
    match &hit.place {
        Place::Mention(mention, _) => {
            if let Setting::Ignored { list, .. } = mention.setting {
                list
            } else {
                mention.whole
            }
        }
        Place::Site(site) => {
            let levels_up = hit.row.destinations().iter().map(|to| to.levels_up).max().unwrap_or(0);
            site.levels[(site.levels.len() - 1).saturating_sub(levels_up)].body.braces
        }
    }
}

impl FixContext<'_> {
    pub fn plan_fix(&self, hit: &Hit) -> Result<PlannedFix, Obstacle> {
        let file = &self.index.files[hit.file()];
        let mut patch = Patch::new(file);
        let (safety, follow_up, is_first_half) = match &hit.place {
            _ if !hit.is_certain => return Err("whether it applies depends on a value that is not written out".into()),
            Place::Mention(mention, hop) => {
                let reference = ReferenceFix { file, subject: hit.subject, mention, hop: *hop, upgrade: self.upgrade };
                // While a deprecated argument stays, so must its entry in `ignore_changes`.
                let least = if hit.rule == Rule::DeprecatedUse { hit.row.safety } else { Safety::Safe };
                (reference.follow(hit.row, &mut patch)?.max(least), None, false)
            }
            Place::Site(site) => {
                let mut rewrite = Rewrite {
                    site,
                    values: self.values,
                    upgrade: self.upgrade,
                    patch,
                    safety: hit.row.safety,
                    follow_up: None,
                    is_preparation: false,
                };
                rewrite.remove_neighbours(&hit.row.drop);
                self.apply(hit, site, &mut rewrite)?;
                patch = rewrite.patch;
                (rewrite.safety, rewrite.follow_up, rewrite.is_preparation)
            }
        };
        let (is_preparation, edits) = match patch.finish()? {
            Patched::Done(edits) => (is_first_half, edits),
            Patched::Prepared(edits) => (true, edits),
        };
        let mut edits: Vec<_> = edits.into_iter().map(|edit| (hit.file(), edit)).collect();
        if let Some(Verb::Retype(retype)) = &hit.row.verb
            && !is_preparation
        {
            let labels = hit.subject.parts.iter().filter_map(|part| Some((part.number, part.item.node.labels[0]?)));
            let is_its = |subject: &usize| std::ptr::eq(&self.index.subjects[*subject], hit.subject);
            let spelled = self
                .references
                .get_or_init(|| references::find(self.index, &crate::meaning::Values::alone(self.index.files)))
                .types
                .iter()
                .filter(|(subject, ..)| is_its(subject))
                .map(|&(_, file, span)| (file, span));
            for (number, span) in labels.chain(spelled) {
                let mut patch = Patch::new(&self.index.files[number]);
                patch.rename(span, &retype.to);
                let (Patched::Done(renamed) | Patched::Prepared(renamed)) = patch.finish()?;
                edits.extend(renamed.into_iter().map(|edit| (number, edit)));
            }
        }
        Ok(PlannedFix { edits, safety, is_preparation, follow_up })
    }

    fn apply<'w>(&self, hit: &Hit<'w>, site: &Site, rewrite: &mut Rewrite<'w>) -> Result<(), Obstacle> {
        let is_literal = site
            .value()
            .is_some_and(|value| value.bare().tree.is_literal() && hit.rejected.iter().all(|it| !it.found.is_element));
        match (&hit.row.value_rule, &hit.row.verb) {
            (Some(_), None) => rewrite.replace_values(&hit.rejected, None),
            (Some(_), Some(Verb::Delete(_))) if rewrite.hides_a_value() => {
                rewrite.replace_values(&hit.rejected, Some(serde_json::Value::Null))
            }
            (Some(ValueRule::Rejects(_)), Some(Verb::Delete(_))) if !is_literal => {
                rewrite.replace_values(&hit.rejected, Some(serde_json::Value::Null))
            }
            (Some(_), Some(_)) if !is_literal => Err("its value is not written out".into()),
            (_, Some(Verb::Delete(harmless))) => {
                rewrite.delete(harmless);
                Ok(())
            }
            (_, Some(Verb::Rename(to))) => rewrite.rename(to),
            (_, Some(Verb::Set(assign))) => rewrite.set(assign, &hit.row.drop),
            (_, Some(Verb::Was(default))) => rewrite.write_default(default),
            (_, Some(Verb::Becomes(becomes))) => rewrite.reshape(*becomes),
            (_, Some(Verb::Hoist)) => rewrite.hoist(),
            (_, Some(Verb::Retype(retype))) => rewrite.retype(retype, self.index, self.takes_imports),
            (_, Some(Verb::Split(split))) => rewrite.split(split, self.index, self.takes_imports, self.fix),
            (None, None) => Err(NO_FIX),
        }
    }
}
