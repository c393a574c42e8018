//! `provup lock`.

use std::collections::HashSet;

use super::{
    conclude::{Conclusion, Job, Status, conclude},
    gather::Estate,
    mode::Mode,
    turn::Turn,
};
use crate::{
    apply::files,
    model::{finding::Finding, location::Location, platform::Platform, rule::Rule},
    plan::{
        analysis::Analysis,
        check,
        versions::{lock, lock::Locks},
    },
};

pub fn run(estate: &Estate, turn: Option<Turn>, options: &lock::Options, mode: Mode) -> (Locks, Conclusion) {
    let analysis = estate.analyse();
    let mut locks = estate.complete(|| lock::plan(&analysis, options));
    let mut findings = std::mem::take(&mut locks.findings);
    match mode {
        Mode::Write => findings.extend(files::write(&mut locks.changes)),
        Mode::DryRun => {}
        Mode::Check => findings.extend(rewritten_by_init(estate, &analysis, options, &locks)),
    }
    findings.extend(turn.into_iter().flat_map(|turn| turn.findings));
    let would_write = mode == Mode::Check && !locks.changes.is_empty();
    let conclusion = conclude(estate, &analysis, Job::Lock, findings);
    let has_run = conclusion.status != Status::CouldNotRun;
    (locks, conclusion.declined(would_write && has_run))
}

/// The files that `lock` would leave as they are, and `init` on this machine would not.
fn rewritten_by_init(estate: &Estate, analysis: &Analysis, options: &lock::Options, locks: &Locks) -> Vec<Finding> {
    let changed: HashSet<_> = locks.changes.iter().map(|change| change.file.path()).collect();
    let unchanged = analysis.roots.iter().filter(|view| !changed.contains(&*view.root.lock_target()));
    let mut findings: Vec<_> = unchanged.flat_map(|view| check::unused_entries(analysis, view)).collect();
    let here = Platform::current();
    if options.platforms.contains(&here) {
        return findings;
    }
    let for_init = lock::Options { platforms: vec![here.clone()], ..options.clone() };
    for change in estate.complete(|| lock::plan(analysis, &for_init)).changes {
        if !changed.contains(change.file.path()) {
            let message = format!("`init` on this machine would rewrite this lock file, to add its hash for {here}");
            let help = format!("add {here} to the platforms, and run `provup lock`");
            findings.push(Finding::new(Rule::LockPlatforms, Location::whole(change.path), message, help));
        }
    }
    findings
}
