//! The rows of the catalogue that a live registry contradicts.

use crate::{
    model::{
        address::Address,
        constraint::Constraint,
        engine::Engine,
        finding::Finding,
        location::{Location, Region},
        lookup::{Answer, Answers, Listing},
        rule::Rule,
    },
    registry::catalogue::{Catalogue, MOVES_FILE, MoveKind, PROVIDERS_FILE, Standing},
};

/// Returns the number of rows, and a finding for each contradiction. A lookup that failed is no contradiction.
pub fn audit(engine: Engine, answers: &Answers) -> (usize, Vec<Finding>) {
    let catalogue = Catalogue(engine);
    let short = |address: &Address| address.source(engine);
    let mut findings = Vec::new();
    let mut add = |file: &str, line, message: String| {
        let at = Location::new(&file.into(), Region::point(line, 1));
        findings.push(Finding::new(
            Rule::CatalogueMismatch,
            at,
            message,
            "correct the row; registry-cache/README.md says how",
        ));
    };
    let missing = |address: &Address| {
        (*answers.get(address) == Answer::NotFound).then(|| format!("{} is not in the registry", short(address)))
    };
    let moved_elsewhere = |address: &Address, expected: &Address| {
        let new = answers.listing(address)?.announced_address(address)?;
        let agrees = new == *expected || catalogue.new_address(&new).as_ref() == Some(expected);
        (!agrees).then(|| format!("the registry says that {} has moved to {}", short(address), short(&new)))
    };
    for row in catalogue.all_providers() {
        let address = &row.address;
        let kind = &address.kind;
        let by_name = (engine == Engine::Terraform && row.standing != Standing::Candidate)
            .then(|| answers.get(&Address::legacy(kind, engine)));
        let lookup = match by_name {
            Some(Answer::Found(Listing { id: Some(id), moved_to, .. })) => {
                let current = moved_to.as_ref().unwrap_or(id);
                let agrees = current == address || catalogue.new_address(current).as_ref() == Some(address);
                (!agrees)
                    .then(|| format!("the legacy lookup of `{kind}` gives {}, not {}", short(current), short(address)))
            }
            Some(Answer::NotFound) if row.standing == Standing::Legacy => {
                Some(format!("the legacy lookup does not know `{kind}`"))
            }
            _ => None,
        };
        if let Some(message) = missing(address).or(lookup).or_else(|| moved_elsewhere(address, address)) {
            add(PROVIDERS_FILE, row.line, message);
        }
    }
    for (row, new) in catalogue.all_moves().filter_map(|row| row.new.clone().map(|new| (row, new))) {
        let first_differs = || {
            let estimate = row.first_version.as_ref()?;
            let stable = Constraint::default();
            let first = answers.listing(&new)?.versions().find(|version| stable.allows(version))?;
            (first != estimate).then(|| format!("the first release of {} is {first}, not {estimate}", short(&new)))
        };
        let redirected = || if row.kind == MoveKind::Moved { moved_elsewhere(&row.old, &new) } else { None };
        if let Some(message) = missing(&new).or_else(redirected).or_else(first_differs) {
            add(MOVES_FILE, row.line, message);
        }
    }
    (catalogue.all_providers().count() + catalogue.all_moves().count(), findings)
}
