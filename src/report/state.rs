//! The results of `provup state plan` and `provup state apply`.

use std::sync::Arc;

use serde::Serialize;

use super::{
    json::StateRecord,
    text::{BOLD, DIM, PLAIN, Page},
};
use crate::{model::words::count, plan::state::replace::StatePlan, tree::Tree};

pub fn title(root: &str, workspace: Option<&str>) -> String {
    format!("Root {root}, {}", workspace.map_or("every workspace".to_owned(), |name| format!("workspace {name}")))
}

pub fn plan(page: &mut Page, tree: &Tree, states: &[StatePlan]) {
    for state in states.iter().filter(|state| !state.replace.is_empty()) {
        page.gap();
        page.line(BOLD, &title(&tree[state.root].path, state.workspace.as_deref()));
        if let Some(unread) = &state.unread {
            let kind = unread.backend().unwrap_or("encrypted");
            page.hanging(
                DIM,
                "  ",
                &format!("The {kind} state was not read, so these come from the code; --pull reads it."),
                2,
            );
        }
        for step in &state.replace {
            page.line(PLAIN, &format!("  {}", step.from));
            page.put(PLAIN, &format!("    -> {}", step.to)).line(
                DIM,
                &step.resources.map(|number| format!(" ({})", count(number, "resource"))).unwrap_or_default(),
            );
        }
    }
}

/// The last line of `state plan`. `can_apply` is false for a state that was given by itself.
pub fn verdict(page: &mut Page, states: &[StatePlan], can_apply: bool) {
    let pending = states.iter().filter(|state| !state.replace.is_empty()).count();
    let next = if pending > 0 && can_apply { " `provup state apply` makes them." } else { "" };
    page.gap();
    page.paragraph(&format!("Replacements are needed in {pending} of {}.{next}", count(states.len(), "state")));
}

/// One state that was migrated and confirmed.
#[derive(Serialize)]
pub struct Done {
    pub root: Arc<str>,
    pub workspace: String,
    pub backup: Option<String>,
}

/// How a migration ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    NotNeeded,
    /// Every root that may need something has an error.
    Blocked,
    DryRun,
    Declined,
    Ran,
}

pub struct Migration {
    pub states: Vec<StatePlan>,
    pub done: Vec<Done>,
    pub ending: Ending,
}

impl Migration {
    pub fn text(&self, page: &mut Page) {
        let pending = count(self.states.iter().filter(|state| !state.replace.is_empty()).count(), "state");
        page.paragraph(&match self.ending {
            Ending::NotNeeded => format!("No replacement is needed in {}.", count(self.states.len(), "state")),
            Ending::Blocked | Ending::Declined => "No state was changed.".to_owned(),
            Ending::DryRun => format!("Would migrate {pending}."),
            Ending::Ran => format!(
                "Migrated and confirmed {} of {pending}. The backups are in each root's .provup/backups, and `provup state restore` puts them back.",
                self.done.len()
            ),
        });
    }
}

pub fn json(tree: &Tree, states: &[StatePlan], migrated: &[Done]) -> impl Serialize {
    let states: Vec<_> = states.iter().map(|state| StateRecord::new(tree, state, true)).collect();
    serde_json::json!({"states": states, "migrated": migrated})
}
