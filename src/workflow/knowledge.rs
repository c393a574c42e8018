//! Gathers what is known of providers that move: their recipes, and their schemas, from the cache or through the engine.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    num::NonZeroUsize,
    path::PathBuf,
};

use super::{
    engine_limits,
    engines::{EngineOptions, Engines},
    error::{Error, Named, Result},
    gather::Estate,
};
use crate::{
    meaning::Model,
    model::{
        address::Address,
        hash::Hash,
        location::Location,
        package::{PackageError, PackageRequest},
        schema::Schema,
    },
    os::{
        file_system::{Disk, FileSystem},
        parallel,
    },
    plan::{
        breaking::{survey, survey::Surveyor},
        upgrades::{Knowledge, ModuleUpgrades, RootUpgrade},
    },
    registry::{Purpose, recipes},
    syntax::hcl::document::Document,
    tree::{ModuleId, Tree},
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
            let recipes = recipes::load(&Disk, dirs, address)?;
            knowledge.recipes.insert(address.clone(), recipes.rows);
            knowledge.majors_with_recipes.extend(recipes.majors.into_iter().map(|major| (address.clone(), major)));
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
    let mut wanted = BTreeMap::<_, (&PackageRequest, Vec<&RootUpgrade>, BTreeSet<&Hash>)>::new();
    for upgrade in upgrades {
        for (request, locked) in &upgrade.packages {
            let key = (request.id.address.clone(), request.id.version.clone());
            if !knowledge.schemas.contains_key(&key) {
                let (_, of_roots, hashes) = wanted.entry(key).or_insert((request, Vec::new(), BTreeSet::new()));
                of_roots.push(upgrade);
                hashes.extend(locked);
            }
        }
    }
    let options =
        EngineOptions { path: engine_path.cloned(), old_path: None, terragrunt_path: None, jobs: NonZeroUsize::MIN };
    let engines = Engines::new(estate.settings, estate.ui, &options)?;
    let wanted = Vec::from_iter(wanted);
    let schemas = parallel::map_on_threads(&wanted, PARALLEL_PROVIDERS, |(_, (request, of_roots, locked))| {
        // Only code with an ephemeral resource needs a schema that lists them, and its root's engine is one that does.
        let with_ephemerals = LazyCell::new(|| of_roots.iter().find(|upgrade| has_ephemeral_resource(estate, upgrade)));
        let root = &estate.tree[of_roots[0].root];
        let Some(registry) = estate.registry(root.engine) else { return Ok(Err("no registry is open".to_owned())) };
        let cached = |or_any| {
            let cached = registry.cached_schema(request, or_any)?;
            (cached.lists_ephemeral_resources || with_ephemerals.is_none()).then_some(cached.schema)
        };
        if let Some(schema) = cached(false) {
            return Ok(Ok(schema));
        }
        let root = with_ephemerals.map_or(root, |upgrade| &estate.tree[upgrade.root]);
        let program = match engines.program_for(root, root.engine) {
            Err(error) if engine_path.is_some() => return Err(error),
            program => program.map_err(|error| error.to_string()),
        };
        let fresh = program.and_then(|program| -> std::result::Result<Schema, String> {
            if with_ephemerals.is_some() && !program.knows_ephemeral_resources() {
                return Err(format!(
                    "{} {} does not know the code's ephemeral resources",
                    program.engine, program.version
                ));
            }
            let progress = estate.ui.progress("Reading a provider's schema", 1);
            let package = registry
                .package(request, Purpose::File, &*progress.download(request.id.zip_name()))
                .map_err(explain)?;
            if !package.hashes.pass(&locked.iter().copied().cloned().collect()) {
                return Err("its package matches none of the hashes in the lock file, so it was not run".to_owned());
            }
            let schema = program.schema(&request.id, &package).map_err(|failure| failure.summary())?;
            registry.keep_schema(request, &schema, program.knows_ephemeral_resources());
            Ok(schema)
        });
        Ok(fresh.or_else(|why| cached(true).ok_or(why)))
    });
    for ((key, _), schema) in wanted.into_iter().zip(schemas) {
        knowledge.schemas.insert(key, schema?);
    }
    Ok(())
}

/// Whether a module that uses the provider has an `ephemeral` block with its prefix.
fn has_ephemeral_resource(estate: &Estate, upgrade: &RootUpgrade) -> bool {
    let kinds: Vec<_> = upgrade.packages.iter().map(|(request, _)| request.id.address.kind.as_str()).collect();
    upgrade.users.iter().any(|(module, local_name)| {
        let is_of_provider =
            |kind: &str| kind.split('_').next().is_some_and(|prefix| prefix == local_name || kinds.contains(&prefix));
        let files = estate.read_code(&estate.tree[*module]).unwrap_or_default();
        let candidates = files.iter().filter(|file| memchr::memmem::find(&file.text, b"ephemeral").is_some());
        candidates.filter_map(|file| Document::parse(&file.text, file.dialect).ok()).any(|document| {
            document.root().blocks("ephemeral").any(|block| block.label(0).is_some_and(|kind| is_of_provider(&kind)))
        })
    })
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

pub(super) fn with_surveyor<T>(
    estate: &Estate,
    knowledge: &Knowledge,
    upgrades: &[RootUpgrade],
    ask: engine_limits::Ask,
    work: impl FnOnce(&Surveyor) -> T,
) -> T {
    engine_limits::with_limits(estate, ask, |engine_limits| {
        let model = &estate.model();
        work(&Surveyor {
            tree: &estate.tree,
            knowledge,
            model,
            upgrades,
            engine_limits,
            off: &estate.settings.rules_off,
        })
    })
}

/// For `calls`, which asks whether a release of a remote module works with a version of a provider.
pub(super) fn break_finder<'a>(
    estate: &'a Estate,
    knowledge: &'a Knowledge,
) -> impl Fn(&Tree, ModuleId, &ModuleUpgrades) -> Vec<Location> + Sync + 'a {
    let sources = estate.sources();
    move |tree, id, upgrades| survey::breaks(&Model::new(tree, sources), knowledge, id, upgrades)
}
