//! What a name means when no connected module, lock file or state says:
//! the registry's legacy lookup, the catalogue, then the rest of the tree.

use std::collections::{BTreeMap, HashMap};

use super::meaning::{Choice, Evidence};
use crate::{
    model::{
        address::{Address, Name},
        constraint::Constraint,
        engine::Engine,
        lookup::{Answer, Listing},
    },
    plan::facts::known::Facts,
    registry::catalogue::{MoveKind, Standing},
};

pub struct Defaults<'a> {
    facts: Facts<'a>,
    /// The sources of each type that the modules under PATH declare, and whether only examples do.
    declared: HashMap<Name, BTreeMap<Address, bool>>,
}

impl<'a> Defaults<'a> {
    pub fn new<'d>(facts: Facts<'a>, addresses: impl Iterator<Item = (&'d Address, bool)>) -> Self {
        let mut declared = HashMap::<Name, BTreeMap<Address, bool>>::new();
        for (address, in_example) in addresses {
            *declared.entry(address.kind.clone()).or_default().entry(address.clone()).or_insert(true) &= in_example;
        }
        Self { facts, declared }
    }

    /// The sources of this type that count as evidence.
    pub fn declared(&self, kind: &Name) -> impl Iterator<Item = &Address> {
        self.declared
            .get(kind)
            .into_iter()
            .flatten()
            .filter(|(_, only_examples)| !**only_examples)
            .map(|(address, _)| address)
    }

    pub fn declared_anywhere(&self, kind: &Name) -> impl Iterator<Item = &Address> {
        self.declared.get(kind).into_iter().flat_map(BTreeMap::keys)
    }

    /// `constraints` gives the terms of each root concerned. It and `may_run_on_implied` are slow,
    /// and are called only for a provider that has moved.
    pub fn choose(
        &self,
        name: &Name,
        constraints: &dyn Fn() -> Vec<Constraint>,
        may_run_on_implied: &dyn Fn() -> bool,
    ) -> Option<Choice> {
        let facts = self.facts;
        let catalogue = facts.catalogue();
        let implied = Address::implied(name, facts.engine);
        let as_plugin = || facts.in_local_namespace(name).map(|address| Choice { address, evidence: Evidence::Plugin });
        let Some((current, old, evidence)) = self.legacy_addresses(name) else {
            return match self.declared(name).collect::<Vec<_>>()[..] {
                [] => match catalogue.standing(name, Standing::Community) {
                    Some(address) => Some(Choice { address, evidence: Evidence::Catalogue }),
                    None => as_plugin(),
                },
                [only] => Some(Choice { address: only.clone(), evidence: Evidence::Tree }),
                _ => as_plugin(),
            };
        };
        if current != implied
            && (old.contains(&implied) || catalogue.new_address(&implied).is_some())
            && may_run_on_implied()
        {
            return Some(Choice { address: implied, evidence: Evidence::Implied });
        }
        if old.is_empty() {
            return Some(Choice { address: current, evidence });
        }
        let constraints = constraints();
        let serves = |address: &Address| constraints.iter().all(|constraint| has_release(facts, address, constraint));
        let address =
            if serves(&current) { current } else { old.iter().find(|old| serves(old)).unwrap_or(&old[0]).clone() };
        Some(Choice { address, evidence })
    }

    /// Today's address of a provider that 0.12 installed by name, and its earlier ones, likeliest first.
    fn legacy_addresses(&self, name: &Name) -> Option<(Address, Vec<Address>, Evidence)> {
        let engine = self.facts.engine;
        let catalogue = self.facts.catalogue();
        if engine == Engine::Terraform
            && let Some(Listing { id: Some(id), moved_to, .. }) =
                self.facts.answers.listing(&Address::legacy(name, engine))
        {
            return Some(match moved_to {
                Some(new) => (new.clone(), vec![id.clone()], Evidence::Registry),
                None => (id.clone(), Vec::new(), Evidence::Registry),
            });
        }
        let current = catalogue.standing(name, Standing::Legacy)?;
        let is_in_old_namespace = |old: &Address| old.namespace.as_str() == "terraform-providers";
        let mut old: Vec<_> = catalogue
            .moves(name)
            .filter(|row| row.kind == MoveKind::Moved && row.new.as_ref() == Some(&current) && !current.is_hashicorp())
            .map(|row| row.old)
            // OpenTofu's registry has next to nothing under `terraform-providers`.
            .filter(|old| engine == Engine::Terraform || !is_in_old_namespace(old))
            .collect();
        old.sort_by_key(|old| (!old.is_hashicorp(), !is_in_old_namespace(old)));
        Some((current, old, Evidence::Catalogue))
    }
}

/// Whether `address` has a release that meets `constraint`: by its registry, or else by the
/// catalogue's estimate of its first version.
pub fn has_release(facts: Facts, address: &Address, constraint: &Constraint) -> bool {
    match facts.answers.get(address) {
        Answer::Found(listing) => constraint.select(listing.versions()).is_some(),
        Answer::NotFound => false,
        Answer::Unknown => {
            let mut moves_here = facts.catalogue().moves(&address.kind).filter(|row| row.new.as_ref() == Some(address));
            match moves_here.next().and_then(|row| row.first_version) {
                Some(first) => constraint.allows_any_from(&first),
                None => {
                    constraint.is_empty()
                        || facts.answers.failure(address).is_none()
                        || facts.catalogue().providers(&address.kind).any(|row| row.address == *address)
                }
            }
        }
    }
}
