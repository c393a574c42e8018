//! The result of `provup bump --verify`.

use std::{collections::HashSet, sync::Arc};

use serde::Serialize;

use super::{text::Page, verify, verify::PlanRecord};
use crate::{model::words::count, tree::RootId};

#[derive(Serialize)]
pub struct Judged {
    #[serde(skip)]
    pub id: RootId,
    pub root: Arc<str>,
    pub passed: bool,
    pub put_back: bool,
}

#[derive(Default)]
pub struct Proof {
    pub roots: Vec<Judged>,
    pub plans: Vec<PlanRecord>,
}

pub fn write(page: &mut Page, proof: &Proof) {
    verify::write(page, &proof.plans);
    let paths = |is_meant: fn(&Judged) -> bool| -> Vec<_> {
        proof.roots.iter().filter(|judged| is_meant(judged)).map(|judged| judged.root.to_string()).collect()
    };
    let proven = paths(|judged| judged.passed && !judged.put_back);
    if !proven.is_empty() && !page.is_quiet() {
        page.heading(&format!("Verified {}.", count(proven.len(), "root")));
        let planned: HashSet<_> = proof.plans.iter().map(|plan| &*plan.root).collect();
        let unplanned = proven.iter().filter(|root| !planned.contains(root.as_str())).count();
        if unplanned > 0 {
            page.paragraph(&format!("Only validated, for want of a state to plan: {}.", count(unplanned, "root")));
        }
    }
    for (roots, what) in [
        (paths(|judged| judged.put_back), "Put back as it was, where --keep would leave the bump to look at"),
        (paths(|judged| !judged.passed && !judged.put_back), "Failed, and left bumped"),
    ] {
        if !roots.is_empty() {
            page.heading(&format!("{what}:"));
            page.list(&roots);
        }
    }
}
