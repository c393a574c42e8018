//! Version lists, from a registry, its network mirrors or the cache.

use std::collections::BTreeSet;

use super::{client::Registry, http::Http, protocol};
use crate::{
    model::{
        address::Address,
        lookup::{Answer, Answers, Failure, Listing, Lookup},
    },
    os,
};

/// Enough to ask for 50 providers in three waves, and few enough for a public rate limit.
const PARALLEL_REQUESTS: usize = 24;

impl Registry {
    /// Answers `addresses` in parallel, calling `done` after each.
    pub fn look_up(&self, addresses: BTreeSet<Address>, answers: &Answers, done: &(dyn Fn() + Sync)) {
        let addresses: Vec<_> = addresses.into_iter().collect();
        let threads = if self.is_offline() { 1 } else { PARALLEL_REQUESTS };
        let results = os::in_parallel(&addresses, threads, |address| {
            let result = self.answer(address);
            done();
            result
        });
        for (address, (answer, failure)) in addresses.into_iter().zip(results) {
            // A legacy lookup is also the version list of the address that it names.
            if let Answer::Found(listing @ Listing { id: Some(id), .. }) = &answer
                && !listing.releases.is_empty()
            {
                let own = Answer::Found(Listing { id: None, ..listing.clone() });
                if !self.is_offline() && failure.is_none() {
                    self.cache.store(id, &own);
                    answers.insert(id.clone(), own);
                } else if self.cache.load(id) == Answer::Unknown {
                    answers.insert(id.clone(), own);
                }
            }
            answers.insert(address, Lookup { answer, failure });
        }
    }

    fn answer(&self, address: &Address) -> (Answer, Option<Failure>) {
        match self.http.as_ref().map(|http| self.list(http, address)) {
            Some(Ok(answer)) => {
                self.cache.store(address, &answer);
                (answer, None)
            }
            other => (self.cache.load(address), other.and_then(Result::err)),
        }
    }

    fn list(&self, http: &Http, address: &Address) -> Result<Answer, Failure> {
        let from_registry = || {
            self.ask(http, address, "versions")?
                .map_or(Ok(Answer::NotFound), |reply| protocol::versions(&reply.body, address))
        };
        let mirrored = if address.is_legacy() { Vec::new() } else { self.mirrored_releases(http, address)? };
        if mirrored.is_empty() {
            return from_registry();
        }
        let mut listing = match self.may_ask_registry(address).then(from_registry).transpose()? {
            Some(Answer::Found(listing)) => listing,
            _ => Listing::default(),
        };
        listing.releases.extend(mirrored);
        listing.releases.sort_by(|a, b| a.version.cmp(&b.version));
        listing.releases.dedup_by(|a, b| a.version == b.version);
        Ok(Answer::Found(listing))
    }
}
