//! Holds code against a provider's schema.

use serde_json::Value;

use super::{
    site::{Evaluate, Site},
    verbs::expression::{attributes, is_blank, written_objects},
};
use crate::{
    meaning::{
        index::Subject,
        mention::{Mention, Setting},
    },
    model::schema::{Field, Schema, Shape, Usage, Written},
    syntax::hcl::{blocks::Form, expr::Kind, snippet::Snippet},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Gone,
    ReadOnly,
    Missing,
    /// It is written as a block, and has to be an argument.
    NotABlock,
    NotAnArgument,
    TooMany(usize),
    /// An object that is written out lacks an attribute of its type.
    Incomplete,
    /// An object that is written out sets an attribute that its type lacks.
    Stray,
    /// Its value is written or read as something else than this.
    Shape(Shape),
}

#[derive(Clone, Copy)]
pub struct Schemas<'a> {
    pub old: Option<&'a Schema>,
    pub new: &'a Schema,
}

impl<'a> Schemas<'a> {
    fn old_field(&self, site: &Site) -> Option<&'a Field> {
        self.old?.field(&site.subject.kind, &site.path())
    }

    pub fn field(&self, site: &Site) -> Option<&'a Field> {
        self.new.field(&site.subject.kind, &site.path())
    }

    /// What is wrong with a site itself, whatever may be wrong inside it.
    pub fn flaw(&self, site: &Site) -> Option<Flaw> {
        let Some(field) = self.field(site) else {
            return (site.name.is_empty() || !site.items.is_empty()).then_some(Flaw::Gone);
        };
        let Some(first) = site.items.first() else {
            return (!site.name.is_empty() && self.is_required(site, field)).then_some(Flaw::Missing);
        };
        if field.usage == Usage::ReadOnly {
            return site.value().is_none_or(|value| !self.is_unset(site, &value)).then_some(Flaw::ReadOnly);
        }
        match (&first.form, field.written) {
            (Form::Block | Form::Dynamic(_), Written::AsArgument) => Some(Flaw::NotABlock),
            (Form::Argument, Written::AsBlock) => {
                // That is how JSON writes no blocks.
                let is_empty =
                    |value: Snippet| value.is_null() || matches!(&value.tree.kind, Kind::Tuple(all) if all.is_empty());
                let is_no_blocks = site.file().is_json() && site.value().is_some_and(is_empty);
                (!is_no_blocks).then_some(Flaw::NotAnArgument)
            }
            (Form::Argument, _) | (Form::Either, Written::AsArgument) => {
                let value = site.value().filter(|value| !value.is_null())?;
                if self.fits(site, field, &value) {
                    self.flaw_of_objects(site, field, &value)
                } else {
                    Some(Flaw::Shape(field.shape))
                }
            }
            _ => {
                let written_out = site.items.iter().filter(|item| item.dynamic().is_none());
                let blocks: usize = written_out.map(|item| item.bodies.len()).sum();
                field.most.filter(|&most| blocks > most).map(Flaw::TooMany)
            }
        }
    }

    /// Whether the engine can convert the value to the field's type.
    fn fits(&self, site: &Site, field: &Field, value: &Snippet) -> bool {
        let old = self.old_field(site).filter(|old| old.written != Written::AsBlock);
        // The old version took the value, so only a new type is a reason to work it out.
        if old.is_some_and(|old| old.shape == field.shape) && !value.tree.is_literal() {
            return true;
        }
        let converts = |text: &str| match field.shape {
            Shape::Bool => matches!(text, "true" | "false" | "0" | "1"),
            _ => text.parse::<f64>().is_ok(),
        };
        let may_be_any_text = value.tree.is_literal() || old.is_some_and(|old| old.shape == Shape::String);
        if matches!(field.shape, Shape::Bool | Shape::Number) && may_be_any_text {
            let arriving = site.arriving(value);
            let mut literals = arriving.literals().iter();
            if literals.any(|literal| matches!(&literal.value, Value::String(text) if !converts(text))) {
                return false;
            }
        }
        site.shape(value).or(old.map(|old| old.shape)).is_none_or(|shape| shape.converts_to(field.shape))
    }

    /// The engine lets null stand in a read-only argument.
    fn is_unset(&self, site: &Site, value: &Snippet) -> bool {
        let possible = site.possible(value);
        if possible.constant() == Some(Value::Null) {
            return true;
        }
        match self.old_field(site) {
            // If it was read-only before, the value has been null so far.
            Some(old) => old.usage == Usage::ReadOnly && possible.may_be_null(),
            None => {
                // With nothing to compare, an attribute of something else gets the benefit of the doubt.
                let is_variable = matches!(&value.tree.kind, Kind::Reference(name, steps) if value.at(*name) == "var" && steps.len() == 1);
                possible.is_likely_null() || (possible.may_be_null() && !is_variable)
            }
        }
    }

    /// Blocks may leave an attribute out, and objects in their place may not, so every new one breaks them.
    fn flaw_of_objects(&self, site: &Site, field: &Field, value: &Snippet) -> Option<Flaw> {
        let fields = self.new.inside(field).filter(|_| field.written == Written::EitherWay)?;
        let given: Option<Vec<_>> = written_objects(value).and_then(|all| all.iter().map(attributes).collect());
        let is_stray = |(name, value): &(String, Snippet)| !is_blank(value) && !fields.contains_key(name);
        match given {
            Some(given) if given.iter().flatten().any(is_stray) => Some(Flaw::Stray),
            Some(given) => {
                let lacks =
                    |object: &Vec<(String, _)>| fields.keys().any(|name| object.iter().all(|(key, _)| key != name));
                given.iter().any(lacks).then_some(Flaw::Incomplete)
            }
            None => (!self.lacking_in_computed(site, value).is_empty()).then_some(Flaw::Incomplete),
        }
    }

    /// The new attributes that the objects of a computed list lack. They had all the old ones.
    pub fn lacking_in_computed(&self, site: &Site, list: &Snippet) -> Vec<&'a str> {
        let old = self.old_field(site).filter(|old| old.written == Written::EitherWay);
        let (old, new) = (self.old.zip(old).and_then(|(all, old)| all.inside(old)), self.field(site));
        let Some((old, new)) = old.zip(new.and_then(|new| self.new.inside(new))) else { return Vec::new() };
        let is_given = |name: &str| {
            let test = format!("length([for it in {} : 1 if !contains(keys(it), \"{name}\")]) == 0", list.branch());
            Snippet::parse(&test).is_some_and(|test| site.possible(&test).truth() == Some(true)) || merges(list, name)
        };
        new.keys().map(String::as_str).filter(|&name| !old.contains_key(name) && !is_given(name)).collect()
    }

    /// A provider calls an argument of its own block required if the environment does not give it.
    fn is_required(&self, site: &Site, field: &Field) -> bool {
        let may_come_from_outside = site.subject.is_provider()
            && field.written == Written::AsArgument
            && (self.old.is_none() || self.old_field(site).is_some_and(|old| old.usage == Usage::Required));
        field.usage == Usage::Required && !may_come_from_outside
    }

    /// The new shape of an attribute that is read as a whole, if it was a string and is now a list or set.
    pub fn reshaped(&self, kind: &str, mention: &Mention) -> Option<Shape> {
        let last = mention.hops.len() - 1;
        let (old, new) = (self.old?.field(kind, &mention.path(last))?, self.new.field(kind, &mention.path(last))?);
        let is_whole = mention.hops[last].pick.is_none() && mention.setting != Setting::Address;
        (is_whole && old.shape == Shape::String && matches!(new.shape, Shape::List | Shape::Set)).then_some(new.shape)
    }

    /// The subject's type, all in it that the schema describes, and what it lacks, each with its flaw.
    pub fn check<'s>(&self, subject: &'s Subject<'s>, values: &'s dyn Evaluate) -> Vec<(Site<'s>, Option<Flaw>)>
    where
        'a: 's,
    {
        let top = Site::top(subject, &subject.parts[0], values);
        let mut found = vec![(top.clone(), self.flaw(&top))];
        for part in &subject.parts {
            self.check_body(&Site::top(subject, part, values), &mut found);
        }
        found
    }

    fn check_body<'s>(&self, body: &Site<'s>, found: &mut Vec<(Site<'s>, Option<Flaw>)>)
    where
        'a: 's,
    {
        let Some(fields) = self.field(body).and_then(|field| self.new.inside(field)) else { return };
        for site in body.written() {
            let flaw = self.flaw(&site);
            found.push((site.clone(), flaw));
            let has_bodies = fields
                .get(site.name)
                .is_some_and(|field| field.shape != Shape::Map || field.written == Written::AsBlock);
            if has_bodies && matches!(flaw, None | Some(Flaw::TooMany(_))) {
                site.inside().for_each(|inner| self.check_body(&inner, found));
            }
        }
        for (name, _) in fields.iter().filter(|(name, field)| field.usage == Usage::Required && !body.has(name)) {
            let site = body.named(name);
            if body.is_whole() && self.flaw(&site).is_some() {
                found.push((site, Some(Flaw::Missing)));
            }
        }
    }
}

/// The first hop of a reference that a schema does not bear out. A type that is gone has every attribute gone.
pub fn first_flawed_hop(schema: &Schema, kind: &str, mention: &Mention) -> Option<(usize, Flaw)> {
    let Some(mut field) = schema.types.get(kind) else { return Some((0, Flaw::Gone)) };
    let inside = |field: &Field| schema.inside(field).filter(|_| field.shape != Shape::Map);
    for name in &mention.outer {
        field = inside(field)?.get(name)?;
    }
    for (number, hop) in mention.hops.iter().enumerate() {
        let Some(found) = inside(field)?.get(&hop.name) else { return Some((number, Flaw::Gone)) };
        field = found;
        let fits = match field.shape {
            Shape::Any | Shape::Map => true,
            _ if mention.is_ignored() && !mention.is_indexed(number) => true,
            Shape::List => !mention.is_unindexed(number),
            Shape::Object => !mention.is_indexed(number),
            Shape::Set => !mention.is_indexed(number) && !mention.is_unindexed(number),
            _ => !mention.is_indexed(number) && mention.is_last(number),
        };
        if !fits {
            return Some((number, Flaw::Shape(field.shape)));
        }
    }
    None
}

/// Whether an object that is written in the expression, as in a call of `merge`, has the attribute.
fn merges(list: &Snippet, name: &str) -> bool {
    let objects = list.tree.descendants().filter(|expr| matches!(expr.kind, Kind::Object(_)));
    objects.filter_map(|object| attributes(&list.part(object))).flatten().any(|(key, _)| key == name)
}
