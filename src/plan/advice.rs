//! Findings about providers themselves: unresolved, moved, archived, and what registries said.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Facts,
    analysis::{Analysis, Need, RootView},
    resolve::{Meaning, has_release},
};
use crate::{
    model::{
        address::{Address, Name},
        finding::Finding,
        host::Host,
        location::Location,
        lookup::{Answer, Candidate, Failure},
        rule::Rule,
    },
    registry::catalogue::Fate,
    tree::{Access, Target, Tree},
};

/// What the registry's search found for each unresolved name.
pub type Hits = BTreeMap<Name, Vec<Candidate>>;

/// Every place where an unresolved name is used, and whether that module is excluded.
pub fn unresolved<'a>(analysis: &'a Analysis) -> impl Iterator<Item = (&'a Name, &'a Location, bool)> {
    analysis.facts.tree.modules().flat_map(move |(id, module)| {
        let open = module
            .requirements
            .iter()
            .filter(move |(name, _)| *analysis.resolution.meaning(id, name) == Meaning::Unresolved);
        open.map(|(name, requirement)| (name, requirement.at(), module.access == Access::Excluded))
    })
}

pub fn unresolved_findings(analysis: &Analysis, hits: &Hits) -> Vec<Finding> {
    let finding = |(name, at, is_excluded)| {
        let finding = unresolved_finding(analysis, name, at, hits);
        if is_excluded { finding.into_warning() } else { finding }
    };
    unresolved(analysis).map(finding).collect()
}

pub fn candidates(analysis: &Analysis, name: &Name, hits: &Hits) -> Vec<Candidate> {
    let in_tree = analysis
        .resolution
        .defaults
        .declared_anywhere(name)
        .map(|address| Candidate { address: address.clone(), note: "declared in this tree".to_owned() });
    let in_catalogue = analysis.facts.catalogue().providers(name).map(|row| Candidate {
        address: row.address,
        note: format!(
            "in the catalogue{}{}",
            if row.note.is_empty() { "" } else { ": " },
            row.note.trim_end_matches('.')
        ),
    });
    let mut all: Vec<Candidate> = Vec::new();
    for candidate in in_tree.chain(in_catalogue).chain(hits.get(name).into_iter().flatten().cloned()) {
        match all.iter_mut().find(|known| known.address == candidate.address) {
            Some(known) if !candidate.note.is_empty() => known.note = format!("{}, {}", known.note, candidate.note),
            Some(_) => {}
            None => all.push(candidate),
        }
    }
    all
}

pub fn unresolved_finding(analysis: &Analysis, name: &Name, at: &Location, hits: &Hits) -> Finding {
    let facts = analysis.facts;
    let lookup = Address::legacy(name, facts.engine());
    let why = match facts.answers.failure(&lookup) {
        _ if analysis.resolution.defaults.declared(name).count() > 1 => "other modules disagree about it".to_owned(),
        Some(failure) => format!("the catalogue does not settle it, and {} {failure}", lookup.host),
        None if facts.engine() == crate::model::engine::Engine::Terraform
            && *facts.answers.get(&lookup) == Answer::NotFound =>
        {
            "neither the registry's legacy lookup nor the catalogue settles it".to_owned()
        }
        None => "the catalogue does not settle it, and no registry was asked".to_owned(),
    };
    let describe = |candidate: Candidate| match candidate.note.as_str() {
        "" => facts.short(&candidate.address),
        note => format!("{} ({note})", facts.short(&candidate.address)),
    };
    let mut help =
        format!("add --map {name}=NAMESPACE/{name}, or --map {name}=YOUR.HOST/NAMESPACE/{name} for an in-house plugin");
    if facts.has_plugin_called(name) {
        help += "\nit has a plugin file, so --local-namespace YOUR.HOST/NAMESPACE would do too";
    }
    let candidates = candidates(analysis, name, hits);
    if !candidates.is_empty() {
        help += "\ncandidates, whose publisher you should check first:";
        help.extend(candidates.into_iter().map(|candidate| format!("\n- {}", describe(candidate))));
    }
    Finding::new(Rule::UnresolvedProvider, at.clone(), format!("no source is known for `{name}`: {why}"), help)
}

/// Where the same provider is published today, by its registry or else the catalogue.
pub fn new_home(facts: Facts, address: &Address) -> Option<Address> {
    let from_registry = facts.answers.listing_if_known(address).and_then(|listing| listing.announced_home(address));
    let catalogue = facts.catalogue();
    // The registry may name a home that has moved again.
    let last_hop = |new: Address| catalogue.new_home(&new).filter(|last| last != address).unwrap_or(new);
    from_registry.map(last_hop).or_else(|| catalogue.new_home(address)).filter(|new| new != address)
}

/// `moved-provider`, `archived-provider` and the registry's own warnings, for one provider of one root.
pub fn lifecycle(facts: Facts, address: &Address, need: &Need) -> Vec<Finding> {
    let mut findings = Vec::new();
    let at = need.users.iter().find_map(|user| user.2.declared.as_ref()).map_or(need.at(), |declared| &declared.at);
    let mut add = |rule, message: String, help: String| findings.push(Finding::new(rule, at.clone(), message, help));
    let home = new_home(facts, address);
    if let Some(new) = &home {
        let (source, target) = (facts.short(address), facts.short(new));
        let mut help = format!("run `provup upgrade --move {source}={target}`");
        if !need.constraint.is_empty() && !has_release(facts, new, &need.constraint) {
            help = format!(
                "no release there is known to meet `{}`, so raise the constraint, then {help}",
                need.constraint
            );
        }
        add(Rule::MovedProvider, format!("{source} has moved to {target}"), help);
    }
    let options: Vec<_> = (facts.catalogue().fates(address))
        .filter_map(|row| match (row.fate, row.new.map(|new| facts.short(&new))) {
            (Fate::Forked, Some(new)) => Some(format!("{new} is a fork of it.")),
            (Fate::Superseded, Some(new)) => Some(format!("{new} supersedes it; resources are migrated by hand.")),
            (Fate::Archived, _) => Some(row.advice.unwrap_or("It has no successor: plan to do without it.").to_owned()),
            _ => None,
        })
        .collect();
    // A fork alone does not show that the original is given up, unless that is in the archive namespace.
    let is_retired = facts.catalogue().fates(address).any(|row| match row.fate {
        Fate::Archived | Fate::Superseded => true,
        Fate::Forked => row.old.namespace.as_str() == "terraform-providers",
        Fate::Moved => false,
    });
    if is_retired {
        add(Rule::ArchivedProvider, format!("{} is no longer maintained", facts.short(address)), options.join(" "));
    }
    let warnings = facts.answers.listing(address).into_iter().flat_map(|listing| &listing.warnings);
    for warning in warnings.filter(|warning| home.is_none() || !warning.contains("has moved to")) {
        let message = format!("{} warns about {}: {warning}", address.host, facts.short(address));
        add(Rule::RegistryWarning, message, "`init` prints this warning too".to_owned());
    }
    findings
}

pub const FELL_BACK: &str = ", so the cache and the built-in catalogue were used";

/// One finding for each way in which a host failed.
pub fn registry_failures<'f>(
    failures: impl IntoIterator<Item = (Address, &'f Failure)>,
    consequence: &str,
) -> Vec<Finding> {
    let failures: BTreeSet<_> = failures.into_iter().map(|(address, failure)| (address.host, failure)).collect();
    let finding = |(host, failure): (Host, &Failure)| {
        Finding::new(Rule::RegistryUnavailable, None, format!("{host} {failure}{consequence}"), failure.help(&host))
    };
    failures.into_iter().map(finding).collect()
}

/// The calls whose code `init` has not fetched for a root, so that their providers are not counted.
pub fn not_downloaded<'v, 'a: 'v>(
    tree: &Tree,
    roots: impl IntoIterator<Item = &'v RootView<'a>>,
    message: &str,
) -> Vec<Finding> {
    let mut places = BTreeSet::new();
    for view in roots {
        let calls = view.closure.iter().flat_map(|&id| &tree[id].calls);
        places.extend(
            calls
                .filter(|call| matches!(call.target, Target::Remote(_)) && call.callee_in(view.id).is_none())
                .map(|call| &call.at),
        );
    }
    let help = format!("run `{} get` in the root, then run this again", tree.engine);
    places.into_iter().map(|at| Finding::new(Rule::ModuleNotDownloaded, at.clone(), message, &help)).collect()
}
