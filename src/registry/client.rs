//! The client that every request to a registry goes through. `--offline` leaves it with no connection.

use std::{path::PathBuf, sync::Arc};

use url::Url;

use super::{cache::Cache, credentials, http, http::Http, memo::Memo, protocol};
use crate::{
    model::{address::Address, host::Host, lookup::Failure},
    syntax::cli_config::{CliConfig, Installation, Token},
};

/// A host's `providers.v1` service.
#[derive(Clone)]
pub(super) struct Service {
    /// `None` if the host has no provider registry.
    pub(super) base: Option<Url>,
    pub(super) token: Option<Token>,
}

/// A checksum list or a signature, which all the platforms of a release share. `None` is a 404.
type Document = Result<Option<Arc<[u8]>>, Failure>;

pub struct Registry {
    /// `None` when offline.
    pub(super) http: Option<Http>,
    pub(super) cache: Cache,
    pub(super) config: CliConfig,
    services: Memo<Host, Result<Service, Failure>>,
    pub(super) documents: Memo<Url, Document>,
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

    /// Gets `NAMESPACE/TYPE/endpoint` from the address's registry. `None` is a 404.
    pub(super) fn ask(&self, http: &Http, address: &Address, endpoint: &str) -> Result<Option<http::Reply>, Failure> {
        let Service { base: Some(base), token } = self.service(http, &address.host)? else { return Ok(None) };
        http.fetch(
            &http::resolve(&base, &format!("{}/{}/{endpoint}", address.namespace, address.kind))?,
            token.as_ref(),
        )
    }

    pub(super) fn service(&self, http: &Http, host: &Host) -> Result<Service, Failure> {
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
