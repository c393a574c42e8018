//! What becomes of a state's values as they stream past: they are skipped, or folded into a digest.
//! Backups store that digest, so the way it is made never changes.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use sha2::{Digest, Sha256};

pub trait ValueReader: DeserializeOwned + Default {
    const ARE_HASHED: bool;
    /// For values that the engine decodes and encodes again, which may put a set in another order.
    type Unordered: ValueReader;

    /// 0 for null.
    fn digest(&self) -> u128;
}

impl ValueReader for IgnoredAny {
    const ARE_HASHED: bool = false;
    type Unordered = Self;

    fn digest(&self) -> u128 {
        0
    }
}

/// Any JSON value, whatever its spacing, escapes and order of keys. A key that is null counts as absent.
#[derive(Clone, Copy, Default)]
pub struct Hashed<const IS_ORDERED: bool = true>(u128);

impl<const IS_ORDERED: bool> ValueReader for Hashed<IS_ORDERED> {
    const ARE_HASHED: bool = true;
    type Unordered = Hashed<false>;

    fn digest(&self) -> u128 {
        self.0
    }
}

fn hash(kind: u8, bytes: &[u8]) -> u128 {
    let digest = Sha256::new().chain_update([kind]).chain_update(bytes).finalize();
    digest.iter().take(16).fold(0, |number, &byte| number << 8 | u128::from(byte))
}

pub fn of_text(text: &str) -> u128 {
    hash(b's', text.as_bytes())
}

/// One digest for two, in this order.
pub fn pair(first: u128, second: u128) -> u128 {
    hash(b'p', [first.to_be_bytes(), second.to_be_bytes()].as_flattened())
}

/// What a key and its value add to the digest of their object.
pub fn entry(key: u128, value: u128) -> u128 {
    if value == 0 { 0 } else { pair(key, value) }
}

impl<'de, const IS_ORDERED: bool> Deserialize<'de> for Hashed<IS_ORDERED> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de, const IS_ORDERED: bool> Visitor<'de> for Hashed<IS_ORDERED> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Self(0))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self, E> {
        Ok(Self(hash(b'b', &[value.into()])))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self, E> {
        Ok(Self(hash(b'n', value.to_string().as_bytes())))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self, E> {
        Ok(Self(hash(b'n', value.to_string().as_bytes())))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self, E> {
        Ok(Self(hash(b'n', value.to_string().as_bytes())))
    }

    fn visit_str<E>(self, value: &str) -> Result<Self, E> {
        Ok(Self(of_text(value)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        let mut digest = hash(b'l', &[]);
        while let Some(Self(item)) = items.next_element()? {
            digest = if IS_ORDERED { pair(digest, item) } else { digest.wrapping_add(pair(0, item)) };
        }
        Ok(Self(digest))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut digest = hash(b'm', &[]);
        while let Some((Self(key), Self(value))) = entries.next_entry()? {
            digest = digest.wrapping_add(entry(key, value));
        }
        Ok(Self(digest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_meaning_of_a_value_counts() {
        let digest = |json| serde_json::from_str::<Hashed>(json).unwrap().digest();
        assert_eq!(digest(r#"{"a": "<", "b": [1.0], "c": null}"#), digest(r#"{"b":[1],"a":"\u003c"}"#));
        for (one, other) in [("[1, 2]", "[2, 1]"), ("1", "\"1\""), (r#"{"a": 1, "b": 2}"#, r#"{"a": 2, "b": 1}"#)] {
            assert_ne!(digest(one), digest(other));
        }
    }
}
