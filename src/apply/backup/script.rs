//! The copies that the script of `state plan` makes: `script-ID/WORKSPACE.tfstate`, with no manifest.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::manifest::{CopyMethod, StateCopy};
use crate::{
    model::{address::Address, engine::Engine},
    os::{
        archive,
        file_system::{Disk, FileSystem},
    },
    plan::state::replace::Replacement,
    syntax::state::{StateProvider, header::StateHeader, summarise_with_content},
};

pub const PREFIX: &str = "script-";

/// Each workspace and its copy. The copy of a workspace with no state is empty, and left out.
pub fn copies(dir: &Path) -> Vec<(String, PathBuf)> {
    let copy = |(name, file): (String, PathBuf)| {
        let workspace = name.strip_suffix(".tfstate")?.to_owned();
        (file.metadata().ok()?.len() > 0).then_some((workspace, file))
    };
    Disk.children(dir).into_iter().filter_map(copy).collect()
}

/// What a manifest would say of a copy. `path` is that of the workspace's state, if it is local.
pub fn describe(workspace: String, copy: &Path, path: Option<String>, engine: Engine) -> io::Result<StateCopy> {
    let method = if path.is_some() { CopyMethod::Copied } else { CopyMethod::Pulled };
    let summary = summarise_with_content(method.open(copy)?).ok();
    let header = StateHeader::parse(method.open(copy)?).unwrap_or_default();
    // Which addresses the script replaced is not recorded, so each may have been.
    let step = |stored: &StateProvider| {
        let from = match stored {
            StateProvider::Bare(name) => Address::legacy(&name.parse().ok()?, engine),
            StateProvider::Full(address) => address.clone(),
        };
        Some(Replacement { to: from.clone(), from, resources: None })
    };
    Ok(StateCopy {
        file: format!("{workspace}.tfstate"),
        workspace,
        sha256: archive::file_sha256(copy)?,
        method,
        path,
        encrypted: summary.is_none(),
        lineage: header.lineage,
        serial: header.serial,
        replace: summary.iter().flat_map(|summary| summary.providers.keys()).filter_map(step).collect(),
        content: summary.and_then(|summary| summary.content),
        ..StateCopy::default()
    })
}
