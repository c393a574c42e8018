//! Decides. Nothing here touches the disk, the network, the clock or the environment.

pub mod advice;
pub mod analysis;
pub mod bump;
pub mod catalogue_audit;
pub mod change;
pub mod check;
pub mod explain;
pub mod filter;
pub mod inventory;
pub mod layout;
pub mod lock;
pub mod migration;
pub mod mirror;
pub mod resolve;
pub mod rewrite;
pub mod state;
pub mod supply;
pub mod upgrade;
pub mod versions;

use std::collections::BTreeMap;

use crate::{
    model::{
        address::{Address, Name},
        engine::Engine,
        host::Host,
        lookup::Answers,
        version::Version,
    },
    registry::catalogue::Catalogue,
    tree::Tree,
};

/// What the user has decided.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub map: BTreeMap<Name, Address>,
    /// Old address, on the engine's own host if it is a public one, to new address.
    pub moves: BTreeMap<Address, Address>,
    /// The host and namespace for unresolved names that have a plugin file.
    pub local_namespace: Option<(Host, Name)>,
    /// The versions of plugin files that have none in their names.
    pub plugin_versions: BTreeMap<Name, Version>,
}

/// Everything that a decision may rest on.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub tree: &'a Tree,
    pub policy: &'a Policy,
    pub answers: &'a Answers,
    pub inventory: &'a inventory::Inventory,
}

impl Facts<'_> {
    pub fn engine(&self) -> Engine {
        self.tree.engine
    }

    pub fn catalogue(&self) -> Catalogue {
        Catalogue(self.engine())
    }

    /// An address as the code would spell it.
    pub fn short(&self, address: &Address) -> String {
        address.source(self.engine()).to_string()
    }

    /// `address`, or where `--move` sends it.
    pub fn after_move(&self, address: Address) -> Address {
        self.policy.moves.get(&address.rehosted(self.engine())).cloned().unwrap_or(address)
    }
}
