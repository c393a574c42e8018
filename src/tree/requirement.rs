//! What a module requires of one local name, once its override files are applied.

use crate::{
    model::{
        address::{Address, Name},
        constraint::Constraint,
        engine::Engine,
        location::Location,
    },
    syntax::config::UseKind,
};

/// A version constraint that is in effect, and where it is written.
#[derive(Clone, Debug)]
pub struct Bound {
    pub text: String,
    pub constraint: Constraint,
    pub at: Location,
    pub in_provider_block: bool,
}

#[derive(Clone, Debug)]
pub struct Declared {
    pub address: Address,
    pub spelled: String,
    pub at: Location,
}

#[derive(Clone, Debug, Default)]
pub struct Requirement {
    /// The entries, then the first other use in each file. Never empty.
    pub uses: Vec<(UseKind, Location)>,
    /// The source that the module spells out.
    pub declared: Option<Declared>,
    /// The entries that have no source.
    pub sourceless: Vec<Location>,
    /// Whether the entry in effect has a source. An override's entry may have dropped it.
    pub is_explicit: bool,
    /// An entry gives a source that cannot be read, so nothing may be assumed in its place.
    pub has_invalid_source: bool,
    pub bounds: Vec<Bound>,
    /// It needs no source in writing where the implied one is right: in a Terragrunt unit, its entry would go where
    /// other units read it too, or into remote code.
    pub may_stay_implied: bool,
}

impl Requirement {
    pub fn at(&self) -> &Location {
        &self.uses[0].1
    }

    pub fn has_entry(&self) -> bool {
        self.uses[0].0 == UseKind::Entry
    }

    /// Whether the module has more of the provider than its entry.
    pub fn is_used(&self) -> bool {
        self.uses.iter().any(|(kind, _)| *kind != UseKind::Entry)
    }

    /// What the engine takes the name to mean as the code stands.
    pub fn address_today(&self, name: &Name, engine: Engine) -> Address {
        let declared = self.declared.as_ref().filter(|_| self.is_explicit);
        declared.map_or_else(|| Address::implied(name, engine), |declared| declared.address.clone())
    }

    pub(super) fn declare(&mut self, declared: Declared) {
        self.declared = Some(declared);
        self.is_explicit = true;
    }

    pub(super) fn add_use(&mut self, kind: UseKind, at: Location) {
        match kind {
            UseKind::Entry => self.uses.insert(0, (kind, at)),
            _ if self.uses.last().is_some_and(|(last, known)| *last != UseKind::Entry && known.path == at.path) => {}
            _ => self.uses.push((kind, at)),
        }
    }
}
