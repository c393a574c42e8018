//! One file of a module.

use std::sync::Arc;

use super::{generated::Generation, origin::Origin};
use crate::{
    model::{
        edit::{FileId, Span},
        location::{Location, Region},
    },
    syntax::{
        config::Config,
        hcl::{layout::Lines, node::Dialect},
    },
};

#[derive(Clone, Debug)]
pub struct Link {
    /// The path of its target, as people see it.
    pub shown: Arc<str>,
    /// Modules that were not scanned may link to a target outside PATH too.
    pub leaves_scope: bool,
}

/// Who puts a file among the code that a root runs.
#[derive(Clone, Debug)]
pub enum Layer {
    Module,
    /// Terragrunt copies it there from the unit's directory.
    Unit,
    /// It is on no disk. Its `id` only tells it from others, and edits go to where its text is written.
    Generated(Arc<Generation>),
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub id: FileId,
    pub name: String,
    pub path: Arc<str>,
    pub link: Option<Link>,
    pub origin: Origin,
    pub layer: Layer,
    pub dialect: Dialect,
    pub is_override: bool,
    pub text: Vec<u8>,
    pub config: Config,
}

impl SourceFile {
    pub fn at(&self, region: Region) -> Location {
        self.generation().map_or_else(|| Location::new(&self.path, region), |generation| generation.location(region))
    }

    pub fn location(&self, span: Span) -> Location {
        self.at(Lines::new(&self.text).region(span))
    }

    pub fn generation(&self) -> Option<&Generation> {
        match &self.layer {
            Layer::Generated(generation) => Some(generation),
            Layer::Module | Layer::Unit => None,
        }
    }

    pub fn is_test(&self) -> bool {
        [".tftest.", ".tofutest."]
            .iter()
            .any(|kind| self.name.rsplit_once(kind).is_some_and(|(_, end)| end == "hcl" || end == "json"))
    }

    pub fn is_in_module(&self) -> bool {
        matches!(self.layer, Layer::Module)
    }

    /// Whether the same roots run both files, as far as their layers tell, so that text may move between them.
    pub fn goes_with(&self, other: &Self) -> bool {
        matches!((&self.layer, &other.layer), (Layer::Module, Layer::Module) | (Layer::Unit, Layer::Unit))
            || self.id == other.id
    }

    /// The files on the disk that an edit of it changes.
    pub fn stored_in(&self) -> impl Iterator<Item = &FileId> {
        let hosts = self.generation().into_iter().flat_map(|generation| &generation.hosts).map(|host| &host.id);
        hosts.chain(self.generation().is_none().then_some(&self.id))
    }
}
