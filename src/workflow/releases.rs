//! Fetches what plans ask about remote modules: the lists of their releases, and the code of a few.

use std::io;

use super::{error::Result, gather::Estate, load};
use crate::{
    model::{
        engine::Engine,
        module_fetch::{ModuleError, ModuleRequest},
    },
    os::parallel,
    plan::calls::{interface::Interface, published::Published},
    tree::ReleaseTree,
};

/// Like `Estate::complete`, for a plan that also asks `published`.
pub(super) fn complete<T>(estate: &Estate, published: &Published, plan: impl Fn() -> T) -> Result<T> {
    loop {
        let planned = estate.complete(&plan);
        let lists = Vec::from_iter(published.lists.take_wanted());
        let releases = Vec::from_iter(published.releases.take_wanted());
        if lists.is_empty() && releases.is_empty() {
            return Ok(planned);
        }
        let progress = estate.ui.progress("Looking at the releases of modules", lists.len() + releases.len());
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
        listed.into_iter().chain(read).collect::<Result<()>>()?;
    }
}

type Loaded = std::result::Result<(ReleaseTree, Interface), ModuleError>;

fn release(estate: &Estate, engine: Engine, request: &ModuleRequest) -> Result<Loaded> {
    if !estate.settings.fetch_modules {
        return Ok(Err(ModuleError::TurnedOff));
    }
    // A tree keeps only the words of an error. The package is in the cache after this.
    if let Err(error) = estate.registries().open(engine)?.module(request, &estate.settings.caller()) {
        return Ok(Err(error));
    }
    let release = load::release(estate.registries(), engine, request.clone())?;
    let files = release.top.as_ref().map_or(Ok(Vec::new()), |&top| estate.read_code(&release.tree[top]));
    Ok(match files {
        Ok(files) => Ok((release, Interface::of(&files))),
        Err((_, error)) => Err(io::Error::other(error.to_string()).into()),
    })
}
