//! The provider addresses in a state file. It is streamed, and no attribute value is kept.

use std::{
    collections::BTreeMap,
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    io::{BufReader, Read},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, SeqAccess, Visitor},
};
use serde_json::Value;

use super::{config::Backend, error::SyntaxError};
use crate::model::{address::Address, location::Region};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stored {
    /// `provider.NAME`, as 0.12 wrote it. The name need not be valid today.
    Bare(String),
    Full(Address),
}

fn without_module(mut text: &str) -> &str {
    while let Some((_, rest)) = text.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
        text = rest;
    }
    text
}

impl Stored {
    /// Reads `[module.NAME.]…provider.NAME[.ALIAS]` or `…provider["ADDRESS"][.ALIAS]`.
    fn parse(text: &str) -> Option<Self> {
        let text = without_module(text);
        if let Some(rest) = text.strip_prefix("provider[\"") {
            let address = rest.split_once('"')?.0;
            return match (address.parse(), address.split_once("/-/")) {
                (Ok(parsed), _) if address == address.to_lowercase() => Some(Self::Full(parsed)),
                (_, Some((_, name))) => Some(Self::Bare(name.to_owned())),
                (parsed, None) => parsed.ok().map(Self::Full),
            };
        }
        let name = text.strip_prefix("provider.").unwrap_or(text).split('.').next()?;
        (!name.is_empty()).then(|| Self::Bare(name.to_owned()))
    }

    fn is_builtin(&self) -> bool {
        match self {
            Self::Bare(name) => name == "terraform",
            Self::Full(address) => address.is_builtin(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// How many resources use each provider, the built-in one aside.
    pub providers: BTreeMap<Stored, usize>,
    /// Empty if there is no state yet.
    pub lineage: String,
    pub serial: u64,
    /// The same for two states, in either format, that have as many instances of each resource.
    pub resources: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Plain(Summary),
    Encrypted,
}

#[derive(Deserialize)]
struct File {
    version: Option<u64>,
    encryption_version: Option<IgnoredAny>,
    lineage: Option<String>,
    serial: Option<u64>,
    #[serde(default, deserialize_with = "tally")]
    resources: Tally,
    modules: Option<Vec<OldModule>>,
    backend: Option<StubBackend>,
}

#[derive(Deserialize)]
struct Resource {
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
    instances: Option<Vec<IgnoredAny>>,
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
struct Tally {
    providers: BTreeMap<String, usize>,
    digest: u64,
}

impl Tally {
    fn add(&mut self, resource: Resource) {
        let mut hasher = DefaultHasher::new();
        (&resource.module, &resource.mode, &resource.kind, &resource.name).hash(&mut hasher);
        self.digest = self
            .digest
            .wrapping_add(hasher.finish().wrapping_mul(resource.instances.map_or(0, |all| all.len()) as u64));
        let provider = match resource.provider {
            implied if implied.is_empty() => resource.kind.split('_').next().unwrap_or_default().to_owned(),
            // Dropping the module keeps the map small.
            text => without_module(&text).to_owned(),
        };
        *self.providers.entry(provider).or_default() += 1;
    }

    /// Format 3 has one entry for each instance, called `[data.]TYPE.NAME[.INDEX]`.
    fn add_old(&mut self, module: OldModule) {
        let path = module.path.iter().skip(1).map(|name| format!("module.{name}")).collect::<Vec<_>>().join(".");
        let mut resources = BTreeMap::new();
        for (key, old) in module.resources.unwrap_or_default() {
            let (mode, rest) = key.strip_prefix("data.").map_or(("managed", key.as_str()), |rest| ("data", rest));
            let mut parts = rest.split('.').map(String::from);
            let address = (mode, parts.next().unwrap_or_default(), parts.next().unwrap_or_default(), old.provider);
            resources
                .entry(address)
                .or_insert_with(Vec::new)
                .extend(old.primary.into_iter().chain(old.deposed.into_iter().flatten()));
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

impl<'de> Visitor<'de> for Tally {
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

fn tally<'de, D: Deserializer<'de>>(input: D) -> Result<Tally, D::Error> {
    input.deserialize_any(Tally::default())
}

#[derive(Deserialize)]
struct StubBackend {
    #[serde(rename = "type")]
    kind: String,
    config: Option<BTreeMap<String, Value>>,
}

/// `None` for an empty input, which the engine takes for no state.
fn read(input: impl Read) -> Result<Option<File>, SyntaxError> {
    // PowerShell's `>` writes UTF-16 with a byte order mark.
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut values =
        serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, decoded)).into_iter::<File>();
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

pub fn parse(input: impl Read) -> Result<State, SyntaxError> {
    let Some(file) = read(input)? else { return Ok(State::Plain(Summary::default())) };
    let mut tally = file.resources;
    match file.version {
        _ if file.encryption_version.is_some() => return Ok(State::Encrypted),
        Some(4) => {}
        Some(3) => file.modules.into_iter().flatten().for_each(|module| tally.add_old(module)),
        Some(other) => {
            return Err(SyntaxError::whole(format_args!(
                "it has state format {other}, and provup reads formats 3 and 4"
            )));
        }
        None => return Err(SyntaxError::whole("it is not a Terraform state")),
    }
    if file.backend.is_some() && tally.providers.is_empty() {
        return Err(SyntaxError::whole("it records a backend's settings and is not a state"));
    }
    let mut providers = BTreeMap::new();
    for (text, count) in tally.providers {
        let stored =
            Stored::parse(&text).ok_or_else(|| SyntaxError::whole("a resource in it has no valid provider address"))?;
        if !stored.is_builtin() {
            *providers.entry(stored).or_default() += count;
        }
    }
    Ok(State::Plain(Summary {
        providers,
        lineage: file.lineage.unwrap_or_default(),
        serial: file.serial.unwrap_or(0),
        resources: tally.digest,
    }))
}

/// Like `parse`, where an encrypted state is of no use.
pub fn summarise(input: impl io::Read) -> io::Result<Summary> {
    match parse(input).map_err(io::Error::other)? {
        State::Plain(summary) => Ok(summary),
        State::Encrypted => Err(io::Error::other("the state is encrypted")),
    }
}

/// What `init` recorded in `.terraform/terraform.tfstate`. It has no `Debug`: its settings include passwords.
pub struct Stub {
    pub kind: String,
    /// Those that are set.
    pub settings: BTreeMap<String, Value>,
    /// Only 0.12 and its neighbours wrote a `modules` list here.
    pub is_old: bool,
}

impl Stub {
    pub fn parse(input: impl Read) -> Option<Self> {
        let file = read(input).ok()??;
        let StubBackend { kind, config } = file.backend?;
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
mod tests {
    use super::*;

    fn sample(name: &str) -> Vec<u8> {
        std::fs::read(format!("{}/tests/data/states/{name}.tfstate", env!("CARGO_MANIFEST_DIR"))).unwrap()
    }

    fn providers(bytes: &[u8]) -> Vec<String> {
        let State::Plain(summary) = parse(bytes).unwrap() else { panic!("encrypted") };
        let show = |(stored, count): (&Stored, &usize)| match stored {
            Stored::Bare(name) => format!("{name} {count}"),
            Stored::Full(address) => format!("{address} {count}"),
        };
        summary.providers.iter().map(show).collect()
    }

    #[test]
    fn reads_every_format() {
        assert_eq!(providers(&sample("v3-terraform-0.11.14")), ["null 3", "random 2"]);
        assert_eq!(providers(&sample("v4-terraform-0.12.31")), ["null 3", "random 2"]);
        assert_eq!(providers(&sample("v4-half-migrated-0.13.7"))[0], "registry.terraform.io/-/random 2");
        assert_eq!(providers(&sample("v4-terraform-1.15.5"))[0], "registry.terraform.io/hashicorp/null 3");
        assert_eq!(providers(&sample("v4-tofu-1.11.5"))[0], "registry.opentofu.org/hashicorp/null 3");
        assert_eq!(parse(&sample("encrypted-tofu-1.11.5")[..]), Ok(State::Encrypted));
    }

    #[test]
    fn the_same_resources_have_one_digest_in_every_format() {
        let digest =
            |bytes: &[u8]| if let Ok(State::Plain(summary)) = parse(bytes) { summary.resources } else { panic!() };
        let old = sample("v3-terraform-0.11.14");
        assert_eq!(digest(&old), digest(&sample("v4-terraform-1.15.5")));
        assert_ne!(
            digest(&old),
            digest(String::from_utf8(old).unwrap().replace("null_resource.a\"", "null_resource.z\"").as_bytes())
        );
    }

    #[test]
    fn a_backend_stub_is_not_an_empty_state() {
        for name in ["backend-stub-0.12.31", "backend-stub-1.15.5"] {
            assert!(parse(&sample(name)[..]).is_err());
            assert_eq!(Stub::parse(&sample(name)[..]).unwrap().backend(), Backend::Remote("http".into()));
        }
    }

    #[test]
    fn reads_utf16_and_a_byte_order_mark() {
        let text = format!("\u{feff}{}", String::from_utf8(sample("v4-terraform-0.12.31")).unwrap());
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(providers(&utf16), ["null 3", "random 2"]);
        assert_eq!(providers(text.as_bytes()), ["null 3", "random 2"]);
    }

    #[test]
    fn a_module_or_alias_called_provider_is_no_provider() {
        assert_eq!(Stored::parse("module.provider.provider.aws.provider"), Some(Stored::Bare("aws".into())));
        assert_eq!(Stored::parse("null.alt"), Some(Stored::Bare("null".into())));
    }

    #[test]
    fn errors_never_quote_a_value() {
        let error = parse(&br#"{"version": 4, "resources": "hunter2"}"#[..]).unwrap_err();
        assert_eq!(error.message, "it is not a Terraform state");
    }
}
