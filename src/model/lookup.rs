//! What registries said, kept as data. "Not found", "failed" and "not asked" stay distinct.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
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

/// A question with no answer yet is noted, so that planning can run again once it is fetched.
#[derive(Debug, Default)]
pub struct Answers {
    known: HashMap<Address, Answer>,
    /// A failed lookup may still have an answer, from the cache.
    pub failures: BTreeMap<Address, Failure>,
    wanted: Mutex<BTreeSet<Address>>,
}

impl Answers {
    pub fn get(&self, address: &Address) -> &Answer {
        self.known.get(address).unwrap_or_else(|| {
            self.wanted.lock().unwrap_or_else(PoisonError::into_inner).insert(address.clone());
            &Answer::Unknown
        })
    }

    pub fn listing(&self, address: &Address) -> Option<&Listing> {
        match self.get(address) {
            Answer::Found(listing) => Some(listing),
            _ => None,
        }
    }

    /// Like `listing`, for an answer that is not worth a request of its own.
    pub fn listing_if_known(&self, address: &Address) -> Option<&Listing> {
        self.known.contains_key(address).then(|| self.listing(address))?
    }

    pub fn insert(&mut self, address: Address, answer: Answer) {
        self.known.insert(address, answer);
    }

    pub fn take_wanted(&mut self) -> BTreeSet<Address> {
        std::mem::take(self.wanted.get_mut().unwrap_or_else(PoisonError::into_inner))
    }
}
