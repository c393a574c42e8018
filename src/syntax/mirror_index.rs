//! The two JSON documents of a network mirror. Keys that we do not know are kept.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::hash::Hash;

pub const INDEX: &str = "index.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Index {
    pub versions: BTreeMap<String, Value>,
    #[serde(flatten)]
    other: BTreeMap<String, Value>,
}

/// `VERSION.json`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Archives {
    pub archives: BTreeMap<String, Archive>,
    #[serde(flatten)]
    other: BTreeMap<String, Value>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Archive {
    #[serde(default)]
    pub hashes: BTreeSet<Hash>,
    pub url: String,
    #[serde(flatten)]
    other: BTreeMap<String, Value>,
}

impl Archive {
    /// The file beside the document that `url` names, unless it leads elsewhere.
    pub fn file_name(&self) -> Option<&str> {
        Some(self.url.trim_start_matches("./")).filter(|name| !name.contains('/'))
    }
}

/// As `terraform providers mirror` writes it: sorted keys, two spaces, no final newline.
pub fn render(document: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec_pretty(document).expect("every key is a string")
}
