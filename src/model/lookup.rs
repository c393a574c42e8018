//! What registries said, kept as data. "Not found", "failed" and "not asked" stay distinct.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::Hash,
    sync::{Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};

use super::{
    address::{Address, Host, Source},
    platform::Platform,
    version::Version,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub version: Version,
    /// Empty if the registry does not say.
    pub platforms: Vec<Platform>,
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
    pub fn announced_home(&self, address: &Address) -> Option<Address> {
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
    /// The registry was not asked, or it failed, and nothing is cached.
    Unknown,
}

/// A provider that may be what a name means. Only a person picks one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub address: Address,
    pub note: String,
}

/// Facts that are fetched when a plan asks for them. A question with no answer yet is noted,
/// so that the caller can fetch it and plan again.
#[derive(Debug)]
pub struct OnDemand<K, V> {
    known: HashMap<K, V>,
    wanted: Mutex<BTreeSet<K>>,
}

impl<K, V> Default for OnDemand<K, V> {
    fn default() -> Self {
        Self { known: HashMap::new(), wanted: Mutex::default() }
    }
}

impl<K: Clone + Ord + Hash, V> OnDemand<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        let value = self.known.get(key);
        if value.is_none() {
            self.wanted.lock().unwrap_or_else(PoisonError::into_inner).insert(key.clone());
        }
        value
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.known.insert(key, value);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.known.iter()
    }

    pub fn take_wanted(&mut self) -> BTreeSet<K> {
        std::mem::take(self.wanted.get_mut().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Debug, Default)]
pub struct Answers {
    answers: OnDemand<Address, Answer>,
    /// A failed lookup may still have an answer, from the cache.
    pub failures: BTreeMap<Address, Failure>,
}

impl Answers {
    pub fn get(&self, address: &Address) -> &Answer {
        self.answers.get(address).unwrap_or(&Answer::Unknown)
    }

    pub fn listing(&self, address: &Address) -> Option<&Listing> {
        match self.get(address) {
            Answer::Found(listing) => Some(listing),
            _ => None,
        }
    }

    /// Like `listing`, for an answer that is not worth a request of its own.
    pub fn listing_if_known(&self, address: &Address) -> Option<&Listing> {
        self.answers.known.contains_key(address).then(|| self.listing(address))?
    }

    /// Whether the registry has said so. This asks nothing.
    pub fn is_not_found(&self, address: &Address) -> bool {
        self.answers.known.get(address) == Some(&Answer::NotFound)
    }

    pub fn insert(&mut self, address: Address, answer: Answer) {
        self.answers.insert(address, answer);
    }

    pub fn take_wanted(&mut self) -> BTreeSet<Address> {
        self.answers.take_wanted()
    }
}
