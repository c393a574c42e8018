//! Nested blocks and arguments, with `dynamic` blocks under the name of what they make.

use super::{
    document::{Document, Element},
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
