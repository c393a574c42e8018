//! Asks the outside. `Registry` is the one gate to the network, and `--offline` closes it.

mod cache;
pub mod catalogue;
mod credentials;
mod http;
mod network_mirror;
mod packages;
mod protocol;
pub mod search;
mod signature;

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

pub use credentials::{ConfigError, read_cli_config};
pub use packages::Purpose;
use url::Url;

use self::{cache::Cache, http::Http};
use crate::{
    model::{
        address::{Address, Host},
        lookup::{Answer, Answers, Failure, Listing},
    },
    os,
    syntax::cli_config::{CliConfig, Installation, Token},
};

/// Enough to ask for 50 providers in three waves, and few enough for a public rate limit.
const PARALLEL_REQUESTS: usize = 24;

/// A host's `providers.v1` service.
#[derive(Clone)]
struct Service {
    /// `None` if the host has no provider registry.
    base: Option<Url>,
    token: Option<Token>,
}

/// Makes each value once in a run, however many threads need it.
struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Eq + std::hash::Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get_or_init(&self, key: K, make: impl FnOnce() -> V) -> V {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_init(make).clone()
    }
}

/// A checksum list or a signature, which all the platforms of a release share. `None` is a 404.
type Document = Result<Option<Arc<[u8]>>, Failure>;

pub struct Registry {
    /// `None` when offline.
    http: Option<Http>,
    cache: Cache,
    config: CliConfig,
    services: Memo<Host, Result<Service, Failure>>,
    documents: Memo<Url, Document>,
}

impl Registry {
    pub fn new(config: CliConfig, cache_dir: Option<PathBuf>, offline: bool) -> Self {
        Self {
            http: (!offline).then(Http::from_environment),
            cache: Cache::new(cache_dir),
            config,
            services: Memo::new(),
            documents: Memo::new(),
        }
    }

    pub fn is_offline(&self) -> bool {
        self.http.is_none()
    }

    pub fn installation(&self) -> Option<&Installation> {
        self.config.installation.as_ref()
    }

    /// Whether asking can bring any answer at all.
    pub fn can_answer(&self) -> bool {
        !self.is_offline() || self.cache.exists()
    }

    /// Answers `addresses` in parallel, calling `done` after each.
    pub fn look_up(&self, addresses: BTreeSet<Address>, answers: &mut Answers, done: &(dyn Fn() + Sync)) {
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
            answers.failures.extend(failure.map(|failure| (address.clone(), failure)));
            answers.insert(address, answer);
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

    /// Gets `NAMESPACE/TYPE/endpoint` from the address's registry. `None` is a 404.
    fn ask(&self, http: &Http, address: &Address, endpoint: &str) -> Result<Option<http::Reply>, Failure> {
        let Service { base: Some(base), token } = self.service(http, &address.host)? else { return Ok(None) };
        http.fetch(
            &http::resolve(&base, &format!("{}/{}/{endpoint}", address.namespace, address.kind))?,
            token.as_ref(),
        )
    }

    fn service(&self, http: &Http, host: &Host) -> Result<Service, Failure> {
        let discover = || {
            let token = credentials::token(&self.config, host)?;
            let document = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
                .map_err(|error| Failure::Unreachable(error.to_string()))?;
            let (from, service) = match self.config.hosts.get(host) {
                Some(service) => (document, service.clone()),
                None => match http.fetch(&document, token.as_ref())? {
                    Some(reply) => (reply.url, protocol::discovery(&reply.body)?),
                    // A public registry has one, so something in between is answering.
                    None if host.is_public() => {
                        return Err(Failure::Broken("HTTP 404 on service discovery".to_owned()));
                    }
                    None => (document, None),
                },
            };
            Ok(Service { base: service.map(|service| http::resolve(&from, &service)).transpose()?, token })
        };
        self.services.get_or_init(host.clone(), discover)
    }
}
