//! `.terraform.lock.hcl`.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    error::SyntaxError,
    hcl::{document, document::Document, layout::Lines, literal, node::Dialect},
    ignore,
    ignore::Ignore,
};
use crate::model::{
    address::Address, constraint::Constraint, engine::Engine, hash::Hash, location::Region, version::Version,
};

pub const NAME: &str = ".terraform.lock.hcl";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locked {
    pub version: Version,
    pub constraints: Option<String>,
    pub hashes: BTreeSet<Hash>,
    pub region: Region,
}

#[derive(Clone, Debug, Default)]
pub struct LockFile {
    pub providers: BTreeMap<Address, Locked>,
    /// The first block whose address, version or constraints are not spelled as the engine insists.
    pub misspelt: Option<Region>,
    pub ignores: Vec<Ignore>,
}

impl LockFile {
    pub fn parse(text: &[u8]) -> Result<Self, SyntaxError> {
        let document = Document::parse(text, Dialect::Native)?;
        let mut lines = Lines::new(text);
        let mut providers = BTreeMap::new();
        let mut misspelt = None;
        for block in document.root().blocks("provider") {
            let error = |message: &str| document.error(block.node.key.start, message);
            let address: Address = (block.label(0).and_then(|label| label.parse().ok()))
                .ok_or_else(|| error("this block's label is not a full provider address"))?;
            let version = (block.body.string("version").and_then(|text| text.parse().ok()))
                .ok_or_else(|| error("this block has no valid `version`"))?;
            let hashes = match block.body.argument("hashes") {
                Some(list) => document::constant_strings(&text[list.node.value], Dialect::Native)
                    .ok_or_else(|| error("this block's `hashes` is not a list of strings"))?,
                None => Vec::new(),
            };
            let locked = Locked {
                version,
                constraints: block.body.string("constraints").map(String::from),
                hashes: hashes.into_iter().map(Hash::from).collect(),
                region: lines.region(block.node.key),
            };
            let is_normal = block.label(0) == Some(address.to_string().into())
                && block.body.string("version") == Some(locked.version.to_string().into())
                && locked
                    .constraints
                    .iter()
                    .all(|text| text.parse().is_ok_and(|parsed: Constraint| parsed.to_string() == *text));
            misspelt = misspelt.or((!is_normal).then_some(locked.region));
            if providers.insert(address, locked).is_some() {
                return Err(error("this provider is locked twice"));
            }
        }
        Ok(Self { providers, misspelt, ignores: ignore::find(&document) })
    }

    /// The entry for `address`, or else for the same provider on the other public registry.
    /// The flag says which: hashes hold only for the registry that they came from.
    pub fn entry(&self, address: &Address) -> Option<(&Locked, bool)> {
        let elsewhere = || {
            [Engine::Terraform, Engine::Tofu].iter().find_map(|&engine| self.providers.get(&address.rehosted(engine)))
        };
        self.providers.get(address).map(|locked| (locked, true)).or_else(|| elsewhere().map(|locked| (locked, false)))
    }

    /// The state commands start no provider, yet refuse to run unless every locked one is installed, which a
    /// legacy state can keep `init` from doing. This variable declares them as running already, which exempts them.
    pub fn exemption(&self, engine: Engine) -> Option<(&'static str, String)> {
        let nowhere = serde_json::json!({"Protocol": "grpc", "ProtocolVersion": 5, "Pid": 0, "Test": true, "Addr": {"Network": "unix", "String": "/dev/null"}});
        let locked = self.providers.keys().flat_map(|address| [address.clone(), address.rehosted(engine)]);
        let running: serde_json::Value = locked.map(|address| (address.to_string(), nowhere.clone())).collect();
        (!self.providers.is_empty()).then(|| ("TF_REATTACH_PROVIDERS", running.to_string()))
    }

    /// The bytes that the engine writes.
    pub fn render(&self, engine: Engine) -> Vec<u8> {
        let mut out = format!(
            "# This file is maintained automatically by \"{engine} init\".\n# Manual edits may be lost in future updates.\n"
        );
        for (address, locked) in &self.providers {
            out += &format!("\nprovider \"{address}\" {{\n");
            out += &match &locked.constraints {
                Some(constraints) => {
                    format!(
                        "  version     = \"{}\"\n  constraints = {}\n",
                        locked.version,
                        literal::quoted(constraints)
                    )
                }
                None => format!("  version = \"{}\"\n", locked.version),
            };
            if !locked.hashes.is_empty() {
                let hashes: String =
                    locked.hashes.iter().map(|hash| format!("    {},\n", literal::quoted(hash.as_str()))).collect();
                out += &format!("  hashes = [\n{hashes}  ]\n");
            }
            out += "}\n";
        }
        out.into_bytes()
    }

    /// The engine that wrote a lock file: by its header, or else by the registry that it names.
    pub fn engine_of(text: &[u8]) -> Option<Engine> {
        let has = |mark: String| memchr::memmem::find(text, mark.as_bytes()).is_some();
        let by_header = Engine::ALL.into_iter().find(|engine| has(format!("\"{engine} init\"")));
        by_header.or_else(|| {
            [Engine::Tofu, Engine::Terraform].into_iter().find(|engine| has(format!("\"{}/", engine.host())))
        })
    }
}
