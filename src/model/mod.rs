//! Plain values. Nothing here reads a file or knows another layer.

pub mod address;
pub mod constraint;
pub mod core_constraint;
pub mod disk_error;
pub mod edit;
pub mod engine;
pub mod finding;
pub mod hash;
pub mod host;
pub mod location;
pub mod lookup;
pub mod module_address;
pub mod module_constraint;
pub mod module_fetch;
pub mod module_release;
pub mod module_source;
pub mod on_demand;
pub mod package;
pub mod platform;
pub mod remedy;
pub mod rule;
pub mod schema;
pub mod source_url;
pub mod version;
pub mod words;

/// Serialises a type as its `Display` text and reads it back with `FromStr`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let text = String::deserialize(input)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;
