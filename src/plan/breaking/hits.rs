//! Finds the places that rows are about.

use std::collections::BTreeSet;

use super::{
    conform,
    conform::Flaw,
    constant,
    provider_upgrade::{ProviderUpgrade, SchemaVerdict},
    site::Site,
    values::Values,
    verbs::{replace_values, replace_values::RejectedValue, template::Inputs},
};
use crate::{
    meaning::{
        index::{Index, Subject},
        mention::Mention,
    },
    model::{edit::Span, rule::Rule, schema::Shape},
    syntax::{
        hcl::parsed::Parsed,
        recipe::{Becomes, Destination, Only, Row, Verb},
    },
};

pub enum Place<'a> {
    /// Something that is written or missing, or with no name, the type.
    Site(Site<'a>),
    Mention(&'a Mention, usize),
}

pub struct Hit<'a> {
    pub row: &'a Row,
    pub rule: Rule,
    pub subject: &'a Subject<'a>,
    pub place: Place<'a>,
    pub rejected: Vec<RejectedValue>,
    /// Whether the row's condition is known to hold.
    pub is_certain: bool,
}

impl<'a> Hit<'a> {
    pub fn site(&self) -> Option<&Site<'a>> {
        if let Place::Site(site) = &self.place { Some(site) } else { None }
    }

    pub fn file(&self) -> usize {
        match &self.place {
            Place::Site(site) => site.part.number,
            Place::Mention(mention, _) => mention.file,
        }
    }

    pub fn path(&self) -> Vec<&str> {
        match &self.place {
            Place::Site(site) => site.path(),
            Place::Mention(mention, hop) => mention.path(*hop),
        }
    }

    pub fn places(&self) -> Vec<Span> {
        match &self.place {
            Place::Site(site) => site.places(),
            Place::Mention(mention, hop) => vec![mention.hops[*hop].key],
        }
    }

    /// The name of what is missing at its place.
    pub fn lacks(&self) -> &str {
        match &self.place {
            Place::Site(site) if site.items.is_empty() => site.name,
            _ => "",
        }
    }
}

pub struct Finder<'a> {
    pub upgrade: &'a ProviderUpgrade<'a>,
    pub rows: &'a [&'a Row],
    pub values: &'a Values<'a>,
    /// Whether rows apply whatever the versions and schemas say, as they do to a resource that a fix has made.
    pub is_unconditional: bool,
}

impl<'a> Finder<'a> {
    fn rows_for(&self, subject: &Subject) -> Vec<&'a Row> {
        let is_ours = self.is_unconditional || self.upgrade.names.contains(&subject.provider.as_str());
        self.rows.iter().copied().filter(|row| is_ours && row.is_about(&subject.kind)).collect()
    }

    pub fn concerns(&self, index: &Index) -> bool {
        index.subjects.iter().any(|subject| !self.rows_for(subject).is_empty())
    }

    pub fn in_bodies(&self, index: &'a Index<'a>) -> Vec<Hit<'a>> {
        let mut hits = Vec::new();
        for subject in &index.subjects {
            let (of_type, rows): (Vec<_>, Vec<_>) =
                self.rows_for(subject).into_iter().partition(|row| row.paths.is_empty());
            let top = Site::top(subject, &subject.parts[0]);
            hits.extend(of_type.into_iter().find_map(|row| self.judge(row, &top)));
            for part in subject.parts.iter().filter(|_| !rows.is_empty()) {
                self.in_body(&Site::top(subject, part), &rows, &mut hits);
            }
        }
        hits
    }

    fn in_body(&self, body: &Site<'a>, rows: &[&'a Row], hits: &mut Vec<Hit<'a>>) {
        let (parents, first) = (body.parents(), hits.len());
        for &row in rows {
            let mut sites = row
                .paths
                .iter()
                .filter(|path| path.is_in(&parents))
                .map(|path| body.at(path.last()))
                .collect::<Vec<_>>();
            if matches!(row.verb, Some(Verb::Split(_))) {
                sites.retain(|site| !site.items.is_empty());
                let items = sites.iter().flat_map(|site| site.items.clone()).collect();
                sites = Vec::from_iter(sites.first().map(|site| Site { items, ..site.clone() }));
            }
            for mut site in sites {
                let mut earlier = hits[first..]
                    .iter()
                    .filter(|hit| hit.row.rule == row.rule)
                    .filter_map(Hit::site)
                    .filter(|other| other.name == site.name)
                    .peekable();
                let is_spoken_of = earlier.peek().is_some();
                let taken: BTreeSet<_> = earlier.flat_map(|other| &other.items).map(|item| item.span()).collect();
                site.items.retain(|item| !taken.contains(&item.span()));
                if !is_spoken_of || !site.items.is_empty() {
                    hits.extend(self.judge_blocks(row, &site));
                }
            }
        }
        body.written().iter().flat_map(Site::inside).for_each(|inner| self.in_body(&inner, rows, hits));
    }

    /// A condition on `value` is decided for each block. A verb that takes all the blocks at once needs it of them all.
    fn judge_blocks(&self, row: &'a Row, site: &Site<'a>) -> Vec<Hit<'a>> {
        if site.items.len() < 2 || !row.when.as_ref().is_some_and(|when| when.uses("value")) {
            return Vec::from_iter(self.judge(row, site));
        }
        let alone = |&item| Site { items: vec![item], levels: site.levels.clone(), ..*site };
        let each: Vec<_> = site.items.iter().filter_map(|item| self.judge(row, &alone(item))).collect();
        match row.verb {
            None | Some(Verb::Delete(_) | Verb::Rename(_)) => each,
            _ => Vec::from_iter(
                self.judge(row, site)
                    .filter(|_| each.len() == site.items.len() && each.iter().all(|hit| hit.is_certain)),
            ),
        }
    }

    fn is_written_as_the_row_says(&self, row: &Row, site: &Site) -> bool {
        let Some(first) = site.items.first() else {
            return site.name.is_empty() || (row.is_about_missing && site.is_whole() && !site.has(site.name));
        };
        match (row.only, &row.verb) {
            (_, Some(Verb::Was(_))) => site.value().is_some_and(|value| self.values.is_likely_null(&value)),
            _ if row.is_about_missing => false,
            (Some(Only::Read | Only::Indexed | Only::Unindexed), _) => false,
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

    fn judge(&self, row: &'a Row, site: &Site<'a>) -> Option<Hit<'a>> {
        let is_as_wanted = |(path, is_written): &(Destination, bool)| has(site, path) == *is_written;
        if !self.is_written_as_the_row_says(row, site) || !row.neighbours.iter().all(is_as_wanted) {
            return None;
        }
        let rule = if self.is_unconditional { row.rule } else { self.upgrade.rule(row, self.verdict(row, site))? };
        if let Some(given) = row.given {
            let alike = |shape: Shape| shape.converts_to(given);
            let value = site.value().filter(|value| !value.is_null())?;
            self.values.shape(&value).map_or(self.upgrade.crosses(row), alike).then_some(())?;
        }
        let rejected = match &row.value_rule {
            Some(value_rule) => {
                let found =
                    replace_values::find(self.values, &site.value()?, value_rule, self.upgrade.knows_all_values(row));
                Some(found).filter(|found| !found.is_empty())?
            }
            None => Vec::new(),
        };
        let holds = row.when.as_ref().map_or(Some(true), |when| Inputs::new(site, self.values).holds(when));
        let is_reported = holds.unwrap_or(rule == Rule::ChangedDefault && !self.is_unconditional);
        let is_certain = holds.is_some();
        is_reported.then(|| Hit {
            row,
            rule,
            subject: site.subject,
            place: Place::Site(site.clone()),
            rejected,
            is_certain,
        })
    }

    fn verdict(&self, row: &Row, site: &Site) -> Option<SchemaVerdict> {
        let schemas = self.upgrade.schemas()?;
        let field = schemas.field(site);
        // What is missing from a block that is gone, or is gone itself, has to be written only for the sake of later rows.
        let is_passing = row.is_about_missing && field.is_none() && row.verb.is_some() && self.upgrade.crosses(row);
        let flaw = schemas.flaw(site, self.values);
        // A schema takes a value of unknown shape for granted, and the row knows better.
        let keeps_name =
            row.destinations().iter().any(|to| to.is_in_same_block() && to.name == site.name) && !row.is_about_missing;
        let is_reshaped = keeps_name
            && self.upgrade.crosses(row)
            && self.upgrade.old.is_none()
            && site.value().is_some_and(|value| self.values.shape(&value).is_none() && constant::of(&value).is_none());
        let is_rejected = is_passing
            || is_reshaped
            || flaw.is_some_and(|flaw| !matches!(flaw, Flaw::TooMany(_)) || row.verb.is_none());
        Some(SchemaVerdict { is_rejected, is_deprecated: field.is_some_and(|field| field.deprecated.is_some()) })
    }

    pub fn in_references(&self, index: &'a Index<'a>, mentions: &'a [Mention]) -> Vec<Hit<'a>> {
        let rows: Vec<_> = index.subjects.iter().map(|subject| self.rows_for(subject)).collect();
        let mut hits = Vec::new();
        for mention in mentions.iter().filter(|mention| mention.is_certain) {
            let Some(number) = mention.subject.filter(|&number| !rows[number].is_empty()) else { continue };
            let subject = &index.subjects[number];
            for hop in 0..mention.hops.len() {
                let path = mention.path(hop);
                let mut named =
                    rows[number].iter().filter(|row| row.paths.iter().any(|pattern| pattern.matches(&path)));
                hits.extend(
                    named
                        .find_map(|row| self.judge_reference(row, subject, mention, hop))
                        .filter(|hit| !is_rewritten(hit.row, &index.files[mention.file], mention, hop)),
                );
            }
        }
        hits
    }

    fn judge_reference(
        &self,
        row: &'a Row,
        subject: &'a Subject<'a>,
        mention: &'a Mention,
        hop: usize,
    ) -> Option<Hit<'a>> {
        let upgrade = self.upgrade;
        let moves = matches!(row.verb, Some(Verb::Rename(_) | Verb::Set(_)));
        let fits = match row.only {
            _ if row.is_about_missing || row.value_rule.is_some() => false,
            _ if row.read.is_none()
                && (row.when.is_some() || row.given.is_some() || !row.neighbours.is_empty())
                && !moves =>
            {
                false
            }
            None => row.rule != Rule::ChangedDefault || !mention.is_ignored(),
            Some(Only::Read) => !mention.is_ignored() || row.rule == Rule::BreakingChange,
            Some(Only::Written | Only::Argument) => mention.is_ignored() && moves,
            Some(Only::Block) if matches!(row.verb, Some(Verb::Hoist)) && upgrade.crosses(row) => true,
            Some(Only::Block | Only::Indexed) => mention.is_indexed(hop),
            Some(Only::Unindexed) => mention.is_unindexed(hop),
        };
        // The entry of what is split off goes when that does, and is needed until then.
        if mention.is_ignored()
            && matches!(row.verb, Some(Verb::Split(_)))
            && (row.rule == Rule::DeprecatedUse || subject.argument(&mention.hops[0].name).is_some())
        {
            return None;
        }
        let top = Site::top(subject, &subject.parts[0]);
        let is_excluded = |when| {
            mention.path(hop).len() == 1
                && Inputs::new(&top.at(&mention.hops[hop].name), self.values).holds(when) == Some(false)
        };
        if !fits || row.when.as_ref().is_some_and(is_excluded) {
            return None;
        }
        let keeps_name = row.destinations().iter().any(|to| to.is_in_same_block() && to.name == mention.hops[hop].name);
        let is_whole_list = mention.is_last(hop) && mention.hops[hop].pick.is_none() && !mention.is_ignored();
        let verdict = upgrade.new.map(|new| {
            // These stay valid, and no longer do what they did.
            let is_silent = match row.verb {
                Some(Verb::Becomes(Becomes::Object)) => is_whole_list || mention.is_indexed(hop),
                Some(Verb::Hoist) => true,
                _ => mention.is_ignored() && moves && !keeps_name,
            };
            let is_flawed = conform::misread(new, &subject.kind, mention).is_some_and(|(flawed, _)| flawed <= hop);
            let field = new.field(&subject.kind, &mention.path(hop));
            SchemaVerdict {
                is_rejected: is_flawed || (is_silent && upgrade.crosses(row)),
                is_deprecated: field.is_some_and(|field| field.deprecated.is_some()),
            }
        });
        let is_unaffected = match row.verb {
            Some(Verb::Becomes(Becomes::Object)) => !is_whole_list && !mention.is_indexed(hop),
            Some(Verb::Becomes(_)) => true,
            _ => row.read.is_none() && keeps_name,
        };
        let is_about_the_value = row.rule == Rule::BreakingChange
            && row.read.is_none()
            && verdict.is_some_and(|verdict| !verdict.is_rejected);
        let rule = upgrade
            .rule(row, verdict)
            .filter(|rule| !is_unaffected && (!is_about_the_value || *rule == Rule::DeprecatedUse))?;
        Some(Hit { row, rule, subject, place: Place::Mention(mention, hop), rejected: Vec::new(), is_certain: true })
    }
}

/// Whether a reference is already inside what the row would put around it.
fn is_rewritten(row: &Row, file: &Parsed, mention: &Mention, hop: usize) -> bool {
    let Some((before, after)) = row.read.as_ref().and_then(|template| template.text().split_once("self")) else {
        return false;
    };
    let [before, after] =
        [before, after].map(|text| if file.is_json() { text.replace('"', "\\\"") } else { text.to_owned() });
    // A template that is a string may have become part of a longer one.
    let (before, after) = (before.trim_start_matches(['\\', '"']), after.trim_end_matches(['\\', '"']));
    let hop = &mention.hops[hop];
    after.len() > hop.span.end - hop.span.start
        && file.text[..mention.whole.start].ends_with(before.as_bytes())
        && file.text[hop.span.start..].starts_with(after.as_bytes())
}

/// Whether a neighbour is written, and not as null.
fn has(site: &Site, path: &Destination) -> bool {
    let Some(level) = site.levels.len().checked_sub(path.levels_up + 1) else { return false };
    let parts = site.subject.parts.iter().map(|part| (part.file, part.body));
    let mut bodies = if level == 0 { parts.collect() } else { vec![(site.file(), site.levels[level].body)] };
    for block in &path.blocks {
        bodies = bodies
            .iter()
            .flat_map(|&(file, body)| body.named(block).flat_map(|item| &item.bodies).map(move |inner| (file, inner)))
            .collect();
    }
    bodies.iter().any(|(file, body)| body.named(&path.name).any(|item| file.code(item.node.value) != "null"))
}
