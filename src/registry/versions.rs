//! Version lists, from a registry, its network mirrors or the cache.

use std::collections::BTreeSet;

use super::{client::Registry, http::Http, protocol};
use crate::{
    model::{
        address::Address,
        lookup::{Answer, Answers, Failure, Listing, Lookup},
    },
    os::parallel,
};

/// Enough to ask for 50 providers in three waves, and few enough for a public rate limit.
const PARALLEL_REQUESTS: usize = 24;

/// The cache's name for what a registry alone has said.
const FROM_REGISTRY: &str = "versions.json";

impl Registry {
    /// Answers `addresses` in parallel, calling `done` after each.
    pub fn look_up(&self, addresses: BTreeSet<Address>, answers: &Answers, done: &(dyn Fn() + Sync)) {
        let addresses: Vec<_> = addresses.into_iter().collect();
        let threads = if self.is_offline() { 1 } else { PARALLEL_REQUESTS };
        let results = parallel::map_on_threads(&addresses, threads, |address| {
            let result = self.answer(address);
            done();
            result
        });
        for (address, lookup) in addresses.into_iter().zip(results) {
            // A legacy lookup is also the version list of the address that it names.
            if let Answer::Found(listing @ Listing { id: Some(id), .. }) = &lookup.answer
                && !listing.releases.is_empty()
                && self.cache_name(id).as_deref() == Some(FROM_REGISTRY)
            {
                let answer = Answer::Found(Listing { id: None, ..listing.clone() });
                if lookup.age.is_none() {
                    self.cache.store(id, FROM_REGISTRY, &answer);
                    answers.insert(id.clone(), answer);
                } else if self.cache.load(id, FROM_REGISTRY).answer == Answer::Unknown {
                    answers.insert(id.clone(), Lookup { answer, failure: None, age: lookup.age });
                }
            }
            answers.insert(address, lookup);
        }
    }

    /// The list's name in the cache, which depends on who is asked. `None` if no one is.
    fn cache_name(&self, address: &Address) -> Option<String> {
        match (self.mirrors_key(address).filter(|_| !address.is_legacy()), self.may_ask_registry(address)) {
            (None, false) => None,
            (None, true) => Some(FROM_REGISTRY.to_owned()),
            (Some(mirrors), false) => Some(format!("{mirrors}/versions.json")),
            (Some(mirrors), true) => Some(format!("{mirrors}/versions-with-registry.json")),
        }
    }

    fn answer(&self, address: &Address) -> Lookup {
        let lookup = match self.cache_name(address) {
            Some(name) => self.live_or_cached(address, &name),
            None => Answer::NotFound.into(),
        };
        let unread = self.installation().and_then(|installation| installation.unread_method(address));
        match lookup.answer {
            Answer::NotFound if unread.is_some() => Lookup { answer: Answer::Unknown, age: None, ..lookup },
            _ => lookup,
        }
    }

    fn live_or_cached(&self, address: &Address, name: &str) -> Lookup {
        match self.http.as_ref().map(|http| self.fetch_list(http, address)) {
            Some(Ok(answer)) => {
                self.cache.store(address, name, &answer);
                answer.into()
            }
            Some(Err(failure)) => Lookup { failure: Some(failure), ..self.cache.load(address, name) },
            None => self.cache.load(address, name),
        }
    }

    fn fetch_list(&self, http: &Http, address: &Address) -> Result<Answer, Failure> {
        let from_registry = || match self.ask(http, address, "versions")? {
            Some(reply) => protocol::versions(&reply.body, address),
            None => Ok(Answer::NotFound),
        };
        let mirrored = if address.is_legacy() { Vec::new() } else { self.mirrored_releases(http, address)? };
        if mirrored.is_empty() {
            return from_registry();
        }
        let mut listing = match from_registry()? {
            Answer::Found(listing) => listing,
            _ => Listing::default(),
        };
        listing.releases.extend(mirrored);
        listing.releases.sort_by(|a, b| a.version.cmp(&b.version));
        listing.releases.dedup_by(|a, b| a.version == b.version);
        Ok(Answer::Found(listing))
    }
}
