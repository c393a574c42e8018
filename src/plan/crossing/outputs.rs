//! The outputs in use that are gone or have another value, with all fixes made.

use super::{
    reads::{Read, WholeRead},
    renames::Renames,
    review::Review,
    wording::{NAMED, NO_FIX, successor},
};
use crate::{
    model::{finding::Finding, rule::Rule, words::listed_briefly},
    syntax::eval::{Marks, ModuleCode, Type, Value},
};

/// A part of an output that has another value.
pub struct Changed {
    pub call: usize,
    /// In today's release.
    pub name: String,
    pub path: Vec<String>,
}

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

/// The reads that the engine would refuse, though their output is still there.
pub fn unfit(review: &Review) -> Vec<Finding> {
    let [old_code, new_code] = [review.job.today(), review.job.target()].map(|stage| stage.release.code());
    let mut findings = Vec::new();
    for pair in review.pairs.iter().filter(|pair| pair.before.is_run) {
        let (old, new) = (review.old_run(&pair.before.inputs), review.new_run(pair));
        for (name, now) in review.outputs.0.iter().filter(|(_, now)| is_unexplained(review, now)) {
            let (Some(before), Some(after)) = (old.output_values.get(name), new.output_values.get(now)) else {
                continue;
            };
            let is_ephemeral = |code: &ModuleCode, name| code.output_flag(name, "ephemeral") == Some(true);
            for read in review.reads.named.iter().filter(|read| read.call == pair.call && read.output == *now) {
                let found = match is_ephemeral(new_code, now) && !is_ephemeral(old_code, name) {
                    true => Some((Rule::ModuleInterface, format!("makes the output `{now}` ephemeral"))),
                    false => mismatch(read, before, after),
                };
                let finding = |(rule, what): (_, String)| {
                    review.wording().finding(rule, read.at.clone(), &what, None, &Err(NO_FIX))
                };
                findings.extend(found.map(finding));
            }
        }
    }
    findings
}

/// It completes "the module …".
fn mismatch(read: &Read, before: &Value, after: &Value) -> Option<(Rule, String)> {
    let (mut before, mut after, mut name) = (before.clone(), after.clone(), read.output.clone());
    for key in &read.path {
        before = before.attribute(key).ok()??;
        after = match after.attribute(key) {
            Ok(Some(inner)) => inner,
            _ => return Some((Rule::ModuleInterface, format!("has no `{key}` in the output `{name}`"))),
        };
        name = format!("{name}.{key}");
    }
    let is_set = |value: &Value| matches!(value.kind(), Type::Set(_));
    let is_sensitive = |value: &Value| value.deep_marks().has(Marks::SENSITIVE);
    if read.is_indexed && is_set(&after) && !is_set(&before) {
        Some((Rule::ModuleInterface, format!("makes the output `{name}` a set, which has no index")))
    } else if is_sensitive(&after) && !is_sensitive(&before) {
        let rule = if read.mention.as_ref().is_ok_and(|it| it.refuses_sensitive) {
            Rule::ModuleInterface
        } else {
            Rule::ChangedDefault
        };
        Some((rule, format!("makes the output `{name}` sensitive")))
    } else {
        None
    }
}

/// Whether no row has spoken of the output that has this name now.
fn is_unexplained(review: &Review, now: &String) -> bool {
    !review.explained.outputs.contains(now) && !review.explained.new_outputs.contains(now)
}

/// Without the places that have a finding among the `earlier` ones.
pub fn changed(review: &Review, changed: &[Changed], earlier: &[Finding]) -> Vec<Finding> {
    let is_changed = |read: &&Read| {
        let is_read = |it: &Changed| it.path.iter().zip(&read.path).all(|(a, b)| a == b);
        let is_it = |it: &&Changed| it.call == read.call && review.outputs.0.get(&it.name) == Some(&read.output);
        changed.iter().filter(is_it).any(is_read) && earlier.iter().all(|it| it.at.as_ref() != Some(&read.at))
    };
    let finding = |read: &Read| {
        let what = format!("gives the output `{}` another value", read.output);
        review.wording().finding(Rule::ChangedDefault, read.at.clone(), &what, None, &Err(NO_FIX))
    };
    let named =
        review.reads.named.iter().filter(|read| is_unexplained(review, &read.output)).filter(is_changed).map(finding);
    named.chain(review.reads.whole.iter().filter_map(|read| of_whole(review, read, changed))).collect()
}

fn of_whole(review: &Review, read: &WholeRead, changed: &[Changed]) -> Option<Finding> {
    let [old, new] = [review.job.today(), review.job.target()].map(|stage| stage.release.code());
    let unnamed = || old.output_names().filter(|_| !read.is_named);
    let is_taken = |name: &str| read.takes.as_ref().is_none_or(|taken| taken.contains(name));
    let has_changed =
        |name: &&str| new.has_output(name) && changed.iter().any(|it| it.call == read.call && it.name == *name);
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
