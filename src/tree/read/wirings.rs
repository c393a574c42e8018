//! The inputs and dependencies of the units, for the one job that needs them.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::{
    os::file_system::FileSystem,
    tree::{
        id::RootId,
        root::Root,
        units::{Environment, Reader, UNIT_FILES, Wiring},
        whole::Tree,
    },
};

/// A unit that cannot be read is left out. That of a stack is read where it is copied from, with no `values`.
pub fn read_wirings(fs: &dyn FileSystem, environment: &Environment, tree: &Tree) -> BTreeMap<RootId, Wiring> {
    let reader = Reader::new(fs, environment, &Vec::from_iter(tree.writable.iter().cloned()));
    let read = |root: &Root| {
        let dir = root.template.as_ref().map_or(&root.dir, |(dir, _)| dir);
        let file = UNIT_FILES.iter().map(|name| dir.join(name)).find(|file| fs.is_file(file))?;
        Some((root.id, reader.wiring(&file).ok()?))
    };
    tree.roots.par_iter().filter(|root| root.unit().is_some()).filter_map(read).collect()
}
