//! The arguments and the wanted blocks of a file, native or JSON, with no expression parsed yet.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    json::Json,
    place::{File, Place},
    unparsed::Expression,
};
use crate::{
    model::edit::Span,
    syntax::{
        error::SyntaxError,
        hcl::{
            document,
            document::Document,
            node::{Dialect, Item},
        },
    },
};

/// The blocks to keep, each with its number of labels, 0 or 1. JSON does not show either.
pub type Schema = [(&'static str, usize)];

pub struct Block {
    pub kind: &'static str,
    /// Empty if it has none.
    pub label: String,
    /// Its first word, or in JSON its label.
    pub place: Place,
    pub arguments: BTreeMap<String, Expression>,
    /// The nested blocks whose kind the schema has. In JSON there are none.
    pub blocks: Vec<Arc<Block>>,
}

impl Block {
    pub fn get(&self, name: &str) -> Option<&Expression> {
        self.arguments.get(name)
    }
}

#[derive(Default)]
pub struct Body {
    pub arguments: BTreeMap<String, Expression>,
    pub blocks: Vec<Block>,
}

impl Body {
    pub fn parse(file: &Arc<File>, schema: &Schema) -> Result<Self, SyntaxError> {
        let document = Document::parse(file.text(), file.dialect())?;
        if file.dialect() == Dialect::Json {
            return Ok(from_json(file, &document, schema));
        }
        Ok(from_native(file, &document, document.root(), schema))
    }

    pub fn blocks(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    pub fn get(&self, name: &str) -> Option<&Expression> {
        self.arguments.get(name)
    }
}

fn argument(file: &Arc<File>, document: &Document, item: Item) -> (String, Expression) {
    (document.word(item.key).into_owned(), Expression::new(file, item.value))
}

fn from_native(file: &Arc<File>, document: &Document, elements: document::Body, schema: &Schema) -> Body {
    let mut body = Body::default();
    for element in elements {
        let node = element.node;
        if !node.is_block {
            body.arguments.extend([argument(file, document, Item { key: node.key, value: node.value })]);
            continue;
        }
        let name = element.name();
        let Some(&(kind, _)) = schema.iter().find(|(kind, _)| *kind == name) else { continue };
        let label = element.label(0).unwrap_or_default().into_owned();
        let Body { arguments, blocks } = from_native(file, document, element.body, schema);
        let blocks = blocks.into_iter().map(Arc::new).collect();
        body.blocks.push(Block { kind, label, place: file.place(node.key), arguments, blocks });
    }
    body
}

fn from_json(file: &Arc<File>, document: &Document, schema: &Schema) -> Body {
    // Any level of a block may be an object or an array of objects.
    let objects = |span: Span| -> Vec<Vec<Item>> {
        let spans = match Json::at(file.text(), span) {
            Some(Json::Object(items)) => return vec![items],
            Some(Json::Array(elements)) => elements,
            _ => Vec::new(),
        };
        spans.into_iter().filter_map(|span| document.items(span)).collect()
    };
    let is_no_comment = |item: &Item| document.word(item.key) != "//";
    let is_object = |item: &Item| matches!(file.text()[item.value.start], b'{' | b'[');
    let mut body = Body::default();
    for item in objects(file.whole()).into_iter().flatten().filter(is_no_comment) {
        let name = document.word(item.key);
        let Some(&(kind, labels)) = schema.iter().find(|(kind, _)| *kind == name).filter(|_| is_object(&item)) else {
            body.arguments.extend([argument(file, document, item)]);
            continue;
        };
        let inside: Vec<_> = objects(item.value).into_iter().flatten().filter(is_no_comment).collect();
        // A label may be optional, and then the block's own arguments come first.
        let is_labelled = labels > 0 && inside.iter().all(is_object);
        for head in if is_labelled { inside } else { vec![item] } {
            let label = if is_labelled { document.word(head.key).into_owned() } else { String::new() };
            for items in objects(head.value) {
                let arguments = items.into_iter().filter(is_no_comment).map(|item| argument(file, document, item));
                let place = file.place(head.key);
                let arguments = arguments.collect();
                body.blocks.push(Block { kind, label: label.clone(), place, arguments, blocks: Vec::new() });
            }
        }
    }
    body
}
