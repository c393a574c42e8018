//! Gathers what is known of providers that move: their recipes, and their schemas, from the cache or through the engine.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroUsize,
    path::PathBuf,
};

use super::{
    engines::{EngineOptions, Engines},
    error::{Error, Named, Result},
    gather::Estate,
};
use crate::{
    model::{
        address::Address,
        hash::Hash,
        package::{PackageError, PackageRequest},
        schema::Schema,
    },
    os,
    os::file_system::{Disk, FileSystem},
    plan::breaking::{
        survey::Surveyor,
        upgrades::{Knowledge, RootUpgrade},
    },
    registry::{Purpose, recipes},
    tree::Root,
};

/// A large provider takes most of a gigabyte to run.
const PARALLEL_PROVIDERS: usize = 2;

pub(super) fn add_recipes<'a>(
    knowledge: &mut Knowledge,
    estate: &Estate,
    addresses: impl Iterator<Item = &'a Address>,
) -> Result<()> {
    let dirs = &estate.settings.recipe_dirs;
    for dir in dirs {
        Disk.list(dir).map_err(|cause| Error::CannotOpen {
            named: Named::Recipes,
            path: estate.tree.shown(dir).as_ref().into(),
            cause,
        })?;
    }
    for address in addresses {
        if !knowledge.recipes.contains_key(address) {
            knowledge.recipes.insert(address.clone(), recipes::load(&Disk, dirs, address)?);
        }
    }
    Ok(())
}

/// Fails only if the engine that the user has named cannot be run.
pub(super) fn add_schemas(
    knowledge: &mut Knowledge,
    estate: &Estate,
    upgrades: &[RootUpgrade],
    engine_path: Option<&PathBuf>,
) -> Result<()> {
    let mut wanted = BTreeMap::<_, (&PackageRequest, &Root, BTreeSet<&Hash>)>::new();
    for step in upgrades {
        for (request, locked) in &step.packages {
            let key = (request.id.address.clone(), request.id.version.clone());
            if !knowledge.schemas.contains_key(&key) {
                wanted.entry(key).or_insert((request, &estate.tree[step.root], BTreeSet::new())).2.extend(locked);
            }
        }
    }
    let options =
        EngineOptions { path: engine_path.cloned(), old_path: None, terragrunt_path: None, jobs: NonZeroUsize::MIN };
    let engines = Engines::new(estate.settings, estate.ui, &options)?;
    let wanted = Vec::from_iter(wanted);
    let schemas = os::in_parallel(&wanted, PARALLEL_PROVIDERS, |(_, (request, root, locked))| {
        let Some(registry) = estate.registry(root.engine) else { return Ok(Err("no registry is open".to_owned())) };
        if let Some(schema) = registry.cached_schema(request, false) {
            return Ok(Ok(schema));
        }
        let program = match engines.program_for(root, root.engine) {
            Err(error) if engine_path.is_some() => return Err(error),
            program => program.map_err(|error| error.to_string()),
        };
        let fresh = program.and_then(|program| -> std::result::Result<Schema, String> {
            let progress = estate.ui.progress("Reading a provider's schema", 1);
            let package = registry
                .package(request, Purpose::File, &*progress.download(request.id.zip_name()))
                .map_err(explain)?;
            if !package.hashes.pass(&locked.iter().copied().cloned().collect()) {
                return Err("its package matches none of the hashes in the lock file, so it was not run".to_owned());
            }
            let schema = program.schema(&request.id, &package).map_err(|failure| failure.summary().to_owned())?;
            registry.keep_schema(request, &schema);
            Ok(schema)
        });
        Ok(fresh.or_else(|why| registry.cached_schema(request, true).ok_or(why)))
    });
    for ((key, _), schema) in wanted.into_iter().zip(schemas) {
        knowledge.schemas.insert(key, schema?);
    }
    Ok(())
}

fn explain(error: PackageError) -> String {
    match error {
        PackageError::NotPublished | PackageError::NotMirrored => {
            "there is no package of it for this machine".to_owned()
        }
        PackageError::NotCached => "its package is not in the cache".to_owned(),
        PackageError::UnusableProtocol(_) => "it speaks a plugin protocol that the engine does not".to_owned(),
        PackageError::Gone(file) => format!("its {file} is gone"),
        PackageError::Unavailable(failure) => format!("its registry {failure}"),
        PackageError::LoginRefused { host, .. } => format!("{host} wants a login for its package"),
        PackageError::Rejected(why) => format!("its package was refused: {why}"),
        PackageError::Disk(cause) => format!("its package cannot be kept: {cause}"),
    }
}

pub(super) fn with_surveyor<T>(estate: &Estate, knowledge: &Knowledge, work: impl FnOnce(&Surveyor) -> T) -> T {
    let (tree, settings) = (&estate.tree, estate.settings);
    work(&Surveyor { tree, knowledge, read: &|module| estate.read_code(&tree[module]), off: &settings.rules_off })
}
