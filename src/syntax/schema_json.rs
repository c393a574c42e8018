//! Reads what `providers schema -json` prints.

use std::{
    collections::{BTreeMap, HashMap},
    io::Read,
};

use serde::Deserialize;
use serde_json::Value;

use crate::model::schema::{Field, Fields, PROVIDER, Schema, Shape, Usage, Written};

#[derive(Deserialize)]
struct Output {
    provider_schemas: BTreeMap<String, Provider>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provider {
    provider: Nested,
    resource_schemas: BTreeMap<String, Nested>,
    data_source_schemas: BTreeMap<String, Nested>,
    ephemeral_resource_schemas: BTreeMap<String, Nested>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Nested {
    block: Block,
    nesting_mode: String,
    min_items: usize,
    max_items: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    attributes: BTreeMap<String, Attribute>,
    block_types: BTreeMap<String, Nested>,
    /// Only in an attribute's nested type.
    nesting_mode: String,
    deprecated: bool,
    deprecation_message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    #[serde(rename = "type")]
    kind: Value,
    nested_type: Option<Box<Block>>,
    required: bool,
    optional: bool,
    deprecated: bool,
    deprecation_message: String,
}

/// The schema of the one provider in the output.
pub fn parse(output: impl Read) -> std::io::Result<Schema> {
    let mut output: Output = serde_json::from_reader(output)?;
    let (_, provider) =
        output.provider_schemas.pop_first().ok_or_else(|| std::io::Error::other("it names no provider"))?;
    Ok(schema_of(provider))
}

/// The schema of each provider in the output, by its full address.
pub fn parse_all(output: &[u8]) -> std::io::Result<BTreeMap<String, Schema>> {
    let output: Output = serde_json::from_slice(output)?;
    Ok(output.provider_schemas.into_iter().map(|(address, provider)| (address, schema_of(provider))).collect())
}

fn schema_of(provider: Provider) -> Schema {
    let mut bodies = Bodies::default();
    let mut types = BTreeMap::from([(PROVIDER.to_owned(), bodies.nested(provider.provider))]);
    let kinds = [
        ("", provider.resource_schemas),
        ("data.", provider.data_source_schemas),
        ("ephemeral.", provider.ephemeral_resource_schemas),
    ];
    for (prefix, schemas) in kinds {
        types.extend(schemas.into_iter().map(|(name, nested)| (format!("{prefix}{name}"), bodies.nested(nested))));
    }
    let mut numbered: Vec<_> = bodies.0.into_iter().collect();
    numbered.sort_by_key(|(_, number)| *number);
    Schema { types, bodies: numbered.into_iter().map(|(fields, _)| fields).collect() }
}

#[derive(Default)]
struct Bodies(HashMap<Fields, usize>);

fn shape(word: &str) -> Shape {
    match word {
        "string" => Shape::String,
        "number" => Shape::Number,
        "bool" => Shape::Bool,
        "list" | "tuple" => Shape::List,
        "set" => Shape::Set,
        "map" => Shape::Map,
        "object" | "single" | "group" => Shape::Object,
        _ => Shape::Any,
    }
}

impl Bodies {
    fn number(&mut self, fields: Fields) -> usize {
        let next = self.0.len();
        *self.0.entry(fields).or_insert(next)
    }

    fn block(&mut self, block: Block) -> usize {
        // The engine takes blocks for an attribute only where nothing shows a provider that knows the difference.
        let is_strict = block.attributes.values().any(|attribute| attribute.nested_type.is_some());
        let mut fields: Fields =
            block.attributes.into_iter().map(|(name, inner)| (name, self.attribute(inner))).collect();
        fields.values_mut().filter(|_| is_strict).for_each(|field| field.written = Written::AsArgument);
        fields.extend(block.block_types.into_iter().map(|(name, inner)| (name, self.nested(inner))));
        self.number(fields)
    }

    fn nested(&mut self, nested: Nested) -> Field {
        let shape = shape(&nested.nesting_mode);
        Field {
            usage: if nested.min_items > 0 { Usage::Required } else { Usage::Optional },
            written: Written::AsBlock,
            shape,
            most: if shape == Shape::Object { Some(1) } else { Some(nested.max_items).filter(|&most| most > 0) },
            deprecated: nested.block.deprecated.then(|| nested.block.deprecation_message.clone()),
            body: Some(self.block(nested.block)),
        }
    }

    fn attribute(&mut self, attribute: Attribute) -> Field {
        let typed = match attribute.nested_type {
            Some(inner) => {
                Field { shape: shape(&inner.nesting_mode), body: Some(self.block(*inner)), ..Field::default() }
            }
            None => self.typed(&attribute.kind),
        };
        let usage = match (attribute.required, attribute.optional) {
            (true, _) => Usage::Required,
            (_, true) => Usage::Optional,
            _ => Usage::ReadOnly,
        };
        Field { usage, deprecated: attribute.deprecated.then_some(attribute.deprecation_message), ..typed }
    }

    /// A type is a word, or a word and what it holds: `["list", ["object", {"name": "string"}]]`.
    fn typed(&mut self, kind: &Value) -> Field {
        let shape = shape(kind.as_str().or(kind[0].as_str()).unwrap_or_default());
        let object = if shape == Shape::Object { kind } else { &kind[1] };
        let body = object[1].as_object().map(|attributes| {
            let fields = attributes.iter().map(|(name, inner)| (name.clone(), self.typed(inner))).collect();
            self.number(fields)
        });
        let takes_blocks = body.is_some() && matches!(shape, Shape::List | Shape::Set);
        Field {
            shape,
            body,
            written: if takes_blocks { Written::EitherWay } else { Written::AsArgument },
            ..Field::default()
        }
    }
}
