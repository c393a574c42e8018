//! Nested blocks and arguments, with `dynamic` blocks under the name of what they make.

use super::{
    document::{Document, Element},
    expr::{Expr, Kind},
    layout,
    node::Node,
};
use crate::model::edit::Span;

#[derive(Debug, Default)]
pub struct Body {
    pub braces: Span,
    pub items: Vec<Item>,
}

#[derive(Debug)]
pub struct Item {
    pub name: String,
    /// Where `name` is written.
    pub key: Span,
    pub labels: Vec<String>,
    pub node: Node,
    pub form: Form,
    /// One for a block, and for the `content` of a `dynamic` one. In JSON, one for each object of an array.
    pub bodies: Vec<Body>,
}

#[derive(Debug)]
pub enum Form {
    Argument,
    Block,
    Dynamic(Dynamic),
    /// JSON objects, which only a schema can tell from blocks.
    Either,
}

#[derive(Debug)]
pub struct Dynamic {
    pub for_each: Span,
    pub iterator: String,
    pub names_iterator: bool,
}

impl Body {
    /// An object that is written out in `text`, with an argument for each key. A computed key has an empty name.
    pub fn of_object(text: &[u8], object: &Expr) -> Option<Self> {
        let Kind::Object(parts) = &object.kind else { return None };
        let item = |[key, value]: &[Expr; 2]| {
            let is_word = matches!(key.kind, Kind::Scalar);
            let name = if is_word { Some(String::from_utf8_lossy(&text[key.span]).into_owned()) } else { key.string() };
            let after = layout::blanks_after(text, value.span.end).end;
            let end = if text[after] == b',' { after + 1 } else { value.span.end };
            let (next, ends_line) = layout::after_comments(text, end);
            let line_end = if ends_line { end + text[end..next].trim_ascii_end().len() } else { end };
            let node = Node { key: key.span, value: value.span, line_end, ..Node::default() };
            Item {
                name: name.unwrap_or_default(),
                key: key.span,
                labels: Vec::new(),
                node,
                form: Form::Argument,
                bodies: Vec::new(),
            }
        };
        Some(Self { braces: object.span, items: parts.as_chunks::<2>().0.iter().map(item).collect() })
    }

    /// Its items, without what is inside them.
    pub fn without_inner(&self) -> Self {
        let item = |item: &Item| Item {
            name: item.name.clone(),
            labels: Vec::new(),
            form: if item.has_value() { Form::Argument } else { Form::Block },
            bodies: Vec::new(),
            ..*item
        };
        Self { braces: self.braces, items: self.items.iter().map(item).collect() }
    }

    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Item> {
        self.items.iter().filter(move |item| item.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&Item> {
        self.named(name).next()
    }
}

impl Item {
    pub fn is_argument(&self) -> bool {
        matches!(self.form, Form::Argument)
    }

    /// Whether `node.value` is an expression.
    pub fn has_value(&self) -> bool {
        matches!(self.form, Form::Argument | Form::Either)
    }

    pub fn dynamic(&self) -> Option<&Dynamic> {
        if let Form::Dynamic(dynamic) = &self.form { Some(dynamic) } else { None }
    }

    /// From its first word to the end of its value.
    pub fn span(&self) -> Span {
        Span::new(self.node.key.start, self.node.value.end)
    }

    /// What a block called `dynamic` stands for, given its label and how to read an iterator's name.
    pub(super) fn into_dynamic(mut self, name: String, key: Span, word: impl Fn(Span) -> String) -> Self {
        let Some(body) = self.bodies.first_mut() else { return self };
        let value = |name| body.get(name).map(|item| item.node.value);
        let (Some(for_each), iterator) = (value("for_each"), value("iterator").map(word)) else { return self };
        let content = body.items.iter_mut().find(|item| item.name == "content");
        let bodies = content.map(|content| std::mem::take(&mut content.bodies)).unwrap_or_default();
        let dynamic =
            Dynamic { for_each, names_iterator: iterator.is_some(), iterator: iterator.unwrap_or(name.clone()) };
        Self { name, key, labels: Vec::new(), node: self.node, form: Form::Dynamic(dynamic), bodies }
    }
}

pub(super) fn native<'d>(document: &Document, body: &mut dyn Iterator<Item = Element<'d>>) -> Vec<Item> {
    let item = |mut element: Element| {
        let node = *element.node;
        let inside = node.is_block.then(|| Body { braces: node.value, items: native(document, &mut element.body) });
        let item = Item {
            name: element.name().into_owned(),
            key: node.key,
            labels: (0..2).filter_map(|index| element.label(index)).map(String::from).collect(),
            node,
            form: if node.is_block { Form::Block } else { Form::Argument },
            bodies: Vec::from_iter(inside),
        };
        let word = |span| document.word(span).into_owned();
        match node.labels[0] {
            Some(label) if item.name == "dynamic" => item.into_dynamic(word(label), label, word),
            _ => item,
        }
    };
    body.map(item).collect()
}
