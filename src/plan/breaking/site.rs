//! A body in a subject, and what is written in it under one name.

use crate::{
    meaning::index::{Part, Subject},
    model::edit::Span,
    syntax::hcl::{
        blocks::{Body, Item},
        parsed::Parsed,
        snippet::Snippet,
    },
};

#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub item: &'a Item,
    pub body: &'a Body,
}

#[derive(Clone)]
pub struct Site<'a> {
    pub subject: &'a Subject<'a>,
    pub part: &'a Part<'a>,
    /// From the subject's own block inwards. Never empty.
    pub levels: Vec<Level<'a>>,
    /// Empty for the body as a whole.
    pub name: &'a str,
    pub items: Vec<&'a Item>,
}

impl<'a> Site<'a> {
    pub fn top(subject: &'a Subject<'a>, part: &'a Part<'a>) -> Self {
        Self { subject, part, levels: vec![Level { item: part.item, body: part.body }], name: "", items: Vec::new() }
    }

    pub fn file(&self) -> &'a Parsed {
        self.part.file
    }

    pub fn level(&self) -> Level<'a> {
        self.levels[self.levels.len() - 1]
    }

    pub fn body(&self) -> &'a Body {
        self.level().body
    }

    pub fn is_top(&self) -> bool {
        self.levels.len() == 1
    }

    /// The path of its body.
    pub fn parents(&self) -> Vec<&'a str> {
        self.levels[1..].iter().map(|level| level.item.name.as_str()).collect()
    }

    pub fn path(&self) -> Vec<&'a str> {
        self.parents().into_iter().chain(Some(self.name).filter(|name| !name.is_empty())).collect()
    }

    /// The same body, at another name.
    pub fn at(&self, name: &'a str) -> Self {
        Self { name, items: self.body().named(name).collect(), ..self.clone() }
    }

    /// One for each name in the body that is the provider's.
    pub fn written(&self) -> Vec<Self> {
        let names = self.body().items.iter().map(|item| item.name.as_str());
        let names: std::collections::BTreeSet<_> =
            names.filter(|name| !self.is_top() || !self.subject.is_meta(name)).collect();
        let mut sites: Vec<_> =
            names.into_iter().map(|name| Self { name, items: Vec::new(), ..self.clone() }).collect();
        for item in &self.body().items {
            if let Ok(number) = sites.binary_search_by_key(&item.name.as_str(), |site| site.name) {
                sites[number].items.push(item);
            }
        }
        sites
    }

    /// The bodies of its items.
    pub fn inside(&self) -> impl Iterator<Item = Self> {
        let levels = self.items.iter().flat_map(|&item| item.bodies.iter().map(move |body| Level { item, body }));
        let Self { subject, part, .. } = *self;
        levels.map(move |level| Self {
            subject,
            part,
            levels: [&self.levels[..], &[level]].concat(),
            name: "",
            items: Vec::new(),
        })
    }

    /// Whether `name` is written in the body, or for the top one, in any file's part of it.
    pub fn has(&self, name: &str) -> bool {
        if self.is_top() { self.subject.argument(name).is_some() } else { self.body().get(name).is_some() }
    }

    /// Whether the body is all there is to it, so that what it lacks is missing.
    pub fn is_whole(&self) -> bool {
        let is_proxy = self.subject.is_provider() && self.written().is_empty() && self.has("alias");
        !self.is_top() || !(self.part.is_override || is_proxy)
    }

    /// The value, if it is one argument.
    pub fn value(&self) -> Option<Snippet> {
        let [item] = self.items[..] else { return None };
        self.file().snippet(Some(item).filter(|item| item.has_value())?.node.value)
    }

    /// Where findings about it go: at each item, or else at the block that has none.
    pub fn places(&self) -> Vec<Span> {
        if self.items.is_empty() {
            vec![self.level().item.key]
        } else {
            self.items.iter().map(|item| item.key).collect()
        }
    }
}
