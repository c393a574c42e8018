//! Chooses the engine of each module that the walk found: the named one, else that of its own lock file, else what its
//! own files show, else what most of the others show.

use std::sync::Arc;

use super::{
    context::{Context, Reached},
    module::{ReadModule, read_module},
    walk,
    walk::Listing,
};
use crate::{
    model::engine::Engine,
    os::{parallel, paths},
    syntax::{lock_file, lock_file::LockFile},
    tree::module::Relevance,
};

/// An engine, and the file that shows it.
pub type EngineClue = (Engine, Arc<str>);

pub fn clue_in_lock(listing: &Listing, context: &Context) -> Option<EngineClue> {
    let engine = LockFile::engine_of(listing.lock.as_ref()?.as_ref().ok()?)?;
    Some((engine, paths::relative(&listing.dir.join(lock_file::NAME), context.cwd)))
}

/// A `.tofu` file beside its `.tf` twin is there to serve both engines, and shows nothing.
pub fn clue_in(listing: &Listing, context: &Context) -> Option<EngineClue> {
    clue_in_lock(listing, context).or_else(|| {
        let file = listing.files.iter().find(|file| walk::is_tofu(&file.name) && !listing.has_twin(&file.name))?;
        Some((Engine::Tofu, paths::relative(&listing.dir.join(&file.name), context.cwd)))
    })
}

/// A tie goes to Terraform. What lies around PATH has no vote, so that every command comes to the same engine.
fn most_shown(clues: &[(Option<EngineClue>, Relevance)]) -> Engine {
    let voters = || {
        clues.iter().filter(|(_, relevance)| *relevance == Relevance::UnderPath).filter_map(|(clue, _)| clue.as_ref())
    };
    let votes = |engine| voters().filter(|(shown, _)| *shown == engine).count();
    if votes(Engine::Tofu) > votes(Engine::Terraform) { Engine::Tofu } else { Engine::Terraform }
}

pub struct Walked {
    pub modules: Vec<ReadModule>,
    /// The engine of what shows none.
    pub engine: Engine,
    /// The first file that showed OpenTofu, unless an engine was named.
    pub tofu_clue: Option<Arc<str>>,
    /// Whether a unit's engine is the `tofu` that Terragrunt would find on PATH.
    pub takes_tofu_from_path: bool,
}

/// `of_units` are the clues of the Terragrunt units, which vote too.
pub fn read(
    listings: Vec<(Listing, Relevance)>,
    of_units: Vec<(Option<EngineClue>, Relevance)>,
    named: Option<Engine>,
    context: &Context,
) -> Walked {
    let read = |listing, engine, relevance| {
        let mut read = read_module(listing, engine, Reached::ByWalk, None, context);
        read.reading.module.relevance = relevance;
        read
    };
    if let Some(engine) = named {
        let has_files = |(listing, _): &(Listing, Relevance)| listing.files_for(engine).next().is_some();
        let listings = listings.into_iter().filter(has_files);
        let modules = parallel::map(listings, |(listing, relevance)| read(listing, engine, relevance));
        return Walked { modules, engine, tofu_clue: None, takes_tofu_from_path: false };
    }
    let mut clues: Vec<_> =
        listings.iter().map(|(listing, relevance)| (clue_in(listing, context), *relevance)).collect();
    clues.extend(of_units);
    let choose = |clue: &Option<EngineClue>, default| clue.as_ref().map_or(default, |(engine, _)| *engine);
    let likely = most_shown(&clues);
    let with_clues = listings.into_iter().zip(&clues);
    let mut modules =
        parallel::map(with_clues, |((listing, relevance), (clue, _))| read(listing, choose(clue, likely), relevance));

    // Some clues show only inside a file, and then the modules that they bear on are read again.
    for ((clue, _), module) in clues.iter_mut().zip(&modules) {
        *clue = clue.take().or(module.tofu_clue.clone().map(|file| (Engine::Tofu, file)));
    }
    let engine = most_shown(&clues);
    parallel::map(modules.iter_mut().zip(&clues), |(module, (clue, relevance))| {
        let chosen = choose(clue, engine);
        if chosen != module.reading.module.engine
            && let Ok(listing) = Listing::read(context.fs, module.reading.module.dir.clone())
        {
            *module = read(listing, chosen, *relevance);
        }
    });
    let mut under_path =
        clues.into_iter().filter(|(_, relevance)| *relevance == Relevance::UnderPath).filter_map(|(clue, _)| clue);
    let tofu_clue = under_path.find(|(shown, _)| *shown == Engine::Tofu).map(|(_, file)| file);
    Walked { modules, engine, tofu_clue, takes_tofu_from_path: false }
}
