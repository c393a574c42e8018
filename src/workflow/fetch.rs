//! Fetches what plans have asked for: from this machine first, then from the registries.

use std::collections::BTreeSet;

use super::{error::Result, settings::Settings, ui::Ui};
use crate::{
    model::{address::Address, engine::Engine, lookup::Answers},
    os,
    plan::facts::known::Facts,
    registry::{Purpose, Registry, read_cli_config},
    syntax::cli_config::CliConfig,
};

const PARALLEL_DOWNLOADS: usize = 12;

pub fn open_registry(settings: &Settings, engine: Engine) -> Result<Registry> {
    let config = match read_cli_config(engine) {
        // Offline, a damaged CLI configuration is no reason to stop.
        Err(_) if settings.offline => CliConfig::default(),
        config => config?,
    };
    Ok(Registry::new(engine, config, settings.cache_dir.clone(), settings.offline))
}

/// Fetches the next wave of version lists. Returns whether there was anything to learn.
pub fn look_up(registry: &Registry, mut wanted: BTreeSet<Address>, answers: &Answers, ui: &dyn Ui) -> bool {
    if wanted.is_empty() || !registry.can_answer() {
        return false;
    }
    // Legacy lookups go first: they decide which addresses matter, and bring their versions along.
    if wanted.iter().any(Address::is_legacy) {
        wanted.retain(Address::is_legacy);
    }
    let progress = (!registry.is_offline()).then(|| ui.progress("Asking registries", wanted.len()));
    registry.look_up(wanted, answers, &|| progress.iter().for_each(|progress| progress.step()));
    true
}

/// Fetches one wave of what is wanted. Returns whether anything was learnt.
pub fn wanted(facts: Facts, registry: &Registry, purpose: Purpose, ui: &dyn Ui) -> bool {
    let (local, remote): (BTreeSet<_>, _) =
        facts.answers.take_wanted().into_iter().partition(|address| facts.is_local_only(address));
    let checksums = Vec::from_iter(facts.checksums.take_wanted());
    let requests = Vec::from_iter(facts.packages.take_wanted());
    for address in &local {
        facts.answers.insert(address.clone(), facts.local_answer(address));
    }
    // Packages come last, since the versions decide which are needed.
    if look_up(registry, remote, facts.answers, ui) || !local.is_empty() {
        return true;
    }
    os::in_parallel(&checksums, PARALLEL_DOWNLOADS, |id| facts.checksums.insert(id.clone(), registry.checksums(id)));
    if !requests.is_empty() {
        let progress = ui.progress("Checking packages", requests.len());
        os::in_parallel(&requests, PARALLEL_DOWNLOADS, |request| {
            let package = registry.package(request, purpose, &*progress.download(request.id.zip_name()));
            facts.packages.insert(request.clone(), package);
            progress.step();
        });
    }
    !requests.is_empty() || !checksums.is_empty()
}
