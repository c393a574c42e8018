//! One resource is destroyed and another is created with the same known values: a `moved` block keeps it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    candidates::{Candidates, Stance, Vote},
    code::{Code, Description},
    evidence::{Context, StateBlock, Witness},
    fix::Target,
};
use crate::{
    model::words::listed,
    plan::state::{difference, explain::Action},
    syntax::plan_json::{ResourceChange, without_keys},
};

fn is_the_same(deleted: &ResourceChange, created: &ResourceChange) -> bool {
    let (before, change) = (&deleted.change.before, &created.change);
    // Most pairs differ in a plain value, which is quicker to see.
    let mut plain = change.after.as_object().into_iter().flatten().filter(|(_, value)| value.is_string());
    plain.all(|(name, value)| before[name] == *value || difference::is_blank(value))
        && difference::between(before, change).iter().all(|it| it.after.is_none() || it.is_between_zeros())
}

/// Each destroyed resource, with the created ones that match it.
fn matches<'e>(witness: &Witness<'e>) -> Vec<(&'e ResourceChange, Vec<&'e ResourceChange>)> {
    let mut created = HashMap::<_, Vec<_>>::new();
    for resource in witness.caused(Action::Create).filter(|resource| resource.change.after.is_object()) {
        created.entry((&resource.provider_name, &resource.kind)).or_default().push(resource);
    }
    let with_matches = |deleted: &'e ResourceChange| {
        let of_type = created.get(&(&deleted.provider_name, &deleted.kind))?;
        let same: Vec<_> = of_type.iter().copied().filter(|created| is_the_same(deleted, created)).collect();
        (!same.is_empty()).then_some((deleted, same))
    };
    witness
        .caused(Action::Delete)
        .filter(|deleted| deleted.change.before.is_object())
        .filter_map(with_matches)
        .collect()
}

/// Returns the addresses of the created resources that have any match, by the number of their witness.
pub fn add<'e>(
    candidates: &mut Candidates<'e>,
    context: &Context,
    code: &Code,
    witnesses: &'e [Witness<'e>],
) -> Vec<HashSet<&'e str>> {
    let mut matched = Vec::new();
    // By a root and a new address, the moves that lead there.
    let mut arrivals = BTreeMap::<_, BTreeMap<Target, String>>::new();
    for witness in witnesses {
        let matches = matches(witness);
        let mut rivals = HashMap::<&str, usize>::new();
        matches.iter().flat_map(|(_, same)| same).for_each(|created| *rivals.entry(&created.address).or_default() += 1);
        for (deleted, same) in &matches {
            let (from, to) = (&deleted.address, &same[0].address);
            let Some(place) = code.place_in_root(witness.root, same[0], "moved") else { continue };
            let is_ambiguous = same.len() > 1 || rivals[to.as_str()] > 1;
            let description = Description {
                at: place.at,
                made: format!("a `moved` block takes {from} to {to}"),
                not_made: format!("no `moved` block was written for {}", without_keys(from)),
            };
            let target = Target::Move { file: place.file.clone(), after: place.after, from: from.clone() };
            let candidate = candidates.entry(target.clone(), || description.of_state_block(witness.root, &place.file));
            let ambiguity = is_ambiguous.then(|| {
                format!("several instances have the same known values as those of {}", without_keys(to)).into()
            });
            let of_engines = || (context.engines_take)(witness.root.module, StateBlock::Moved).err();
            candidate.obstacle = candidate.obstacle.take().or(ambiguity).or(place.obstacle).or_else(of_engines);
            candidate.votes.push(Vote { witness, address: from, value: to.as_str().into(), stance: Stance::Wants });
            arrivals.entry((witness.root.id, to)).or_default().insert(target, witness.name_of(from));
        }
        matched.push(rivals.into_keys().collect());
    }
    for ((_, to), moves) in arrivals.into_iter().filter(|(_, moves)| moves.len() > 1) {
        for target in moves.keys() {
            let why = || format!("these would all have to move to {to}: {}", listed(moves.values())).into();
            candidates.get_mut(target).map(|candidate| candidate.obstacle.get_or_insert_with(why));
        }
    }
    matched
}
