//! What one release of a provider takes and gives, without its descriptions. Bodies that are alike are kept once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The name under which a provider's own block is among its types.
pub const PROVIDER: &str = "provider";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// By `aws_vpc`, `data.aws_vpc`, `ephemeral.aws_x` or `provider`.
    pub types: BTreeMap<String, Field>,
    pub bodies: Vec<Fields>,
}

pub type Fields = BTreeMap<String, Field>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    #[serde(rename = "u", skip_serializing_if = "is_default")]
    pub usage: Usage,
    #[serde(rename = "w", skip_serializing_if = "is_default")]
    pub written: Written,
    #[serde(rename = "s", skip_serializing_if = "is_default")]
    pub shape: Shape,
    /// The number of the body of its object, or of each of its objects.
    #[serde(rename = "b", skip_serializing_if = "is_default")]
    pub body: Option<usize>,
    /// How many blocks there may be.
    #[serde(rename = "m", skip_serializing_if = "is_default")]
    pub most: Option<usize>,
    /// With the provider's advice, which may be empty.
    #[serde(rename = "d", skip_serializing_if = "is_default")]
    pub deprecated: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Usage {
    #[default]
    Optional,
    #[serde(rename = "r")]
    Required,
    #[serde(rename = "c")]
    ReadOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Written {
    #[default]
    AsArgument,
    #[serde(rename = "b")]
    AsBlock,
    /// A list or set of objects, which the engine also takes as blocks.
    #[serde(rename = "e")]
    EitherWay,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    #[default]
    String,
    Number,
    Bool,
    List,
    Set,
    Map,
    Object,
    Any,
}

impl Shape {
    /// Whether the engine can convert some value of this shape to `other`.
    pub fn converts_to(self, other: Self) -> bool {
        use Shape::*;
        matches!(
            (self, other),
            (Any, _)
                | (_, Any)
                | (String, String | Number | Bool)
                | (Number, Number | String)
                | (Bool, Bool | String)
                | (List | Set, List | Set)
                | (Map | Object, Map | Object)
        )
    }

    pub fn described(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Number => "a number",
            Self::Bool => "a bool",
            Self::List => "a list",
            Self::Set => "a set",
            Self::Map => "a map",
            Self::Object => "an object",
            Self::Any => "any value",
        }
    }
}

impl Schema {
    pub fn inside(&self, field: &Field) -> Option<&Fields> {
        self.bodies.get(field.body?)
    }

    /// The field at `path` in a type. With no path, the type itself.
    pub fn field(&self, kind: &str, path: &[impl AsRef<str>]) -> Option<&Field> {
        path.iter().try_fold(self.types.get(kind)?, |field, name| self.inside(field)?.get(name.as_ref()))
    }
}
