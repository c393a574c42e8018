//! Schemas in the cache, so that a provider is run once for each release.

use serde::{Deserialize, Serialize};

use super::client::Registry;
use crate::{
    model::{package::PackageRequest, schema::Schema},
    os::archive,
};

#[derive(Serialize, Deserialize)]
struct Record<S> {
    /// Tells a package on this machine from another build with the same version. `None` for a published one.
    stamp: Option<String>,
    /// Whether the engine that read it knew ephemeral resources. Older entries do not say.
    #[serde(default)]
    knew_ephemeral_resources: bool,
    schema: S,
}

pub struct CachedSchema {
    pub schema: Schema,
    /// If not, the provider may have some that are missing here.
    pub lists_ephemeral_resources: bool,
}

fn name(request: &PackageRequest) -> String {
    format!("{}/schema.json", request.id.version)
}

fn stamp(request: &PackageRequest) -> Option<String> {
    request.local.as_ref().map(|local| archive::stamp(&local.path, local.form).unwrap_or_default())
}

impl Registry {
    /// The schema that the package of `request` gave, or with `or_any`, one that may stand in: all but
    /// that of another build on this machine.
    pub fn cached_schema(&self, request: &PackageRequest, or_any: bool) -> Option<CachedSchema> {
        let record: Record<Schema> = self.cache.read(&request.id.address, &name(request))?;
        let lists_ephemeral_resources =
            record.knew_ephemeral_resources || record.schema.types.keys().any(|name| name.starts_with("ephemeral."));
        (record.stamp == stamp(request) || (or_any && (record.stamp.is_none() || request.local.is_none())))
            .then_some(CachedSchema { schema: record.schema, lists_ephemeral_resources })
    }

    pub fn keep_schema(&self, request: &PackageRequest, schema: &Schema, knew_ephemeral_resources: bool) {
        self.cache.write(
            &request.id.address,
            &name(request),
            &Record { stamp: stamp(request), knew_ephemeral_resources, schema },
        );
    }
}
