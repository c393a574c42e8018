//! `--provider NAME|SOURCE`.

use std::{collections::HashSet, str::FromStr};

use crate::{
    model::{
        address::{Address, AddressError, Name, Source},
        engine::Engine,
    },
    plan::analysis::Analysis,
    tree::{ModuleId, Requirement},
};

#[derive(Clone, Debug)]
pub enum Pattern {
    /// A local name or a type.
    Name(Name),
    Source(Source),
}

impl FromStr for Pattern {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if text.contains('/') { text.parse().map(Self::Source) } else { Name::folded(text).map(Self::Name) }
    }
}

/// With no pattern, everything matches.
#[derive(Clone, Debug, Default)]
pub struct ProviderFilter(pub Vec<Pattern>);

impl ProviderFilter {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, name: &Name, address: &Address, engine: Engine) -> bool {
        self.is_empty()
            || self.0.iter().any(|pattern| match pattern {
                Pattern::Name(wanted) => wanted == name || *wanted == address.kind,
                Pattern::Source(source) => source.on(engine) == *address,
            })
    }

    /// The names of a module that match by what they mean today, or by what they will once upgraded.
    pub fn in_module<'a>(
        &self,
        analysis: &'a Analysis,
        id: ModuleId,
    ) -> impl Iterator<Item = (&'a Name, &'a Requirement)> {
        let facts = analysis.inputs.of(id);
        facts.tree[id].requirements.iter().filter(move |(name, requirement)| {
            let upgraded = analysis.resolution.choice(id, name).map(|choice| choice.address.clone());
            upgraded
                .into_iter()
                .chain([requirement.address_today(name, facts.engine)])
                .any(|address| self.matches(name, &address, facts.engine))
        })
    }

    /// The modules that use a matching provider, or lead to one that does.
    pub fn leading_to_matches(&self, analysis: &Analysis) -> HashSet<ModuleId> {
        let tree = analysis.tree;
        let mut leading = HashSet::new();
        for &id in tree.callers_first.iter().rev() {
            let mut callees = tree[id].callees();
            if self.is_empty()
                || self.in_module(analysis, id).next().is_some()
                || callees.any(|id| leading.contains(&id))
            {
                leading.insert(id);
            }
        }
        leading
    }
}
