//! Finds the references and `ignore_changes` entries that rows are about.

use std::collections::HashMap;

use super::{
    body_hits::has_its_neighbours,
    conform,
    hit::{Doubt, Hit, Target},
    provider_upgrade::{ProviderUpgrade, SchemaVerdict},
    site::{Evaluate, Site},
    verbs::{
        reference::around_self,
        template::{Condition, TemplateNames},
    },
};
use crate::{
    meaning::{
        index::{Index, Subject},
        mention::{Mention, Setting},
    },
    model::{edit::Span, rule::Rule},
    syntax::{
        hcl::{parsed::Parsed, snippet::Snippet},
        recipe::{Becomes, Only, Row, Verb},
    },
};

pub struct ReferenceFinder<'a> {
    pub upgrade: &'a ProviderUpgrade<'a>,
    pub rows: &'a [&'a Row],
    pub values: &'a dyn Evaluate,
    pub index: &'a Index<'a>,
}

impl<'a> ReferenceFinder<'a> {
    /// Whether a row is about something that the module itself declares.
    pub fn concerns_a_subject(&self) -> bool {
        let mut ours = self.index.subjects.iter().filter(|subject| self.upgrade.provides(subject));
        ours.any(|subject| self.rows.iter().any(|row| row.is_about(&subject.kind)))
    }

    pub fn find(&self, mentions: &'a [Mention]) -> Vec<Hit<'a>> {
        let mut rows_by_kind = HashMap::<&str, Vec<&Row>>::new();
        let mut hits = Vec::new();
        for mention in mentions.iter().filter(|mention| self.upgrade.provides_what_is_read(mention)) {
            let kind = mention.resource.kind.as_str();
            let of_kind = || self.rows.iter().copied().filter(|row| row.is_about(kind)).collect();
            let rows = rows_by_kind.entry(kind).or_insert_with(of_kind);
            for hop in 0..mention.hops.len() {
                let path = mention.path(hop);
                let named = rows.iter().filter(|row| row.paths.iter().any(|pattern| pattern.matches(&path)));
                let applying = named.filter_map(|row| self.judge(row, mention, hop));
                let hit = applying.min_by_key(|hit| self.reads_what_the_target_lacks(hit.row, kind, &path));
                hits.extend(hit.filter(|hit| !is_rewritten(hit.row, &self.index.files[mention.file], mention, hop)));
            }
        }
        hits
    }

    fn judge(&self, row: &'a Row, mention: &'a Mention, hop: usize) -> Option<Hit<'a>> {
        let subject = mention.subject.map(|number| &self.index.subjects[number]);
        if !self.has_the_form(row, mention, hop) || subject.is_some_and(|it| self.is_exempt(row, it, mention, hop)) {
            return None;
        }
        let is_affected = match row.verb {
            Some(Verb::Becomes(Becomes::Object)) => reads_as_list(mention, hop),
            Some(Verb::Becomes(_)) => false,
            _ => row.read.is_some() || !row.keeps_name(&mention.hops[hop].name),
        };
        let verdict = self.schema_verdict(row, mention, hop);
        let rule = self.upgrade.rule(row, verdict).filter(|_| is_affected)?;
        // The attribute can still be read, so the row is about what may be written to it.
        let is_about_writing =
            row.rule == Rule::BreakingChange && row.read.is_none() && verdict.is_some_and(|it| !it.is_rejected);
        if is_about_writing && row.only != Some(Only::Shown) && rule != Rule::DeprecatedUse {
            return None;
        }
        let excepted = self.excepted_arguments(row);
        if excepted.iter().any(|&(file, span)| file == mention.file && span.contains(mention.whole)) {
            return None;
        }
        let may_reach_an_exception = self.index.is_in_a_local(mention.file, mention.whole)
            && excepted.iter().filter_map(|&(file, span)| self.index.files[file].snippet(span)).any(reads_a_local);
        let doubt = match mention.is_certain {
            true => may_reach_an_exception.then_some(Doubt::BothMeanings),
            false => Some(Doubt::OtherValues),
        };
        Some(Hit { doubt, ..Hit::new(row, rule, Target::Reference { mention, hop, subject }) })
    }

    /// Such a row gives way to a later one, which may serve an earlier release of the same major version.
    fn reads_what_the_target_lacks(&self, row: &Row, kind: &str, path: &[&str]) -> bool {
        let Some((read, new)) = row.read.as_ref().zip(self.upgrade.new) else { return false };
        let parents = &path[..path.len() - 1];
        let mut names = read.free().into_iter().filter_map(|free| *free.steps.first()?);
        row.major() == self.upgrade.to.major()
            && names.any(|name| new.field(kind, &[parents, &[name]].concat()).is_none())
    }

    /// The file and the value of each argument that the row's `except` names.
    fn excepted_arguments(&self, row: &Row) -> Vec<(usize, Span)> {
        let mut found = Vec::new();
        for argument in &row.except {
            for part in self.index.of_kind(&argument.kind).flat_map(|subject| &subject.parts) {
                let mut items = vec![part.item];
                for name in &argument.path {
                    items = items.iter().flat_map(|item| &item.bodies).flat_map(|body| body.named(name)).collect();
                }
                found.extend(items.iter().map(|item| (part.number, item.node.value)));
            }
        }
        found
    }

    /// Whether the row is about references of this form.
    fn has_the_form(&self, row: &Row, mention: &Mention, hop: usize) -> bool {
        if row.is_about_missing || row.value_rule.is_some() {
            return false;
        }
        // An attribute with a new meaning still changes when its resource is replaced, and its successor may not.
        if row.rule == Rule::ChangedDefault && mention.setting == Setting::Address {
            return false;
        }
        if row.has_condition() && row.read.is_none() && row.only != Some(Only::Read) && !moves_the_value(row) {
            return false;
        }
        match row.only {
            None => row.rule != Rule::ChangedDefault || !mention.is_ignored(),
            Some(Only::Read) => !mention.is_ignored() || row.rule == Rule::BreakingChange,
            Some(Only::Written | Only::Argument) => mention.is_ignored() && moves_the_value(row),
            Some(Only::Block) if matches!(row.verb, Some(Verb::Hoist)) && self.upgrade.crosses(row) => true,
            Some(Only::Block | Only::Indexed) => mention.is_indexed(hop),
            Some(Only::Unindexed) => mention.is_unindexed(hop),
            Some(Only::Shown) => mention.refuses_sensitive,
        }
    }

    /// Whether the resource's own block shows that the row does not apply.
    fn is_exempt(&self, row: &Row, subject: &Subject, mention: &Mention, hop: usize) -> bool {
        // The `ignore_changes` entry of what is split off goes when that does, and is needed until then.
        let waits_for_split = mention.is_ignored()
            && matches!(row.verb, Some(Verb::Split(_)))
            && (row.rule == Rule::DeprecatedUse || subject.argument(&mention.hops[0].name).is_some());
        if waits_for_split || mention.path(hop).len() > 1 || !row.has_condition() {
            return waits_for_split;
        }
        let site = Site::top(subject, &subject.parts[0], self.values).named(&mention.hops[hop].name);
        (row.only == Some(Only::Read) && !has_its_neighbours(row, &site))
            || row.when.as_ref().is_some_and(|when| TemplateNames::new(&site).decide(when) == Condition::Never)
    }

    fn schema_verdict(&self, row: &Row, mention: &Mention, hop: usize) -> Option<SchemaVerdict> {
        let schema = self.upgrade.new?;
        let kind = &mention.resource.kind;
        // These stay valid, and no longer do what they did.
        let changes_silently = match row.verb {
            Some(Verb::Becomes(Becomes::Object)) => reads_as_list(mention, hop),
            Some(Verb::Hoist) => true,
            _ => mention.is_ignored() && moves_the_value(row) && !row.keeps_name(&mention.hops[hop].name),
        };
        let is_flawed = conform::first_flawed_hop(schema, kind, mention).is_some_and(|(flawed, _)| flawed <= hop);
        Some(SchemaVerdict {
            is_rejected: is_flawed || (changes_silently && self.upgrade.crosses(row)),
            is_deprecated: schema.field(kind, &mention.path(hop)).is_some_and(|field| field.deprecated.is_some()),
        })
    }
}

fn reads_a_local(value: Snippet) -> bool {
    value.uses("local") || value.uses("each")
}

fn moves_the_value(row: &Row) -> bool {
    matches!(row.verb, Some(Verb::Rename(_) | Verb::Set(_)))
}

/// Whether it takes an element of the attribute, or all of them.
fn reads_as_list(mention: &Mention, hop: usize) -> bool {
    let takes_all = mention.is_last(hop) && mention.hops[hop].pick.is_none() && !mention.is_ignored();
    takes_all || mention.is_indexed(hop)
}

/// Whether a reference is already inside what the row would put around it.
fn is_rewritten(row: &Row, file: &Parsed, mention: &Mention, hop: usize) -> bool {
    let Some((before, after)) = row.read.as_ref().and_then(around_self) else { return false };
    // JSON escapes quotes, and a template that is a string may have become part of a longer one.
    let counts = |byte: &u8| !byte.is_ascii_whitespace() && !b"\\\"".contains(byte);
    let before: Vec<u8> = before.bytes().filter(counts).collect();
    let after: Vec<u8> = after.bytes().filter(counts).collect();
    let hop = &mention.hops[hop];
    let text_before = file.text[..mention.whole.start].iter().copied().rev().filter(counts);
    let text_after = file.text[hop.span.start..].iter().copied().filter(counts);
    after.len() > hop.span.end - hop.span.start
        && text_before.take(before.len()).eq(before.iter().copied().rev())
        && text_after.take(after.len()).eq(after.iter().copied())
}
