//! What registries said, kept as data. "Not found", "failed" and "not asked" stay distinct.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    address::{Address, Source},
    host::Host,
    on_demand::OnDemand,
    platform::Platform,
    version::Version,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub version: Version,
    /// Empty if the registry does not say.
    pub platforms: Vec<Platform>,
    /// The plugin protocols that it speaks, such as `5.0`. Empty if the registry does not say.
    #[serde(default)]
    pub protocols: Vec<String>,
}

impl Release {
    /// A release whose protocols are not known, as a mirror lists it.
    pub fn new(version: Version, platforms: Vec<Platform>) -> Self {
        Self { version, platforms, protocols: Vec::new() }
    }

    /// Whether an engine from 0.13 on can run it, as far as the list says.
    pub fn can_run(&self) -> bool {
        has_usable_protocol(&self.protocols)
    }
}

/// The engines speak 5 and 6, and try a plugin that lists nothing.
pub fn has_usable_protocol(protocols: &[String]) -> bool {
    protocols.is_empty() || protocols.iter().any(|protocol| matches!(protocol.split('.').next(), Some("5" | "6")))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// For a legacy `-` lookup, the address that the name stood for and where that has moved.
    pub id: Option<Address>,
    pub moved_to: Option<Address>,
    /// Oldest first.
    pub releases: Vec<Release>,
    pub warnings: Vec<String>,
}

impl Listing {
    /// Where the registry says that `address`, whose listing this is, has moved.
    pub fn announced_address(&self, address: &Address) -> Option<Address> {
        let in_warning = |warning: &String| {
            let named = warning.split_once("has moved to ")?.1.split_whitespace().next()?.trim_end_matches('.');
            Some(named.parse::<Source>().ok()?.at(address.host.clone())).filter(|new| new.kind == address.kind)
        };
        self.moved_to.clone().or_else(|| self.warnings.iter().find_map(in_warning))
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.releases.iter().map(|release| &release.version)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Failure {
    #[error("cannot be reached ({0})")]
    Unreachable(String),
    #[error("refused the request (HTTP {0})")]
    Refused(u16),
    #[error("is failing ({0})")]
    Broken(String),
}

impl Failure {
    pub fn help(&self, host: &Host) -> String {
        match self {
            Self::Unreachable(_) => "check the network, HTTPS_PROXY and SSL_CERT_FILE, or pass --offline".to_owned(),
            Self::Refused(_) => {
                let variable = host.as_str().replace('-', "__").replace('.', "_");
                format!("run `terraform login {host}`, or set TF_TOKEN_{variable}")
            }
            Self::Broken(_) => "try again later, or pass --offline".to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Found(Listing),
    NotFound,
    /// The registry was not asked or failed, and nothing is cached. Also if the CLI configuration names an
    /// installation method that provup cannot read.
    Unknown,
}

impl Answer {
    pub fn listing(&self) -> Option<&Listing> {
        match self {
            Self::Found(listing) => Some(listing),
            _ => None,
        }
    }
}

/// A provider that may be what a name means. Only a person picks one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub address: Address,
    pub note: String,
}

/// What one lookup gave. A failed one may still have an answer, from the cache.
#[derive(Debug)]
pub struct Lookup {
    pub answer: Answer,
    pub failure: Option<Failure>,
    /// How old the answer is, if it came from the cache. Releases may have appeared since.
    pub age: Option<Duration>,
}

impl From<Answer> for Lookup {
    fn from(answer: Answer) -> Self {
        Self { answer, failure: None, age: None }
    }
}

/// The version lists that have been asked for.
#[derive(Default)]
pub struct Answers(OnDemand<Address, Lookup>);

impl Answers {
    pub fn get(&self, address: &Address) -> &Answer {
        self.0.get(address).map_or(&Answer::Unknown, |lookup| &lookup.answer)
    }

    pub fn listing(&self, address: &Address) -> Option<&Listing> {
        self.get(address).listing()
    }

    /// Like `listing`, for an answer that is not worth a request of its own.
    pub fn listing_if_known(&self, address: &Address) -> Option<&Listing> {
        self.0.peek(address)?.answer.listing()
    }

    /// Whether the registry has said so. This asks nothing.
    pub fn is_not_found(&self, address: &Address) -> bool {
        self.0.peek(address).is_some_and(|lookup| lookup.answer == Answer::NotFound)
    }

    /// How the lookup failed, if it was made and did. This asks nothing.
    pub fn failure(&self, address: &Address) -> Option<&Failure> {
        self.0.peek(address)?.failure.as_ref()
    }

    /// How old the answer is, if it came from the cache. This asks nothing.
    pub fn age(&self, address: &Address) -> Option<Duration> {
        self.0.peek(address)?.age
    }

    /// The age of the oldest answer that came from the cache.
    pub fn greatest_age(&self) -> Option<Duration> {
        self.0.iter().filter_map(|(_, lookup)| lookup.age).max()
    }

    pub fn failures(&self) -> impl Iterator<Item = (Address, &Failure)> {
        self.0.iter().filter_map(|(address, lookup)| Some((address, lookup.failure.as_ref()?)))
    }

    pub fn insert(&self, address: Address, lookup: impl Into<Lookup>) {
        self.0.insert(address, lookup.into());
    }

    pub fn take_wanted(&self) -> BTreeSet<Address> {
        self.0.take_wanted()
    }
}
