//! `provup bump`.

use std::collections::BTreeSet;

use super::{
    conclude::{Conclusion, Job, conclude},
    error::{Error, Result},
    gather::Estate,
    load::Reach,
};
use crate::{
    apply::files,
    plan::versions::{bump, bump::Bump},
    tree::Around,
};

/// Roots elsewhere in the repository may call the same children and have to keep working, so they are read too.
pub const REACH: Reach = Reach::with(Around::AllCallers);

pub fn run(estate: &Estate, options: &bump::Options, dry_run: bool) -> Result<(Bump, Conclusion)> {
    let analysis = estate.analyse();
    let mut bump = estate.complete(|| bump::plan(&analysis, options));
    let providers: BTreeSet<_> =
        bump.steps.iter().map(|step| step.address.source(estate.tree[step.root].engine).to_string()).collect();
    if providers.is_empty() && !options.filter.is_empty() && bump.findings.is_empty() {
        return Err(Error::UnusedProvider);
    }
    if providers.len() > 1 && options.to.is_some() {
        return Err(Error::SeveralProviders(providers));
    }
    // An old answer from the cache is no ground for writing.
    if estate.failed_lookups().next().is_some() {
        bump = Bump::default();
    }
    let mut findings = std::mem::take(&mut bump.findings);
    if !dry_run {
        findings.extend(files::write(&mut bump.changes));
    }
    Ok((bump, conclude(estate, &analysis, Job::Bump, findings)))
}
