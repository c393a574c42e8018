//! The nested blocks and the expressions of a `.tf.json` file.

use jsonc_parser::ast::{Object, ObjectProp, Value};

use super::{
    blocks::{Body, Form, Item},
    expr::{Expr, Kind},
    json,
    json::span,
    node::Node,
};
use crate::model::edit::Span;

fn labels_of(kind: &str) -> usize {
    match kind {
        "resource" | "data" | "ephemeral" | "action" => 2,
        "provider" | "module" | "variable" | "output" | "check" => 1,
        _ => 0,
    }
}

/// The value itself, or the elements of an array of nothing but objects.
fn objects<'v, 'a>(value: &'v Value<'a>) -> Vec<&'v Object<'a>> {
    match value {
        Value::Array(array) => array.elements.iter().map(Value::as_object).collect::<Option<_>>().unwrap_or_default(),
        other => Vec::from_iter(other.as_object()),
    }
}

fn properties<'v, 'a>(value: &'v Value<'a>) -> impl Iterator<Item = &'v ObjectProp<'a>> {
    objects(value).into_iter().flat_map(|object| &object.properties).filter(|property| property.name.as_str() != "//")
}

pub fn top_level(text: &[u8]) -> Vec<Item> {
    let mut items = Vec::new();
    if let Ok(Some(root)) = json::parse(text) {
        properties(&root).for_each(|property| labelled(text, &[property], &mut items));
    }
    items
}

/// `path` is a block's kind and the labels so far.
fn labelled(text: &[u8], path: &[&ObjectProp], items: &mut Vec<Item>) {
    let kind = path[0];
    let last = path[path.len() - 1];
    if path.len() <= labels_of(kind.name.as_str()) {
        return properties(&last.value).for_each(|label| labelled(text, &[path, &[label]].concat(), items));
    }
    for object in objects(&last.value) {
        let labels = [1, 2].map(|index| path.get(index).map(|label| span(&label.name)));
        let key = span(&last.name);
        let value = span(object);
        items.push(Item {
            name: kind.name.as_str().to_owned(),
            key,
            labels: path[1..].iter().map(|label| label.name.as_str().to_owned()).collect(),
            node: Node { is_block: true, key, labels, value, line_end: value.end, descendants: 0 },
            form: Form::Block,
            bodies: vec![body(text, object, kind.name.as_str())],
        });
    }
}

fn body(text: &[u8], object: &Object, parent: &str) -> Body {
    let mut items = Vec::new();
    for property in &object.properties {
        match property.name.as_str() {
            "//" => {}
            "data" if parent == "check" => labelled(text, &[property], &mut items),
            "dynamic" => {
                let word = |span: Span| String::from_utf8_lossy(&text[span]).trim_matches('"').to_owned();
                for label in properties(&property.value) {
                    for object in objects(&label.value) {
                        let item = Item { bodies: vec![body(text, object, "")], ..head(label) };
                        items.push(item.into_dynamic(label.name.as_str().to_owned(), span(&label.name), word));
                    }
                }
            }
            _ => {
                let bodies: Vec<_> = objects(&property.value).into_iter().map(|inner| body(text, inner, "")).collect();
                let form = if bodies.is_empty() { Form::Argument } else { Form::Either };
                items.push(Item { form, bodies, ..head(property) });
            }
        }
    }
    Body { braces: span(object), items }
}

fn head(property: &ObjectProp) -> Item {
    let key = span(&property.name);
    let value = span(&property.value);
    Item {
        name: property.name.as_str().to_owned(),
        key,
        labels: Vec::new(),
        node: Node { key, value, line_end: value.end, ..Node::default() },
        form: Form::Either,
        bodies: Vec::new(),
    }
}

/// A copy in which each escape is padded with blanks, so that the expressions in strings can be read where they are.
pub fn unescaped(text: &[u8]) -> Vec<u8> {
    let mut copy = text.to_vec();
    let mut at = 0;
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        let blanks: &[u8] = match &text[at..] {
            [_, b'\\', b'\\', _, ..] => b"    ",
            [_, b'"', ..] => b" \"",
            [_, _, ..] => b"  ",
            _ => b" ",
        };
        copy[at..at + blanks.len()].copy_from_slice(blanks);
        at += blanks.len();
    }
    copy
}

/// The value at `within`. The spans are of `code`, which is `text` unescaped. With `is_bare`, a string is an expression
/// by itself, as in `depends_on`.
pub fn expression(text: &[u8], code: &[u8], within: Span, is_bare: bool) -> Option<Expr> {
    let value = json::parse(&text[within]).ok()??;
    let strings = if is_bare { Strings::Bare(code) } else { Strings::Templates(code) };
    Reader { strings, start: within.start }.value(&value)
}

/// The value at `within`, in which each string is a template with no parts, for the caller to decode.
pub fn structure(text: &[u8], within: Span) -> Option<Expr> {
    let value = json::parse(&text[within]).ok()??;
    Reader { strings: Strings::Unread, start: within.start }.value(&value)
}

enum Strings<'a> {
    Templates(&'a [u8]),
    Bare(&'a [u8]),
    Unread,
}

struct Reader<'a> {
    strings: Strings<'a>,
    start: usize,
}

impl Reader<'_> {
    fn placed(&self, inner: Span) -> Span {
        Span::new(self.start + inner.start, self.start + inner.end)
    }

    fn string(&self, whole: Span) -> Option<Expr> {
        let inside = Span::new(whole.start + 1, whole.end - 1);
        let template = |code| Expr::parse_template(code, inside, whole).ok();
        match self.strings {
            Strings::Templates(code) => template(code),
            Strings::Bare(code) => Expr::parse(code, inside).or_else(|| template(code)),
            Strings::Unread => Some(Expr { span: whole, kind: Kind::Template(Vec::new()) }),
        }
    }

    fn value(&self, value: &Value) -> Option<Expr> {
        let whole = self.placed(span(value));
        let kind = match value {
            Value::StringLit(_) => return self.string(whole),
            Value::Array(array) => {
                Kind::Tuple(array.elements.iter().map(|inner| self.value(inner)).collect::<Option<_>>()?)
            }
            Value::Object(object) => {
                let pair = |item: &ObjectProp| [self.string(self.placed(span(&item.name))), self.value(&item.value)];
                Kind::Object(object.properties.iter().flat_map(pair).collect::<Option<_>>()?)
            }
            _ => Kind::Scalar,
        };
        Some(Expr { span: whole, kind })
    }
}
