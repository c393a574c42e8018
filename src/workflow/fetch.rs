//! Fetches what plans have asked for: from this machine first, then from the registries.

use std::collections::BTreeSet;

use super::ui::Ui;
use crate::{
    model::{
        address::Address,
        lookup::{Answer, Answers},
    },
    os::parallel,
    plan::facts::known::Facts,
    registry::{Purpose, Registry},
};

const PARALLEL_DOWNLOADS: usize = 12;

/// Fetches the next wave of version lists. Returns whether anything was learnt.
pub fn look_up(registry: &Registry, wanted: BTreeSet<Address>, answers: &Answers, ui: &dyn Ui) -> bool {
    if !registry.can_answer() {
        return false;
    }
    // Legacy lookups go first: they decide which addresses matter, and bring their versions along.
    let (legacy, others): (BTreeSet<_>, BTreeSet<_>) = wanted.into_iter().partition(Address::is_legacy);
    for wave in [legacy, others].into_iter().filter(|wave| !wave.is_empty()) {
        let progress = (!registry.is_offline()).then(|| ui.progress("Asking registries", wave.len()));
        registry.look_up(wave.clone(), answers, &|| progress.iter().for_each(|progress| progress.step()));
        // Offline, what the cache lacks is as unknown as it was, so planning again would give the same result.
        if !registry.is_offline() || wave.iter().any(|address| *answers.get(address) != Answer::Unknown) {
            return true;
        }
    }
    false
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
    parallel::map_on_threads(&checksums, PARALLEL_DOWNLOADS, |id| {
        facts.checksums.insert(id.clone(), registry.checksums(id))
    });
    if !requests.is_empty() {
        let progress = ui.progress("Checking packages", requests.len());
        parallel::map_on_threads(&requests, PARALLEL_DOWNLOADS, |request| {
            let package = registry.package(request, purpose, &*progress.download(request.id.zip_name()));
            facts.packages.insert(request.clone(), package);
            progress.step();
        });
    }
    !requests.is_empty() || !checksums.is_empty()
}
