//! The inputs and dependencies of the units, for the one job that needs them.

use std::collections::BTreeMap;

use crate::{
    os::{file_system::FileSystem, parallel},
    tree::{
        id::RootId,
        root::Root,
        units::{Environment, Reader, Wiring},
        whole::Tree,
    },
};

/// A unit that cannot be read is left out.
pub fn read_wirings(fs: &dyn FileSystem, environment: &Environment, tree: &Tree) -> BTreeMap<RootId, Wiring> {
    let reader = Reader::new(fs, environment, &Vec::from_iter(tree.writable.iter().cloned()));
    let read = |root: &Root| {
        let layout = &root.unit()?.layout;
        let file = reader.unit_file(&root.dir, layout)?;
        Some((root.id, reader.wiring(&file, layout).ok()?))
    };
    parallel::map(&tree.roots, read).into_iter().flatten().collect()
}
