//! Whether remote code works with a version of a provider, and which release is the first that does.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::PathBuf,
};

use elsa::sync::FrozenMap;

use super::{
    published::{Published, Unknown},
    remote_call::RemoteCall,
    remote_code::{RemoteCode, is_remote},
    search,
};
use crate::{
    model::{
        address::Address, constraint::Op, location::Location, module_release::ModuleRelease, version::Version,
        words::count,
    },
    plan::upgrades::{ModuleUpgrades, Versions},
    syntax::error::SyntaxError,
    tree::{Bound, Module, ModuleId, SourceFile, Tree},
};

/// Gives all the files of a module, override files last.
pub type Reader<'a> = &'a (dyn Fn(&Module) -> Result<Vec<SourceFile>, (Location, SyntaxError)> + Sync);

/// Gives the places in a module that new versions of its providers reject.
pub type FindBreaks<'a> = &'a (dyn Fn(&Tree, ModuleId, &ModuleUpgrades) -> Vec<Location> + Sync);

/// How code holds a provider back.
pub enum Obstacle {
    Cap {
        text: String,
        at: Location,
    },
    /// The places that the provider rejects. Never empty.
    Breaks(Vec<Location>),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cap { text, at } => write!(f, "caps it with `{text}` ({at})"),
            Self::Breaks(places) if places.len() == 1 => write!(f, "has code that it rejects ({})", places[0]),
            Self::Breaks(places) => {
                write!(f, "has code that it rejects ({} and {})", places[0], count(places.len() - 1, "other place"))
            }
        }
    }
}

pub struct Compatibility<'a> {
    pub published: &'a Published,
    find_breaks: FindBreaks<'a>,
    /// The places that break in each module, by its directory and its label.
    surveyed: FrozenMap<(PathBuf, String, Versions), Vec<Location>>,
}

fn excludes(bound: &Bound, version: &Version) -> bool {
    !bound.constraint.holds(version)
}

/// Whether a constraint wants something newer than `version`.
fn is_above(bound: &Bound, version: &Version) -> bool {
    bound.constraint.terms().iter().any(|term| match term.op {
        Op::AtLeast | Op::Exact | Op::Pessimistic => term.version > *version,
        Op::Above => term.version >= *version,
        Op::AtMost | Op::Below | Op::Not => false,
    })
}

impl<'a> Compatibility<'a> {
    pub fn new(published: &'a Published, find_breaks: FindBreaks<'a>) -> Self {
        Self { published, find_breaks, surveyed: FrozenMap::new() }
    }

    /// Code that is written for a later version than the target does not hold it back.
    pub fn obstacle(&self, code: &RemoteCode, versions: &Versions) -> Option<Obstacle> {
        let requirements = code.requirements();
        let bounds = requirements.providers.get(&versions.address)?;
        if bounds.iter().any(|bound| is_above(bound, &versions.to)) {
            return None;
        }
        if let Some(cap) = bounds.iter().find(|bound| excludes(bound, &versions.to)) {
            return Some(Obstacle::Cap { text: cap.text.clone(), at: cap.at.clone() });
        }
        let places = code.modules.iter().flat_map(|&id| self.breaks(code.tree, id, versions));
        let places: Vec<_> = places.cloned().collect();
        (!places.is_empty()).then_some(Obstacle::Breaks(places))
    }

    fn breaks(&self, tree: &Tree, id: ModuleId, versions: &Versions) -> &[Location] {
        let module = &tree[id];
        let key = (module.dir.clone(), module.path.to_string(), versions.clone());
        self.surveyed.get(&key).unwrap_or_else(|| self.surveyed.insert(key, self.survey(tree, id, versions)))
    }

    fn survey(&self, tree: &Tree, id: ModuleId, versions: &Versions) -> Vec<Location> {
        let module = &tree[id];
        let names = names_for(module, &versions.address);
        if names.is_empty() {
            return Vec::new();
        }
        let places = (self.find_breaks)(tree, id, &BTreeMap::from([(versions.clone(), names)]));
        let places = places.into_iter().filter(|at| is_remote(module, at));
        Vec::from_iter(places.collect::<BTreeSet<_>>())
    }

    /// The first release after `current` that holds back none of the `targets`, each of which goes with its call. One that
    /// recipes know to be unfit for use is taken only if no later one will do.
    pub fn first_fit_release<'r>(
        &self,
        targets: &[(&RemoteCall, &Versions)],
        current: &ModuleRelease,
        releases: &[&'r ModuleRelease],
    ) -> Result<&'r ModuleRelease, Unknown> {
        let later: Vec<_> = releases.iter().copied().filter(|release| *release != current).collect();
        let first = self.first_release(targets, &later)?;
        let lowest =
            targets.first().map(|(call, _)| self.published.recipes(call)).transpose()?.map_or(&[][..], |it| &it.lowest);
        let is_unfit =
            |it: &ModuleRelease| lowest.iter().any(|low| low.major() == it.version.major() && it.version < *low);
        let fit =
            later.iter().filter(|it| **it > first && it.version.major() == first.version.major() && !is_unfit(it));
        match self.first_release(targets, &Vec::from_iter(fit.copied().filter(|_| is_unfit(first)).take(1))) {
            Err(Unknown::Because { .. }) => Ok(first),
            other => other,
        }
    }

    fn first_release<'r>(
        &self,
        targets: &[(&RemoteCall, &Versions)],
        releases: &[&'r ModuleRelease],
    ) -> Result<&'r ModuleRelease, Unknown> {
        let passes = |release: &ModuleRelease| {
            for (call, versions) in targets {
                if self.published.release(call, release)?.is_none_or(|it| self.obstacle(&it.code, versions).is_some()) {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        let none = || Unknown::because("no later release of it works with that version", "ask its publisher for one");
        let first = search::first(releases, passes)?.ok_or_else(none)?;
        for (call, Versions { address, to, .. }) in targets {
            let requirements = self.published.release(call, first)?.ok_or_else(none)?.code.requirements();
            if let Some(floor) = requirements.bounds(address).iter().find(|bound| excludes(bound, to)) {
                let cause = format!(
                    "no later release of it works with that version, and {} needs `{}`",
                    first.version, floor.text
                );
                return Err(Unknown::because(cause, "name a later version of the provider with --to"));
            }
        }
        Ok(first)
    }
}

fn names_for(module: &Module, address: &Address) -> BTreeSet<String> {
    let requirements = module.requirements.iter();
    let named = requirements.filter(|(name, requirement)| requirement.address_today(name, module.engine) == *address);
    named.map(|(name, _)| name.to_string()).collect()
}
