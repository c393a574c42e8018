//! The provider addresses in a state file. It is streamed, and no attribute value is kept.

use std::{
    collections::BTreeMap,
    fmt,
    io::{BufReader, Read},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, de::IgnoredAny};

use super::{SyntaxError, config::Backend};
use crate::model::{address::Address, finding::Position};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stored {
    /// `provider.NAME`, as 0.12 wrote it. The name need not be valid today.
    Bare(String),
    Full(Address),
}

impl Stored {
    /// Reads `[module.NAME.]…provider.NAME[.ALIAS]` or `…provider["ADDRESS"][.ALIAS]`.
    fn parse(mut text: &str) -> Option<Self> {
        while let Some(rest) = text.strip_prefix("module.") {
            text = rest.split_once('.')?.1;
        }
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
    resources: Option<Vec<Resource>>,
    modules: Option<Vec<OldModule>>,
    backend: Option<StubBackend>,
}

#[derive(Deserialize)]
struct Resource {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    provider: String,
}

#[derive(Deserialize)]
struct OldModule {
    resources: Option<BTreeMap<String, Resource>>,
}

/// Of a backend's settings, which include passwords, only the two paths are read.
#[derive(Deserialize)]
struct StubBackend {
    #[serde(rename = "type")]
    kind: String,
    config: Option<StubPaths>,
}

#[derive(Default, Deserialize)]
struct StubPaths {
    path: Option<String>,
    workspace_dir: Option<String>,
}

fn invalid(message: impl fmt::Display) -> SyntaxError {
    SyntaxError { position: Position::START, message: message.to_string() }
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
        SyntaxError {
            position: Position { line: error.line().max(1) as u32, column: error.column().max(1) as u32 },
            message,
        }
    })?;
    if values.next().is_some() { Err(invalid("it has more text after its JSON object")) } else { Ok(file) }
}

pub fn parse(input: impl Read) -> Result<State, SyntaxError> {
    let Some(file) = read(input)? else { return Ok(State::Plain(Summary::default())) };
    let resources: Vec<Resource> = match file.version {
        _ if file.encryption_version.is_some() => return Ok(State::Encrypted),
        Some(4) => file.resources.unwrap_or_default(),
        Some(3) => {
            file.modules.into_iter().flatten().flat_map(|m| m.resources.unwrap_or_default().into_values()).collect()
        }
        Some(other) => {
            return Err(invalid(format_args!("it has state format {other}, and provup reads formats 3 and 4")));
        }
        None => return Err(invalid("it is not a Terraform state")),
    };
    if file.backend.is_some() && resources.is_empty() {
        return Err(invalid("it records a backend's settings and is not a state"));
    }
    let mut summary = Summary::default();
    for resource in resources {
        let text = match resource.provider.as_str() {
            "" => resource.kind.split('_').next().unwrap_or_default(),
            text => text,
        };
        let stored = Stored::parse(text).ok_or_else(|| invalid("a resource in it has no valid provider address"))?;
        if !stored.is_builtin() {
            *summary.providers.entry(stored).or_default() += 1;
        }
    }
    Ok(State::Plain(summary))
}

/// What `init` recorded in `.terraform/terraform.tfstate`.
pub struct Stub {
    pub backend: Backend,
    /// Only 0.12 and its neighbours wrote a `modules` list here.
    pub is_old: bool,
}

pub fn parse_stub(input: impl Read) -> Option<Stub> {
    let file = read(input).ok()??;
    let StubBackend { kind, config } = file.backend?;
    let StubPaths { path, workspace_dir } = config.unwrap_or_default();
    let backend = if kind == "local" { Backend::Local { path, workspace_dir } } else { Backend::Remote(kind) };
    Some(Stub { backend, is_old: file.modules.is_some() })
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
    fn a_backend_stub_is_not_an_empty_state() {
        for name in ["backend-stub-0.12.31", "backend-stub-1.15.5"] {
            assert!(parse(&sample(name)[..]).is_err());
            assert_eq!(parse_stub(&sample(name)[..]).unwrap().backend, Backend::Remote("http".into()));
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
