//! `bump --format markdown`: the body of a pull request. It quotes no code and no value.

use std::fmt::Write;

use super::{bump, markdown, proof::Proof, rollout, rollout::Rollout, verify::PlanRecord};
use crate::{
    model::{
        edit::Safety,
        finding::Finding,
        words::{count, listed},
    },
    plan::{calls::step::CallStep, versions::bump::Bump},
    tree::{RootId, Tree},
};

pub struct PullRequest<'a> {
    pub tree: &'a Tree,
    pub bump: &'a Bump,
    pub calls: &'a [CallStep],
    /// The roots outside PATH that run a changed file.
    pub outside: &'a [RootId],
    pub proof: Option<&'a Proof>,
    pub findings: &'a [Finding],
    pub rollout: &'a Rollout,
}

fn section(out: &mut String, title: &str, header: &[&str], rows: &[Vec<String>]) {
    if !rows.is_empty() {
        let _ = writeln!(out, "\n#### {title}");
        markdown::table(out, header, rows);
    }
}

impl PullRequest<'_> {
    /// What matters most comes first, since a long body is cut short.
    pub fn markdown(&self, dry_run: bool) -> String {
        let mut out = format!("### provup bump\n\n{}\n", self.summary(dry_run));
        let versions = [bump::provider_rows(self.tree, self.bump), bump::call_rows(self.calls)].concat();
        section(&mut out, "Versions", &["Provider or module", "From", "To", "Where", "Note"], &versions);
        let kept = rollout::kept_by_locks(self.tree, self.bump).into_iter();
        let kept: Vec<_> =
            kept.map(|((source, version), roots)| vec![source, version.to_string(), listed(roots)]).collect();
        section(&mut out, "Roots that a lock file keeps", &["Provider", "Stays at", "Where"], &kept);
        if !kept.is_empty() {
            let _ = writeln!(out, "\n{}", rollout::WHILE_STAGED);
        }
        let reached: Vec<_> =
            bump::reached(self.tree, self.bump, self.outside).into_iter().map(|it| vec![it]).collect();
        section(&mut out, "Other roots that run changed code", &["Root"], &reached);
        section(&mut out, "Left to do", &markdown::FINDING_HEADER, &markdown::finding_rows(self.findings));
        if !self.rollout.groups.is_empty() {
            out.push_str("\n#### Roots that have to move together\n");
            self.rollout.markdown(&mut out);
        }
        if let Some(proof) = self.proof {
            section(&mut out, "Proof", &["Root", "Result", "Plans"], &proof_rows(proof));
            let changes: Vec<_> = proof.plans.iter().flat_map(change_rows).collect();
            section(&mut out, "Planned changes", &["Root", "Workspace", "Change", "Why"], &changes);
        }
        section(&mut out, "Fixes", &["Where", "What changed", "Fix"], &self.fix_rows());
        out
    }

    fn summary(&self, dry_run: bool) -> String {
        let files = count(self.bump.changes.len(), "file");
        let changed = if dry_run { format!("This would change {files}.") } else { format!("This changes {files}.") };
        let proven = self.proof.map_or("No plan was run.".to_owned(), |proof| {
            let verified = proof.roots.iter().filter(|root| root.passed && root.planned && !root.put_back).count();
            format!("A plan verified {verified} of {}.", count(proof.roots.len(), "root"))
        });
        format!("{changed} {proven}")
    }

    fn fix_rows(&self) -> Vec<Vec<String>> {
        let row = |finding: &Finding, source: &str| {
            let safety = if finding.safety == Some(Safety::Unsafe) { "unsafe" } else { "safe" };
            let place = finding.at.as_ref().map(ToString::to_string).unwrap_or_default();
            vec![place, finding.message.clone(), format!("{safety}{source}")]
        };
        let from_plans = self.proof.iter().flat_map(|proof| &proof.fixes).map(|it| row(it, ", taken from the plan"));
        from_plans.chain(self.bump.fixed.iter().flatten().map(|it| row(it, ""))).collect()
    }
}

fn proof_rows(proof: &Proof) -> Vec<Vec<String>> {
    let mut plans = std::collections::HashMap::<_, Vec<_>>::new();
    for plan in &proof.plans {
        plans.entry(&plan.root).or_default().push(format!("{}: {}", plan.workspace, plan.outcome()));
    }
    let judged = proof.roots.iter().map(|root| {
        vec![
            root.root.to_string(),
            root.outcome().to_owned(),
            plans.get(&root.root).map_or(String::new(), |it| it.join("; ")),
        ]
    });
    let unchanged = |root: &std::sync::Arc<str>| {
        vec![root.to_string(), "not changed, and so not verified".to_owned(), String::new()]
    };
    judged.chain(proof.not_verified.iter().map(unchanged)).collect()
}

fn change_rows(plan: &PlanRecord) -> impl Iterator<Item = Vec<String>> {
    plan.changes.iter().map(|change| {
        let what = format!("{} {}{}", change.action.as_str(), change.address, plan.remark(change));
        let reasons: Vec<_> = change.reasons.iter().map(|reason| reason.text.as_str()).collect();
        vec![plan.root.to_string(), plan.workspace.clone(), what, reasons.join("; ")]
    })
}
