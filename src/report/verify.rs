//! The result of `provup verify`.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;

use super::{
    state::title,
    text::{BOLD, CYAN, GREEN, PLAIN, Page, RED, YELLOW},
};
use crate::{
    model::words::{count, listed},
    plan::state::explain::{Action, PlannedChange},
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Empty,
    /// It has changes, and `--allow` covers them.
    Allowed,
    Changes,
    Failed,
}

#[derive(Serialize)]
pub struct PlanRecord {
    pub root: Arc<str>,
    pub workspace: String,
    pub verdict: Verdict,
    pub changes: Vec<PlannedChange>,
}

/// `2 to replace, 1 to create`.
pub fn tally(changes: &[PlannedChange]) -> String {
    if changes.is_empty() {
        return "changes that the engine did not list".to_owned();
    }
    let describe = |same: &[PlannedChange]| match same[0].action {
        Action::Output => format!("{} to change", count(same.len(), "output")),
        action => format!("{} to {}", same.len(), action.as_str()),
    };
    listed(changes.chunk_by(|a, b| a.action == b.action).map(describe))
}

pub fn write(page: &mut Page, plans: &[PlanRecord]) {
    page.gap();
    for plan in plans {
        let (style, outcome) = match plan.verdict {
            Verdict::Empty | Verdict::Allowed if page.is_quiet() => continue,
            Verdict::Empty => (GREEN, "no changes".to_owned()),
            Verdict::Allowed => (GREEN, format!("{} (allowed)", tally(&plan.changes))),
            Verdict::Changes => (YELLOW, tally(&plan.changes)),
            Verdict::Failed => (RED, "the plan did not finish".to_owned()),
        };
        page.put(BOLD, &format!("{}: ", title(&plan.root, Some(&plan.workspace)))).line(style, &outcome);
        // Instances that share their reasons are shown together.
        let mut groups = BTreeMap::<_, Vec<&PlannedChange>>::new();
        for change in &plan.changes {
            groups
                .entry((change.action, change.reasons.iter().map(|reason| &reason.text).collect::<Vec<_>>()))
                .or_default()
                .push(change);
        }
        for group in groups.values() {
            let (action, reasons) = (group[0].action, &group[0].reasons);
            let limit = if reasons.is_empty() { page.limit(5) } else { usize::MAX };
            for change in group.iter().take(limit) {
                page.put(if reasons.is_empty() { PLAIN } else { RED }, &format!("  {} ", action.as_str()))
                    .line(PLAIN, &change.address);
            }
            if group.len() > limit {
                page.line(PLAIN, &format!("  and {} more (-v lists them)", group.len() - limit));
            }
            for reason in reasons {
                page.hanging(CYAN, "    why: ", &reason.text, 9);
                reason.remedy.iter().for_each(|remedy| page.hanging(CYAN, "    fix: ", remedy, 9));
            }
        }
    }
}
