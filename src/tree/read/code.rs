//! All of a module's files again, for the few jobs that need more than the tree keeps.

use super::walk::{self, Listing};
use crate::{
    model::{edit::FileId, location::Location},
    os::{file_system::FileSystem, paths},
    syntax::{config::Config, error::SyntaxError, hcl::node::Dialect},
    tree::{
        excludes::Excludes,
        file::{Layer, SourceFile},
        module::Module,
        origin::Origin,
    },
};

/// Override files come last. Only the files that the tree keeps have their `config`.
pub fn read_code(
    fs: &dyn FileSystem,
    module: &Module,
    excludes: &Excludes,
) -> Result<Vec<SourceFile>, (Location, SyntaxError)> {
    let mut files = module.text.files.clone();
    let is_new = |name: &String| module.text.files.iter().all(|kept| kept.name != *name);
    let others = match &module.unit {
        Some(unit) => unit.files.iter().filter(|file| is_new(&file.name)).cloned().collect(),
        None => {
            let listing = Listing::read(fs, module.dir.clone());
            let listing = listing.map_err(|cause| (Location::whole(module.path.clone()), SyntaxError::whole(cause)))?;
            // The tree keeps every link that it could read.
            let listed = listing.files_for(module.engine).filter(|file| !file.is_link && is_new(&file.name));
            listed.map(|file| blank(module, &file.name, excludes)).collect::<Vec<_>>()
        }
    };
    for file in others {
        let text =
            fs.read(file.id.path()).map_err(|cause| (Location::whole(file.path.clone()), SyntaxError::whole(cause)))?;
        files.push(SourceFile { text, ..file });
    }
    files.sort_by(|a, b| (a.is_override, &a.name).cmp(&(b.is_override, &b.name)));
    Ok(files)
}

fn blank(module: &Module, name: &str, excludes: &Excludes) -> SourceFile {
    let full = module.dir.join(name);
    let is_excluded = !module.origin.is_remote() && excludes.covers(&full, false);
    SourceFile {
        id: FileId::new(&full),
        name: name.to_owned(),
        path: paths::shown_in(&module.path, name),
        link: None,
        origin: if is_excluded { Origin::Excluded } else { module.origin },
        layer: Layer::Module,
        dialect: Dialect::of(name),
        is_override: walk::is_override(name),
        text: Vec::new(),
        config: Config::default(),
    }
}
