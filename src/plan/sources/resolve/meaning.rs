//! What a local name means, and the evidence for it.

use crate::model::address::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Explicit,
    Move,
    Map,
    Lock,
    State,
    Registry,
    Catalogue,
    Tree,
    /// `--local-namespace`.
    Plugin,
    /// The `hashicorp/NAME` that the code may be working on today.
    Implied,
    Callee,
    Caller,
}

impl Evidence {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Explicit => "explicit",
            Self::Move => "move",
            Self::Map => "map",
            Self::Lock => "lock",
            Self::State => "state",
            Self::Registry => "registry",
            Self::Catalogue => "catalogue",
            Self::Tree => "tree",
            Self::Plugin => "plugin",
            Self::Implied => "implied",
            Self::Callee => "callee",
            Self::Caller => "caller",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub address: Address,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Known(Choice),
    /// Nothing says where it comes from.
    Unresolved,
    /// It is handed a name that is unresolved, or lies between modules that disagree.
    Blocked,
    /// The module does not use the name and has nothing to pass on.
    Unused,
}

impl Meaning {
    pub fn choice(&self) -> Option<&Choice> {
        match self {
            Self::Known(choice) => Some(choice),
            _ => None,
        }
    }
}
