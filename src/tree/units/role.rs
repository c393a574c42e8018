//! Tells the `terragrunt.hcl` files that are run from those that only serve others.

use std::{collections::HashSet, path::Path};

use super::{source::Source, unit::Unit};
use crate::{
    os::file_system::FileSystem,
    syntax::hcl::{document::Document, node::Dialect},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Unit,
    /// Other units include it.
    Parent,
    /// A stack copies it, and runs the copies.
    Template,
}

#[derive(Default)]
pub struct Roles<'a> {
    included: HashSet<&'a Path>,
    copied: HashSet<&'a Path>,
    above_units: HashSet<&'a Path>,
}

impl<'a> Roles<'a> {
    /// `units` are all that were read, with those of stacks.
    pub fn new(units: impl IntoIterator<Item = &'a Unit>) -> Self {
        let mut roles = Self::default();
        for unit in units {
            roles.included.extend(unit.includes.iter().map(|file| file.as_path()).filter(|file| *file != unit.file));
            roles.above_units.extend(unit.dir.ancestors().skip(1));
            if unit.files_dir != unit.dir {
                roles.copied.insert(&unit.files_dir);
            }
        }
        roles
    }

    pub fn of(&self, unit: &Unit, disk: &dyn FileSystem) -> Role {
        if unit.files_dir != unit.dir {
            return Role::Unit;
        }
        if self.copied.contains(&*unit.dir) {
            return Role::Template;
        }
        let has_source = !matches!(unit.source, Source::Absent);
        // The units below may include it by a path that is unknown.
        let looks_like_parent = !has_source && unit.includes.is_empty() && self.above_units.contains(&*unit.dir);
        if !self.included.contains(&*unit.file) && !looks_like_parent {
            return Role::Unit;
        }
        // A parent may have a stray lock file, or a file of variables for its units to copy.
        let is_run = match has_source {
            true => disk.is_file(&unit.dir.join(".terraform.lock.hcl")),
            false => disk.children(&unit.dir).iter().any(|(name, path)| manages_something(name, path, disk)),
        };
        if is_run { Role::Unit } else { Role::Parent }
    }
}

/// Code that cannot be read may do so too.
fn manages_something(name: &str, path: &Path, disk: &dyn FileSystem) -> bool {
    if ![".tf", ".tf.json", ".tofu", ".tofu.json"].iter().any(|end| name.ends_with(end)) || !disk.is_file(path) {
        return false;
    }
    let Ok(text) = disk.read(path) else { return true };
    let Ok(document) = Document::parse(&text, Dialect::of(name)) else { return true };
    document.root().any(|block| matches!(&*block.name(), "resource" | "data" | "module"))
}
