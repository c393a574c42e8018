//! What is known in one run. Each engine has a registry and a CLI configuration of its own, so the facts are kept by engine.

use super::policy::Policy;
use crate::{
    model::{
        address::Address,
        engine::{Engine, PerEngine},
        lookup::{Answers, Release},
        package::{Checksums, LocalPackage, PackageId, Packages},
        version::Version,
    },
    registry::catalogue::Catalogue,
    syntax::cli_config::Installation,
    tree::{ModuleId, Root, Tree},
};

/// The packages that belong to no one root.
#[derive(Default)]
pub struct Inventory {
    pub packages: Vec<LocalPackage>,
    /// The `provider_installation` block of the CLI configuration.
    pub installation: Option<Installation>,
}

#[derive(Default)]
pub struct Known {
    pub policy: Policy,
    pub inventory: Inventory,
    pub answers: Answers,
    pub packages: Packages,
    pub checksums: Checksums,
    pub is_offline: bool,
}

/// Everything that a decision may rest on.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub tree: &'a Tree,
    pub known: &'a PerEngine<Known>,
}

impl<'a> Inputs<'a> {
    pub fn on(self, engine: Engine) -> Facts<'a> {
        let Known { policy, inventory, answers, packages, checksums, is_offline } = &self.known[engine];
        Facts { tree: self.tree, engine, policy, inventory, answers, packages, checksums, is_offline: *is_offline }
    }

    pub fn of(self, module: ModuleId) -> Facts<'a> {
        self.on(self.tree[module].engine)
    }
}

/// The inputs as one engine sees them.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub tree: &'a Tree,
    pub engine: Engine,
    pub policy: &'a Policy,
    pub inventory: &'a Inventory,
    pub answers: &'a Answers,
    pub packages: &'a Packages,
    pub checksums: &'a Checksums,
    pub is_offline: bool,
}

impl<'a> Facts<'a> {
    /// The roots that this engine runs.
    pub fn roots(&self) -> impl Iterator<Item = &'a Root> + use<'a> {
        let engine = self.engine;
        self.tree.all_roots().filter(move |root| root.engine == engine)
    }

    pub fn catalogue(&self) -> Catalogue {
        Catalogue(self.engine)
    }

    /// An address as the code would spell it.
    pub fn short(&self, address: &Address) -> String {
        address.source(self.engine).to_string()
    }

    pub fn describe(&self, id: &PackageId) -> String {
        format!("{} {} for {}", self.short(&id.address), id.version, id.platform)
    }

    /// The release as its registry lists it.
    pub fn release(&self, address: &Address, version: &Version) -> Option<&'a Release> {
        self.answers.listing(address)?.releases.iter().find(|release| release.version == *version)
    }

    /// Whether `dev_overrides` points at a build of it, so that `init` skips it.
    pub fn is_overridden(&self, address: &Address) -> bool {
        self.inventory.installation.as_ref().is_some_and(|installation| installation.is_overridden(address))
    }

    /// The message for a provider that no registry, mirror or directory has.
    pub fn not_found_message(&self, address: &Address) -> String {
        let source = self.short(address);
        if self.inventory.installation.as_ref().is_none_or(|installation| installation.is_direct(address)) {
            format!("{} has no provider {source}, and no mirror or local plugin serves it", address.host)
        } else {
            format!("no mirror of the CLI configuration serves {source}, and no `direct` method matches it")
        }
    }

    /// `address`, or where `--move` sends it.
    pub fn after_move(&self, address: Address) -> Address {
        self.policy.moves.get(&address.rehosted(self.engine)).cloned().unwrap_or(address)
    }
}
