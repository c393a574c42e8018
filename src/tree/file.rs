//! One file of a module, and whose it is.

use std::sync::Arc;

use crate::{
    model::{
        edit::FileId,
        location::{Location, Region},
    },
    syntax::{config::Config, hcl::node::Dialect},
};

/// How a module or file came into the tree. That alone decides whether provup may write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Under PATH, or called from there within the git repository around it.
    Own,
    Excluded,
    /// Outside both PATH and the git repository around it.
    Outside,
    /// `init` fetched it, or it is called from such a module.
    Downloaded,
    /// provup fetched it into its cache, or it is called from such a module.
    Fetched,
}

impl Origin {
    pub fn is_writable(self) -> bool {
        self == Self::Own
    }

    /// Whether it came from a remote source, so that its files are nothing that the user could open.
    pub fn is_remote(self) -> bool {
        matches!(self, Self::Downloaded | Self::Fetched)
    }
}

#[derive(Clone, Debug)]
pub struct Link {
    /// The path of its target, as people see it.
    pub shown: Arc<str>,
    /// Modules that were not scanned may link to a target outside PATH too.
    pub leaves_scope: bool,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub id: FileId,
    pub name: String,
    pub path: Arc<str>,
    pub link: Option<Link>,
    pub origin: Origin,
    pub dialect: Dialect,
    pub is_override: bool,
    pub text: Vec<u8>,
    pub config: Config,
}

impl SourceFile {
    pub fn at(&self, region: Region) -> Location {
        Location::new(&self.path, region)
    }
}
