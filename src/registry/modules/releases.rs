//! The module registry protocol: which version a call gets, and where that is.

use std::time::Duration;

use serde::Deserialize;
use url::Url;

use super::{
    archive,
    contents::Keep,
    store::{CachedPackage, Key},
    web,
};
use crate::{
    model::{
        engine::Engine,
        lookup::Failure,
        module_address::ModuleAddress,
        module_constraint,
        module_constraint::ModuleConstraint,
        module_fetch::{Caller, Fetcher, Missing, ModuleError, Server},
        version::Version,
    },
    registry::{
        client::Registry,
        http,
        http::{Http, Login, Reply},
        protocol,
    },
};

#[derive(Deserialize)]
struct Versions {
    /// The first is the module that was asked for. The rest are what it depends on.
    modules: Vec<ListedModule>,
}

#[derive(Deserialize)]
struct ListedModule {
    versions: Option<Vec<ListedVersion>>,
}

#[derive(Deserialize)]
struct ListedVersion {
    version: String,
}

/// The body with which OpenTofu's registry answers in place of the `X-Terraform-Get` header.
#[derive(Default, Deserialize)]
struct Location {
    location: Option<String>,
    /// If this is there at all, `location` is the URL of an archive, whatever it looks like.
    use_registry_credentials: Option<bool>,
}

fn failed(address: &ModuleAddress) -> impl Fn(Failure) -> ModuleError {
    |failure| Server::Registry(address.host().clone()).failed(failure)
}

impl Registry {
    pub(super) fn release(
        &self,
        address: &ModuleAddress,
        constraint: &ModuleConstraint,
        caller: &Caller,
    ) -> Result<(Version, CachedPackage), ModuleError> {
        let keep = Keep::for_caller(caller);
        self.modules.is_for_terragrunt.get_or_init(address.clone(), || caller.fetcher != Fetcher::Engine);
        if (self.is_offline() || constraint.exact().is_some())
            && let Some(found) = self.cached_release(address, constraint, keep)
        {
            return Ok(found);
        }
        let http = self.http.as_ref().ok_or(ModuleError::NotCached)?;
        let versions = self.modules.versions.get_or_init(address.clone(), || self.module_versions(http, address))?;
        let newest = || ModuleConstraint::default().select(&versions).or(versions.last()).cloned();
        let version =
            constraint.select(&versions).ok_or_else(|| ModuleError::NoMatchingVersion { newest: newest() })?;
        let key = Key::Release(address.clone(), version.clone()).keeping(keep);
        let package = self.modules.resolve(key, true, Some(|| self.fetch_release(http, address, version, caller)))?;
        Ok((version.clone(), package))
    }

    /// The newest release in the cache that meets `constraint`.
    fn cached_release(
        &self,
        address: &ModuleAddress,
        constraint: &ModuleConstraint,
        keep: Keep,
    ) -> Option<(Version, CachedPackage)> {
        let cached = |version: &Version, age: Option<Duration>| {
            if !constraint.allows(version) {
                return None;
            }
            let key = Key::Release(address.clone(), version.clone()).keeping(keep);
            let mut stored = self.modules.immutable(&key)?;
            stored.age = age;
            Some((version.clone(), stored))
        };
        if let Some(found) = constraint.exact().and_then(|version| cached(version, None)) {
            return Some(found);
        }
        let (versions, age) = self.modules.read::<Vec<Version>>(&Key::Versions(address.clone()))?;
        // Only a range can come to mean a newer release.
        let age = constraint.exact().is_none().then_some(age);
        versions.iter().rev().find_map(|version| cached(version, age))
    }

    /// Oldest first.
    pub(super) fn module_versions(&self, http: &Http, address: &ModuleAddress) -> Result<Vec<Version>, ModuleError> {
        let (url, login) = self.module_endpoint(http, address, "versions")?;
        let reply = http.fetch(&url, login.as_ref()).map_err(failed(address))?;
        let reply = reply.ok_or(ModuleError::NotFound(Missing::Module))?;
        let modules = protocol::decode::<Versions>(&reply.body).map_err(failed(address))?.modules;
        let listed = modules.into_iter().take(1).flat_map(|module| module.versions).flatten();
        let mut versions: Vec<_> =
            listed.filter_map(|entry| module_constraint::listed_version(&entry.version)).collect();
        if versions.is_empty() {
            return Err(ModuleError::NotFound(Missing::Module));
        }
        versions.sort();
        self.modules.write(&Key::Versions(address.clone()), &versions);
        Ok(versions)
    }

    fn fetch_release(
        &self,
        http: &Http,
        address: &ModuleAddress,
        version: &Version,
        caller: &Caller,
    ) -> Result<CachedPackage, ModuleError> {
        let (url, login) = self.module_endpoint(http, address, &format!("{version}/download"))?;
        let reply = http.fetch(&url, login.as_ref()).map_err(failed(address))?;
        let Reply { body, module_location: header, .. } = reply.ok_or(ModuleError::NotFound(Missing::Release))?;
        let body = match protocol::decode::<Location>(&body) {
            // Terraform reads only the header, and OpenTofu prefers the body.
            _ if header.is_some() && self.engine == Engine::Terraform => Location::default(),
            Err(_) if header.is_some() => Location::default(),
            other => other.map_err(failed(address))?,
        };
        let location = body.location.filter(|location| !location.is_empty()).or(header);
        let location = location.ok_or(ModuleError::NotFound(Missing::Release))?;
        let Some(wants_login) = body.use_registry_credentials else {
            return self.follow_location(http, url, location, caller);
        };
        let archive_url = http::resolve(&url, &location).map_err(failed(address))?;
        let is_downgrade = url.scheme() == "https" && archive_url.scheme() != "https";
        let file = web::download(http, &archive_url, login.filter(|_| wants_login && !is_downgrade))?;
        self.modules.add(&archive::read(file, Keep::for_caller(caller))?, None)
    }

    fn module_endpoint(
        &self,
        http: &Http,
        address: &ModuleAddress,
        endpoint: &str,
    ) -> Result<(Url, Option<Login>), ModuleError> {
        let discovery = match self.modules.is_for_terragrunt.get_or_init(address.clone(), || false) {
            true => self.discover_for_terragrunt(http, address.host()),
            false => self.discover(http, address.host()),
        };
        let discovery = discovery.map_err(failed(address))?;
        let mut base = discovery.modules().map_err(failed(address))?.ok_or(ModuleError::NotFound(Missing::Registry))?;
        // Unlike a provider registry's, this base is a directory with or without its last slash.
        if !base.path().ends_with('/') {
            base.set_path(&format!("{}/", base.path()));
        }
        let url = http::resolve(&base, &format!("{}/{endpoint}", address.path())).map_err(failed(address))?;
        Ok((url, discovery.login))
    }
}
