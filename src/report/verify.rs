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

impl PlanRecord {
    pub fn outcome(&self) -> String {
        let pending = match self.changes.iter().filter(|change| change.pending).count() {
            0 => String::new(),
            all if all == self.changes.len() => ", already pending".to_owned(),
            some => format!(", {some} of them already pending"),
        };
        match self.verdict {
            Verdict::Empty => "no changes".to_owned(),
            Verdict::Allowed => format!("{}{pending} (allowed)", tally(&self.changes)),
            Verdict::Changes => format!("{}{pending}", tally(&self.changes)),
            Verdict::Failed => "the plan did not finish".to_owned(),
        }
    }

    /// What sets one of its changes apart from those that fail the run as the bump's.
    pub fn remark(&self, change: &PlannedChange) -> &'static str {
        match (change.pending, change.allowed && self.verdict != Verdict::Allowed) {
            (true, true) => " (pending, allowed)",
            (true, false) => " (pending)",
            (false, true) => " (allowed)",
            (false, false) => "",
        }
    }
}

pub fn write(page: &mut Page, plans: &[PlanRecord]) {
    page.gap();
    for plan in plans {
        let style = match plan.verdict {
            Verdict::Empty | Verdict::Allowed if page.is_quiet() => continue,
            Verdict::Empty | Verdict::Allowed => GREEN,
            Verdict::Changes => YELLOW,
            Verdict::Failed => RED,
        };
        page.put(BOLD, &format!("{}: ", title(&plan.root, Some(&plan.workspace)))).line(style, &plan.outcome());
        // Instances that share their reasons are shown together.
        let mut groups = BTreeMap::<_, Vec<&PlannedChange>>::new();
        for change in &plan.changes {
            let reasons: Vec<_> = change.reasons.iter().map(|reason| &reason.text).collect();
            groups.entry((change.action, plan.remark(change), reasons)).or_default().push(change);
        }
        for group in groups.values() {
            let (action, reasons) = (group[0].action, &group[0].reasons);
            let destroys = matches!(action, Action::Replace | Action::Delete);
            let limit = if destroys { usize::MAX } else { page.limit(5) };
            for change in group.iter().take(limit) {
                page.put(if destroys { RED } else { PLAIN }, &format!("  {} ", action.as_str()))
                    .line(PLAIN, &format!("{}{}", change.address, plan.remark(change)));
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
