//! The packages on this machine, and which addresses each may serve.

use std::collections::BTreeMap;

use super::known::Facts;
use crate::{
    model::{
        address::{Address, Name},
        constraint::Constraint,
        lookup::{Answer, Listing, Release},
        package::{LocalPackage, Place},
        version::Version,
    },
    tree::Root,
};

impl<'a> Facts<'a> {
    /// An old-style plugin has only a name. It serves an address with that name if the host is a private one, if the
    /// registry does not have the address, or if the user named the plugin's directory.
    fn serves(&self, package: &LocalPackage, address: &Address, is_not_in_registry: bool) -> bool {
        if let Some(own) = &package.address {
            return own == address;
        }
        let names_it = |name: &Name| *name == address.kind || self.policy.map.get(name) == Some(address);
        names_it(&package.kind) && (!address.host.is_public() || package.place == Place::Named || is_not_in_registry)
    }

    /// The packages that `root` can have for `address`, the preferred first. With no root, every root's count.
    pub fn local_packages(&self, root: Option<&'a Root>, address: &Address) -> Vec<&'a LocalPackage> {
        let is_not_in_registry = self.answers.is_not_found(address);
        let roots: Vec<&Root> = match root {
            Some(root) => vec![root],
            None => self.roots().collect(),
        };
        let own = roots.into_iter().flat_map(|root| &root.plugins);
        let mut found: Vec<_> = own
            .chain(&self.inventory.packages)
            .filter(|package| self.serves(package, address, is_not_in_registry))
            .collect();
        found.sort_by_key(|package| (package.place, package.built_for.is_some()));
        found
    }

    /// A package's version: from its name, from the user, or from an exact constraint.
    pub fn version_of(&self, package: &'a LocalPackage, constraint: &'a Constraint) -> Option<&'a Version> {
        package
            .version
            .as_ref()
            .or_else(|| self.policy.plugin_versions.get(&package.kind))
            .or_else(|| constraint.exact())
    }

    /// Whether `address` comes only from packages on this machine, so that no registry is asked.
    pub fn is_local_only(&self, address: &Address) -> bool {
        let installation = self.inventory.installation.as_ref();
        let mut shared = self.inventory.packages.iter().filter(|package| package.address.as_ref() == Some(address));
        let hides_registry = |package: &LocalPackage| match package.place {
            Place::Implicit => true,
            Place::Configured => installation.is_some_and(|methods| !methods.reaches_network(address)),
            _ => false,
        };
        let is_plugin = |package: &&LocalPackage| !matches!(package.place, Place::Configured | Place::Target);
        shared.any(hides_registry)
            || (!address.host.is_public() && self.local_packages(None, address).iter().any(is_plugin))
    }

    /// The newest version on this machine that meets `constraint`, from the places that are wanted.
    pub fn newest_local(
        &self,
        root: Option<&'a Root>,
        address: &Address,
        constraint: &'a Constraint,
        is_wanted: impl Fn(Place) -> bool,
    ) -> Option<&'a Version> {
        let packages = self.local_packages(root, address).into_iter().filter(|package| is_wanted(package.place));
        constraint.select(packages.filter_map(|package| self.version_of(package, constraint)))
    }

    /// The releases on this machine, as a registry would list them.
    pub fn local_answer(&self, address: &Address) -> Answer {
        let mut releases = BTreeMap::<&Version, Vec<_>>::new();
        let any = Constraint::default();
        for package in self.local_packages(None, address) {
            if let Some(version) = self.version_of(package, &any) {
                releases.entry(version).or_default().push(package.platform.clone());
            }
        }
        let releases = releases.into_iter().map(|(version, platforms)| Release::new(version.clone(), platforms));
        Answer::Found(Listing { releases: releases.collect(), ..Listing::default() })
    }

    /// The address that `--local-namespace` gives a name, if it has a plugin file.
    pub fn in_local_namespace(&self, name: &Name) -> Option<Address> {
        let (host, namespace) = self.policy.local_namespace.clone()?;
        self.has_plugin_called(name).then(|| Address { host, namespace, kind: name.clone() })
    }

    pub fn has_plugin_called(&self, name: &Name) -> bool {
        let mut all = self.roots().flat_map(|root| &root.plugins).chain(&self.inventory.packages);
        all.any(|package| package.address.is_none() && package.kind == *name)
    }
}
