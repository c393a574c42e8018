//! Provider names and addresses. Holding a value proves that the engine accepts it,
//! and that each of its parts is safe as one component of a path or URL.

use std::{borrow::Borrow, fmt, str::FromStr, sync::Arc};

use super::{
    engine::Engine,
    host::{Host, HostError},
    serde_as_text,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    #[error("a source is [HOST/]NAMESPACE/TYPE")]
    Shape,
    #[error(transparent)]
    Host(#[from] HostError),
    #[error("`{0}` may hold only letters, digits and single inner hyphens")]
    Part(String),
    #[error("`{0}` must be lower case")]
    Case(String),
    #[error("a type cannot begin with `terraform-`")]
    Prefix,
}

/// A local name, a namespace or a type. All three follow one rule, except on a private registry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<str>);

impl Name {
    /// Parses a part of an address, where case does not count.
    pub fn folded(text: &str) -> Result<Self, AddressError> {
        text.to_lowercase().parse()
    }

    /// Parses a namespace on a private registry, where Terraform 1.16 also allows inner underscores.
    pub fn private_namespace(text: &str) -> Result<Self, AddressError> {
        let is_inner = !text.starts_with('_') && !text.ends_with('_');
        match is_inner && Self::folded(&text.replace('_', "x")).is_ok() {
            true => Ok(Self(text.to_lowercase().into())),
            false => Self::folded(text),
        }
    }

    /// The nearest name to `text` that the engine accepts.
    pub fn suggest(text: &str) -> String {
        let lower = text.to_lowercase();
        let words = lower.split(|c: char| !c.is_alphanumeric());
        words.filter(|w| !w.is_empty()).collect::<Vec<_>>().join("-")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `terraform` is built into the engine and is never declared.
    pub fn is_builtin(&self) -> bool {
        self.as_str() == "terraform"
    }
}

impl FromStr for Name {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
        if !text.split('-').all(is_word) {
            Err(AddressError::Part(text.to_owned()))
        } else if text.chars().any(char::is_uppercase) {
            Err(AddressError::Case(text.to_owned()))
        } else {
            Ok(Self(text.into()))
        }
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A `source` as written: without a host it means something else to each engine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    host: Option<Host>,
    namespace: Name,
    kind: Name,
}

impl Source {
    pub fn on(&self, engine: Engine) -> Address {
        self.at(engine.host())
    }

    pub fn at(&self, default_host: Host) -> Address {
        Address {
            host: self.host.clone().unwrap_or(default_host),
            namespace: self.namespace.clone(),
            kind: self.kind.clone(),
        }
    }

    pub fn is_legacy(&self) -> bool {
        self.namespace.as_str() == LEGACY
    }

    pub fn has_host(&self) -> bool {
        self.host.is_some()
    }
}

const LEGACY: &str = "-";
const HASHICORP: &str = "hashicorp";

impl FromStr for Source {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let (host, namespace, kind) = match text.split('/').collect::<Vec<_>>()[..] {
            ref parts if parts.contains(&"") => return Err(AddressError::Shape),
            [kind] => (None, HASHICORP, kind),
            [namespace, kind] => (None, namespace, kind),
            [host, namespace, kind] => (Some(host.parse::<Host>()?), namespace, kind),
            _ => return Err(AddressError::Shape),
        };
        let namespace = match namespace {
            _ if host.as_ref().is_some_and(|host| !host.is_public()) => Name::private_namespace(namespace)?,
            LEGACY => Name(LEGACY.into()),
            _ => Name::folded(namespace)?,
        };
        let kind = Name::folded(kind)?;
        if kind.as_str().starts_with("terraform-") {
            return Err(AddressError::Prefix);
        }
        Ok(Self { host, namespace, kind })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(host) = &self.host {
            write!(f, "{host}/")?;
        }
        write!(f, "{}/{}", self.namespace, self.kind)
    }
}

/// A full provider address. The order is that of a lock file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub host: Host,
    pub namespace: Name,
    pub kind: Name,
}

impl Address {
    /// What a local name means when its module gives no source.
    pub fn implied(name: &Name, engine: Engine) -> Self {
        Self { host: engine.host(), namespace: Name(HASHICORP.into()), kind: name.clone() }
    }

    /// What `provider.NAME` in a state from before 0.13 is read as.
    pub fn legacy(name: &Name, engine: Engine) -> Self {
        Self { host: engine.host(), namespace: Name(LEGACY.into()), kind: name.clone() }
    }

    pub fn is_legacy(&self) -> bool {
        self.namespace.as_str() == LEGACY
    }

    pub fn is_hashicorp(&self) -> bool {
        self.host.is_public() && self.namespace.as_str() == HASHICORP
    }

    pub fn is_builtin(&self) -> bool {
        self.host.as_str() == "terraform.io" && self.namespace.as_str() == "builtin"
    }

    /// The same provider on the engine's own registry, if it is on a public one.
    pub fn rehosted(&self, engine: Engine) -> Self {
        let host = if self.host.is_public() { engine.host() } else { self.host.clone() };
        Self { host, ..self.clone() }
    }

    /// The shortest `source` that means this address to `engine`.
    pub fn source(&self, engine: Engine) -> Source {
        Source {
            host: (self.host != engine.host()).then(|| self.host.clone()),
            namespace: self.namespace.clone(),
            kind: self.kind.clone(),
        }
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let Source { host, namespace, kind } = text.parse()?;
        Ok(Self { host: host.ok_or(AddressError::Shape)?, namespace, kind })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.kind)
    }
}

/// `[HOST/]NAMESPACE/TYPE`, in which a whole part may be `*`.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct SourcePattern(Vec<String>);

impl SourcePattern {
    /// A pattern with no host is of the engine's own registry.
    pub fn matches(&self, address: &Address, engine: Engine) -> bool {
        let parts = [address.kind.as_str(), address.namespace.as_str(), address.host.as_str()];
        (self.0.len() == 3 || address.host == engine.host())
            && self.0.iter().rev().zip(parts).all(|(wanted, part)| wanted == "*" || wanted == part)
    }
}

impl TryFrom<String> for SourcePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts: Vec<_> = text.split('/').map(str::to_lowercase).collect();
        let sample: Vec<_> = parts.iter().map(|part| if part == "*" { "any" } else { part }).collect();
        match parts.len() > 1 && sample.join("/").parse::<Source>().is_ok() {
            true => Ok(Self(parts)),
            false => Err(format!("`{text}` is not a pattern such as hashicorp/* or example.com/*/*")),
        }
    }
}

serde_as_text!(Name);
serde_as_text!(Source);
serde_as_text!(Address);

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> Result<String, AddressError> {
        Ok(text.parse::<Source>()?.on(Engine::Terraform).to_string())
    }

    #[test]
    fn sources_are_normalised() {
        for (written, meant) in [
            ("baz", "registry.terraform.io/hashicorp/baz"),
            ("Example.COM:443/DataDog/Foo", "example.com/datadog/foo"),
            ("example.com:8443/a/b", "example.com:8443/a/b"),
            ("localhost/a/b", "localhost/a/b"),
            ("example.com/My_Org/b", "example.com/my_org/b"),
            ("1a/2b", "registry.terraform.io/1a/2b"),
            ("-/foo", "registry.terraform.io/-/foo"),
        ] {
            assert_eq!(address(written).unwrap(), meant);
        }
    }

    #[test]
    fn what_the_engine_rejects_is_rejected() {
        for text in [
            "",
            "my_ns/foo",
            "acme/my_foo",
            "a.com/_ns/foo",
            "a.com/ns_/foo",
            "a.com/ns/my_foo",
            "a--b/foo",
            "ab/f--oo",
            "a.com/foo",
            "acme/terraform-foo",
            "https://a.com/b/foo",
            "a/b/c/d",
            "../a/b",
            "a.com/-/b",
            "a.com:x/a/b",
            "acme/",
        ] {
            assert!(address(text).is_err(), "{text}");
        }
    }

    #[test]
    fn local_names_must_be_lower_case() {
        assert_eq!("Foo".parse::<Name>(), Err(AddressError::Case("Foo".into())));
        assert_eq!(Name::suggest("My__Foo_"), "my-foo");
    }
}
