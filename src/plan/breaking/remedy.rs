//! Works out the fix for one hit.

use std::cell::OnceCell;

use super::{
    crossing::Crossing,
    hits::{Hit, Place},
    index::Index,
    mention::Setting,
    references,
    references::References,
    site::Site,
    values::Values,
    verbs::{read::Reading, relocate::Mend, repeat::NO_FIX, work::Work},
};
use crate::{
    model::{
        edit::{Edit, Safety, Span},
        rule::Rule,
    },
    plan::edit::patch::{Obstacle, Patch, Patched},
    syntax::recipe::{Spelling, Verb},
};

pub struct Remedy {
    /// Each with the number of its file.
    pub edits: Vec<(usize, Edit)>,
    pub safety: Safety,
    /// Whether it only makes room for the fix.
    pub is_preparation: bool,
    pub sequel: Option<String>,
}

pub struct Shop<'a> {
    pub index: &'a Index<'a>,
    pub values: &'a Values<'a>,
    /// Filled when it is first needed.
    pub references: &'a OnceCell<References>,
    pub crossing: &'a Crossing<'a>,
    pub takes_imports: bool,
    pub mend: Mend<'a>,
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
            let ups = hit.row.destinations().iter().map(|to| to.ups).max().unwrap_or(0);
            site.levels[(site.levels.len() - 1).saturating_sub(ups)].body.braces
        }
    }
}

impl Shop<'_> {
    pub fn remedy(&self, hit: &Hit) -> Result<Remedy, Obstacle> {
        let file = &self.index.files[hit.file()];
        let mut patch = Patch::new(file);
        let (safety, sequel, is_first_half) = match &hit.place {
            _ if !hit.is_certain => return Err("whether it applies depends on a value that is not written out".into()),
            Place::Mention(mention, hop) => {
                let reading = Reading { file, subject: hit.subject, mention, hop: *hop, crossing: self.crossing };
                // While a deprecated argument stays, so must its entry in `ignore_changes`.
                let least = if hit.rule == Rule::DeprecatedUse { hit.row.safety } else { Safety::Safe };
                (reading.follow(hit.row, &mut patch)?.max(least), None, false)
            }
            Place::Site(site) => {
                let mut work = Work {
                    site,
                    values: self.values,
                    crossing: self.crossing,
                    patch,
                    safety: hit.row.safety,
                    sequel: None,
                    is_preparation: false,
                };
                work.remove_neighbours(&hit.row.drop);
                self.apply(hit, site, &mut work)?;
                patch = work.patch;
                (work.safety, work.sequel, work.is_preparation)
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
                .get_or_init(|| references::find(self.index))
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
        Ok(Remedy { edits, safety, is_preparation, sequel })
    }

    fn apply<'w>(&self, hit: &Hit<'w>, site: &Site, work: &mut Work<'w>) -> Result<(), Obstacle> {
        let is_literal = site
            .value()
            .is_some_and(|value| value.bare().tree.is_literal() && hit.misspelt.iter().all(|it| !it.found.is_element));
        match (&hit.row.spelling, &hit.row.verb) {
            (Some(_), None) => work.respell(&hit.misspelt, None),
            (Some(_), Some(Verb::Delete(_))) if work.hides_a_value() => {
                work.respell(&hit.misspelt, Some(serde_json::Value::Null))
            }
            (Some(Spelling::Rejects(_)), Some(Verb::Delete(_))) if !is_literal => {
                work.respell(&hit.misspelt, Some(serde_json::Value::Null))
            }
            (Some(_), Some(_)) if !is_literal => Err("its value is not written out".into()),
            (_, Some(Verb::Delete(harmless))) => {
                work.delete(harmless);
                Ok(())
            }
            (_, Some(Verb::Rename(to))) => work.rename(to),
            (_, Some(Verb::Set(assign))) => work.set(assign, &hit.row.drop),
            (_, Some(Verb::Was(default))) => work.write_default(default),
            (_, Some(Verb::Becomes(becomes))) => work.reshape(*becomes),
            (_, Some(Verb::Hoist)) => work.hoist(),
            (_, Some(Verb::Retype(retype))) => work.retype(retype, self.index, self.takes_imports),
            (_, Some(Verb::Split(split))) => work.split(split, self.index, self.takes_imports, self.mend),
            (None, None) => Err(NO_FIX),
        }
    }
}
