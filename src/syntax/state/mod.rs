//! The provider addresses in a state file. It is streamed, and no attribute value is kept.

pub mod header;
mod provider;
mod values;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    io::{BufReader, Read},
    marker::PhantomData,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, SeqAccess, Visitor},
};
use serde_json::Value;

pub use self::provider::StateProvider;
use self::values::{Hashed, ValueReader};
use super::{config::Backend, error::SyntaxError};
use crate::model::{address::Address, location::Region};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// How many resources use each provider, the built-in one aside.
    pub providers: BTreeMap<StateProvider, usize>,
    /// Empty if there is no state yet.
    pub lineage: String,
    pub serial: u64,
    /// The same for two states, in either format, that have as many instances of each resource.
    pub resources: u64,
    /// A digest of the instances and outputs, without their providers. Only `summarise_with_content` makes it, and not for format 3.
    pub content: Option<String>,
}

impl Summary {
    pub fn holds(&self, address: &Address) -> bool {
        self.providers.keys().any(|stored| stored.is(address))
    }

    /// Whether both have the same lineage, instances and values, as far as those were read.
    pub fn has_content_of(&self, earlier: &Self) -> bool {
        let has_same_lineage = self.lineage == earlier.lineage || earlier.lineage.is_empty();
        let may_have_same_values = match (&self.content, &earlier.content) {
            (Some(now), Some(earlier)) => now == earlier,
            _ => true,
        };
        has_same_lineage && self.resources == earlier.resources && may_have_same_values
    }

    /// Whether nothing was written between the two.
    pub fn is_still(&self, earlier: &Self) -> bool {
        self.serial == earlier.serial && self.has_content_of(earlier)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Plain(Summary),
    Encrypted,
}

#[derive(Deserialize)]
#[serde(bound = "V: ValueReader")]
struct File<V: ValueReader> {
    version: Option<u64>,
    encryption_version: Option<IgnoredAny>,
    lineage: Option<String>,
    serial: Option<u64>,
    outputs: Option<BTreeMap<String, Output<V::Unordered>>>,
    #[serde(default, deserialize_with = "count_resources")]
    resources: ResourceCounts<V>,
    modules: Option<Vec<OldModule>>,
    backend: Option<RecordedBackend>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "V: ValueReader")]
struct Output<V> {
    value: V,
}

#[derive(Deserialize)]
#[serde(bound = "V: ValueReader")]
struct Resource<V> {
    #[serde(default)]
    module: String,
    #[serde(default)]
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    provider: String,
    instances: Option<Vec<Instance<V>>>,
}

/// The fields that every engine writes back as it read them.
#[derive(Default, Deserialize)]
#[serde(default, bound = "V: ValueReader")]
struct Instance<V> {
    /// With `for_each` on a provider, OpenTofu records it here and not on the resource.
    provider: Option<String>,
    index_key: V,
    status: V,
    deposed: V,
    attributes: V,
    attributes_flat: V,
}

#[derive(Deserialize)]
struct OldModule {
    #[serde(default)]
    path: Vec<String>,
    resources: Option<BTreeMap<String, OldResource>>,
}

#[derive(Deserialize)]
struct OldResource {
    #[serde(default)]
    provider: String,
    primary: Option<IgnoredAny>,
    deposed: Option<Vec<IgnoredAny>>,
}

/// Resources are counted as they stream past, so memory does not grow with the state.
#[derive(Default)]
struct ResourceCounts<V> {
    providers: BTreeMap<String, usize>,
    digest: u64,
    content: u128,
    values: PhantomData<V>,
}

impl<V: ValueReader> ResourceCounts<V> {
    fn add(&mut self, Resource { module, mode, kind, name, provider, instances }: Resource<V>) {
        let instances = instances.unwrap_or_default();
        let mut hasher = DefaultHasher::new();
        (&module, &mode, &kind, &name).hash(&mut hasher);
        self.digest = self.digest.wrapping_add(hasher.finish().wrapping_mul(instances.len() as u64));
        if V::ARE_HASHED {
            let address = values::of_text(&format!("{module} {mode} {kind} {name}"));
            for Instance { index_key, status, deposed, attributes, attributes_flat, .. } in &instances {
                let fields = [index_key, status, deposed, attributes, attributes_flat].map(V::digest);
                self.content = self.content.wrapping_add(fields.into_iter().fold(address, values::pair));
            }
        }
        let providers_used =
            instances.iter().filter_map(|instance| instance.provider.as_deref()).chain([provider.as_str()]);
        // The short forms keep the map small.
        let mut providers_used: BTreeSet<_> =
            providers_used.filter(|text| !text.is_empty()).map(provider::shortened).collect();
        if providers_used.is_empty() {
            providers_used.extend(kind.split('_').next());
        }
        for provider in providers_used {
            *self.providers.entry(provider.to_owned()).or_default() += 1;
        }
    }

    /// Format 3 has one entry for each instance, called `[data.]TYPE.NAME[.INDEX]`.
    fn add_old(&mut self, module: OldModule) {
        let path = module.path.iter().skip(1).map(|name| format!("module.{name}")).collect::<Vec<_>>().join(".");
        let mut resources = BTreeMap::new();
        for (key, old) in module.resources.unwrap_or_default() {
            let (mode, rest) = match key.strip_prefix("data.") {
                Some(rest) => ("data", rest),
                None => ("managed", key.as_str()),
            };
            let mut parts = rest.split('.').map(String::from);
            let address = (mode, parts.next().unwrap_or_default(), parts.next().unwrap_or_default(), old.provider);
            resources
                .entry(address)
                .or_insert_with(Vec::new)
                .extend(old.primary.iter().chain(old.deposed.iter().flatten()).map(|_| Instance::default()));
        }
        for ((mode, kind, name, provider), instances) in resources {
            self.add(Resource {
                module: path.clone(),
                mode: mode.to_owned(),
                kind,
                name,
                provider,
                instances: Some(instances),
            });
        }
    }
}

impl<'de, V: ValueReader> Visitor<'de> for ResourceCounts<V> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of resources")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut resources: A) -> Result<Self, A::Error> {
        while let Some(resource) = resources.next_element()? {
            self.add(resource);
        }
        Ok(self)
    }
}

fn count_resources<'de, D: Deserializer<'de>, V: ValueReader>(input: D) -> Result<ResourceCounts<V>, D::Error> {
    input.deserialize_any(ResourceCounts::default())
}

#[derive(Deserialize)]
struct RecordedBackend {
    #[serde(rename = "type")]
    kind: String,
    config: Option<BTreeMap<String, Value>>,
}

/// `None` for an empty input, which the engine takes for no state.
fn read<V: ValueReader>(input: &mut dyn Read) -> Result<Option<File<V>>, SyntaxError> {
    // PowerShell's `>` writes UTF-16 with a byte order mark.
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut values =
        serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, decoded)).into_iter::<File<V>>();
    let file = values.next().transpose().map_err(|error| {
        // serde's own message may quote a value.
        let message = match error.classify() {
            serde_json::error::Category::Eof => "it is cut off".to_owned(),
            serde_json::error::Category::Syntax => "it is not valid JSON".to_owned(),
            serde_json::error::Category::Data => "it is not a Terraform state".to_owned(),
            serde_json::error::Category::Io => error.to_string(),
        };
        SyntaxError { region: Region::point(error.line().max(1) as u32, error.column().max(1) as u32), message }
    })?;
    if values.next().is_some() { Err(SyntaxError::whole("it has more text after its JSON object")) } else { Ok(file) }
}

pub fn parse(mut input: impl Read) -> Result<State, SyntaxError> {
    parse_with::<IgnoredAny>(&mut input)
}

/// `input` is not generic, so that the parser is not compiled again for each kind of reader.
fn parse_with<V: ValueReader>(input: &mut dyn Read) -> Result<State, SyntaxError> {
    let Some(file) = read::<V>(input)? else { return Ok(State::Plain(Summary::default())) };
    let mut counts = file.resources;
    match file.version {
        _ if file.encryption_version.is_some() => return Ok(State::Encrypted),
        Some(4) => {}
        Some(3) => file.modules.into_iter().flatten().for_each(|module| counts.add_old(module)),
        Some(other) => {
            return Err(SyntaxError::whole(format_args!(
                "it has state format {other}, and provup reads formats 3 and 4"
            )));
        }
        None => return Err(SyntaxError::whole("it is not a Terraform state")),
    }
    if file.backend.is_some() && counts.providers.is_empty() {
        return Err(SyntaxError::whole("it records a backend's settings and is not a state"));
    }
    let mut providers = BTreeMap::new();
    for (text, count) in counts.providers {
        let stored = StateProvider::parse(&text)
            .ok_or_else(|| SyntaxError::whole("a resource in it has no valid provider address"))?;
        if !stored.is_builtin() {
            *providers.entry(stored).or_default() += count;
        }
    }
    let content = (V::ARE_HASHED && file.version == Some(4)).then(|| {
        let outputs = file.outputs.iter().flatten();
        let digests = outputs.map(|(name, output)| values::entry(values::of_text(name), output.value.digest()));
        format!("{:032x}", digests.fold(counts.content, u128::wrapping_add))
    });
    Ok(State::Plain(Summary {
        content,
        providers,
        lineage: file.lineage.unwrap_or_default(),
        serial: file.serial.unwrap_or(0),
        resources: counts.digest,
    }))
}

/// Like `parse`, but an encrypted state is an error.
pub fn summarise(input: impl io::Read) -> io::Result<Summary> {
    unencrypted(parse(input))
}

/// Like `summarise`, and slower, since it also makes the digest of the content.
pub fn summarise_with_content(mut input: impl io::Read) -> io::Result<Summary> {
    unencrypted(parse_with::<Hashed>(&mut input))
}

fn unencrypted(state: Result<State, SyntaxError>) -> io::Result<Summary> {
    match state.map_err(io::Error::other)? {
        State::Plain(summary) => Ok(summary),
        State::Encrypted => Err(io::Error::other("the state is encrypted")),
    }
}

/// What `init` recorded in `.terraform/terraform.tfstate`. It has no `Debug`: its settings include passwords.
pub struct BackendRecord {
    pub kind: String,
    /// Those that are set.
    pub settings: BTreeMap<String, Value>,
    /// Only 0.12 and its neighbours wrote a `modules` list here.
    pub is_old: bool,
}

impl BackendRecord {
    pub fn parse(mut input: impl Read) -> Option<Self> {
        let file = read::<IgnoredAny>(&mut input).ok()??;
        let RecordedBackend { kind, config } = file.backend?;
        let settings = config
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
        Some(Self { kind, settings: settings.collect(), is_old: file.modules.is_some() })
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.settings
            .get(key)
            .map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
            .filter(|text| !text.is_empty())
    }

    pub fn backend(&self) -> Backend {
        match self.kind.as_str() {
            "local" => Backend::Local { path: self.text("path"), workspace_dir: self.text("workspace_dir") },
            kind => Backend::Remote(kind.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests;
