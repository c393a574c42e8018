//! Findings about providers themselves: moved, archived, and what registries warn of.

use super::resolve::has_release;
use crate::{
    model::{address::Address, finding::Finding, remedy::Remedy, rule::Rule},
    plan::{analysis::Need, facts::known::Facts},
    registry::catalogue::MoveKind,
};

/// Where the same provider is published today, by its registry or else the catalogue.
pub fn new_address(facts: Facts, address: &Address) -> Option<Address> {
    let from_registry = facts.answers.listing_if_known(address).and_then(|listing| listing.announced_address(address));
    let catalogue = facts.catalogue();
    // The registry may name an address that has moved again.
    let last_hop = |new: Address| catalogue.new_address(&new).filter(|last| last != address).unwrap_or(new);
    from_registry.map(last_hop).or_else(|| catalogue.new_address(address)).filter(|new| new != address)
}

/// `moved-provider`, `archived-provider` and the registry's own warnings, for one provider of one root.
pub fn findings(facts: Facts, address: &Address, need: &Need) -> Vec<Finding> {
    let mut findings = Vec::new();
    let at = need.declared_at();
    let finding = |rule, message: String, help: String| Finding::new(rule, at.clone(), message, help);
    let new_location = new_address(facts, address);
    if let Some(new) = &new_location {
        let source = facts.short(address);
        let target = facts.short(new);
        let mut help = format!("run `provup upgrade --move {source}={target}`");
        let can_move = need.constraint.is_empty() || has_release(facts, new, &need.constraint);
        if !can_move {
            help = format!(
                "no release there is known to meet `{}`, so raise the constraint, then {help}",
                need.constraint
            );
        }
        let moved = finding(Rule::MovedProvider, format!("{source} has moved to {target}"), help);
        findings.push(moved.with_remedy(can_move.then_some(Remedy::UpgradeMove)));
    }
    let alternatives: Vec<_> = facts
        .catalogue()
        .moves_from(address)
        .filter_map(|row| match (row.kind, row.new.map(|new| facts.short(&new))) {
            (MoveKind::Forked, Some(new)) => Some(format!("{new} is a fork of it.")),
            (MoveKind::Superseded, Some(new)) => Some(format!("{new} supersedes it; resources are migrated by hand.")),
            (MoveKind::Archived, _) => {
                Some(row.advice.unwrap_or("It has no successor: plan to do without it.").to_owned())
            }
            _ => None,
        })
        .collect();
    // A fork alone does not show that the original is given up, unless that is in the archive namespace.
    let is_retired = facts.catalogue().moves_from(address).any(|row| match row.kind {
        MoveKind::Archived | MoveKind::Superseded => true,
        MoveKind::Forked => row.old.namespace.as_str() == "terraform-providers",
        MoveKind::Moved => false,
    });
    if is_retired {
        let message = format!("{} is no longer maintained", facts.short(address));
        findings.push(finding(Rule::ArchivedProvider, message, alternatives.join(" ")));
    }
    let warnings = facts.answers.listing(address).into_iter().flat_map(|listing| &listing.warnings);
    for warning in warnings.filter(|warning| new_location.is_none() || !warning.contains("has moved to")) {
        let message = format!("{} warns about {}: {warning}", address.host, facts.short(address));
        findings.push(finding(Rule::RegistryWarning, message, "`init` prints this warning too".to_owned()));
    }
    findings
}
