//! `provup lock`.

use super::{
    conclude::{Conclusion, Job, conclude},
    gather::Estate,
};
use crate::{
    apply::files,
    plan::versions::{lock, lock::Locks},
};

pub fn run(estate: &Estate, options: &lock::Options, dry_run: bool) -> (Locks, Conclusion) {
    let analysis = estate.analyse();
    let mut locks = estate.complete(|| lock::plan(&analysis, options));
    let mut findings = std::mem::take(&mut locks.findings);
    if !dry_run {
        findings.extend(files::write(&mut locks.changes));
    }
    (locks, conclude(estate, &analysis, Job::Lock, findings))
}
