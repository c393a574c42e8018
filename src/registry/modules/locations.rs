//! Follows what a registry or a page gives as a module's location, until it is a repository or an archive.

use url::Url;

use super::{
    contents::Keep,
    git,
    store::{CachedPackage, Key},
    web,
};
use crate::{
    model::{
        module_address::Subdir,
        module_fetch::{Caller, Limit, ModuleError},
        module_source::{ModuleSource, SourceError},
        source_url::SourceUrl,
    },
    registry::{client::Registry, http::Http},
};

impl Registry {
    pub(super) fn web_package(&self, url: &SourceUrl, caller: &Caller) -> Result<CachedPackage, ModuleError> {
        let keep = Keep::for_caller(caller);
        if url.is_archive() {
            return web::package(&self.modules, self.http.as_ref(), url, keep);
        }
        let fetch = self.http.as_ref().map(|http| {
            || {
                let (page, location) = web::ask_page(http, url)?;
                self.follow_location(http, page, location, caller)
            }
        });
        self.modules.resolve(Key::Web(url.reveal_without(&[])).keeping(keep), false, fetch)
    }

    /// A location is parsed as any source is, so it can do no more with git than a source can.
    pub(super) fn follow_location(
        &self,
        http: &Http,
        mut base: Url,
        mut location: String,
        caller: &Caller,
    ) -> Result<CachedPackage, ModuleError> {
        let mut inner = Subdir::default();
        for _ in 0..Limit::Redirects.maximum() {
            let source = self.parse_location(&base, &location).map_err(ModuleError::BadLocation)?;
            let (package, subdir) = match source {
                ModuleSource::Git { url, subdir } => (git::package(&self.modules, &url, caller, false)?, subdir),
                ModuleSource::Archive { url, .. } if url.scheme() == "file" => {
                    return Err(ModuleError::Unsupported("file".to_owned()));
                }
                ModuleSource::Archive { url, subdir } if url.is_archive() => {
                    (web::package(&self.modules, Some(http), &url, Keep::for_caller(caller))?, subdir)
                }
                ModuleSource::Archive { url, subdir } => {
                    (base, location) = web::ask_page(http, &url)?;
                    inner = subdir.join(&inner);
                    continue;
                }
                ModuleSource::Unsupported { kind, .. } => return Err(ModuleError::Unsupported(kind)),
                ModuleSource::Absolute { .. } => return Err(ModuleError::Unsupported("file".to_owned())),
                ModuleSource::Local(_) | ModuleSource::Registry { .. } => {
                    return Err(ModuleError::BadLocation(SourceError::Url));
                }
            };
            return Ok(package.inside(&subdir).inside(&inner));
        }
        Err(ModuleError::PastLimit(Limit::Redirects))
    }

    fn parse_location(&self, base: &Url, location: &str) -> Result<ModuleSource, SourceError> {
        if ["/", "./", "../"].iter().any(|prefix| location.starts_with(prefix)) {
            return ModuleSource::parse(base.join(location).or(Err(SourceError::Url))?.as_str(), self.engine);
        }
        ModuleSource::parse(location, self.engine)
    }
}
