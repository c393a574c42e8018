//! From all the plans so far to the fixes of the next round.

use std::collections::{BTreeSet, HashMap};

use super::{
    candidates::Candidates,
    code::Code,
    evidence::{Context, Evidence, Witness},
    fix::{Proposal, Target},
    imports,
    inputs::Sightings,
    moves,
    secrets::Guard,
    values, write,
};
use crate::{meaning::STACK, plan::state::pending::OldPlan};

/// `refused` are the fixes that an engine has failed on.
pub fn propose(context: &Context, evidence: &[&Evidence], refused: &BTreeSet<Target>) -> Proposal {
    let roots: HashMap<_, _> = context.model.tree.all_roots().map(|root| (&root.dir, root)).collect();
    let mut witnesses = Vec::new();
    for &evidence in evidence {
        let old = evidence.old.as_deref().map(OldPlan::new);
        witnesses.extend(roots.get(&evidence.root_dir).map(|root| Witness { evidence, root, old }));
    }
    let mut proposal = stacker::maybe_grow(STACK, STACK, || find(context, &witnesses).decide(context.safety, refused));
    for (target, obstacle) in write::write(context.model, &proposal.fixes).refused {
        proposal.skipped.extend(proposal.fixes.remove(&target).map(|fix| fix.skipped(&obstacle)));
    }
    proposal
}

fn find<'e>(context: &Context, witnesses: &'e [Witness<'e>]) -> Candidates<'e> {
    let (code, guard) = (Code::new(context.model), Guard::new(witnesses));
    let (mut candidates, mut remote) = (Candidates::default(), Sightings::default());
    values::each_slot(&code, witnesses, |module, values, instance, slot| {
        if !remote.add_slot(&code, &guard, instance, &slot) {
            values::add(&mut candidates, &guard, (module, values), instance, slot);
        }
    });
    let moved = moves::add(&mut candidates, context, &code, witnesses);
    remote.add_created(&code, witnesses, &moved);
    remote.into_candidates(&code, &mut candidates);
    imports::add(&mut candidates, context, &code, &guard, witnesses);
    candidates
}
