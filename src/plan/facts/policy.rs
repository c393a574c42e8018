//! What the user has decided, in the addresses of one engine.

use std::collections::BTreeMap;

use elsa::sync::FrozenMap;

use crate::model::{
    address::{Address, Name},
    constraint::Constraint,
    host::Host,
    version::Version,
};

#[derive(Default)]
pub struct Policy {
    /// `--map`. A person at a terminal may add to it.
    pub map: FrozenMap<Name, Box<Address>>,
    /// Old address, on the engine's own host if it is a public one, to new address.
    pub moves: BTreeMap<Address, Address>,
    /// The host and namespace for unresolved names that have a plugin file.
    pub local_namespace: Option<(Host, Name)>,
    /// The versions of plugin files that have none in their names.
    pub plugin_versions: BTreeMap<Name, Version>,
    pub allowed_versions: BTreeMap<Address, Constraint>,
}
