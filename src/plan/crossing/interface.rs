//! `module-interface`: what a call gives or reads, and the new release does not take or have.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    compare::Changes,
    draft::{Draft, View},
    holder::{Holder, present},
    nested::{inner_type, with_key_changed, without_optional},
    outputs,
    renames::{Renames, most_alike},
    review::{Pair, Review},
    walk::{Walker, Wanted},
    wording::{NO_FIX, successor},
};
use crate::{
    meaning::release::Run,
    model::{finding::Finding, location::Location, rule::Rule},
    syntax::{
        eval::{Budget, Cause, Fault, Marks, Type, Value},
        recipe::EACH,
    },
    tree::Wiring,
};

/// What a type makes of the parts of a value, by their paths.
#[derive(Default)]
struct Fit {
    /// With what the type needs there.
    refused: BTreeMap<Vec<String>, String>,
    /// With the keys that the object could have.
    dropped: BTreeMap<Vec<String>, Vec<String>>,
    /// Objects whose keys are not known.
    unknown: BTreeSet<Vec<String>>,
}

fn family(kind: &Type) -> Option<&'static str> {
    Some(match without_optional(kind) {
        Type::String | Type::Number | Type::Bool => "a single value",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "a list",
        Type::Map(_) | Type::Object(_) => "a map or an object",
        Type::Any | Type::Optional(_) => return None,
    })
}

impl Fit {
    fn add(&mut self, kind: &Type, value: &Value, path: &[String]) {
        let (kind, at) = (without_optional(kind), |key: &str| [path, &[key.to_owned()]].concat());
        for value in &present(std::slice::from_ref(value)) {
            match (family(kind), family(&value.kind()), kind) {
                (None, ..) => {}
                (Some(wanted), Some(given), _) if wanted != given => {
                    self.refused.insert(path.to_vec(), format!("it needs {wanted}, and is given {given}"));
                }
                (.., Type::Object(attributes)) => {
                    let Ok(entries) = value.entries() else {
                        self.unknown.extend(value.as_attribute().is_none().then(|| path.to_vec()));
                        continue;
                    };
                    let free: Vec<_> = attributes.keys().filter(|it| !entries.contains_key(*it)).cloned().collect();
                    for key in free.iter().filter(|key| !matches!(attributes[*key], Type::Optional(_))) {
                        self.refused.insert(at(key), "it is required".to_owned());
                    }
                    for (key, inner) in entries {
                        match attributes.get(key) {
                            Some(kind) => self.add(kind, inner, &at(key)),
                            None if inner.is_null() => {}
                            None => drop(self.dropped.insert(at(key), free.clone())),
                        }
                    }
                }
                _ => match inner_type(kind, EACH) {
                    Some(inner) => value.elements().iter().for_each(|element| self.add(inner, element, &at(EACH))),
                    None if matches!(kind.convert(value, &Budget::default()), Err(Fault::Here(Cause::Invalid, _))) => {
                        let wanted = match kind {
                            Type::Number => "a number",
                            Type::Bool => "true or false",
                            _ => "another type",
                        };
                        self.refused.insert(path.to_vec(), format!("it needs {wanted}"));
                    }
                    None => {}
                },
            }
        }
    }
}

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
    });
    found.findings.extend(outputs::gone(review, &renames));
    found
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
                let what =
                    format!("gives `{name}` another type, and the keys that `{}` gets are not known", path.join("."));
                let advice = Some("a key that the type lacks is dropped in silence");
                let mut finding =
                    self.review.wording().finding(Rule::ChangedDefault, self.place(path), &what, advice, &Err(NO_FIX));
                finding.rule = Rule::NotChecked;
                self.found.findings.push(finding);
            }
        }
        for refusal in new_run.refusals.difference(&old_run.refusals).filter(|_| pair.after.is_run) {
            let (name, is_own) = (&refusal.variable, refusal.calls.is_empty());
            if (is_own && !refused.contains(name)) || refused.is_empty() {
                let input = if is_own { format!("`{name}`") } else { format!("`{name}` of its `{}`", refusal.calls) };
                let by = if refusal.validation.is_some() { "a `validation`" } else { "a type" };
                let path = Vec::from_iter(is_own.then(|| name.clone()));
                let hint = refusal.validation.clone().filter(|message| !message.is_empty());
                self.report(&path, format!("has {by} that refuses the value of {input}"), hint);
            }
        }
    }

    /// Whether today's release makes anything of a key.
    fn has_mattered(&self, pair: &Pair, old_run: &Run, key: &str) -> bool {
        let (old, inputs) = (self.review.job.today().release, &pair.before.inputs);
        let traced = || with_key_changed(inputs, key, &|value| Some(value.clone().marked(Marks::TRACED)));
        self.found.lost_keys.contains(key)
            || Changes::are_there(old_run, &self.review.old_run(&with_key_changed(inputs, key, &|_| None)))
            || (old.mentions(key) && Run::of(old, &traced(), [].into_iter()).hides_traced)
    }
}
