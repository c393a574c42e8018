//! The outputs in use that are gone or have another value, with all fixes made.

use std::collections::BTreeSet;

use super::{
    reads::WholeRead,
    renames::Renames,
    review::Review,
    wording::{NAMED, NO_FIX, successor},
};
use crate::model::{finding::Finding, rule::Rule, words::listed_briefly};

/// The number of a call, and an output by its name in today's release.
pub type Changed = BTreeSet<(usize, String)>;

pub fn gone(review: &Review, renames: &Renames) -> Vec<Finding> {
    let (job, mut findings) = (review.job, Vec::new());
    let was_there = |name: &str| job.stages.iter().any(|stage| stage.release.code().has_output(name));
    for read in review.reads.named.iter().filter(|read| !review.explained.outputs.contains(&read.output)) {
        let name = &read.output;
        if !job.target().release.code().has_output(name) && (was_there(name) || job.calls[read.call].name.is_some()) {
            let (what, hint) = (format!("has no output `{name}`"), renames.likely_output(name).map(successor));
            let at = read.at.clone();
            findings.push(review.wording().finding(Rule::ModuleInterface, at, &what, hint.as_deref(), &Err(NO_FIX)));
        }
    }
    findings
}

pub fn changed(review: &Review, changed: &Changed) -> Vec<Finding> {
    let (explained, mut findings) = (review.explained, Vec::new());
    for (call, name) in changed {
        let is_news = |now: &&String| !explained.outputs.contains(*now) && !explained.new_outputs.contains(*now);
        let now = review.outputs.0.get(name).filter(is_news);
        for read in review.reads.named.iter().filter(|read| read.call == *call && Some(&read.output) == now) {
            let what = format!("gives the output `{}` another value", read.output);
            findings.push(review.wording().finding(Rule::ChangedDefault, read.at.clone(), &what, None, &Err(NO_FIX)));
        }
    }
    findings.extend(review.reads.whole.iter().filter_map(|read| of_whole(review, read, changed)));
    findings
}

fn of_whole(review: &Review, read: &WholeRead, changed: &Changed) -> Option<Finding> {
    let [old, new] = [review.job.today(), review.job.target()].map(|stage| stage.release.code());
    let unnamed = || old.output_names().filter(|_| !read.is_named);
    let is_taken = |name: &str| read.takes.as_ref().is_none_or(|taken| taken.contains(name));
    let has_changed = |name: &&str| new.has_output(name) && changed.contains(&(read.call, name.to_string()));
    let kinds: [(_, Vec<_>); 3] = [
        ("drops", unnamed().filter(|name| !new.has_output(name)).collect()),
        ("changes", unnamed().filter(has_changed).collect()),
        ("adds", new.output_names().filter(|name| !old.has_output(name) && is_taken(name)).collect()),
    ];
    let clause = |(verb, names): &(&str, Vec<&str>)| {
        let quoted: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
        (!quoted.is_empty()).then(|| format!("{verb} {}", listed_briefly(&quoted, NAMED)))
    };
    let clauses: Vec<_> = kinds.iter().filter_map(clause).collect();
    let what = format!("changes its outputs, which are all used here: it {}", clauses.join("; it "));
    let advice = Some("which of them are read beyond this place is not known");
    (!clauses.is_empty())
        .then(|| review.wording().finding(Rule::ChangedDefault, read.at.clone(), &what, advice, &Err(NO_FIX)))
}
