//! Fetches what plans ask about remote modules: the lists of their releases, and the code of a few.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use super::{
    engine_limits::{Ask, with_limits},
    error::Result,
    gather::Estate,
    load,
};
use crate::{
    meaning::{Model, release::Release},
    model::{
        engine::Engine,
        module_fetch::{FetchedModule, ModuleError, ModuleRequest},
    },
    os::{file_system::Disk, parallel},
    plan::{
        calls::{
            crossings::Crossings,
            published::{Loaded, Published},
            remote_code::RemoteCode,
            sites::Sites,
        },
        crossing::{Context, Crosser},
    },
    registry::{recipes, recipes::modules::UpgradeNotes},
    syntax::recipe::Row,
    tree::{Sources, VariableFileSearch},
};

/// Gives `work` what takes the calls of `sites` to other releases.
pub(super) fn with_crossings<T>(
    estate: &Estate,
    sites: &Sites,
    published: &Published,
    ask: Ask,
    work: impl FnOnce(&Crossings) -> T,
) -> T {
    let Sources { fs, excludes, test_dir, .. } = estate.sources();
    let search = VariableFileSearch::new(&estate.tree, fs, excludes, test_dir);
    let model = estate.model().with_all_variable_files(&search);
    let wirings = load::wirings(&estate.tree);
    let loaded = RefCell::new(HashMap::<String, Rc<[Row]>>::new());
    let provider_rows = |kind: &str| {
        let address = format!("registry.terraform.io/hashicorp/{kind}").parse().ok();
        let load = || address.and_then(|it| recipes::load(&Disk, &[], &it).ok()).unwrap_or_default().rows.into();
        loaded.borrow_mut().entry(kind.to_owned()).or_insert_with(load).clone()
    };
    with_limits(estate, ask, |engine_limits| {
        let off = &estate.settings.rules_off;
        let model_for_reads = &model.with_remote_calls_unread();
        let context = Context {
            model: &model,
            model_for_reads,
            model_with_overrides: &model.with_defaults_overridden(),
            wirings: &wirings,
            provider_rows: &provider_rows,
            engine_limits,
            off,
        };
        Crosser::with(context, |crosser| work(&Crossings::new(sites, published, crosser)))
    })
}

/// Like `Estate::complete`, for a plan that also asks `published`.
pub(super) fn complete<T>(estate: &Estate, published: &Published, plan: impl Fn() -> T) -> Result<T> {
    loop {
        let planned = estate.complete(&plan);
        let lists = Vec::from_iter(published.lists.take_wanted());
        let releases = Vec::from_iter(published.releases.take_wanted());
        let notes = Vec::from_iter(published.notes.take_wanted());
        let sources = published.recipes.take_wanted();
        if lists.is_empty() && releases.is_empty() && notes.is_empty() && sources.is_empty() {
            return Ok(planned);
        }
        for source in sources {
            published
                .recipes
                .insert(source.clone(), recipes::modules::load(&Disk, &estate.settings.recipe_dirs, &source)?);
        }
        let progress =
            estate.ui.progress("Looking at the releases of modules", lists.len() + notes.len() + releases.len());
        let noted = parallel::map_on_threads(&notes, load::PARALLEL_MODULES, |(engine, request)| -> Result<()> {
            let whole = ModuleRequest { source: request.source.package(), ..request.clone() };
            let read = |package| UpgradeNotes::read(&Disk, &package, &request.source.subdir());
            published.notes.insert((*engine, request.clone()), fetch(estate, *engine, &whole)?.map(read));
            progress.step();
            Ok(())
        });
        let listed = parallel::map_on_threads(&lists, load::PARALLEL_MODULES, |(engine, source)| -> Result<()> {
            published.lists.insert(
                (*engine, source.clone()),
                estate.registries().open(*engine)?.module_releases(source, &estate.settings.caller()),
            );
            progress.step();
            Ok(())
        });
        let read = parallel::map_on_threads(&releases, load::PARALLEL_MODULES, |(engine, request)| -> Result<()> {
            published.releases.insert((*engine, request.clone()), release(estate, *engine, request)?);
            progress.step();
            Ok(())
        });
        listed.into_iter().chain(noted).chain(read).collect::<Result<()>>()?;
    }
}

type Fetched<T> = Result<std::result::Result<T, ModuleError>>;

fn fetch(estate: &Estate, engine: Engine, request: &ModuleRequest) -> Fetched<FetchedModule> {
    if !estate.settings.fetch_modules {
        return Ok(Err(ModuleError::TurnedOff));
    }
    Ok(estate.registries().open(engine)?.module(request, &estate.settings.caller()))
}

fn release(estate: &Estate, engine: Engine, request: &ModuleRequest) -> Fetched<Loaded> {
    // A tree keeps only the words of an error. The package is in the cache after this.
    if let Err(error) = fetch(estate, engine, request)? {
        return Ok(Err(error));
    }
    let tree = load::release(estate.registries(), engine, request.clone())?;
    let declarations = tree.top.as_ref().ok().and_then(|&top| {
        let modules = RemoteCode::below(&tree.tree, tree.root, top).modules;
        Release::read(&Model::new(&tree.tree, estate.sources()), tree.root, &modules)
    });
    Ok(Ok(Loaded { tree, declarations }))
}
