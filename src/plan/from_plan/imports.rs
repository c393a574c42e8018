//! A resource that a recipe has split off or retyped is created: an `import` block in the root takes over what is there.
//! The recipe's template gives the id, from the state of the resource that it came from.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::{
    candidates::{Candidates, Stance, Vote},
    code::{Code, Description},
    evidence::{Context, StateBlock, Witness},
    fix::Target,
    secrets::Guard,
};
use crate::{
    meaning,
    plan::{
        edit::patch::Obstacle,
        state::{difference::Sides, explain::Action},
    },
    syntax::{
        hcl::{json_values, snippet::Snippet},
        plan_json::ResourceChange,
        recipe::{Row, Verb},
    },
};

const NO_ID: Obstacle = Obstacle::Borrowed("the state does not give the id to import it by");
const SENSITIVE_ID: Obstacle = Obstacle::Borrowed("the id to import it by is sensitive");

/// The row's template for the id, if it makes resources of this type.
fn template<'r>(row: &'r Row, kind: &str) -> Option<&'r Snippet> {
    match row.verb.as_ref()? {
        Verb::Split(split) if split.to == kind => split.import.as_ref(),
        Verb::Retype(retype) if retype.to == kind => retype.import.as_ref(),
        _ => None,
    }
}

fn id(template: &Snippet, row: &Row, source: &ResourceChange, guard: &Guard) -> Result<String, Obstacle> {
    let mut obstacle = None;
    let filled = template.substitute(|free| {
        let start: Vec<&str> = match free.name {
            "self" | "old" => Vec::new(),
            "value" => row.paths.first()?.names.iter().map(String::as_str).collect(),
            _ => return None,
        };
        let names: Vec<_> = free.steps.iter().map_while(|step| *step).collect();
        let mut sides = Sides::of(&source.change);
        for name in start.iter().chain(&names) {
            // A block is stored as a list.
            sides = if sides.before.is_array() { sides.element(0, Some(0)) } else { sides }.attribute(name);
        }
        if sides.has_sensitive_part() {
            obstacle = Some(SENSITIVE_ID);
        }
        Some((names.len(), Snippet::parse(&json_values::literal(sides.before))?))
    });
    match (obstacle, filled.as_ref().and_then(meaning::constant)) {
        (Some(obstacle), _) => Err(obstacle),
        (None, Some(Value::String(id))) if guard.shows_secret(&id) => Err(SENSITIVE_ID),
        (None, Some(Value::String(id))) if !id.is_empty() => Ok(id),
        _ => Err(NO_ID),
    }
}

pub fn add<'e>(
    candidates: &mut Candidates<'e>,
    context: &Context,
    code: &Code,
    guard: &Guard,
    witnesses: &'e [Witness<'e>],
) {
    let mut recipes = HashMap::<&str, Vec<Row>>::new();
    let mut by_root = BTreeMap::<_, BTreeMap<&str, Target>>::new();
    for witness in witnesses {
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for old in witness.old.iter().flat_map(|old| &old.plan.resource_changes).filter(|old| old.is_managed()) {
            namesakes.entry((&old.module_address, &old.name)).or_default().push(old);
        }
        for created in witness.caused(Action::Create) {
            let Some(namesakes) = namesakes.get(&(&created.module_address, &created.name)) else { continue };
            let provider = &created.provider_name;
            let rows = recipes.entry(provider).or_insert_with(|| (context.rows_of)(provider));
            // A resource that is there only at times gets a `count`, though its source has none.
            let is_source = |old: &&&ResourceChange| {
                (old.index == created.index || old.index.is_null()) && old.change.before.is_object()
            };
            let id =
                rows.iter().filter_map(|row| Some((row, template(row, &created.kind)?))).find_map(|(row, template)| {
                    let source = namesakes.iter().filter(is_source).find(|old| row.is_about(&old.kind))?;
                    Some(id(template, row, source, guard))
                });
            let Some((id, place)) = id.and_then(|id| Some((id, code.place_in_root(witness.root, created, "imports")?)))
            else {
                continue;
            };
            let to = &created.address;
            let description = Description {
                at: place.at,
                made: format!("an `import` block takes over {to}"),
                not_made: format!("no `import` block was written for {to}"),
            };
            let (file, resource) = (place.file.clone(), created.block_address());
            let target = Target::Import { file, after: place.after, to: to.clone(), resource };
            let candidate = candidates.entry(target.clone(), || description.of_state_block(witness.root, &place.file));
            let of_engines = || (context.engines_take)(witness.root.module, StateBlock::Import).err();
            candidate.obstacle = candidate.obstacle.take().or(id.clone().err()).or(place.obstacle).or_else(of_engines);
            candidate.votes.push(Vote { witness, address: to, value: id.ok().into(), stance: Stance::Wants });
            by_root.entry(witness.root.id).or_default().insert(to, target);
        }
    }
    // An `import` block holds for every workspace, so one that lacks the resource needs none.
    for witness in witnesses {
        let Some(targets) = by_root.get(&witness.root.id) else { continue };
        let is_there = |it: &&ResourceChange| it.change.before.is_object() || witness.is_failing(it);
        let there: HashSet<_> = witness.resources().filter(is_there).map(|it| it.address.as_str()).collect();
        for (&address, target) in targets.iter().filter(|(address, _)| !there.contains(*address)) {
            let vote = Vote { witness, address, value: Value::Null, stance: Stance::Has };
            candidates.get_mut(target).into_iter().zip([vote]).for_each(|(candidate, vote)| candidate.votes.push(vote));
        }
    }
}
