//! The files that Terragrunt writes into a unit's code before it runs the engine.

use std::sync::Arc;

use super::{
    contents::Contents,
    file_cache::Known,
    sections::{Placed, Section},
    session::{FrameId, Session},
};
use crate::syntax::{
    eval::{Blame, Fault, Place, Value},
    hcl::node::Dialect,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    Error,
    Skip,
    Overwrite,
    /// Overwrites a file that Terragrunt generated, and fails on any other.
    OverwriteTerragrunt,
}

impl IfExists {
    fn parse(value: &Value) -> Result<Self, Fault> {
        match value.string()?.as_str() {
            "error" => Ok(Self::Error),
            "skip" => Ok(Self::Skip),
            "overwrite" => Ok(Self::Overwrite),
            "overwrite_terragrunt" => Ok(Self::OverwriteTerragrunt),
            _ => Err(Fault::invalid("`if_exists` has no such setting")),
        }
    }
}

pub struct Generate {
    /// The block's label, or `remote_state`.
    pub name: String,
    pub place: Place,
    /// Relative to the module, unless it is absolute. It has no leading `./`.
    pub path: Known<String>,
    pub if_exists: Known<IfExists>,
    pub is_disabled: Known<bool>,
    /// Whether `if_disabled = "remove"` deletes the module's own file at `path` when the block is disabled.
    pub removes_if_disabled: Known<bool>,
    pub contents: Arc<Contents>,
}

impl Session<'_> {
    /// The files by their blocks' names, and why there may be others.
    pub fn generates(&self, id: FrameId) -> (Vec<Generate>, Vec<Arc<Blame>>) {
        let sections = self.generate_sections(id);
        let generate = |(name, section)| self.generate(name, &section, self.required(&section, "contents"));
        (sections.by_name.into_iter().map(generate).collect(), sections.hidden)
    }

    pub fn generate(&self, name: String, section: &Section, contents: Placed) -> Generate {
        let path = self.required(section, "path").to(|path| Ok(path.string()?.trim_start_matches("./").to_owned()));
        let dialect = path.as_deref().map_or(Dialect::Native, Dialect::of);
        let removes = |setting: Placed| setting.to(|setting| Ok(setting.string()? == "remove"));
        Generate {
            name,
            place: section.place().clone(),
            path,
            if_exists: self.required(section, "if_exists").to(IfExists::parse),
            is_disabled: self.field(section, "disable").map_or(Ok(false), |disable| disable.to(Value::bool)),
            removes_if_disabled: self.field(section, "if_disabled").map_or(Ok(false), removes),
            contents: Arc::new(Contents::new(contents.to(Value::text), dialect, contents.place)),
        }
    }
}
