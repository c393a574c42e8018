//! The remote modules that have been asked for, and where each lies now.

use std::{collections::HashMap, sync::Arc};

use super::context::{ModuleDir, Package, Reached};
use crate::{
    model::{
        engine::{Engine, PerEngine},
        module_fetch::{Caller, FetchedModule, ModuleError, ModuleRequest},
        module_source::ModuleSource,
        version::Version,
    },
    registry::ConfigError,
    tree::call::Unread,
};

/// How many different sources and versions one run fetches.
const MAX_REQUESTS: usize = 10_000;

pub type Requests = [(Engine, Arc<ModuleRequest>, Caller)];

/// Fetches modules into the cache, and answers each request in order.
pub type Fetch<'a> = &'a dyn Fn(&Requests) -> Result<Vec<Result<FetchedModule, ModuleError>>, ConfigError>;

#[derive(Clone)]
pub struct Fetched {
    pub module: ModuleDir,
    pub version: Option<Version>,
    pub commit: Option<Arc<str>>,
}

#[derive(Default)]
pub struct Packages(PerEngine<HashMap<Arc<ModuleRequest>, Result<Fetched, Unread>>>);

impl Packages {
    /// `None` until it has been asked for.
    pub fn get(&self, engine: Engine, request: &ModuleRequest) -> Option<&Result<Fetched, Unread>> {
        self.0[engine].get(request)
    }

    /// With no `fetch`, fetching is turned off. Returns the modules that have arrived.
    pub fn fetch(&mut self, requests: &Requests, fetch: Option<Fetch>) -> Result<Vec<ModuleDir>, ConfigError> {
        let so_far: usize = Engine::ALL.iter().map(|&engine| self.0[engine].len()).sum();
        let refuse = |cause: &str, help: &str| requests.iter().map(|_| Err(Unread::because(cause, help))).collect();
        let results: Vec<_> = match fetch {
            None => refuse("fetching is turned off", "run `get` in the root, or pass --fetch-modules"),
            Some(_) if so_far + requests.len() > MAX_REQUESTS => {
                refuse("the tree is past the limit of 10,000 remote sources", "name a part of it as PATH")
            }
            Some(fetch) => {
                let results = requests.iter().zip(fetch(requests)?);
                results
                    .map(|((engine, request, _), result)| {
                        result
                            .map(|found| arrived(found, *engine, request))
                            .map_err(|error| Unread::because(&error, error.help()))
                    })
                    .collect()
            }
        };
        let modules = results.iter().flatten().map(|fetched| fetched.module.clone()).collect();
        for ((engine, request, _), result) in requests.iter().zip(results) {
            self.0[*engine].insert(request.clone(), result);
        }
        Ok(modules)
    }
}

fn arrived(found: FetchedModule, engine: Engine, request: &ModuleRequest) -> Fetched {
    let label = match (&request.source, &found.version) {
        (ModuleSource::Registry { address, .. }, Some(version)) if *address.host() == engine.host() => {
            format!("{}@{version}", address.path())
        }
        (ModuleSource::Registry { address, .. }, Some(version)) => format!("{address}@{version}"),
        (source, _) => source.package().to_string(),
    };
    let package = Some(Arc::new(Package { dir: found.package, label }));
    let module = ModuleDir { dir: found.dir, engine, reached: Reached::FromFetch, package };
    Fetched { module, version: found.version, commit: found.commit.map(Arc::from) }
}
