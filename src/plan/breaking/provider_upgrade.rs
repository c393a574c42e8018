//! One provider of one module, on its way from one version to another, and which rows of its recipes that brings in.

use std::collections::BTreeSet;

use super::conform::Schemas;
use crate::{
    meaning::{index::Subject, mention::Mention},
    model::{address::Address, rule::Rule, schema::Schema, version::Version},
    syntax::recipe::{Row, ValueRule, Verb},
    tree::Tree,
};

pub struct ProviderUpgrade<'a> {
    pub tree: &'a Tree,
    pub address: &'a Address,
    /// The provider, as the code spells it.
    pub source: String,
    /// Its local names in the module.
    pub names: &'a BTreeSet<String>,
    /// `None` if no older version is known.
    pub from: Option<&'a Version>,
    /// The oldest version that the code may have been written for.
    pub oldest: &'a Version,
    /// The newest version that any root already runs the code on.
    pub ahead: Option<&'a Version>,
    pub to: &'a Version,
    pub rows: &'a [Row],
    pub old: Option<&'a Schema>,
    pub new: Option<&'a Schema>,
}

/// What the target's schema says of a place.
#[derive(Clone, Copy, Default)]
pub struct SchemaVerdict {
    pub is_rejected: bool,
    pub is_deprecated: bool,
}

impl<'a> ProviderUpgrade<'a> {
    pub fn schemas(&self) -> Option<Schemas<'a>> {
        Some(Schemas { old: self.old, new: self.new? })
    }

    pub fn provides(&self, subject: &Subject) -> bool {
        self.names.contains(&subject.provider)
    }

    /// Another module may declare the resource, and know the provider by another name.
    pub fn provides_what_is_read(&self, mention: &Mention) -> bool {
        let name = mention.resource.provider.as_str();
        let Some(id) = mention.resource.module.filter(|_| mention.subject.is_none()) else {
            return self.names.contains(name);
        };
        let module = &self.tree[id];
        let requirement = module.requirements.get_key_value(name);
        requirement.is_some_and(|(name, requirement)| requirement.address_today(name, module.engine) == *self.address)
    }

    /// Whether the row is true of the target.
    pub fn has_reached(&self, row: &Row) -> bool {
        row.since <= self.to.release()
    }

    /// Whether the row is true of the target, and not of the old version.
    pub fn crosses(&self, row: &Row) -> bool {
        self.has_reached(row) && self.from.is_some_and(|from| *from < row.since)
    }

    /// The same, for the oldest version that the code may have been written for.
    fn may_cross(&self, row: &Row) -> bool {
        self.has_reached(row) && *self.oldest < row.since
    }

    /// The rule under which a row applies to a place that it names, if it does. `verdict` is `None` with no schema.
    pub fn rule(&self, row: &Row, verdict: Option<SchemaVerdict>) -> Option<Rule> {
        let is_of_target = row.major() == self.to.major();
        let applies = match (row.rule, verdict) {
            (Rule::ChangedDefault, _) => self.crosses(row),
            (Rule::DeprecatedUse, verdict) => verdict.is_none_or(|verdict| verdict.is_deprecated),
            (_, verdict) if !self.has_reached(row) => {
                let is_deprecated_already =
                    row.value_rule.is_none() && verdict.is_some_and(|verdict| verdict.is_deprecated);
                return is_deprecated_already.then_some(Rule::DeprecatedUse);
            }
            _ if row.value_rule.is_some() => true,
            (_, None) => self.may_cross(row),
            (_, Some(verdict)) if verdict.is_rejected => true,
            // From here on the schema takes the code, so the row has to be about what a schema cannot show.
            _ if row.is_listed => is_of_target || self.may_cross(row),
            _ if row.has_condition() => self.may_cross(row),
            _ => row.is_about_missing && is_of_target && self.may_cross(row),
        };
        applies.then_some(if row.was_computed && !row.replaces { Rule::NeedsPlan } else { row.rule })
    }

    /// The row that gives a `kind` another type in a `major` version.
    pub fn retype_row(&self, kind: &str, major: u64) -> Option<&'a Row> {
        let is_retype = |row: &&Row| matches!(row.verb, Some(Verb::Retype(_)));
        self.rows.iter().filter(is_retype).find(|row| row.major() == major && row.is_about(kind))
    }

    /// The types that become `kind` on the way.
    pub fn kinds_retyped_to(&self, kind: &str) -> impl Iterator<Item = &'a str> {
        let name = kind.rsplit('.').next().unwrap_or(kind);
        let leads_there = move |row: &&Row| matches!(&row.verb, Some(Verb::Retype(retype)) if retype.to == name);
        let rows = self.rows.iter().filter(leads_there).filter(|row| self.has_reached(row));
        rows.flat_map(|row| &row.types).map(|pattern| pattern.0.as_str())
    }

    /// Whether a list of accepted values can be trusted to be complete. Later versions add to it.
    pub fn knows_all_values(&self, row: &Row) -> bool {
        matches!(row.value_rule, Some(ValueRule::Accepts(_))) && row.major() == self.to.major() && self.may_cross(row)
    }
}
