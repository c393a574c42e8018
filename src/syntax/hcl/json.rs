//! Reads HCL's JSON syntax into the same outline as the native one.

use jsonc_parser::{
    CollectOptions, ParseOptions,
    ast::{ObjectProp, Value},
    common::Ranged,
};

use super::node::{Item, MAX_ITEMS, Node};
use crate::{model::edit::Span, syntax::error::SyntaxError};

const STRICT: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// JSON does not show what is a block. This gives the number of labels of those we read.
fn labels_of(parent: &str, name: &str) -> Option<usize> {
    match (parent, name) {
        ("", "terraform" | "import" | "provider_installation")
        | ("terraform", "required_providers" | "cloud" | "encryption")
        | ("run", "module")
        | ("provider_installation", _) => Some(0),
        ("", "provider" | "module" | "run" | "check" | "credentials" | "credentials_helper" | "host")
        | ("terraform", "backend") => Some(1),
        ("", "resource" | "data" | "ephemeral" | "action") | ("check", "data") => Some(2),
        _ => None,
    }
}

pub(super) fn parse(text: &[u8]) -> Result<Option<Value<'_>>, SyntaxError> {
    let json = str::from_utf8(text).map_err(|e| SyntaxError::at(text, e.valid_up_to(), "it is not UTF-8"))?;
    match jsonc_parser::parse_to_ast(json, &CollectOptions::default(), &STRICT) {
        Ok(parsed) => Ok(parsed.value),
        Err(error) => {
            Err(SyntaxError::at(text, error.range().start, format!("it is not valid JSON: {}", error.kind())))
        }
    }
}

pub(super) fn span(node: &impl Ranged) -> Span {
    Span::new(node.start(), node.end())
}

pub fn outline(text: &[u8]) -> Result<Vec<Node>, SyntaxError> {
    // The parser builds a node for every value, and each but the last in its list has a comma.
    if memchr::memchr3_iter(b',', b'{', b'[', text).count() > MAX_ITEMS {
        return Err(SyntaxError::at(text, 0, "it has more than the limit of 1,000,000 commas and opening brackets"));
    }
    let mut nodes = Vec::new();
    let root = parse(text)?.ok_or_else(|| SyntaxError::at(text, 0, "it is empty, which is not valid JSON"))?;
    let wrong = |offset| SyntaxError::at(text, offset, "a JSON object was expected here");
    each_object(&root, &mut |_, properties| body(&mut nodes, "", properties)).map_err(wrong)?;
    Ok(nodes)
}

/// The error is the offset of a value that should have been an object.
type Checked = Result<(), usize>;

/// Any level of a block may be an object or an array of objects.
fn each_object(value: &Value, visit: &mut dyn FnMut(Span, &[ObjectProp]) -> Checked) -> Checked {
    let values = match value {
        Value::Array(array) => &array.elements,
        other => std::slice::from_ref(other),
    };
    values.iter().try_for_each(|value| match value {
        Value::Object(object) => visit(span(object), &object.properties),
        Value::NullKeyword(_) => Ok(()),
        other => Err(other.start()),
    })
}

fn body(nodes: &mut Vec<Node>, parent: &str, properties: &[ObjectProp]) -> Checked {
    for property in properties.iter().filter(|property| property.name.as_str() != "//") {
        let name = property.name.as_str();
        let node = Node {
            key: span(&property.name),
            value: span(&property.value),
            line_end: property.end(),
            ..Node::default()
        };
        match labels_of(parent, name) {
            Some(labels) => block(nodes, name, node, 0..labels, &property.value)?,
            None => nodes.push(node),
        }
    }
    Ok(())
}

fn block(nodes: &mut Vec<Node>, name: &str, node: Node, labels: std::ops::Range<usize>, value: &Value) -> Checked {
    each_object(value, &mut |braces, properties| {
        if labels.is_empty() {
            let index = nodes.len();
            nodes.push(node);
            body(nodes, name, properties)?;
            nodes[index] = Node { is_block: true, value: braces, descendants: nodes.len() - index - 1, ..node };
            return Ok(());
        }
        for label in properties.iter().filter(|label| label.name.as_str() != "//") {
            let mut node = node;
            node.labels[labels.start] = Some(span(&label.name));
            block(nodes, name, node, labels.start + 1..labels.end, &label.value)?;
        }
        Ok(())
    })
}

/// The properties of the object at `value`, or `None` if it is something else.
pub fn items(text: &[u8], value: Span) -> Option<Vec<Item>> {
    let shifted = |inner: Span| Span::new(value.start + inner.start, value.start + inner.end);
    let item = |p: &ObjectProp| Item { key: shifted(span(&p.name)), value: shifted(span(&p.value)) };
    Some(parse(&text[value]).ok()??.as_object()?.properties.iter().map(item).collect())
}
