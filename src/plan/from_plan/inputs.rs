//! The resource is in a remote module: the fix is an input of the call that leads there. Running the release shows which
//! input gives an argument its value, or turns a resource off.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value as Json;

use super::{
    candidates::{Candidates, Stance, Vote},
    code::{Code, Description, OUTSIDE_PATH, step_into},
    evidence::Witness,
    fix::{Step, Target},
    secrets::Guard,
    slots::Slot,
    values::Instance,
};
use crate::{
    meaning::{
        At, Values,
        release::{Address, Case, Flow, Key, Release, Run},
        to_json,
    },
    model::{edit::FileId, location::Location},
    plan::{
        calls::remote_code::RemoteCode, crossing::nested::with_elements, edit::patch::Obstacle, state::explain::Action,
    },
    syntax::{
        eval::{Input, Inputs, Value},
        hcl::{json_values, snippet::Snippet},
        plan_json::{ResourceChange, calls_in},
    },
    tree::{ModuleId, Role, Root},
};

/// How far into an input an object is looked for that could take a key.
const MAX_DEPTH: usize = 3;

/// The last module of the user's own on a resource's way, and its call. A unit has no name for that.
type CallId = (ModuleId, Option<String>);

/// Where the user's code hands over to a remote module.
struct Gate {
    release: Release,
    cases: Vec<Case>,
    file: FileId,
    /// To the body that has the inputs.
    steps: Vec<Step>,
    at: Location,
    obstacle: Option<Obstacle>,
    /// As a message names it.
    name: String,
}

struct Sighting<'e> {
    resource: &'e ResourceChange,
    vote: Vote<'e>,
    obstacle: Option<Obstacle>,
}

/// By a call, a block in its module, and an argument of that. With no argument, it is about the block being there.
#[derive(Default)]
pub struct Sightings<'e>(BTreeMap<(CallId, Address, Vec<String>), Vec<Sighting<'e>>>);

/// The call by which `way` leaves the user's code, and the resource's address in that without keys.
fn gate_of(code: &Code, way: &[ModuleId], resource: &ResourceChange) -> Option<(CallId, Address)> {
    let (tree, mut calls) = (code.model.tree, calls_in(&resource.module_address));
    let call = match way.iter().position(|&id| tree[id].origin.is_remote()) {
        _ if tree[way[0]].unit.as_ref().is_some_and(|unit| unit.remote.is_some()) => (way[0], None),
        first_remote => {
            let own = first_remote?.checked_sub(1)?;
            (way[own], calls.drain(..=own).next_back())
        }
    };
    let names = calls.iter().map(|name| format!("module.{name}")).chain([resource.block_address()]);
    Some((call, Address(names.map(|name| (name, Key::Single)).collect())))
}

impl Gate {
    fn new(code: &Code, root: &Root, (caller, name): &CallId) -> Option<Self> {
        let (model, module) = (code.model, code.module(*caller)?);
        let read = |top| Release::read(model, root.id, &RemoteCode::below(model.tree, root.id, top).modules);
        let Some(name) = name else {
            let (file, release) = (model.read_other_file(&root.dir.join("terragrunt.hcl"))?, read(*caller)?);
            let is_own = root.role != Role::Around && root.template.is_none() && file.link.is_none();
            return Some(Self {
                cases: Case::of_unit(model, root.id, &release),
                release,
                file: file.id,
                steps: vec![Step::Argument("inputs".to_owned())],
                at: Location::whole(file.path),
                obstacle: (!is_own).then_some("its `terragrunt.hcl` is outside PATH, or not this unit's alone".into()),
                name: "the unit".to_owned(),
            });
        };
        let callee = module.module.calls.iter().find(|call| call.name == *name)?.callees_in(root.id).next()?;
        let (file, parsed, item) = module.files.iter().zip(&module.parsed).find_map(|(file, parsed)| {
            Some((file, parsed, parsed.items.iter().find(|it| it.name == "module" && it.labels == [&**name])?))
        })?;
        Some(Self {
            release: read(callee)?,
            cases: Case::of_call(&module.values(model), name),
            file: file.id.clone(),
            steps: vec![step_into(&parsed.items, item, 0)],
            at: file.location(item.key),
            obstacle: module.obstacle(file).or((!module.module.is_concerned()).then_some(OUTSIDE_PATH)),
            name: format!("module.{name}"),
        })
    }

    fn run(&self, code: &Code, case: &Case, change: Option<(&[String], &Json)>) -> Run {
        let mut inputs = case.inputs.clone();
        if let Some((path, value)) = change {
            set(&mut inputs, path, value);
        }
        Run::of(&self.release, &self.release.files(code.model.file_system()), &inputs, &BTreeSet::new())
    }

    /// The input, or the key in one, that the call leaves out and that would give an argument its value.
    fn feeding(&self, code: &Code, block: &Address, names: &[String], sighting: &Sighting) -> Option<Vec<String>> {
        let trace = Flow::new(&self.release).of(block, names.first().map(String::as_str));
        let has_value = |run: &Run| {
            let mut own = run.instances.iter().filter(|(address, _)| may_be(address, block, sighting.resource));
            own.any(|(_, arguments)| arguments.has_at(names, &sighting.vote.value))
        };
        let last = names.last()?;
        let keys: Vec<_> = trace.words.iter().filter(|word| word.contains(last) || last.contains(*word)).collect();
        self.cases.iter().filter(|case| case.is_run && !has_value(&self.run(code, case, None))).find_map(|case| {
            let mut paths = Vec::new();
            for name in trace.inputs.keys() {
                match case.inputs.values.get(name) {
                    None => paths.push(vec![name.clone()]),
                    Some(input) => {
                        input.value().into_iter().for_each(|it| add_gaps(it, vec![name.clone()], &keys, &mut paths))
                    }
                }
            }
            paths.into_iter().find(|path| has_value(&self.run(code, case, Some((path, &sighting.vote.value)))))
        })
    }

    /// The input that is on by default, and takes away the block and nothing but what is being created.
    fn switch(&self, code: &Code, block: &Address, created: &HashSet<Address>) -> Option<Vec<String>> {
        let release = self.release.code();
        let is_on = |name: &String| release.variable_default(name).as_ref().and_then(to_json) == Some(true.into());
        let blocks =
            |run: Run| BTreeSet::from_iter(run.instances.iter().filter(|it| it.0.is_managed()).map(|it| it.0.block()));
        let turns_it_off = |path: &Vec<String>| {
            let mut cases = self.cases.iter().filter(|case| case.is_run && !case.inputs.values.contains_key(&path[0]));
            cases.any(|case| {
                let gone =
                    &blocks(self.run(code, case, None)) - &blocks(self.run(code, case, Some((path, &false.into()))));
                gone.contains(&block.block()) && gone.iter().all(|it| created.iter().any(|new| new.block() == *it))
            })
        };
        Flow::new(&self.release)
            .of(block, None)
            .inputs
            .into_keys()
            .filter(is_on)
            .map(|name| vec![name])
            .find(turns_it_off)
    }
}

fn may_be(address: &Address, block: &Address, resource: &ResourceChange) -> bool {
    address.block() == block.block()
        && (resource.address.ends_with(&address.to_string()) || !address.keys().all(Key::is_known))
}

/// Adds the path of each of `keys` in each object that lacks it.
fn add_gaps(value: &Value, path: Vec<String>, keys: &[&String], found: &mut Vec<Vec<String>>) {
    let Some(entries) = value.entries().ok().filter(|_| path.len() <= MAX_DEPTH) else { return };
    let at = |key: &String| [&path[..], std::slice::from_ref(key)].concat();
    found.extend(keys.iter().filter(|key| !entries.contains_key(**key)).map(|key| at(key)));
    entries.iter().for_each(|(key, inner)| add_gaps(inner, at(key), keys, found));
}

fn set(inputs: &mut Inputs, path: &[String], json: &Json) {
    fn with(outer: Option<&Value>, path: &[String], new: &Value) -> Value {
        match (outer, path) {
            (Some(outer), [key]) => {
                let entries = outer.entries().into_iter().flatten().map(|(key, it)| (key.clone(), it.clone()));
                Value::from_entries(entries.chain([(key.clone(), new.clone())]).collect()).unwrap_or(outer.clone())
            }
            (Some(outer), [key, rest @ ..]) => with_elements(outer, &|name, inner| {
                Some(if name == key { with(Some(inner), rest, new) } else { inner.clone() })
            }),
            _ => new.clone(),
        }
    }
    let literal = Snippet::parse(&json_values::literal(json)).unwrap_or_else(Snippet::null);
    if let Some(new) = Values::alone(&[]).possible(At::default(), &literal).alternatives().first() {
        let value = with(inputs.values.get(&path[0]).and_then(Input::value), &path[1..], new);
        inputs.values.insert(path[0].clone(), Input::Value(value));
    }
}

impl<'e> Sightings<'e> {
    /// Returns whether the slot is in a remote module.
    pub fn add_slot(&mut self, code: &Code, guard: &Guard, instance: &Instance<'e>, slot: &Slot) -> bool {
        let Some((call, block)) = gate_of(code, &instance.way, instance.resource) else { return false };
        if slot.written.is_some() || slot.stance == Stance::Differs {
            let (vote, obstacle) = instance.vote(slot, guard);
            let names = slot.names.iter().map(|name| (*name).to_owned()).collect();
            self.0.entry((call, block, names)).or_default().push(Sighting {
                resource: instance.resource,
                vote,
                obstacle,
            });
        }
        true
    }

    /// `moved` has the created resources that may be old ones, for each of the witnesses.
    pub fn add_created(&mut self, code: &Code, witnesses: &'e [Witness<'e>], moved: &[HashSet<&str>]) {
        let place = |witness: &Witness, resource| gate_of(code, &code.way_to(witness.root, resource)?, resource);
        let mut kinds = HashSet::new();
        let mut add = |witness: &'e Witness<'e>, resource: &'e ResourceChange, stance| {
            let vote = Vote { witness, address: &resource.address, value: (stance == Stance::Has).into(), stance };
            if let Some((call, block)) = place(witness, resource) {
                self.0.entry((call, block, Vec::new())).or_default().push(Sighting { resource, vote, obstacle: None });
            }
        };
        for (witness, moved) in witnesses.iter().zip(moved) {
            for resource in witness.caused(Action::Create).filter(|it| !moved.contains(&*it.address)) {
                kinds.insert(&resource.kind);
                add(witness, resource, Stance::Wants);
            }
        }
        for witness in witnesses.iter().filter(|witness| witness.evidence.tried.is_empty()) {
            let stays = |it: &&ResourceChange| it.change.before.is_object() && it.change.after.is_object();
            witness
                .resources()
                .filter(|it| kinds.contains(&it.kind))
                .filter(stays)
                .for_each(|it| add(witness, it, Stance::Has));
        }
    }

    pub fn into_candidates(self, code: &Code, candidates: &mut Candidates<'e>) {
        let is_wanted = |all: &[Sighting]| all.iter().any(|it| it.vote.stance == Stance::Wants);
        let mut created = BTreeMap::<_, HashSet<_>>::new();
        for ((call, block, _), _) in self.0.iter().filter(|((.., names), all)| names.is_empty() && is_wanted(all)) {
            created.entry(call.clone()).or_default().insert(block.clone());
        }
        let mut gates = BTreeMap::new();
        for ((call, block, names), all) in self.0.into_iter().filter(|(_, all)| is_wanted(all)) {
            let root = all[0].vote.witness.root;
            let Some(gate) = gates.entry(call.clone()).or_insert_with(|| Gate::new(code, root, &call)) else {
                continue;
            };
            let switch = names.is_empty().then(|| gate.switch(code, &block, &created[&call]));
            let mut paths = BTreeMap::new();
            for sighting in all.iter().filter(|it| it.vote.stance == Stance::Wants) {
                let find = || switch.clone().unwrap_or_else(|| gate.feeding(code, &block, &names, sighting));
                paths.entry(sighting.vote.address).or_insert_with(find);
            }
            // An input reaches every instance. A key in one is taken to reach those that are named alike.
            let for_all = paths.values().flatten().find(|path| path.len() == 1);
            for Sighting { vote, obstacle, .. } in all {
                let path = paths.get(vote.address).map_or(for_all, Option::as_ref);
                if path.is_none() && (names.is_empty() || vote.stance != Stance::Wants) {
                    continue;
                }
                let argument = format!("`{}` of {}", names.join("."), block.block());
                let describe = || {
                    let input = format!(
                        "`{}` of {}",
                        path.into_iter().flatten().cloned().collect::<Vec<_>>().join("."),
                        gate.name
                    );
                    let (made, not_made) = match names.is_empty() {
                        true => (
                            format!("{input} is turned off, so that {} is not created", block.block()),
                            format!("{input} was not turned off"),
                        ),
                        false => (
                            format!("{input} is set to the value that {argument} has"),
                            format!("the value of {argument} was not written down"),
                        ),
                    };
                    Description { at: gate.at.clone(), made, not_made }.of_value(call.0, &gate.file)
                };
                let keys = path.map_or_else(|| vec![argument.clone()], Vec::clone).into_iter().map(Step::Argument);
                let target =
                    Target::Value { file: gate.file.clone(), steps: gate.steps.iter().cloned().chain(keys).collect() };
                let candidate = candidates.entry(target, describe);
                let no_input =
                    path.is_none().then_some("its module has no input for it that the call leaves out".into());
                candidate.obstacle = candidate.obstacle.take().or(no_input).or(obstacle).or(gate.obstacle.clone());
                candidate.votes.push(vote);
            }
        }
    }
}
