//! The checksum of a provider package, as a lock file spells it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

/// Hashes sort as their text does, which is their order in a lock file. One of an unknown scheme is kept as it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Hash(String);

impl Hash {
    /// From the SHA-256 of a package's list of files.
    pub fn h1(digest: &[u8]) -> Self {
        Self(format!("h1:{}", BASE64_STANDARD.encode(digest)))
    }

    /// From the SHA-256 of a zip, in hexadecimal.
    pub fn zh(hex: &str) -> Self {
        Self(format!("zh:{}", hex.to_lowercase()))
    }

    pub fn is_h1(&self) -> bool {
        self.0.starts_with("h1:")
    }

    pub fn is_zh(&self) -> bool {
        self.0.starts_with("zh:")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Hash {
    fn from(text: String) -> Self {
        Self(text)
    }
}
