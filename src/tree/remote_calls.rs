//! The user's own calls by which each remote module is reached. A finding inside such a module is shown there.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use super::{id::ModuleId, module::Module};
use crate::model::{finding::Finding, location::Location, remedy::Remedy};

/// By the shown path of the remote module: each call, with the module that makes it, sorted.
#[derive(Default)]
pub struct RemoteCalls(HashMap<Arc<str>, BTreeSet<(ModuleId, Location)>>);

impl RemoteCalls {
    pub(super) fn of(modules: &[Module], callers_first: &[ModuleId]) -> Self {
        let mut entries = Self::default();
        for &id in callers_first {
            let caller = &modules[id.0];
            let inherited = match &caller.unit {
                Some(unit) => unit.remote_at.clone().map(|at| BTreeSet::from([(id, at)])),
                None => entries.0.get(&caller.path).cloned(),
            };
            if let Some(source) = inherited.as_ref().filter(|_| caller.unit.is_some()) {
                entries.0.entry(caller.path.clone()).or_default().extend(source.iter().cloned());
            }
            for call in caller.all_calls() {
                for callee in call.callees().map(|callee| &modules[callee.0]).filter(|callee| callee.origin.is_remote())
                {
                    let known = entries.0.entry(callee.path.clone()).or_default();
                    match &inherited {
                        Some(calls) => known.extend(calls.iter().cloned()),
                        None => known.extend([(id, call.at.clone())]),
                    }
                }
            }
        }
        entries
    }

    fn leading_to(&self, finding: &Finding) -> Option<&BTreeSet<(ModuleId, Location)>> {
        let inside = finding.at.as_ref().filter(|_| !self.0.is_empty())?;
        let module = inside.path.rsplit_once('/').map_or("", |(module, _)| module);
        self.0.get(module).or(self.0.get(&*inside.path))
    }

    /// Whether its place is in a remote module.
    pub fn is_inside(&self, finding: &Finding) -> bool {
        self.leading_to(finding).is_some()
    }

    /// The finding as it is, or one for each call that leads to its place. With `within`, only for the calls that
    /// those modules make.
    pub fn relocate(&self, finding: Finding, within: Option<&[ModuleId]>) -> Vec<Finding> {
        let (Some(inside), Some(entries)) = (&finding.at, self.leading_to(&finding)) else { return vec![finding] };
        let made_by =
            |&id: &ModuleId| entries.range((id, Location::whole(""))..).take_while(move |(caller, _)| *caller == id);
        let calls: Vec<_> = match within {
            Some(modules) => modules.iter().flat_map(made_by).collect(),
            None => entries.iter().collect(),
        };
        let place = inside.to_string();
        let message = if finding.message.contains(&place) {
            finding.message.clone()
        } else {
            format!("{} (in {place})", finding.message)
        };
        let at_call = |(_, at): &(ModuleId, Location)| Finding {
            at: Some(at.clone()),
            message: message.clone(),
            fix: None,
            // Remote code cannot be edited, so only a remedy that changes the lock file still applies.
            remedy: finding.remedy.filter(|remedy| matches!(remedy, Remedy::Bump | Remedy::BumpMajor)),
            ..finding.clone()
        };
        if calls.is_empty() { vec![finding] } else { calls.into_iter().map(at_call).collect() }
    }
}
