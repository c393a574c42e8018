//! A provider's address, as a state spells it.

use crate::model::address::Address;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StateProvider {
    /// `provider.NAME`, as 0.12 wrote it. The name need not be valid today.
    Bare(String),
    Full(Address),
}

/// Drops the module before a provider, and the alias and `for_each` key after a full address.
pub(super) fn shortened(mut text: &str) -> &str {
    while let Some((_, rest)) = text.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
        text = rest;
    }
    text.split_inclusive("\"]").next().unwrap_or(text)
}

impl StateProvider {
    /// Reads `[module.NAME.]…provider.NAME[.ALIAS]` or `…provider["ADDRESS"][.ALIAS[KEY]]`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = shortened(text);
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

    pub(super) fn is_builtin(&self) -> bool {
        match self {
            Self::Bare(name) => name == "terraform",
            Self::Full(address) => address.is_builtin(),
        }
    }

    /// Each engine reads a legacy address with its own host, so the host of one does not count.
    pub fn is(&self, address: &Address) -> bool {
        match self {
            Self::Bare(name) => address.is_legacy() && name == address.kind.as_str(),
            Self::Full(full) if full.is_legacy() => address.is_legacy() && full.kind == address.kind,
            Self::Full(full) => full == address,
        }
    }
}
