//! A body in a subject, and what is written in it under one name.

use std::{collections::BTreeMap, rc::Rc};

use crate::{
    meaning::{
        At, Known, Values,
        index::{Index, Part, Subject},
    },
    model::{edit::Span, schema::Shape},
    syntax::hcl::{
        blocks::{Body, Item},
        parsed::Parsed,
        snippet::Snippet,
    },
};

/// The model's answers about expressions.
pub trait Evaluate {
    /// With the inputs that the module gets today. This decides whether there is a finding.
    fn arriving(&self, at: At, snippet: &Snippet) -> Rc<Known>;

    /// With any inputs. This decides the form of a fix, which has to outlast today's.
    fn possible(&self, at: At, snippet: &Snippet) -> Rc<Known>;

    /// What else the module declares, for the templates that look beyond their own resource.
    fn index(&self) -> Option<&Index<'_>> {
        None
    }
}

/// A module's values, with what it declares.
pub struct InModule<'a> {
    pub values: &'a dyn Evaluate,
    pub index: &'a Index<'a>,
}

impl Evaluate for InModule<'_> {
    fn arriving(&self, at: At, snippet: &Snippet) -> Rc<Known> {
        self.values.arriving(at, snippet)
    }

    fn possible(&self, at: At, snippet: &Snippet) -> Rc<Known> {
        self.values.possible(at, snippet)
    }

    fn index(&self) -> Option<&Index<'_>> {
        Some(self.index)
    }
}

impl Evaluate for Values<'_> {
    fn arriving(&self, at: At, snippet: &Snippet) -> Rc<Known> {
        Values::arriving(self, at, snippet)
    }

    fn possible(&self, at: At, snippet: &Snippet) -> Rc<Known> {
        Values::possible(self, at, snippet)
    }
}

/// A block, and its body.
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
    pub values: &'a dyn Evaluate,
}

impl<'a> Site<'a> {
    pub fn top(subject: &'a Subject<'a>, part: &'a Part<'a>, values: &'a dyn Evaluate) -> Self {
        let levels = vec![Level { item: part.item, body: part.body }];
        Self { subject, part, levels, name: "", items: Vec::new(), values }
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

    /// The body so many blocks further out, or else the subject's own.
    pub fn outer_body(&self, levels_up: usize) -> &'a Body {
        self.levels[(self.levels.len() - 1).saturating_sub(levels_up)].body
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
    pub fn named(&self, name: &'a str) -> Self {
        Self { name, items: self.body().named(name).collect(), ..self.clone() }
    }

    /// One for each name in the body that is the provider's.
    pub fn written(&self) -> Vec<Self> {
        let mut by_name = BTreeMap::<&str, Vec<&Item>>::new();
        for item in self.body().items.iter().filter(|item| !self.is_top() || !self.subject.is_meta(&item.name)) {
            by_name.entry(&item.name).or_default().push(item);
        }
        by_name.into_iter().map(|(name, items)| Self { name, items, ..self.clone() }).collect()
    }

    /// The bodies of its items.
    pub fn inside(&self) -> impl Iterator<Item = Self> {
        let levels = self.items.iter().flat_map(|&item| item.bodies.iter().map(move |body| Level { item, body }));
        let Self { subject, part, values, .. } = *self;
        levels.map(move |level| Self {
            subject,
            part,
            levels: [&self.levels[..], &[level]].concat(),
            name: "",
            items: Vec::new(),
            values,
        })
    }

    /// Whether `name` is written in the body, or for the top one, in any file's part of it.
    pub fn has(&self, name: &str) -> bool {
        if self.is_top() { self.subject.argument(name).is_some() } else { self.body().get(name).is_some() }
    }

    /// Whether the body is all there is to it, so that what it lacks is missing.
    pub fn is_whole(&self) -> bool {
        // A provider block with nothing but an alias stands for one that a caller passes.
        let is_proxy = self.subject.is_provider() && self.written().is_empty() && self.has("alias");
        !self.is_top() || !(self.part.is_override || is_proxy)
    }

    /// The value, if it is one argument.
    pub fn value(&self) -> Option<Snippet> {
        let [item] = self.items[..] else { return None };
        self.file().snippet(Some(item).filter(|item| item.has_value())?.node.value)
    }

    /// Its name, if nothing is written under that.
    pub fn missing_name(&self) -> &'a str {
        if self.items.is_empty() { self.name } else { "" }
    }

    /// Where the expressions of its body are evaluated.
    pub fn scope(&self) -> At {
        At { file: self.part.number, offset: self.body().braces.start }
    }

    pub fn arriving(&self, snippet: &Snippet) -> Rc<Known> {
        self.values.arriving(self.scope(), snippet)
    }

    pub fn possible(&self, snippet: &Snippet) -> Rc<Known> {
        self.values.possible(self.scope(), snippet)
    }

    pub fn is_never_null(&self, snippet: &Snippet) -> bool {
        !self.possible(snippet).may_be_null()
    }

    /// By the code, or else by what arrives in a variable without a type. `None` if it is null or cannot be told.
    pub fn shape(&self, snippet: &Snippet) -> Option<Shape> {
        self.possible(snippet).shape().or_else(|| self.arriving(snippet).shape())
    }

    /// Where findings about it go: at each item, or else at the block that has none.
    pub fn spans(&self) -> Vec<Span> {
        if self.items.is_empty() {
            vec![self.level().item.key]
        } else {
            self.items.iter().map(|item| item.key).collect()
        }
    }
}
