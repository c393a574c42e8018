//! One level of a JSON array or object, as spans of its file.

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged};

use crate::{model::edit::Span, syntax::hcl::node::Item};

pub enum Json {
    Array(Vec<Span>),
    Object(Vec<Item>),
}

impl Json {
    /// `text` is a file that `Document::parse` has accepted, so it is strict JSON of a bounded size.
    pub fn at(text: &[u8], span: Span) -> Option<Self> {
        let json = str::from_utf8(&text[span]).ok()?;
        let parsed = jsonc_parser::parse_to_ast(json, &CollectOptions::default(), &ParseOptions::default()).ok()?;
        let place = |node: &dyn Ranged| Span::new(span.start + node.start(), span.start + node.end());
        Some(match parsed.value? {
            ast::Value::Array(array) => Self::Array(array.elements.iter().map(|element| place(element)).collect()),
            ast::Value::Object(object) => {
                let item =
                    |property: &ast::ObjectProp| Item { key: place(&property.name), value: place(&property.value) };
                Self::Object(object.properties.iter().map(item).collect())
            }
            _ => return None,
        })
    }
}
