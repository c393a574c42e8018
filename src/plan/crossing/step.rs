//! Takes calls from one release to the next on their way: the rows of recipes, the renames that the code proves, and then
//! the old defaults.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::{
    compare::{Changes, Runs},
    defaults::{Defaults, OldDefault},
    draft::Draft,
    input_rows::{Hit, InputRow},
    job::Stage,
    notes::Notes,
    output_rows,
    reads::Reads,
    renames::Renames,
    review,
    review::{Explained, Outputs},
    walk::{Walker, Wanted},
    wording::{Outcome, Wording},
};
use crate::{
    meaning::release::{Case, Sketch},
    model::{
        edit::{Edit, Safety, Span},
        finding::Finding,
        rule::Rule,
    },
    plan::edit::patch::Obstacle,
    syntax::{
        hcl::blocks::Item,
        recipe::{Destination, Only, Row, Verb},
    },
};

/// One old default may bring another into reach, as a switch does its settings.
const DEFAULT_ROUNDS: usize = 3;

/// What the steps so far have done.
#[derive(Default)]
pub struct Way {
    pub outputs: Outputs,
    pub explained: Explained,
    /// As `Review::earlier`.
    pub earlier: BTreeMap<String, Option<String>>,
    pub findings: Vec<Finding>,
}

/// From one release to the next on the way.
pub struct Step<'s> {
    pub old: &'s Stage<'s>,
    pub new: &'s Stage<'s>,
    pub wording: Wording<'s>,
    /// Any of them may prove one.
    pub renames: &'s [Renames<'s>],
    pub runs: &'s Runs<'s>,
    pub allowed: Option<Safety>,
    pub way: &'s mut Way,
}

fn is_for_inputs(row: &&Row) -> bool {
    row.resource.is_none() && row.only != Some(Only::Read)
}

/// The paths that a row writes to.
fn written_paths(row: &Row, path: &[String]) -> Vec<Vec<String>> {
    let beside =
        |to: &&Destination| path[..path.len() - 1].iter().chain(&to.blocks).chain([&to.name]).cloned().collect();
    row.destinations().iter().filter(|to| !to.name.is_empty()).map(beside).chain([path.to_vec()]).collect()
}

impl Step<'_> {
    pub fn take(&mut self, draft: &mut Draft) {
        let (new, code) = (self.new, self.new.release.code());
        let (before, outputs) = (draft.cases(self.old.release), self.way.outputs.now());
        self.change_subdir(draft);
        let outputs = self.follow_outputs(draft, outputs);
        let rows: Vec<_> = new.rows.iter().filter(is_for_inputs).collect();
        let (own, passed): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.major() == new.version.major());
        for major in passed.chunk_by(|a: &&Row, b| a.major() == b.major()) {
            let mut notes = Notes::new(draft, code);
            major.iter().for_each(|row| self.apply(draft, &mut notes, row));
        }
        let mut notes = Notes::new(draft, code);
        let (breaking, defaults): (Vec<&Row>, Vec<_>) =
            own.into_iter().partition(|row| row.rule != Rule::ChangedDefault);
        breaking.iter().for_each(|row| self.apply(draft, &mut notes, row));
        let earlier = self.rename_inputs(draft, &mut notes, &rows);
        defaults.iter().for_each(|row| self.apply(draft, &mut notes, row));
        self.write_old_defaults(draft, &mut notes, &before, &earlier, &outputs);

        let first_name = |name: &Option<String>| self.way.earlier.get(name.as_ref()?).unwrap_or(name).clone();
        let chained: Vec<_> = earlier.iter().map(|(now, before)| (now.clone(), first_name(before))).collect();
        self.way.earlier.extend(chained);
    }

    /// For a submodule that has moved.
    fn change_subdir(&mut self, draft: &mut Draft) {
        let (old, new, job) = (self.old.subdir.to_string(), self.new.subdir.to_string(), self.wording.job);
        let Some(row) = self.new.rows.iter().find(|row| old != new && matches!(row.verb, Some(Verb::Retype(_)))) else {
            return;
        };
        let mut edits = Ok(Vec::new());
        for opened in draft.calls.iter() {
            let written = |&number: &usize| {
                let (open, name) = (&draft.editor[number], opened.call.name.as_ref());
                let is_it = |item: &&Item| {
                    name.map_or(item.name == "terraform", |name| item.name == "module" && item.labels == [&**name])
                };
                let source = open
                    .blocks()?
                    .items
                    .iter()
                    .filter(is_it)
                    .find_map(|it| it.bodies.first()?.get("source"))?
                    .node
                    .value;
                let start = source.start + memchr::memmem::find(&open.text[source], format!("//{old}").as_bytes())? + 2;
                Some((number, Edit::replace(Span::new(start, start + old.len()), new.clone())))
            };
            let edit = opened
                .code
                .iter()
                .rev()
                .chain(&opened.unit_files)
                .find_map(written)
                .filter(|_| !self.old.subdir.is_top());
            edits = edits.and_then(|mut all: Vec<_>| {
                all.push(edit.ok_or(Obstacle::from("its `source` does not write that directory out"))?);
                Ok(all)
            });
        }
        let outcome =
            edits.and_then(|edits| if Some(row.safety) <= self.allowed { draft.apply(edits) } else { Ok(()) });
        let what = format!("has `{}` in the place of `{}`", self.new.subdir.in_recipes(), self.old.subdir.in_recipes());
        let outcome = outcome.map(|()| row.safety);
        self.way
            .findings
            .extend(job.calls.iter().map(|call| self.wording.of_row(row, call.at.clone(), &what, &outcome)));
    }

    /// Returns the new name of each of `read`.
    fn follow_outputs(&mut self, draft: &mut Draft, read: BTreeSet<String>) -> Outputs {
        let new = self.new;
        let row_for = |name: &String| {
            let is_about_it =
                |row: &&Row| row.only == Some(Only::Read) && row.paths.iter().any(|it| it.names == [&**name]);
            let proven = || {
                let code = Some(new.release.code()).filter(|code| !code.has_output(name))?;
                let to = self.renames.iter().filter_map(|it| it.proven_output(name)).find(|to| code.has_output(to))?;
                Some(Row::proven(
                    Rule::ModuleInterface,
                    new.version.clone(),
                    vec![name.clone()],
                    Verb::Rename(Destination::in_same_block(to)),
                ))
            };
            new.rows.iter().find(is_about_it).cloned().or_else(proven)
        };
        let rows: BTreeMap<_, _> = read.iter().filter_map(|name| Some((name.clone(), row_for(name)?))).collect();
        let mut outputs = Outputs(read.into_iter().map(|name| (name.clone(), name)).collect());
        let (mut edits, mut hits) = (Vec::new(), Vec::new());
        for read in if rows.is_empty() { Vec::new() } else { Reads::find(self.wording.job, draft).named } {
            let call = &draft.calls[read.call].call;
            let Some(row) = rows.get(&read.output).filter(|row| !draft.context.is_silenced(call, row.rule, &read.at))
            else {
                continue;
            };
            let (outcome, own) = read.follow(draft, row);
            edits.extend(own.into_iter().filter(|_| outcome.as_ref().is_ok_and(|it| Some(*it) <= self.allowed)));
            hits.push((read.output, read.at, row, outcome, call.name.is_none()));
        }
        let applied = draft.apply(edits);
        for (name, at, row, outcome, is_of_unit) in hits {
            let (outcome, new_name): (Outcome, _) =
                (outcome.and_then(|it| applied.clone().map(|()| it)), output_rows::new_name(row));
            let what = match (new.release.code().has_output(&name), new_name) {
                (false, Some(to)) => format!("renames the output `{name}` to `{to}`"),
                (false, None) => format!("has no output `{name}`"),
                (true, _) => format!("gives the output `{name}` another value"),
            };
            if is_of_unit && outcome.as_ref().is_ok_and(|it| Some(*it) <= self.allowed) {
                self.way.findings.push(self.wording.apply_first(at.clone()));
            }
            self.way.findings.push(self.wording.of_row(row, at, &what, &outcome));
            let is_from_recipe = !row.types.is_empty();
            self.way.explained.new_outputs.extend(new_name.filter(|_| is_from_recipe).map(String::from));
            match new_name.filter(|_| outcome.is_ok_and(|it| Some(it) <= self.allowed)) {
                Some(to) => drop(outputs.0.insert(name, to.to_owned())),
                None => drop(self.way.explained.outputs.insert(name)),
            }
        }
        self.way.outputs.0.values_mut().for_each(|now| *now = outputs.0.get(now).unwrap_or(now).clone());
        outputs
    }

    fn input_row<'r>(&'r self, row: &'r Row, path: &'r [String]) -> InputRow<'r> {
        InputRow { row, path, target: self.new.release.code(), allowed: self.allowed, fills_null: false }
    }

    fn report(&mut self, row: &Row, path: &[String], what: &str, hits: Vec<Hit>) {
        let (explained, name) = (&mut self.way.explained, &path[path.len() - 1]);
        for Hit { at, outcome } in hits {
            let is_made = outcome.as_ref().is_ok_and(|safety| Some(*safety) <= self.allowed);
            if !is_made || !(row.keeps_name("") || row.keeps_name(name)) {
                if path.len() == 1 { &mut explained.inputs } else { &mut explained.nested_keys }.insert(name.clone());
            }
            explained.unfixed.extend((!is_made && row.rule == Rule::ModuleInterface).then(|| name.clone()));
            self.way.findings.push(self.wording.of_row(row, at, what, &outcome));
        }
    }

    /// A default that the call never reaches is not written.
    fn apply(&mut self, draft: &mut Draft, notes: &mut Notes, row: &Row) {
        for path in row.paths.iter().map(|path| &path.names) {
            let is_default = row.is_about_missing && row.rule == Rule::ChangedDefault;
            let before = (is_default && row.major() == self.new.version.major()).then(|| draft.clone());
            let hits = self.input_row(row, path).apply(draft, notes);
            if let Some(before) = before.filter(|before| before.editor.rounds() < draft.editor.rounds())
                && !self.is_reached(&before, draft, &written_paths(row, path))
            {
                *draft = before;
                continue;
            }
            let (name, is_gone) = (path.join("."), path.len() == 1 && !self.new.release.code().has_variable(&path[0]));
            let what = match &row.verb {
                Some(Verb::Rename(to)) => format!("renames `{name}` to `{to}`"),
                Some(Verb::Fold(into)) => format!("has no `{name}`: each element of `{into}` takes its keys"),
                Some(Verb::Was(old @ (Json::Bool(_) | Json::Number(_)))) if is_default => {
                    format!("changes the default of `{name}`, which was {old}")
                }
                _ if is_default => format!("changes what it means to leave out `{name}`"),
                _ if row.is_about_missing => format!("needs `{name}`"),
                _ if is_gone => format!("has no input `{name}`"),
                _ => format!("changes `{name}`"),
            };
            self.report(row, path, &what, hits);
        }
    }

    fn is_reached(&self, before: &Draft, after: &Draft, paths: &[Vec<String>]) -> bool {
        let (release, outputs) = (self.new.release, self.way.outputs.now());
        let pairs = review::pairs(&before.cases(release), after.cases(release));
        pairs.iter().filter(|pair| pair.after.is_run).any(|pair| {
            let [without, with] = [&pair.before, &pair.after].map(|case| self.runs.of(release, &case.inputs, &outputs));
            with.refusals.iter().any(|it| paths.iter().any(|path| path[0] == it.variable))
                || Changes::are_there(&without, &with)
                || self.runs.is_hidden(release, &pair.after, paths, &outputs)
        })
    }

    /// Makes the renames that the code proves. Returns the old name of each input that has another.
    fn rename_inputs(
        &mut self,
        draft: &mut Draft,
        notes: &mut Notes,
        rows: &[&Row],
    ) -> BTreeMap<String, Option<String>> {
        let (old, new) = (self.old.release.code(), self.new.release.code());
        let (mut earlier, mut in_rows) = (BTreeMap::new(), BTreeSet::new());
        for (row, path) in rows.iter().flat_map(|row| row.paths.iter().map(move |path| (row, &path.names))) {
            in_rows.extend(path.first().filter(|_| path.len() == 1 && !row.has_condition()));
            if let (Some(Verb::Rename(to)), [name]) = (&row.verb, &path[..])
                && to.is_in_same_block()
            {
                earlier.entry(name.clone()).or_insert(None);
                earlier.insert(to.name.clone(), Some(name.clone()));
            }
        }
        let mut given = BTreeSet::new();
        draft.each_view(|_, view| {
            given.extend(Walker::new(&view, true, Wanted::All, new).top().iter().flat_map(|it| it.names(&view)))
        });
        for name in old.variable_names().filter(|name| !new.has_variable(name) && !in_rows.contains(&name.to_string()))
        {
            let mut proven = self.renames.iter().filter_map(|it| it.proven_input(name));
            let Some(to) = proven.find(|to| new.has_variable(to) && !old.has_variable(to)) else { continue };
            earlier.insert(to.to_owned(), Some(name.to_owned()));
            if given.contains(name) {
                let rename = Verb::Rename(Destination::in_same_block(to));
                self.apply(
                    draft,
                    notes,
                    &Row::proven(Rule::ModuleInterface, self.new.version.clone(), vec![name.to_owned()], rename),
                );
            }
        }
        earlier
    }

    /// How far the calls are from what they made `before`, and the known values that differ.
    fn distance(&self, draft: &Draft, before: &[Vec<Case>], outputs: &Outputs) -> ([usize; 3], Vec<Json>) {
        let (mut total, mut lost) = ([0; 3], Vec::new());
        for pair in review::pairs(before, draft.cases(self.new.release)).iter().filter(|pair| pair.before.is_run) {
            let old = self.runs.of(self.old.release, &pair.before.inputs, &outputs.old());
            let new = self.runs.of(self.new.release, &pair.after.inputs, &outputs.now());
            let changes = Changes::between(&old, &new, &|it| self.new.release.state_blocks.destination(it), &outputs.0);
            let differences = || changes.values.iter().map(|it| &it.2).chain(changes.outputs.iter().map(|it| &it.1));
            let failures = new.refusals.len() + differences().filter(|it| matches!(it.new, Sketch::Failed(_))).count();
            let [instances, values] = changes.weight();
            total = [total[0] + failures, total[1] + instances, total[2] + values];
            lost.extend(
                differences()
                    .filter_map(|it| if let Sketch::Scalar(json, _) = &it.old { Some(json.clone()) } else { None }),
            );
        }
        (total, lost)
    }

    /// Each is kept if it brings the new release closer to the old one, or reaches what cannot be compared.
    fn write_old_defaults(
        &mut self,
        draft: &mut Draft,
        notes: &mut Notes,
        before: &[Vec<Case>],
        earlier: &BTreeMap<String, Option<String>>,
        outputs: &Outputs,
    ) {
        let release = self.new.release;
        let mut open =
            Defaults { old: self.old.release, new: release, earlier }.find(draft.cases(release).iter().flatten());
        if open.is_empty() {
            return;
        }
        let (mut distance, mut lost) = self.distance(draft, before, outputs);
        for round in 0..DEFAULT_ROUNDS {
            let at_start = distance;
            open.retain(|default| {
                let OldDefault { path, old, new, is_declared, fills_null } = default;
                let may_explain = match old {
                    Json::Bool(_) if distance[1] > 0 => true,
                    Json::Array(_) | Json::Object(_) => distance != [0; 3],
                    _ => lost.iter().any(|it| Sketch::are_alike(it, old)),
                };
                let is_blank = new.as_ref().is_some_and(|new| Sketch::are_alike(old, new));
                if !(may_explain || (*is_declared && (distance != [0; 3] || (round == 0 && !is_blank)))) {
                    return true;
                }
                let rule = if new.is_some() { Rule::ChangedDefault } else { Rule::ModuleInterface };
                let row = Row::proven(rule, self.new.version.clone(), path.clone(), Verb::Was(old.clone()));
                let (mut tried, mut tried_notes) = (draft.clone(), notes.clone());
                let hits = InputRow { fills_null: *fills_null, ..self.input_row(&row, path) }
                    .apply(&mut tried, &mut tried_notes);
                if tried.editor.rounds() == draft.editor.rounds() {
                    return false;
                }
                let (now, still_lost) = self.distance(&tried, before, outputs);
                let is_unseen = || {
                    let cases = tried.cases(release);
                    cases.iter().flatten().any(|case| {
                        case.is_run && self.runs.is_hidden(release, case, std::slice::from_ref(path), &outputs.now())
                    })
                };
                let is_needed = *is_declared && new.is_none() && now[0] <= distance[0];
                if !(now < distance || is_needed || (now == distance && *is_declared && !is_blank && is_unseen())) {
                    return true;
                }
                (*draft, *notes, distance, lost) = (tried, tried_notes, now, still_lost);
                self.report(&row, path, &default.what(), hits);
                false
            });
            if distance == at_start {
                break;
            }
        }
    }
}
