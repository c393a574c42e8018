//! The client that every request to a registry goes through. `--offline` leaves it with no connection.

use std::{path::PathBuf, sync::Arc};

use url::Url;

use super::{
    cache::Cache,
    credentials, http,
    http::{Http, Login},
    memo::Memo,
    modules::store::Store,
    protocol,
};
use crate::{
    model::{address::Address, engine::Engine, host::Host, lookup::Failure},
    syntax::cli_config::{CliConfig, Installation, Services, Token},
};

/// What a host offers, and the login for it.
#[derive(Clone)]
pub(super) struct Discovery {
    /// What the URLs are relative to.
    from: Url,
    services: Services,
    pub(super) login: Option<Login>,
}

impl Discovery {
    /// `None` if the host has no provider registry.
    pub(super) fn providers(&self) -> Result<Option<Url>, Failure> {
        self.services.providers.as_ref().map(|url| http::resolve(&self.from, url)).transpose()
    }

    /// `None` if the host has no module registry.
    pub(super) fn modules(&self) -> Result<Option<Url>, Failure> {
        self.services.modules.as_ref().map(|url| http::resolve(&self.from, url)).transpose()
    }
}

/// A checksum list or a signature, which all the platforms of a release share. `None` is a 404.
type Document = Result<Option<Arc<[u8]>>, Failure>;

pub struct Registry {
    pub(super) engine: Engine,
    /// `None` when offline.
    pub(super) http: Option<Http>,
    pub(super) cache: Cache,
    pub(super) config: CliConfig,
    discoveries: Memo<Host, Result<Discovery, Failure>>,
    /// Those with Terragrunt's token, which is sent for nothing but `tfr://` sources.
    terragrunt_discoveries: Memo<Host, Result<Discovery, Failure>>,
    pub(super) documents: Memo<Url, Document>,
    pub(super) modules: Store,
}

impl Registry {
    pub fn new(engine: Engine, config: CliConfig, cache_dir: Option<PathBuf>, offline: bool) -> Self {
        let cache = Cache::new(cache_dir);
        Self {
            engine,
            http: (!offline).then(Http::from_environment),
            modules: Store::new(cache.modules_dir()),
            cache,
            config,
            discoveries: Memo::new(),
            terragrunt_discoveries: Memo::new(),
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
        !self.is_offline() || self.cache.exists() || self.installation().is_some()
    }

    /// Whether the CLI configuration lets the address's own registry be asked about it.
    pub(super) fn may_ask_registry(&self, address: &Address) -> bool {
        self.installation().is_none_or(|installation| installation.is_direct(address))
    }

    /// Gets `NAMESPACE/TYPE/endpoint` from the address's registry. `None` is a 404, or a registry that may not be asked.
    pub(super) fn ask(&self, http: &Http, address: &Address, endpoint: &str) -> Result<Option<http::Reply>, Failure> {
        if !self.may_ask_registry(address) {
            return Ok(None);
        }
        let discovery = self.discover(http, &address.host)?;
        let Some(base) = discovery.providers()? else { return Ok(None) };
        let url = http::resolve(&base, &format!("{}/{}/{endpoint}", address.namespace, address.kind))?;
        http.fetch(&url, discovery.login.as_ref())
    }

    pub(super) fn discover(&self, http: &Http, host: &Host) -> Result<Discovery, Failure> {
        self.discoveries.get_or_init(host.clone(), || self.discover_with(http, host, None))
    }

    pub(super) fn discover_for_terragrunt(&self, http: &Http, host: &Host) -> Result<Discovery, Failure> {
        let Some(token) = credentials::terragrunt_token(host) else { return self.discover(http, host) };
        self.terragrunt_discoveries.get_or_init(host.clone(), || self.discover_with(http, host, Some(token)))
    }

    /// `fallback` is sent if the engine has no token for the host.
    fn discover_with(&self, http: &Http, host: &Host, fallback: Option<Token>) -> Result<Discovery, Failure> {
        let login = credentials::token(&self.config, host)?.or(fallback).map(Login::Bearer);
        let document = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
            .map_err(|error| Failure::Unreachable(error.to_string()))?;
        let (from, services) = match self.config.hosts.get(host) {
            Some(services) => (document, services.clone()),
            None => match http.fetch(&document, login.as_ref())? {
                Some(reply) => (reply.url, protocol::decode(&reply.body)?),
                // A public registry has one, so something in between is answering.
                None if host.is_public() => {
                    return Err(Failure::Broken("HTTP 404 on service discovery".to_owned()));
                }
                None => (document, Services::default()),
            },
        };
        Ok(Discovery { from, services, login })
    }
}
