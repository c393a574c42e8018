//! The `state replace-provider` steps that bring a state in line with the code.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use crate::{
    model::{
        address::{Address, Name},
        engine::Engine,
        finding::Finding,
        host::Host,
        location::{Location, Region},
        rule::Rule,
        words::listed,
    },
    plan::{
        analysis::{Analysis, RootView, User},
        sources::{resolve, resolve::Meaning, unresolved, unresolved::Hits},
    },
    syntax::state::{State, StateProvider, Summary},
    tree::{ModuleId, RootId},
};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Replacement {
    pub from: Address,
    pub to: Address,
    /// How many resources it affects, if the state was read.
    pub resources: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unread {
    /// Behind a backend of this type.
    Remote(String),
    Encrypted,
}

impl Unread {
    /// The type of the backend that keeps the state, as far as it is known.
    pub fn backend(&self) -> Option<&str> {
        match self {
            Self::Remote(kind) => Some(kind),

            Self::Encrypted => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct StatePlan {
    pub root: RootId,
    /// `None` stands for every workspace of a backend that was not asked.
    pub workspace: Option<String>,
    pub path: Option<Arc<str>>,
    /// Why the replacements come from the code alone.
    pub unread: Option<Unread>,
    pub replace: Vec<Replacement>,
}

/// A state that was read, from its file or through the engine.
#[derive(Clone, Debug)]
pub struct ReadState {
    pub workspace: String,
    /// `None` for a remote one.
    pub file: Option<PathBuf>,
    pub is_encrypted: bool,
    pub summary: Summary,
}

/// What to take an unread state to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Assumption {
    /// Legacy addresses, unless a lock file shows that a later engine has run.
    WhatTheRootShows,
    LegacyAddresses,
}

/// The states of one root.
#[derive(Default)]
pub struct RootStates {
    pub states: Vec<StatePlan>,
    pub findings: Vec<Finding>,
}

pub struct Planner<'p, 'a> {
    pub analysis: &'p Analysis<'a>,
    pub view: &'p RootView<'a>,
}

enum Decision {
    Keep,
    Replace(Address),
    /// The code uses the name and has no source for it yet, which is reported there.
    Wait,
    Unresolved,
    Unclear(Vec<Address>),
}

impl Planner<'_, '_> {
    /// Plans from what lies in the root, and from the code for a state that only the engine can read.
    pub fn plan_root(&self, assume: Assumption, hits: &Hits) -> RootStates {
        let root = self.view.root;
        let mut planned = RootStates::default();
        let remote = root.remote_backend().map(|kind| Unread::Remote(kind.to_owned()));
        if remote.is_some() {
            // Stacks came long after 0.12.
            let shows_no_later_run = root.lock.as_ref().is_none_or(|lock| lock.is_inherited) && root.template.is_none();
            let replace = self.assumed_replacements(assume == Assumption::LegacyAddresses || shows_no_later_run);
            planned.states.push(StatePlan { root: root.id, workspace: None, path: None, unread: remote, replace });
            return planned;
        }
        for file in &root.states {
            let (unread, replace) = match &file.state {
                None => continue,
                Some(State::Encrypted) => (Some(Unread::Encrypted), self.assumed_replacements(true)),
                Some(State::Plain(summary)) => {
                    planned.findings.extend(self.problems(summary, &Location::new(&file.path, Region::START), hits));
                    (None, self.replacements(summary))
                }
            };
            let workspace = Some(file.workspace.clone());
            planned.states.push(StatePlan { root: root.id, workspace, path: Some(file.path.clone()), unread, replace });
        }
        planned
    }

    /// Plans states that have been read, one for one.
    pub fn plan_read(&self, states: &[ReadState]) -> RootStates {
        let root = self.view.root;
        let mut planned = RootStates::default();
        for state in states {
            let path = state.file.as_ref().map(|file| self.analysis.tree.shown(file));
            let at = path
                .as_ref()
                .map_or_else(|| Location::whole(root.path.clone()), |path| Location::new(path, Region::START));
            planned.findings.extend(self.problems(&state.summary, &at, &Hits::new()));
            let replace = self.replacements(&state.summary);
            planned.states.push(StatePlan {
                root: root.id,
                workspace: Some(state.workspace.clone()),
                path,
                unread: None,
                replace,
            });
        }
        planned
    }

    pub fn replacements(&self, summary: &Summary) -> Vec<Replacement> {
        let mut replace = BTreeMap::<Address, Replacement>::new();
        for (stored, &count) in &summary.providers {
            if let Ok(from) = self.address_of(stored)
                && let Decision::Replace(to) = self.decide(&from)
            {
                let entry = replace.entry(from.clone()).or_insert(Replacement { from, to, resources: None });
                *entry.resources.get_or_insert(0) += count;
            }
        }
        replace.into_values().collect()
    }

    /// The providers of a state that need a person.
    fn problems(&self, summary: &Summary, at: &Location, hits: &Hits) -> Vec<Finding> {
        let facts = self.view.facts;
        let problem = |stored: &StateProvider| {
            let from = match self.address_of(stored) {
                Ok(from) => from,
                Err(finding) => return Some(Finding { at: Some(at.clone()), ..finding }),
            };
            match self.decide(&from) {
                Decision::Keep | Decision::Wait | Decision::Replace(_) => None,
                Decision::Unresolved => Some(unresolved::finding(self.analysis, facts.engine, &from.kind, at, hits)),
                Decision::Unclear(others) => {
                    let old = facts.short(&from);
                    let others = listed(others.iter().map(|other| facts.short(other)));
                    let message =
                        format!("the state uses {old}, while the code that was read requires {others} instead");
                    let help = format!("if they are one provider, add --move {old}=NEW; they may also be unrelated");
                    Some(Finding::new(Rule::StateMismatch, at.clone(), message, help))
                }
            }
        };
        summary.providers.keys().filter_map(problem).collect()
    }

    /// The address by which `replace-provider` can match what is stored.
    fn address_of(&self, stored: &StateProvider) -> Result<Address, Finding> {
        let engine = self.view.root.engine;
        let (message, help) = match stored {
            StateProvider::Full(address) if address.is_legacy() && address.host != engine.host() => {
                let other = if address.host == Host::Tofu { Engine::Tofu } else { Engine::Terraform };
                (
                    format!("{other} began to migrate this state, and {engine} cannot load its address {address}"),
                    format!("finish with `--engine {other}` first, then switch"),
                )
            }
            StateProvider::Full(address) => return Ok(address.clone()),
            StateProvider::Bare(text) => match text.parse::<Name>() {
                Ok(name) => return Ok(Address::legacy(&name, engine)),
                Err(cause) => (
                    format!("`replace-provider` cannot match the legacy name `{text}` in this state: {cause}"),
                    format!(
                        "rename the provider to `{}` and apply once with 0.12, or change that name in a copy of the state and push it",
                        Name::suggest(text)
                    ),
                ),
            },
        };
        Err(Finding::new(Rule::UnmovableState, None, message, help))
    }

    fn required_of_type(&self, kind: &Name) -> Vec<Address> {
        self.view.needs.keys().filter(|address| address.kind == *kind).cloned().collect()
    }

    fn decide(&self, stored: &Address) -> Decision {
        if stored.is_legacy() {
            return self.decide_legacy(&stored.kind);
        }
        let facts = self.view.facts;
        let engine = facts.engine;
        let address = stored.rehosted(engine);
        let moved = facts.after_move(address.clone());
        if moved.rehosted(engine) != address {
            return Decision::Replace(moved);
        }
        let others = self.required_of_type(&address.kind);
        if others.is_empty() || others.iter().any(|other| other.rehosted(engine) == address) {
            return Decision::Keep;
        }
        let may_have_moved = address.is_hashicorp() || facts.catalogue().new_address(&address).is_some();
        match &others[..] {
            [only] if may_have_moved && self.has_every_source() => Decision::Replace(only.clone()),
            _ => Decision::Unclear(others),
        }
    }

    /// Whether every module was read, and every name in them has a source.
    fn has_every_source(&self) -> bool {
        let tree = self.analysis.tree;
        let view = self.view;
        let resolved = |&id: &ModuleId| {
            tree[id].requirements.keys().all(|name| self.analysis.resolution.meaning(id, name) != &Meaning::Blocked)
        };
        view.is_complete() && view.closure.iter().all(resolved)
    }

    /// 0.12 knew a provider by its local name where it was configured.
    fn decide_legacy(&self, name: &Name) -> Decision {
        let view = self.view;
        let facts = view.facts;
        let resolution = &self.analysis.resolution;
        let users = view.closure.iter().filter(|&&id| facts.tree[id].requirements.contains_key(name));
        // A child's name for a provider of another type was handed to it, and is not in the state.
        let meanings: Vec<_> = users.clone().map(|&id| resolution.meaning(id, name)).collect();
        // Until the code has a source for the name in writing, a later run could choose another.
        let is_broken = |&id: &ModuleId| facts.tree[id].is_broken();
        if view.module.is_broken() || (view.closure.iter().any(is_broken) && users.clone().all(is_broken)) {
            return Decision::Wait;
        }
        let is_in_root = view.module.requirements.contains_key(name);
        let own: Vec<_> = meanings
            .iter()
            .filter(|meaning| is_in_root || meaning.choice().is_none_or(|choice| choice.address.kind == *name))
            .collect();
        match own.first().map(|meaning| meaning.choice()) {
            Some(Some(choice))
                if is_in_root
                    || own.iter().all(|other| other.choice().is_some_and(|other| other.address == choice.address)) =>
            {
                return Decision::Replace(choice.address.clone());
            }
            Some(_) => return Decision::Wait,
            None => {}
        }
        let from_code = || {
            resolution
                .choice(view.root.module, name)
                .map(|choice| choice.address.clone())
                .or_else(|| <[Address; 1]>::try_from(self.required_of_type(name)).ok().map(|[only]| only))
        };
        let recorded = || resolve::recorded(facts, view.root, name).map(|choice| choice.address);
        let by_default =
            || resolution.defaults(facts.engine)?.choose(name, &Vec::new, &|| false).map(|choice| choice.address);
        match facts.policy.map.get(name).cloned().or_else(from_code).or_else(recorded).or_else(by_default) {
            Some(address) => Decision::Replace(facts.after_move(address)),
            None => Decision::Unresolved,
        }
    }

    /// The replacements for a state that was not read. One that matches nothing does no harm.
    fn assumed_replacements(&self, may_be_legacy: bool) -> Vec<Replacement> {
        let view = self.view;
        let facts = view.facts;
        let is_old = facts.tree.is_from_before_0_13(view.root);
        let mut candidates = BTreeSet::new();
        for (address, need) in &view.needs {
            for &User { module: id, name, requirement } in need.users.iter() {
                if (may_be_legacy || is_old)
                    && (address.kind == *name || id == view.root.module && !requirement.is_explicit)
                {
                    candidates.insert(Address::legacy(name, facts.engine));
                }
                // What the code means today may be in the state, if such a provider exists.
                let today = requirement.address_today(name, facts.engine);
                let exists = || {
                    facts.catalogue().new_address(&today).is_some()
                        || facts.catalogue().providers(name).any(|row| row.address == today)
                };
                if !is_old && today != *address && (requirement.is_explicit || exists()) {
                    candidates.insert(today);
                }
            }
        }
        let moved = facts.policy.moves.iter().filter(|(_, new)| view.needs.contains_key(new)).map(|(old, _)| old);
        let locked = view.root.lock_file().into_iter().flat_map(|lock| lock.providers.keys());
        candidates.extend(moved.chain(locked).cloned());
        let replacement = |from: Address| match self.decide(&from) {
            Decision::Replace(to) => Some(Replacement { from, to, resources: None }),
            _ => None,
        };
        candidates.into_iter().filter_map(replacement).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::{Scene, needs};

    #[test]
    fn each_state_of_a_root_gets_the_source_that_the_code_has() {
        let state = r#"{"version": 4, "resources": [{"type": "ct_config", "provider": "provider.ct"}]}"#;
        let scene = Scene::new(&[
            ("main.tf", &needs("fork/ct", "")),
            ("terraform.tfstate", state),
            ("terraform.tfstate.d/idle/terraform.tfstate", ""),
        ]);
        let analysis = scene.analyse();
        let planner = Planner { analysis: &analysis, view: &analysis.roots[0] };
        let states = planner.plan_root(Assumption::WhatTheRootShows, &Hits::new()).states;
        let targets = |state: &StatePlan| listed(state.replace.iter().map(|step| &step.to));
        assert_eq!(states.iter().map(targets).collect::<Vec<_>>(), ["registry.terraform.io/fork/ct", ""]);
    }
}
