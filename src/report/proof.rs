//! The result of `provup bump --verify`.

use std::sync::Arc;

use serde::Serialize;

use super::{findings, text::Page, verify, verify::PlanRecord};
use crate::model::{finding::Finding, words::count};

#[derive(Serialize)]
pub struct RootProof {
    pub root: Arc<str>,
    pub passed: bool,
    pub put_back: bool,
    /// If not, it has no state, and at best was validated.
    pub planned: bool,
    /// Whether the bump changed a file that it runs.
    pub changed: bool,
}

#[derive(Default)]
pub struct Proof {
    pub roots: Vec<RootProof>,
    pub plans: Vec<PlanRecord>,
    /// The roots that the bump is about, and in which it changed nothing.
    pub not_verified: Vec<Arc<str>>,
    /// The fixes that were taken from the plans, and stay.
    pub fixes: Vec<Finding>,
    /// How many more were put back with their bump.
    pub fixes_put_back: usize,
    /// The findings that only a plan could judge, and that no longer count.
    pub settled: Vec<Finding>,
}

impl RootProof {
    pub fn outcome(&self) -> &'static str {
        match (self.passed, self.put_back) {
            (true, false) if self.planned => "verified",
            (true, false) => "only validated, for want of a state to plan",
            (true, true) => "put back with a root that failed",
            (false, true) => "failed, and put back",
            (false, false) if self.changed => "failed, and left bumped",
            (false, false) => "failed, with nothing left to change",
        }
    }
}

pub fn write(page: &mut Page, proof: &Proof) {
    for (all, heading) in [
        (&proof.fixes, format!("Fixed {}, taken from the plan:", count(proof.fixes.len(), "place"))),
        (&proof.settled, format!("The plan settles {}:", count(proof.settled.len(), "finding"))),
    ] {
        if !all.is_empty() && !page.is_quiet() {
            page.heading(&heading);
            page.list(&all.iter().filter_map(findings::one_line).collect::<Vec<_>>());
        }
    }
    verify::write(page, &proof.plans);
    let paths = |is_meant: fn(&RootProof) -> bool| -> Vec<_> {
        proof.roots.iter().filter(|root| is_meant(root)).map(|root| root.root.to_string()).collect()
    };
    let planned = paths(|root| root.passed && !root.put_back && root.planned);
    if !planned.is_empty() && !page.is_quiet() {
        page.heading(&format!("Verified {}.", count(planned.len(), "root")));
    }
    if proof.roots.is_empty() {
        page.heading("Nothing was verified.");
    }
    let validated = paths(|root| root.passed && !root.put_back && !root.planned);
    let unchanged: Vec<_> = proof.not_verified.iter().map(ToString::to_string).collect();
    for (roots, what) in
        [(validated, "Only validated, for want of a state to plan"), (unchanged, "Not changed, and so not verified")]
    {
        if !roots.is_empty() && !page.is_quiet() {
            page.heading(&format!("{what}: {}.", count(roots.len(), "root")));
            page.list(&roots);
        }
    }
    for (roots, what) in [
        (paths(|root| root.put_back), "Put back as it was, where --keep would leave the bump to look at"),
        (paths(|root| !root.passed && !root.put_back && root.changed), "Failed, and left bumped"),
        (paths(|root| !root.passed && !root.changed), "Failed, with nothing left to change"),
    ] {
        if !roots.is_empty() {
            page.heading(&format!("{what}:"));
            page.list(&roots);
        }
    }
    if proof.fixes_put_back > 0 {
        page.gap();
        page.paragraph(&format!(
            "The last plans were made with fixes from earlier ones in {}. Those were put back too.",
            count(proof.fixes_put_back, "place")
        ));
    }
}
