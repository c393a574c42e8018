//! The text of `provup state plan` and `provup state apply`.

use super::text::{BOLD, DIM, PLAIN, Page};
use crate::{
    model::words::count,
    plan::state::{StatePlan, Unread},
    tree::Tree,
};

pub fn title(root: &str, workspace: Option<&str>) -> String {
    format!("Root {root}, {}", workspace.map_or("every workspace".to_owned(), |name| format!("workspace {name}")))
}

/// Returns how many states need something.
pub fn plan(page: &mut Page, tree: &Tree, states: &[StatePlan]) -> usize {
    let pending: Vec<_> = states.iter().filter(|state| !state.replace.is_empty()).collect();
    for state in &pending {
        page.gap();
        page.line(BOLD, &title(&tree[state.root].path, state.workspace.as_deref()));
        if let Some(unread) = &state.unread {
            let kind = if let Unread::Remote(kind) = unread { kind } else { "encrypted" };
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
    pending.len()
}
