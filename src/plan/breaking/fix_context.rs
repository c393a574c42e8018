//! Works out the fix for one hit, by the verb of its row.

use memchr::memmem;
use serde_json::Value;

use super::{
    engine_limits::Engines,
    hit::{Doubt, Hit, ObjectsFix, Target},
    provider_upgrade::ProviderUpgrade,
    rejected::Rejected,
    site::Site,
    verbs::{
        expression::{NO_FIX, parse},
        other_resources::DataSource,
        reference::ReferenceFix,
        relocate::FixNewResource,
        rewrite::Rewrite,
    },
};
use crate::{
    meaning::index::{Index, Subject},
    model::{
        edit::{Edit, Safety, Span},
        rule::Rule,
    },
    plan::edit::patch::{Obstacle, Patch, Patched},
    syntax::recipe::{Row, Verb},
};

pub struct PlannedFix {
    /// Each with the number of its file.
    pub edits: Vec<(usize, Edit)>,
    pub safety: Safety,
    /// Whether it is only the first half of the fix, such as unfolding a block that is written on one line.
    pub is_preparation: bool,
    /// What the user still has to do once the fix is made.
    pub follow_up: Option<String>,
    /// Whether it adds a data source, which other fixes in the module may need too.
    pub adds_data_source: bool,
}

pub struct FixContext<'a> {
    pub index: &'a Index<'a>,
    pub upgrade: &'a ProviderUpgrade<'a>,
    pub engines: &'a Engines<'a>,
    /// For the number of a subject, each file and place where a reference spells its type.
    pub spelled_types: &'a dyn Fn(usize) -> Vec<(usize, Span)>,
    pub fix_new_resource: FixNewResource<'a>,
}

impl FixContext<'_> {
    pub fn plan_fix(&self, hit: &Hit) -> Result<PlannedFix, Obstacle> {
        if let Some(doubt) = &hit.doubt {
            return Err(obstacle(doubt));
        }
        let file = &self.index.files[hit.file()];
        let planned = match hit.target {
            Target::Site(ref site) => self.at_site(hit, site)?,
            Target::Reference { mention, hop, subject } => {
                let mut patch = Patch::new(file);
                let safety = ReferenceFix { file, subject, mention, hop, schema: self.upgrade.new }
                    .follow(hit.row, &mut patch)?;
                // While a deprecated argument stays, so must its entry in `ignore_changes`.
                finished(patch, hit.file(), if hit.rule == Rule::DeprecatedUse { hit.row.safety } else { safety })?
            }
        };
        for (_, edit) in &planned.edits {
            self.engines.require_functions_in(edit.text())?;
        }
        Ok(planned)
    }

    fn at_site(&self, hit: &Hit, site: &Site) -> Result<PlannedFix, Obstacle> {
        let row = hit.row;
        let mut rewrite = Rewrite::new(site, self.upgrade, row.safety);
        if let Some(objects) = &hit.objects {
            return fix_objects(objects.fix.ok_or(NO_FIX)?, rewrite);
        }
        rewrite.remove_neighbours(&row.drop);
        match &hit.rejected {
            Some(rejected) => {
                self.fix_values(row, rejected, hit.argument_if_fixed_at_origin.is_some(), &mut rewrite)?
            }
            None => self.apply_verb(row, &mut rewrite)?,
        }
        let mut planned = finished(rewrite.patch, hit.file(), rewrite.safety)?;
        planned.is_preparation |= rewrite.is_preparation;
        planned.follow_up = rewrite.follow_up;
        if let Some(Verb::Retype(retype)) = &row.verb
            && !planned.is_preparation
        {
            planned.edits.extend(self.renamed_type(site.subject, &retype.to)?);
        }
        self.add_data_sources(row, site, &mut planned)?;
        Ok(planned)
    }

    /// Declares those that the new code reads and the module lacks.
    fn add_data_sources(&self, row: &Row, site: &Site, planned: &mut PlannedFix) -> Result<(), Obstacle> {
        for kind in row.data_sources() {
            let source = DataSource::for_subject(self.index, site.subject, kind);
            let reference = format!("{}.", source.address);
            let is_read =
                planned.edits.iter().any(|(_, edit)| memmem::find(edit.text(), reference.as_bytes()).is_some());
            if let Some(block) = source.missing_block.filter(|_| is_read) {
                let mut patch = Patch::new(site.file());
                patch.add_after(site.part.item, &block);
                planned.edits.extend(finished(patch, site.part.number, planned.safety)?.edits);
                planned.adds_data_source = true;
            }
        }
        Ok(())
    }

    fn fix_values<'r>(
        &self,
        row: &'r Row,
        rejected: &Rejected,
        is_fixed_at_origin: bool,
        rewrite: &mut Rewrite<'r>,
    ) -> Result<(), Obstacle> {
        let value_rule = row.value_rule.as_ref().ok_or(NO_FIX)?;
        let is_literal = rewrite.site.value().is_some_and(|value| value.bare().tree.is_literal())
            && rejected.values.iter().all(|it| !it.is_element);
        match &row.verb {
            None if is_fixed_at_origin => rewrite.replace_literals(rejected),
            None => rewrite.replace_values(rejected, value_rule, None),
            Some(Verb::Delete(_)) if !is_literal || rewrite.hides_a_value() => {
                rewrite.replace_values(rejected, value_rule, Some(&Value::Null))
            }
            Some(_) if is_literal => self.apply_verb(row, rewrite),
            Some(_) => Err("its value is not written out".into()),
        }
    }

    fn apply_verb<'r>(&self, row: &'r Row, rewrite: &mut Rewrite<'r>) -> Result<(), Obstacle> {
        match row.verb.as_ref().ok_or(NO_FIX)? {
            Verb::Delete(harmless) => {
                rewrite.delete(harmless);
                Ok(())
            }
            Verb::Rename(to) => rewrite.rename(to),
            Verb::Set(set) => rewrite.set(set, &row.drop),
            Verb::Was(default) => rewrite.write_default(default),
            Verb::Becomes(becomes) => rewrite.reshape(*becomes),
            Verb::Hoist => rewrite.hoist(),
            Verb::Fold(_) => Err(NO_FIX),
            Verb::Retype(retype) => rewrite.retype(retype, self.index, self.engines, self.fix_new_resource),
            Verb::Split(split) => rewrite.split(split, self.index, self.engines, self.fix_new_resource),
        }
    }

    /// The edits that give a subject another type, in its blocks and in every reference.
    fn renamed_type(&self, subject: &Subject, new_type: &str) -> Result<Vec<(usize, Edit)>, Obstacle> {
        let labels = subject.parts.iter().filter_map(|part| Some((part.number, part.item.node.labels[0]?)));
        let in_references = self.index.find(&subject.kind, &subject.name).map(self.spelled_types);
        let mut edits = Vec::new();
        for (file, span) in labels.chain(in_references.into_iter().flatten()) {
            let mut patch = Patch::new(&self.index.files[file]);
            patch.rename(span, new_type);
            edits.extend(finished(patch, file, Safety::Safe)?.edits);
        }
        Ok(edits)
    }
}

fn fix_objects(fix: ObjectsFix, mut rewrite: Rewrite) -> Result<PlannedFix, Obstacle> {
    match fix {
        ObjectsFix::Complete => rewrite.complete_objects()?,
        ObjectsFix::ToBlocks => {
            rewrite.unpack()?;
            rewrite.is_preparation = true;
            // An empty list removes what the cloud has, and no block at all leaves it.
            let list = rewrite.site.value().ok_or(NO_FIX)?;
            if rewrite.site.possible(&parse(&format!("length({}) > 0", list.element()))?).truth() != Some(true) {
                rewrite.safety = Safety::Unsafe;
            }
        }
    }
    let planned = finished(rewrite.patch, rewrite.site.part.number, rewrite.safety)?;
    Ok(PlannedFix { is_preparation: planned.is_preparation || rewrite.is_preparation, ..planned })
}

fn finished(patch: Patch, file: usize, safety: Safety) -> Result<PlannedFix, Obstacle> {
    let (edits, is_preparation) = match patch.finish()? {
        Patched::Done(edits) => (edits, false),
        Patched::Prepared(edits) => (edits, true),
    };
    let edits = edits.into_iter().map(|edit| (file, edit)).collect();
    Ok(PlannedFix { edits, safety, is_preparation, follow_up: None, adds_data_source: false })
}

fn obstacle(doubt: &Doubt) -> Obstacle {
    match doubt {
        Doubt::UnknownCondition => "whether it applies depends on a value that is not known".into(),
        Doubt::DependsOnInputs => "it applies to some of the values that the module may get, and not to all".into(),
        Doubt::OtherValues => "the reference may read something other than this resource".into(),
        Doubt::BothMeanings => "it may also go to an argument that needs the new value".into(),
        Doubt::GaveUp(_) => NO_FIX,
    }
}
