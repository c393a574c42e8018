//! Finds the types, arguments and blocks that rows are about.

use std::collections::BTreeSet;

use super::{
    conform::Flaw,
    hit::{Doubt, Hit, Target},
    provider_upgrade::{ProviderUpgrade, SchemaVerdict},
    rejected::ValueChecker,
    site::{Evaluate, Site},
    verbs::{
        ignore_changes::is_ignored,
        template::{Condition, TemplateNames},
    },
};
use crate::{
    meaning::index::Index,
    model::rule::Rule,
    syntax::{
        hcl::{blocks::Item, parsed::Parsed},
        recipe::{Becomes, Destination, Only, Row, TypePattern, Verb},
    },
};

pub struct BodyFinder<'a, 'c> {
    pub upgrade: &'a ProviderUpgrade<'a>,
    pub rows: &'a [&'a Row],
    pub values: &'a dyn Evaluate,
    pub checker: ValueChecker<'c>,
    /// Whether rows apply whatever the versions and schemas say, as they do to a resource that a fix has made.
    pub is_unconditional: bool,
}

impl<'a> BodyFinder<'a, '_> {
    pub fn find(&self, index: &'a Index<'a>) -> Vec<Hit<'a>> {
        let mut hits = Vec::new();
        let is_declared = |kind: &TypePattern| index.subjects.iter().any(|subject| kind.matches(&subject.kind));
        let has_company = |row: &&Row| row.beside.is_empty() || row.beside.iter().any(is_declared);
        let all_rows: Vec<_> = self.rows.iter().copied().filter(has_company).collect();
        for subject in index.subjects.iter().filter(|it| self.is_unconditional || self.upgrade.provides(it)) {
            let rows = all_rows.iter().copied().filter(|row| row.is_about(&subject.kind));
            let (of_type, of_paths): (Vec<_>, Vec<_>) = rows.partition(|row| row.paths.is_empty());
            let top = Site::top(subject, &subject.parts[0], self.values);
            let mut type_hits: Vec<_> = of_type.into_iter().filter_map(|row| self.judge(row, &top)).collect();
            type_hits.sort_by_key(is_last_resort);
            hits.extend(type_hits.into_iter().next());
            if !of_paths.is_empty() {
                for part in &subject.parts {
                    self.in_body(&Site::top(subject, part, self.values), &of_paths, &mut hits);
                }
            }
        }
        hits
    }

    /// For each argument or block, the first row of each rule that applies wins.
    fn in_body(&self, body: &Site<'a>, rows: &[&'a Row], all_hits: &mut Vec<Hit<'a>>) {
        let mut hits = Vec::new();
        let mut last_resorts = Vec::new();
        for &row in rows {
            for site in sites(row, body) {
                let Some(site) = unclaimed(site, row, &hits) else { continue };
                for hit in self.judge_blocks(row, &site) {
                    if is_last_resort(&hit) { last_resorts.push(hit) } else { hits.push(hit) }
                }
                all_hits.extend(self.unchecked(row, &site));
            }
        }
        for hit in last_resorts {
            if hit.site().is_some_and(|site| unclaimed(site.clone(), hit.row, &hits).is_some()) {
                hits.push(hit);
            }
        }
        all_hits.append(&mut hits);
        for inner in body.written().iter().flat_map(Site::inside) {
            self.in_body(&inner, rows, all_hits);
        }
    }

    /// A condition on `value` is decided for each block. A verb that takes all the blocks at once needs it of them all.
    fn judge_blocks(&self, row: &'a Row, site: &Site<'a>) -> Vec<Hit<'a>> {
        if site.items.len() < 2 || !row.when.as_ref().is_some_and(|when| when.uses("value")) {
            return Vec::from_iter(self.judge(row, site));
        }
        let alone = |&item| Site { items: vec![item], levels: site.levels.clone(), ..*site };
        let each: Vec<_> = site.items.iter().filter_map(|item| self.judge(row, &alone(item))).collect();
        let holds_for_all = each.len() == site.items.len() && each.iter().all(|hit| hit.doubt.is_none());
        match row.verb {
            None | Some(Verb::Delete(_) | Verb::Rename(_)) => each,
            _ if holds_for_all => Vec::from_iter(self.judge(row, site)),
            _ => Vec::new(),
        }
    }

    /// The rule under which the row would apply, before any value is looked at.
    fn rule(&self, row: &Row, site: &Site) -> Option<Rule> {
        if !has_the_form(row, site) || !has_its_neighbours(row, site) {
            None
        } else if self.is_unconditional {
            Some(row.rule)
        } else if self.is_ahead_of_target(row, site) {
            None
        } else {
            self.upgrade.rule(row, self.schema_verdict(row, site))
        }
    }

    /// Whether the row wants something written that this release of its major version does not have.
    fn is_ahead_of_target(&self, row: &Row, site: &Site) -> bool {
        let Some(new) = self.upgrade.new.filter(|new| new.types.contains_key(&site.subject.kind)) else { return false };
        let is_there = |path: &[&str]| new.field(&site.subject.kind, path).is_some();
        let destinations = row.destinations();
        let is_still_taken = !destinations.is_empty() && is_there(&site.path());
        row.major() == self.upgrade.to.major()
            && (if row.is_about_missing { !is_there(&site.path()) } else { is_still_taken })
            && !destinations.iter().any(|to| is_there(&to.whole_path(&site.parents())))
    }

    fn judge(&self, row: &'a Row, site: &Site<'a>) -> Option<Hit<'a>> {
        let rule = self.rule(row, site)?;
        let mut hit = Hit::new(row, rule, Target::Site(site.clone()));
        if row.was_computed && is_ignored(site) {
            return None;
        }
        if row.is_about_default() && !site.items.is_empty() {
            let is_null = site.arriving(&site.value()?).is_likely_null();
            is_null.then_some(())?;
        }
        if let Some(given) = row.given {
            let value = site.value().filter(|value| !value.is_null())?;
            let has_the_shape = site.shape(&value).map_or(self.upgrade.crosses(row), |shape| shape.converts_to(given));
            has_the_shape.then_some(())?;
        }
        if let Some(value_rule) = &row.value_rule {
            let rejected = self.checker.check(site, value_rule, self.upgrade.knows_all_values(row))?;
            if rejected.can_fix_at_origin && row.verb.is_none() {
                hit.argument_if_fixed_at_origin =
                    self.checker.place_as_read(site.part.number, site.items[0].node.value);
            }
            hit.rejected = Some(rejected);
        }
        hit.doubt = match row.when.as_ref().map_or(Condition::Always, |when| TemplateNames::new(site).decide(when)) {
            Condition::Always => None,
            _ if self.is_unconditional => return None,
            Condition::Today => Some(Doubt::DependsOnInputs),
            Condition::Unknown if row.rule == Rule::ChangedDefault => Some(Doubt::UnknownCondition),
            Condition::Never | Condition::NotToday | Condition::Unknown => return None,
        };
        Some(hit)
    }

    /// A hit for a value that the row has to look at, if the model gave up on it.
    fn unchecked(&self, row: &'a Row, site: &Site<'a>) -> Option<Hit<'a>> {
        let looks_at_value = row.value_rule.is_some() || row.is_about_default();
        if self.is_unconditional || !(looks_at_value || row.when.is_some()) {
            return None;
        }
        self.rule(row, site).filter(|&rule| rule != Rule::NeedsPlan)?;
        let of_value =
            site.value().filter(|_| looks_at_value).and_then(|it| site.arriving(&it).gave_up().map(String::from));
        let why = of_value.or_else(|| TemplateNames::new(site).gave_up(row.when.as_ref()?))?;
        Some(Hit { doubt: Some(Doubt::GaveUp(why)), ..Hit::new(row, Rule::NotChecked, Target::Site(site.clone())) })
    }

    fn schema_verdict(&self, row: &Row, site: &Site) -> Option<SchemaVerdict> {
        let schemas = self.upgrade.schemas()?;
        let field = schemas.field(site);
        let crosses = self.upgrade.crosses(row);
        // The target no longer has it, but the rows of the versions in between need it written.
        let is_needed_on_the_way = crosses && row.is_about_missing && field.is_none() && row.verb.is_some();
        // Without the old schema, a value of unknown shape passes for anything. The row knows better.
        let is_reshaped = crosses
            && !row.is_about_missing
            && row.keeps_name(site.name)
            && self.upgrade.old.is_none()
            && site.value().is_some_and(|value| !value.is_null() && site.shape(&value).is_none());
        let is_flawed = match schemas.flaw(site) {
            Some(Flaw::TooMany(_)) => row.verb.is_none(),
            flaw => flaw.is_some(),
        };
        Some(SchemaVerdict {
            is_rejected: is_needed_on_the_way || is_reshaped || is_flawed,
            is_deprecated: field.is_some_and(|field| field.deprecated.is_some()),
        })
    }
}

/// A row that holds only for today's inputs gives way to one that can fix the code for any.
fn is_last_resort(hit: &Hit) -> bool {
    matches!(hit.doubt, Some(Doubt::DependsOnInputs)) && hit.row.rule != Rule::ChangedDefault
}

/// What the row's paths name in a body. For `split` they are one site, since they go to one resource.
fn sites<'a>(row: &'a Row, body: &Site<'a>) -> Vec<Site<'a>> {
    let parents = body.parents();
    let named = row.paths.iter().filter(|path| path.is_in(&parents)).map(|path| body.named(path.last()));
    if !matches!(row.verb, Some(Verb::Split(_))) {
        return named.collect();
    }
    let join = |mut all: Site<'a>, site: Site<'a>| {
        all.items.extend(site.items);
        all
    };
    Vec::from_iter(named.filter(|site| !site.items.is_empty()).reduce(join))
}

/// What is left of a site after the `earlier` hits in its body with the same rule.
fn unclaimed<'a>(mut site: Site<'a>, row: &Row, earlier: &[Hit]) -> Option<Site<'a>> {
    let of_rule = earlier.iter().filter(|hit| hit.row.rule == row.rule).filter_map(Hit::site);
    let rivals: Vec<_> = of_rule.filter(|other| other.name == site.name).collect();
    let taken: BTreeSet<_> = rivals.iter().flat_map(|other| &other.items).map(|item| item.span()).collect();
    site.items.retain(|item| !taken.contains(&item.span()));
    (rivals.is_empty() || !site.items.is_empty()).then_some(site)
}

/// Whether it is written, or missing, in the way that the row is about.
fn has_the_form(row: &Row, site: &Site) -> bool {
    let Some(first) = site.items.first() else {
        return site.name.is_empty() || (row.is_about_missing && site.is_whole() && !site.has(site.name));
    };
    match (row.only, &row.verb) {
        _ if row.is_about_default() => first.has_value(),
        _ if row.is_about_missing => false,
        (Some(Only::Read | Only::Indexed | Only::Unindexed | Only::Shown), _) => false,
        // In JSON, only the brackets tell a list from an object.
        (_, Some(Verb::Becomes(becomes))) if site.file().is_json() && first.has_value() => {
            let is_object = first.bodies.first().is_some_and(|body| body.braces == first.node.value);
            match becomes {
                Becomes::List => is_object,
                Becomes::Object => !is_object && !first.is_argument(),
                Becomes::Block => first.is_argument(),
            }
        }
        (Some(Only::Argument), _) | (_, Some(Verb::Becomes(Becomes::Block))) => first.has_value(),
        (Some(Only::Block), _) | (_, Some(Verb::Hoist | Verb::Becomes(_))) => !first.is_argument(),
        (Some(Only::Written) | None, _) => true,
    }
}

/// Whether the row's `with` and `without` hold.
pub fn has_its_neighbours(row: &Row, site: &Site) -> bool {
    row.neighbours.iter().all(|(path, is_written)| has_neighbour(site, path) == *is_written)
}

/// Whether a neighbour is written, and not as null.
fn has_neighbour(site: &Site, path: &Destination) -> bool {
    let mut bodies = match site.levels.len().checked_sub(path.levels_up + 1) {
        None => return false,
        Some(0) => site.subject.parts.iter().map(|part| (part.file, part.body)).collect(),
        Some(level) => vec![(site.file(), site.levels[level].body)],
    };
    for block in &path.blocks {
        bodies = bodies
            .iter()
            .flat_map(|&(file, body)| body.named(block).flat_map(|item| &item.bodies).map(move |inner| (file, inner)))
            .collect();
    }
    let is_null = |file: &Parsed, item: &Item| {
        item.has_value() && file.snippet(item.node.value).is_some_and(|value| value.bare().is_null())
    };
    bodies.iter().any(|(file, body)| body.named(&path.name).any(|item| !is_null(file, item)))
}
