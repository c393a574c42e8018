//! `module-interface`: what a call gives or reads, and the new release does not take or have.

use std::collections::BTreeSet;

use super::{
    compare::Changes,
    draft::{Draft, View},
    fit,
    fit::Fit,
    holder::Holder,
    nested::with_key_changed,
    outputs,
    renames::{Renames, most_alike},
    review::{Pair, Review},
    walk::{Walker, Wanted},
    wording::{NO_FIX, PASS_OVERRIDES, successor},
};
use crate::{
    meaning::release::{Failure, Run},
    model::{finding::Finding, location::Location, rule::Rule},
    syntax::eval::{Cause, Marks, ModuleCode, Type, Value},
    tree::Wiring,
};

/// The findings, and the names of the inputs and keys whose values no longer arrive.
#[derive(Default)]
pub struct Mismatches {
    pub findings: Vec<Finding>,
    pub lost_inputs: BTreeSet<String>,
    pub lost_keys: BTreeSet<String>,
}

struct Check<'c> {
    review: &'c Review<'c>,
    renames: &'c Renames<'c>,
    view: &'c View<'c>,
    top: &'c Holder,
    wiring: Option<&'c Wiring>,
    found: &'c mut Mismatches,
}

pub fn check(review: &Review, draft: &Draft) -> Mismatches {
    let (old, new) = (review.job.today().release, review.job.target().release);
    let (renames, mut found) = (Renames::new(old, new), Mismatches::default());
    draft.each_view(|call, view| {
        let Some(top) = Walker::new(&view, true, Wanted::All, new.code()).top() else { return };
        let wiring = draft.context.wirings.get(&view.opened.call.root).filter(|_| view.opened.call.name.is_none());
        let pairs: Vec<_> = review.pairs.iter().filter(|pair| pair.call == call).collect();
        let mut check = Check { review, renames: &renames, view: &view, top: &top, wiring, found: &mut found };
        check.names(&pairs);
        pairs.iter().for_each(|pair| check.values(pair));
        review.overridden.iter().filter(|pair| pair.call == call).for_each(|pair| check.values(pair));
        review.samples.iter().filter(|pair| pair.call == call).for_each(|pair| check.types_of_sample(pair));
    });
    found.findings.extend(outputs::gone(review, &renames));
    if review.explained.unfixed.is_empty() && !found.findings.iter().any(Finding::is_error) {
        found.findings.extend(review.pairs.iter().filter(|pair| pair.after.is_run).flat_map(|it| failures(review, it)));
    }
    found.findings.extend(outputs::unfit(review));
    found
}

/// Where today's release seems to fail too, it is the evaluation that is wrong.
fn failures(review: &Review, pair: &Pair) -> Vec<Finding> {
    let mut all = review.runs.failures(review.job.target().release, &pair.after.inputs);
    if !all.is_empty() && !review.runs.failures(review.job.today().release, &pair.before.inputs).is_empty() {
        all.clear();
    }
    let finding = |(failure, place)| {
        let (what, hint) = match failure {
            Failure::Precondition(message) => {
                (format!("has a `precondition` in `{place}` that the call does not meet"), message)
            }
            Failure::Expression(why) => (format!("fails in `{place}`: {why}"), None),
        };
        let at = review.job.calls[pair.call].at.clone();
        review.wording().finding(Rule::ModuleInterface, at, &what, hint.as_deref(), &Err(NO_FIX))
    };
    all.into_iter().map(finding).collect()
}

impl Check<'_> {
    /// Where the key at `path` is written, or the nearest one around it.
    fn place(&self, path: &[String]) -> Location {
        let written = |length: usize| {
            let (name, parents) = path[..length].split_last()?;
            let mut walker = Walker::new(self.view, true, Wanted::All, self.review.job.target().release.code());
            walker.descend(self.top, parents);
            walker.found.iter().find_map(|holder| holder.entry(self.view, name))
        };
        let entry = (1..=path.len()).rev().find_map(written);
        entry.map_or_else(|| self.view.opened.call.at.clone(), |entry| self.view.location(entry.at))
    }

    fn report(&mut self, path: &[String], what: String, hint: Option<String>) {
        let finding = self.review.wording().finding(
            Rule::ModuleInterface,
            self.place(path),
            &what,
            hint.as_deref(),
            &Err(NO_FIX),
        );
        self.found.findings.push(finding);
    }

    fn names(&mut self, pairs: &[&Pair]) {
        let (job, explained) = (self.review.job, &self.review.explained.inputs);
        let (old, new) = (job.today().release.code(), job.target().release.code());
        let mut given = self.top.names(self.view);
        if let Some(wiring) = self.wiring {
            given.extend(wiring.inputs.iter().map(|(name, _)| name.clone()));
            given.extend(
                pairs
                    .iter()
                    .flat_map(|it| it.before.inputs.values.keys().chain(it.after.inputs.values.keys()))
                    .cloned(),
            );
            // Terragrunt passes over the inputs that a module lacks.
            given.retain(|name| job.stages.iter().any(|stage| stage.release.code().has_variable(name)));
        }
        for name in given.iter().filter(|name| !new.has_variable(name) && !explained.contains(*name)) {
            self.found.lost_inputs.insert(name.clone());
            self.report(
                std::slice::from_ref(name),
                format!("has no input `{name}`"),
                self.renames.likely_input(name).map(successor),
            );
        }
        // What a unit's module requires today comes from somewhere, if not from its `inputs`.
        let is_given = |name: &str| {
            given.contains(name) || explained.contains(name) || (self.wiring.is_some() && old.requires(name))
        };
        for name in new.variable_names().filter(|name| new.requires(name) && !is_given(name)).collect::<Vec<_>>() {
            let is_in_doubt = self.wiring.is_some_and(|wiring| wiring.has_unknown_inputs);
            let doubt = if is_in_doubt { ", and not all the `inputs` of its unit are known" } else { "" };
            self.report(&[], format!("requires the input `{name}`{doubt}"), None);
        }
    }

    fn values(&mut self, pair: &Pair) {
        let Review { job, explained, .. } = self.review;
        let (old, new) = (job.today().release.code(), job.target().release.code());
        let (old_run, new_run) = (self.review.old_run(&pair.before.inputs), self.review.new_run(pair));
        let mut refused = explained.unfixed.clone();
        for (name, value) in pair.after.inputs.values.iter().filter_map(|(name, it)| Some((name, it.value()?))) {
            let path = std::slice::from_ref(name);
            let fails = |value: &Value| value.unknown().is_some_and(|blame| blame.cause == Cause::Invalid);
            let earlier = self.review.earlier.get(name).cloned().flatten().unwrap_or(name.clone());
            if fails(value)
                && pair.before.inputs.values.get(&earlier).and_then(|it| it.value()).is_some_and(|it| !fails(it))
            {
                self.report(path, format!("needs a change to `{name}` that the expression there does not allow"), None);
            }
            let is_ephemeral = |code: &ModuleCode, name| code.variable_flag(name, "ephemeral") == Some(true);
            if is_ephemeral(old, &earlier) && !is_ephemeral(new, name) && value.deep_marks().has(Marks::SENSITIVE) {
                self.report(path, format!("no longer takes an ephemeral value for `{name}`"), None);
            }
            let Some(kind) = new.variable_type(name).filter(|it| old.variable_type(&earlier).as_ref() != Some(it))
            else {
                continue;
            };
            let mut fit = Fit::default();
            fit.add(&kind, value, path);
            let is_explained = |path: &[String]| path.iter().any(|step| explained.unfixed.contains(step));
            refused.extend((!fit.refused.is_empty()).then(|| name.clone()));
            for (path, why) in fit.refused.into_iter().filter(|(path, _)| !is_explained(path)) {
                self.report(&path, format!("does not take `{}` as it is: {why}", path.join(".")), None);
            }
            for (path, free) in fit.dropped.into_iter().filter(|_| pair.after.is_run) {
                let key = &path[path.len() - 1];
                if !explained.nested_keys.contains(key) && self.has_mattered(pair, &old_run, key) {
                    self.found.lost_keys.insert(key.clone());
                    let hint = most_alike(key, free.iter().map(String::as_str)).map(successor);
                    self.report(&path, format!("has no key `{}`, and would drop it in silence", path.join(".")), hint);
                }
            }
            if let Some(path) = fit.unknown.first().filter(|_| pair.after.is_run) {
                self.unknown_keys(pair, &earlier, &kind, path);
            }
        }
        for refusal in new_run.refusals.difference(&old_run.refusals).filter(|_| pair.after.is_run) {
            let (name, is_own) = (&refusal.variable, refusal.calls.is_empty());
            if (is_own && !refused.contains(name)) || refused.is_empty() {
                let input = if is_own { format!("`{name}`") } else { format!("`{name}` of its `{}`", refusal.calls) };
                let by = if refusal.validation.is_some() { "a `validation`" } else { "a type or `nullable`" };
                let path = Vec::from_iter(is_own.then(|| name.clone()));
                let hint = refusal.validation.clone().filter(|message| !message.is_empty());
                self.report(&path, format!("has {by} that refuses the value of {input}"), hint);
            }
        }
    }

    /// For an object at `path` that the new `kind` of its input may cut down. `earlier` is the input's old name.
    fn unknown_keys(&mut self, pair: &Pair, earlier: &String, kind: &Type, path: &[String]) {
        let (name, Review { job, pairs, .. }) = (&path[0], self.review);
        let given = |pair: &Pair| pair.before.inputs.values.get(earlier)?.value().cloned();
        let seen: Vec<_> = pairs.iter().filter(|other| other.call == pair.call).filter_map(given).collect();
        // A fix that merges hides the keys, and adds no unknown one.
        let is_known = |value: &Value| {
            let mut fit = Fit::default();
            fit.add(kind, value, &[]);
            fit.unknown.is_empty()
        };
        let is_overridden = pair.is_overridden;
        // A root is not run without a variable that only its variable files set. Keys that are unknown even with the
        // defaults have their finding already.
        let is_settled = |value: &Value| match is_overridden {
            true => !seen.iter().all(is_known),
            false => value.unknown().is_some_and(|blame| blame.cause == Cause::Unset) && seen.iter().any(is_known),
        };
        if given(pair).is_some_and(|value| is_known(&value) || is_settled(&value)) {
            return;
        }
        let is_inside = |names: &[String]| names.len() > 1 && [name, earlier].contains(&&names[0]);
        let mut rows = job.stages.iter().flat_map(|stage| &stage.rows).filter(|row| row.rule == Rule::ModuleInterface);
        let has_rows = rows.any(|row| row.paths.iter().any(|it| is_inside(&it.names)));
        // An empty default stands in for a value from elsewhere. One with contents is likely to be the value.
        let has_default = is_overridden && seen.iter().any(|value| !value.elements().is_empty());
        let (rule, advice) = match has_rows {
            true if !has_default => (
                Rule::ModuleInterface,
                "some of its keys have changed. Pass the values with --var-file, so that they can be fixed",
            ),
            _ if !is_overridden => (Rule::ChangedDefault, "a key that the type lacks is dropped in silence"),
            _ if has_rows || self.renames.reads_fewer_keys(earlier, name) => (Rule::ChangedDefault, PASS_OVERRIDES),
            _ => return,
        };
        let when = if is_overridden { " if the root's defaults are overridden" } else { "" };
        let at = path.join(".");
        let what = format!("gives `{name}` another type, and the keys that `{at}` gets are not known{when}");
        let finding = self.review.wording().finding(rule, self.place(path), &what, Some(advice), &Err(NO_FIX));
        self.found.findings.push(finding);
    }

    /// A value of no known type has the one that today's release takes.
    fn types_of_sample(&mut self, pair: &Pair) {
        let Review { job, explained, .. } = self.review;
        for (name, input) in pair.after.inputs.values.iter().filter(|(name, _)| !explained.unfixed.contains(*name)) {
            let (Some(value), Some(kind)) = (input.value(), job.target().release.code().variable_type(name)) else {
                continue;
            };
            if let Some(why) = fit::other_family(&kind, value) {
                self.report(std::slice::from_ref(name), format!("does not take `{name}` as it is: {why}"), None);
            }
        }
    }

    /// Whether today's release makes anything of a key.
    fn has_mattered(&self, pair: &Pair, old_run: &Run, key: &str) -> bool {
        let (old, inputs) = (self.review.job.today().release, &pair.before.inputs);
        let traced = || with_key_changed(inputs, key, &|value| Some(value.clone().marked(Marks::TRACED)));
        self.found.lost_keys.contains(key)
            || Changes::are_there(old_run, &self.review.old_run(&with_key_changed(inputs, key, &|_| None)))
            || (old.mentions(key) && self.review.runs.of(old, &traced(), &BTreeSet::new()).hides_traced)
    }
}
