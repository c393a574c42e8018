//! The result of `provup state restore`.

use std::sync::Arc;

use serde::Serialize;

use super::{findings, state::title, text::Page};
use crate::model::{finding::Finding, words::count};

/// One state, and the backup that it is put back from.
#[derive(Clone, Serialize)]
pub struct Restoration {
    pub root: Arc<str>,
    pub workspace: String,
    pub backup: String,
}

pub struct Restored {
    pub pending: Vec<Restoration>,
    pub done: Vec<Restoration>,
    /// Whether a state differs from its copy without holding anything of the migration.
    pub has_unmigrated: bool,
}

pub fn proposal(page: &mut Page, pending: &[Restoration]) {
    for Restoration { root, workspace, backup } in pending {
        page.paragraph(&format!("{}: backup {backup}", title(root, Some(workspace))));
    }
}

impl Restored {
    pub fn json(&self) -> impl Serialize {
        serde_json::json!({ "restored": self.done })
    }

    pub fn text(&self, page: &mut Page, dry_run: bool, findings: &[Finding]) {
        findings::write(page, findings);
        page.gap();
        let is_idle = self.pending.is_empty() && findings.is_empty();
        page.paragraph(&if is_idle && self.has_unmigrated {
            "No state holds anything of the migration. What was written since the backup stays.".to_owned()
        } else if is_idle {
            "The states are already as the backup has them.".to_owned()
        } else if dry_run {
            format!("Would restore {}.", count(self.pending.len(), "state"))
        } else {
            format!(
                "Restored {}. The code was not touched: use version control for that.",
                count(self.done.len(), "state")
            )
        });
    }
}
