//! One file with all of its nested blocks, native or JSON. Expressions are parsed when they are asked for.

use std::{borrow::Cow, sync::Arc};

use super::{
    blocks,
    blocks::Item,
    document::{Document, Element},
    expr::{Expr, Step, StepKind},
    json_blocks, json_values,
    layout::Style,
    node::Dialect,
    snippet::Snippet,
};
use crate::{model::edit::Span, syntax::error::SyntaxError};

pub struct Parsed {
    pub text: Arc<[u8]>,
    pub dialect: Dialect,
    pub items: Vec<Item>,
    pub style: Style,
    /// What the spans of expressions are to be read in. It is as long as `text`.
    pub code: Arc<[u8]>,
    /// Whether it has a form that only Terraform 0.11 accepts.
    pub is_legacy: bool,
}

impl Parsed {
    pub fn new(text: Arc<[u8]>, dialect: Dialect) -> Result<Self, SyntaxError> {
        let document = Document::parse(&text, dialect)?;
        let (items, code) = match dialect {
            Dialect::Native => (blocks::native(&document, &mut document.root()), text.clone()),
            Dialect::Json => (json_blocks::top_level(&text), json_blocks::unescaped(&text).into()),
        };
        let nested = match dialect {
            Dialect::Native => items
                .iter()
                .flat_map(|item| &item.bodies)
                .find_map(|body| body.items.first())
                .map(|item| item.span().start),
            Dialect::Json => memchr::memchr(b'"', &text),
        };
        let is_legacy = document.legacy.is_some();
        Ok(Self { style: Style::of(&text, nested), text, dialect, items, code, is_legacy })
    }

    /// Only these top-level blocks of a native file that has been outlined already.
    pub fn of_blocks(document: &Document, blocks: Vec<Element>, style: Style) -> Self {
        let text = Arc::<[u8]>::from(document.text);
        let items = blocks::native(document, &mut blocks.into_iter());
        Self { code: text.clone(), text, dialect: Dialect::Native, items, style, is_legacy: document.legacy.is_some() }
    }

    pub fn is_json(&self) -> bool {
        self.dialect == Dialect::Json
    }

    /// The text at a span of an expression's tree.
    pub fn code(&self, span: Span) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.code[span])
    }

    pub fn expression(&self, span: Span) -> Option<Expr> {
        self.read(span, false)
    }

    /// The values of all arguments, at any depth, whose text has `word` in it.
    pub fn expressions_with(&self, word: &str) -> Vec<Expr> {
        let has_word = |span: Span| memchr::memmem::find(&self.text[span], word.as_bytes()).is_some();
        let mut found = Vec::new();
        let mut pending: Vec<_> = self.items.iter().rev().collect();
        while let Some(item) = pending.pop() {
            let value = item.dynamic().map(|it| it.for_each).or(item.has_value().then_some(item.node.value));
            found.extend(value.filter(|&span| has_word(span)).and_then(|span| self.expression(span)));
            if !item.has_value() && has_word(item.node.value) {
                pending.extend(item.bodies.iter().flat_map(|body| &body.items).rev());
            }
        }
        found
    }

    /// The name in `.name` or `["name"]`.
    pub fn name_in(&self, step: &Step) -> Option<String> {
        match &step.kind {
            StepKind::Attribute(name) => Some(self.code(*name).into_owned()),
            StepKind::Index(key) => key.string(),
            _ => None,
        }
    }

    /// For an argument such as `depends_on`, which JSON writes with no `${…}`.
    pub fn addresses(&self, span: Span) -> Option<Expr> {
        self.read(span, true)
    }

    fn read(&self, span: Span, is_bare: bool) -> Option<Expr> {
        match self.dialect {
            Dialect::Native => Expr::parse(&self.text, span),
            Dialect::Json => json_blocks::expression(&self.text, &self.code, span, is_bare),
        }
    }

    /// The expression inside a quoted string, as 0.11 wrote addresses.
    pub fn unquoted(&self, string: Span) -> Option<Expr> {
        Expr::parse(&self.code, Span::new(string.start + 1, string.end - 1))
    }

    /// The value at `span` by itself, in native syntax.
    pub fn snippet(&self, span: Span) -> Option<Snippet> {
        match self.dialect {
            Dialect::Native => Snippet::parse(&self.code(span)),
            Dialect::Json => Snippet::parse(&json_values::to_native(&self.text[span])?),
        }
    }
}
