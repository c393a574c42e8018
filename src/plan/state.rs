//! The `state replace-provider` steps that bring a state in line with the code.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    advice,
    advice::Hits,
    analysis::{Analysis, RootView, current, is_from_before_0_13},
    resolve::Meaning,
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
    syntax::state::{State, Stored, Summary},
    tree::ModuleId,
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

#[derive(Clone, Debug)]
pub struct StatePlan {
    pub root: ModuleId,
    /// `None` stands for every workspace of a backend that was not asked.
    pub workspace: Option<String>,
    pub path: Option<Arc<str>>,
    /// Why the replacements come from the code alone.
    pub unread: Option<Unread>,
    pub replace: Vec<Replacement>,
}

/// Plans the states of one root. With `assume_legacy`, an unread state is taken to hold legacy
/// addresses even where a lock file shows that a later engine has run.
pub fn plan_root(
    analysis: &Analysis,
    view: &RootView,
    assume_legacy: bool,
    hits: &Hits,
    findings: &mut Vec<Finding>,
) -> Vec<StatePlan> {
    let planner = Planner { analysis, view };
    if let Some(kind) = view.root.remote_backend() {
        let replace = planner.guess(assume_legacy || view.root.lock.is_none());
        return vec![StatePlan {
            root: view.id,
            workspace: None,
            path: None,
            unread: Some(Unread::Remote(kind.to_owned())),
            replace,
        }];
    }
    let plans = view.root.states.iter().filter_map(|file| {
        let (unread, replace) = match file.state.as_ref()? {
            State::Encrypted => (Some(Unread::Encrypted), planner.guess(true)),
            State::Plain(summary) => {
                (None, planner.replacements(summary, &Location::new(&file.path, Region::START), hits, findings))
            }
        };
        Some(StatePlan {
            root: view.id,
            workspace: Some(file.workspace.clone()),
            path: Some(file.path.clone()),
            unread,
            replace,
        })
    });
    plans.collect()
}

pub struct Planner<'p, 'a> {
    pub analysis: &'p Analysis<'a>,
    pub view: &'p RootView<'a>,
}

enum Verdict {
    Keep,
    Replace(Address),
    /// The code uses the name and has no source for it yet, which is reported there.
    Wait,
    Unresolved,
    Unclear(Vec<Address>),
}

impl Planner<'_, '_> {
    pub fn replacements(
        &self,
        summary: &Summary,
        at: &Location,
        hits: &Hits,
        findings: &mut Vec<Finding>,
    ) -> Vec<Replacement> {
        let facts = self.analysis.facts;
        let mut replace = BTreeMap::<Address, Replacement>::new();
        for (stored, &count) in &summary.providers {
            let from = match self.addressable(stored, at) {
                Ok(address) => address,
                Err(finding) => {
                    findings.push(finding);
                    continue;
                }
            };
            match self.judge(&from) {
                Verdict::Keep | Verdict::Wait => {}
                Verdict::Replace(to) => {
                    let entry = replace.entry(from.clone()).or_insert(Replacement { from, to, resources: None });
                    *entry.resources.get_or_insert(0) += count;
                }
                Verdict::Unresolved => findings.push(advice::unresolved_finding(self.analysis, &from.kind, at, hits)),
                Verdict::Unclear(others) => {
                    let (old, others) = (facts.short(&from), listed(others.iter().map(|other| facts.short(other))));
                    let message =
                        format!("the state uses {old}, while the code that was read requires {others} instead");
                    let help = format!("if they are one provider, add --move {old}=NEW; they may also be unrelated");
                    findings.push(Finding::new(Rule::StateMismatch, at.clone(), message, help));
                }
            }
        }
        replace.into_values().collect()
    }

    /// The address by which `replace-provider` can match what is stored.
    fn addressable(&self, stored: &Stored, at: &Location) -> Result<Address, Finding> {
        let engine = self.analysis.facts.engine();
        let (message, help) = match stored {
            Stored::Full(address) if address.is_legacy() && address.host != engine.host() => {
                let other = if address.host == Host::Tofu { Engine::Tofu } else { Engine::Terraform };
                (
                    format!("{other} began to migrate this state, and {engine} cannot load its address {address}"),
                    format!("finish with `--engine {other}` first, then switch"),
                )
            }
            Stored::Full(address) => return Ok(address.clone()),
            Stored::Bare(text) => match text.parse::<Name>() {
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
        Err(Finding::new(Rule::UnmovableState, at.clone(), message, help))
    }

    fn of_type(&self, kind: &Name) -> Vec<Address> {
        self.view.needs.keys().filter(|address| address.kind == *kind).cloned().collect()
    }

    fn judge(&self, stored: &Address) -> Verdict {
        if stored.is_legacy() {
            return self.judge_legacy(&stored.kind);
        }
        let (facts, engine) = (self.analysis.facts, self.analysis.facts.engine());
        let address = stored.rehosted(engine);
        let moved = facts.after_move(address.clone());
        if moved.rehosted(engine) != address {
            return Verdict::Replace(moved);
        }
        let others = self.of_type(&address.kind);
        if others.is_empty() || others.iter().any(|other| other.rehosted(engine) == address) {
            return Verdict::Keep;
        }
        let is_outgrown = address.is_hashicorp() || facts.catalogue().new_home(&address).is_some();
        match &others[..] {
            [only] if is_outgrown && self.is_settled() => Verdict::Replace(only.clone()),
            _ => Verdict::Unclear(others),
        }
    }

    /// Whether every module was read, and every name in them has a source.
    fn is_settled(&self) -> bool {
        let (tree, view) = (self.analysis.facts.tree, self.view);
        let resolved = |&id: &ModuleId| {
            tree[id].requirements.keys().all(|name| self.analysis.resolution.meaning(id, name) != &Meaning::Blocked)
        };
        tree.is_complete(view.id, &view.closure) && view.closure.iter().all(resolved)
    }

    /// 0.12 knew a provider by its local name where it was configured.
    fn judge_legacy(&self, name: &Name) -> Verdict {
        let (facts, resolution, view) = (self.analysis.facts, &self.analysis.resolution, self.view);
        let users = view.closure.iter().filter(|&&id| facts.tree[id].requirements.contains_key(name));
        // A child's name for a provider of another type was handed to it, and is not in the state.
        let meanings: Vec<_> = users.clone().map(|&id| resolution.meaning(id, name)).collect();
        // Until the code has a source for the name in writing, a later run could choose another.
        let is_broken = |&id: &ModuleId| facts.tree[id].is_broken;
        if view.module.is_broken || (view.closure.iter().any(is_broken) && users.clone().all(is_broken)) {
            return Verdict::Wait;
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
                return Verdict::Replace(choice.address.clone());
            }
            Some(_) => return Verdict::Wait,
            None => {}
        }
        let from_code = || {
            resolution
                .choice(view.id, name)
                .map(|choice| choice.address.clone())
                .or_else(|| <[Address; 1]>::try_from(self.of_type(name)).ok().map(|[only]| only))
        };
        let recorded = || resolution.recorded(view.id, name);
        let by_default = || resolution.defaults.choose(name, &Vec::new, &|| false).map(|choice| choice.address);
        match facts.policy.map.get(name).cloned().or_else(from_code).or_else(recorded).or_else(by_default) {
            Some(address) => Verdict::Replace(facts.after_move(address)),
            None => Verdict::Unresolved,
        }
    }

    /// The replacements for a state that was not read. One that matches nothing does no harm.
    fn guess(&self, may_be_legacy: bool) -> Vec<Replacement> {
        let (facts, view) = (self.analysis.facts, self.view);
        let is_old = is_from_before_0_13(facts.tree, view.id);
        let mut suspects = BTreeSet::new();
        for (address, need) in &view.needs {
            for &(id, name, requirement) in &need.users {
                if (may_be_legacy || is_old) && (address.kind == *name || id == view.id && !requirement.is_explicit) {
                    suspects.insert(Address::legacy(name, facts.engine()));
                }
                // What the code means today may be in the state, if such a provider exists.
                let today = current(facts.tree, name, requirement);
                let exists = || {
                    facts.catalogue().new_home(&today).is_some()
                        || facts.catalogue().providers(name).any(|row| row.address == today)
                };
                if !is_old && today != *address && (requirement.is_explicit || exists()) {
                    suspects.insert(today);
                }
            }
        }
        let moved = facts.policy.moves.iter().filter(|(_, new)| view.needs.contains_key(new)).map(|(old, _)| old);
        let locked = view.root.lock_file().into_iter().flat_map(|lock| lock.providers.keys());
        suspects.extend(moved.chain(locked).cloned());
        let replacement = |from: Address| match self.judge(&from) {
            Verdict::Replace(to) => Some(Replacement { from, to, resources: None }),
            _ => None,
        };
        suspects.into_iter().filter_map(replacement).collect()
    }
}
