//! `changed-default`: what the new release makes otherwise, with all fixes made. One cause is one finding.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use serde_json::Value as Json;

use super::{
    compare::Changes,
    interface::Mismatches,
    job::Context,
    nested::with_key_changed,
    outputs,
    outputs::Changed,
    resources,
    resources::{Dropped, Fate, Moves},
    review::{Pair, Review, is_likely_overridden},
    wording::{NAMED, NO_FIX, PASS_OVERRIDES},
};
use crate::{
    meaning::{
        release::{Address, Difference, Flow, Release, Run, Sketch, StateBlocks, Strictness, Trace},
        to_json,
    },
    model::{finding::Finding, rule::Rule, words::listed_briefly},
    syntax::recipe::{ResourceFix, Row},
};

/// Providers replace nearly every resource whose argument of such a name changes.
const IDENTIFYING: [&str; 4] = ["name", "name_prefix", "bucket", "triggers_replace"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The number of a recipe's row.
    Row(usize),
    NewInput(String),
    Default(String),
    /// The module's own code for this block.
    Code(String),
    Failure,
    /// An argument that was left out is now false or 0, or the other way round. That is what most providers take it for.
    Zero,
    /// A list has another order, or a known value has become unknown.
    Doubt,
    /// Only other values than the root's defaults reach it.
    Overrides,
}

#[derive(Default)]
struct Effects {
    /// What is named between the same two phrases. Each such sentence completes "the module …".
    all: BTreeMap<(String, String), BTreeSet<String>>,
    may_replace: bool,
}

struct Finder<'f> {
    review: &'f Review<'f>,
    context: Context<'f>,
    rows: Vec<&'f Row>,
    flows: [Flow<'f>; 2],
    /// Those of the new release.
    places: OnceCell<Vec<(String, Rc<Trace>)>>,
    /// By the number of a call.
    effects: BTreeMap<(usize, Cause), Effects>,
}

pub fn find(
    review: &Review,
    context: Context,
    moves: &Moves,
    dropped: &[Dropped],
    mismatches: &Mismatches,
) -> Vec<Finding> {
    let (job, mut findings) = (review.job, Vec::new());
    let rows = job.stages.iter().flat_map(|stage| &stage.rows);
    let rows = rows.filter(|row| row.resource.is_some() && row.rule == Rule::ChangedDefault).collect();
    let flows = [job.today(), job.target()].map(|stage| Flow::new(stage.release));
    let mut finder = Finder { review, context, rows, flows, places: OnceCell::new(), effects: BTreeMap::new() };
    let is_unfit = mismatches.findings.iter().any(Finding::is_error) || !review.explained.unfixed.is_empty();
    let mut changed_outputs = Vec::new();
    let real = review.pairs.iter().filter(|pair| pair.before.is_run).map(|pair| (pair, false));
    let likely = review.overridden.iter().filter(|pair| is_likely_overridden(job, context, pair));
    let made_up = review.samples.iter().chain(likely).chain(review.overridden_samples);
    let mut reported = HashSet::new();
    for (pair, is_sample) in real.chain(made_up.map(|pair| (pair, true))) {
        let own = || dropped.iter().filter(|it| std::ptr::eq(it.pair, pair));
        let fixed: HashMap<_, _> = own()
            .filter_map(|it| if let Fate::Moved(to) = &it.fate { Some((&it.address, to)) } else { None })
            .collect();
        let moved =
            |it: &Address| fixed.get(it).map_or_else(|| moves.follow(pair, it).unwrap_or_default(), |to| (*to).clone());
        let successor = |it: &Dropped| match &it.fate {
            Fate::Open(block) => block.clone(),
            Fate::Imported(to, _) => Some(to.block()),
            _ => None,
        };
        let successors: HashSet<_> = own().filter_map(successor).collect();

        // What follows from a value that is lost has its finding already.
        let mut rest = pair.before.inputs.clone();
        rest.values
            .retain(|name, _| !mismatches.lost_inputs.contains(name) && !review.explained.unfixed.contains(name));
        for key in mismatches.lost_keys.iter().chain(&review.explained.unfixed) {
            rest = with_key_changed(&rest, key, &|_| None);
        }
        let (old, lesser, new) = (review.old_run(&pair.before.inputs), review.old_run(&rest), review.new_run(pair));
        let [changes, even_so] = [&old, &lesser].map(|old| Changes::between(old, &new, &moved, &review.outputs.0));
        let places: HashSet<_> = even_so.values.iter().map(|(_, address, it)| (address, &it.path)).collect();
        for (from, to, difference) in changes.values.iter().filter(|(_, to, it)| places.contains(&(to, &it.path))) {
            let is_new = reported.insert((pair.call, to.block(), difference.path.clone()));
            if !((is_unfit || is_sample) && matches!(difference.new, Sketch::Failed(_))) && (is_new || !is_sample) {
                finder.add_value(pair, from, to, difference);
            }
        }
        if pair.is_overridden {
            for it in resources::of_sample(review, moves, pair, dropped) {
                finder.note(pair, Cause::Overrides, ["destroys", &it.address.block(), ""]);
            }
            continue;
        }
        let changed = changes.outputs.iter().filter(|(name, _)| even_so.outputs.iter().any(|it| it.0 == *name));
        let changed = changed.filter(|(_, it)| !is_sample || !matches!(it.new, Sketch::Failed(_)));
        changed_outputs.extend(changed.map(|(name, it)| Changed {
            call: pair.call,
            name: name.to_string(),
            path: it.path.clone(),
        }));
        if is_sample {
            continue;
        }
        finder.add_unseen(pair, &old, &new);
        if !is_unfit {
            finder.add_doubts(pair, &changes);
        }
        let still_added: HashSet<_> = even_so.added.iter().map(|(address, _)| address).collect();
        for (address, _) in
            changes.added.iter().filter(|it| still_added.contains(&it.0) && !successors.contains(&it.0.block()))
        {
            finder.add_instance(pair, address);
        }
        if old.is_cut_short || new.is_cut_short {
            let (at, what) =
                (job.calls[pair.call].at.clone(), "was compared only in part, since its code is past a limit");
            findings.push(Finding {
                rule: Rule::NotChecked,
                ..review.wording().finding(Rule::ChangedDefault, at, what, None, &Err(NO_FIX))
            });
        }
    }
    findings.extend(outputs::changed(review, &changed_outputs, &mismatches.findings));
    findings.extend(finder.effects.iter().map(|((call, cause), effects)| finder.finding(*call, cause, effects)));
    findings
}

/// A value that a release writes in its own code.
fn shown(release: &Release, value: &Sketch) -> Option<String> {
    let Sketch::Scalar(json, Some(place)) = value else { return None };
    Some(json.to_string()).filter(|text| release.has(place) && text.len() <= 40)
}

impl Finder<'_> {
    fn note(&mut self, pair: &Pair, cause: Cause, [before, name, after]: [&str; 3]) -> &mut Effects {
        let effects = self.effects.entry((pair.call, cause)).or_default();
        effects.all.entry((before.to_owned(), after.to_owned())).or_default().insert(format!("`{name}`"));
        effects
    }

    /// `None` if a recipe says that it is no change. `path` is `None` for a new instance.
    fn cause(&self, pair: &Pair, blocks: [&Address; 2], path: Option<&[String]>) -> Option<Cause> {
        let is_about_it = |row: &&Row| {
            row.resource
                .iter()
                .flat_map(|it| &it.addresses)
                .any(|it| blocks.iter().any(|address| address.block() == *it))
                && (row.paths.is_empty()
                    || row.paths.iter().any(|it| path.is_some_and(|path| path.starts_with(&it.names))))
        };
        if let Some(number) = self.rows.iter().position(is_about_it) {
            let is_same = self.rows[number].resource.iter().any(|it| matches!(it.fix, Some(ResourceFix::Same)));
            return (!is_same).then_some(Cause::Row(number));
        }
        let [old, new] = [self.review.job.today(), self.review.job.target()].map(|stage| stage.release.code());
        let feeding = self.flows[1].of(blocks[1], path.and_then(<[_]>::first).map(String::as_str)).inputs;
        // A switch for the whole module feeds everything, and explains nothing.
        let reach = |name: &String| {
            let places = self.places.get_or_init(|| self.flows[1].places(&StateBlocks::default()));
            places.iter().filter(|(_, trace)| trace.inputs.contains_key(name)).count()
        };
        let suspect = |name: &String| {
            let default = new.variable_default(name).as_ref().and_then(to_json)?;
            let earlier =
                self.review.earlier.get(name).map_or(Some(name), Option::as_ref).filter(|it| old.has_variable(it));
            let before = earlier.map_or(Some(Json::Null), |it| old.variable_default(it).as_ref().and_then(to_json))?;
            let is_off = earlier.is_none() && default == Json::Bool(false);
            let cause = if earlier.is_some() { Cause::Default } else { Cause::NewInput };
            (!Sketch::are_alike(&before, &default) && !is_off)
                .then(|| (!default.is_boolean(), reach(name), cause(name.clone())))
        };
        let left_out = feeding.keys().filter(|name| !pair.after.inputs.values.contains_key(*name));
        Some(left_out.filter_map(suspect).min().map_or_else(|| Cause::Code(blocks[1].block()), |(.., cause)| cause))
    }

    fn add_instance(&mut self, pair: &Pair, address: &Address) {
        let verb = if address.keys().all(|key| key.is_known()) { "makes a new" } else { "may make a new" };
        if let Some(cause) = self.cause(pair, [address; 2], None) {
            let cause = if matches!(cause, Cause::Code(_)) { Cause::Code(String::new()) } else { cause };
            self.note(pair, cause, [verb, &address.block(), ""]);
        }
    }

    /// What recipes know to change in arguments that cannot be compared.
    fn add_unseen(&mut self, pair: &Pair, old: &Run, new: &Run) {
        for (number, row) in self.rows.clone().into_iter().enumerate() {
            let blocks = row.resource.iter().filter(|it| it.fix.is_none()).flat_map(|it| &it.addresses);
            for (block, path) in blocks.flat_map(|block| row.paths.iter().map(move |path| (block, &path.names))) {
                let is_open =
                    |run: &&Run| run.instances.iter().any(|it| it.0.block() == *block && it.1.is_open_at(path));
                if [old, new].iter().all(is_open) && !self.effects.contains_key(&(pair.call, Cause::Row(number))) {
                    self.note(pair, Cause::Row(number), ["sets", &path.join("."), &format!(" of `{block}` otherwise")]);
                }
            }
        }
    }

    /// The arguments that have no difference for sure, and may have one.
    fn add_doubts(&mut self, pair: &Pair, changes: &Changes) {
        let sure: HashSet<_> = changes.values.iter().map(|(_, to, it)| (*to, it.path.first())).collect();
        for (to, old, new) in changes.kept.iter().filter(|(to, ..)| to.is_managed()) {
            for Difference { path, .. } in old.differences(new, Strictness::Doubtful) {
                let is_ignored = self.review.job.target().release.ignores(&to.block(), &path);
                if let Some(member) = path.first().filter(|it| !sure.contains(&(*to, Some(it))) && !is_ignored) {
                    self.note(pair, Cause::Doubt, ["", &format!("{}.{member}", to.block()), ""]);
                }
            }
        }
    }

    /// Whether the module only follows its provider, whose recipes know the argument by both names.
    fn follows_provider(&self, kind: &str, difference: &Difference) -> bool {
        let path: Vec<_> = difference.path.iter().map(String::as_str).collect();
        let is_source = |row: &Row| (1..=path.len()).any(|end| row.paths.iter().any(|it| it.matches(&path[..end])));
        let is_destination = |row: &Row| {
            let parents =
                row.paths.iter().map(|it| Vec::from_iter(it.names[..it.names.len() - 1].iter().map(String::as_str)));
            parents
                .into_iter()
                .any(|parents| row.destinations().iter().any(|to| path.starts_with(&to.whole_path(&parents))))
        };
        let prefix = kind.trim_start_matches("data.").split('_').next().unwrap_or_default();
        let is_rename =
            |row: &&Row| row.rule != Rule::ChangedDefault && row.is_about(kind) && !row.destinations().is_empty();
        let is_on_one_side = difference.old.is_nothing() || difference.new.is_nothing();
        is_on_one_side
            && (self.context.provider_rows)(prefix).iter().filter(is_rename).any(|row| {
                !row.is_about_missing && if difference.new.is_nothing() { is_source(row) } else { is_destination(row) }
            })
    }

    fn add_value(&mut self, pair: &Pair, from: &Address, to: &Address, difference: &Difference) {
        let Difference { path, old, new } = difference;
        let [today, target] = [self.review.job.today(), self.review.job.target()].map(|stage| stage.release);
        if let Sketch::Failed(blame) = new {
            if target.has(&blame.place) {
                self.note(pair, Cause::Failure, ["fails in", &to.block(), &format!(": {}", blame.description)]);
            }
            return;
        }
        let Some(member) = path.first().filter(|member| *member != "timeouts") else { return };
        if target.ignores(&to.block(), path) || self.follows_provider(to.kind(), difference) {
            return;
        }
        let Some(cause) = self.cause(pair, [from, to], Some(path)) else { return };
        // The keys of a map may come from a variable file.
        let public = path.iter().take_while(|step| *step == member || today.mentions(step) || target.mentions(step));
        let (name, of) = (public.cloned().collect::<Vec<_>>().join("."), format!(" of `{}`", to.block()));
        let is_given =
            |name: &&String| [&pair.before, &pair.after].iter().all(|it| it.inputs.values.contains_key(*name));
        let fed_by = self.flows[0].of(from, Some(member)).inputs;
        let given: Vec<_> = fed_by.keys().filter(is_given).collect();
        let has_old_value = |name: &&&String| {
            let value = pair.before.inputs.values[**name].value().and_then(to_json);
            matches!(old, Sketch::Scalar(json, _) if !json.is_boolean() && Some(json) == value.as_ref())
        };
        let ignored = given.iter().find(|name| path.last() == Some(name)).or(given.iter().find(has_old_value));
        let (before, after) = match (shown(today, old), shown(target, new), ignored) {
            (.., Some(input)) if new.is_nothing() => (format!("ignores the input `{input}`, which set"), of),
            _ if new.is_nothing() => ("no longer sets".to_owned(), of),
            (Some(old), Some(new), _) => ("sets".to_owned(), format!("{of} to {new}, which was {old}")),
            (None, Some(new), _) => ("sets".to_owned(), format!("{of} to {new}")),
            _ if old.is_nothing() => ("now sets".to_owned(), of),
            _ => ("sets".to_owned(), format!("{of} otherwise")),
        };
        let is_zero = |it: &Sketch| matches!(it, Sketch::Scalar(json, _) if *json == false || *json == 0);
        let is_likely_none =
            (old.is_nothing() && is_zero(new)) || (is_zero(old) && new.is_nothing() && ignored.is_none());
        let is_likely_none = is_likely_none && to.kind() != "terraform_data" && !matches!(cause, Cause::Row(_));
        match cause {
            _ if pair.is_overridden => {
                if !is_likely_none {
                    self.note(pair, Cause::Overrides, ["changes", &format!("{}.{member}", to.block()), ""]);
                }
            }
            _ if is_likely_none => {
                self.note(pair, Cause::Zero, ["", &format!("{}.{name}", to.block()), ""]);
            }
            // Modules give the same tags to all that they make.
            Cause::Code(_) if matches!(member.as_str(), "tags" | "labels") && after.ends_with('`') => {
                self.note(pair, Cause::Code(member.clone()), [&format!("{before} `{name}` of"), &to.block(), ""]);
            }
            cause => {
                let is_identifying = to.is_managed() && IDENTIFYING.contains(&member.as_str());
                self.note(pair, cause, [&before, &name, &after]).may_replace |=
                    is_identifying && !old.is_nothing() && !new.is_nothing();
            }
        }
    }

    fn finding(&self, call: usize, cause: &Cause, effects: &Effects) -> Finding {
        let (wording, at) = (self.review.wording(), self.review.job.calls[call].at.clone());
        let sentence = |((before, after), names): (&(String, String), &BTreeSet<String>)| {
            format!("{before} {}{after}", listed_briefly(&Vec::from_iter(names), NAMED))
        };
        let all = effects.all.iter().map(sentence).collect::<Vec<_>>().join("; ");
        let (rule, what, advice) = match cause {
            Cause::Row(number) => return wording.of_row(self.rows[*number], at, &all, &Err(NO_FIX)),
            Cause::NewInput(name) => {
                let advice = format!("set `{name}` to keep things as they are");
                (
                    Rule::ChangedDefault,
                    format!("has the new input `{name}`, which is on by default, and so {all}"),
                    Some(advice),
                )
            }
            Cause::Default(name) => {
                (Rule::ChangedDefault, format!("changes the default of `{name}`, and so {all}"), None)
            }
            Cause::Code(_) => (Rule::ChangedDefault, all, None),
            Cause::Zero | Cause::Doubt => {
                let what = match cause {
                    Cause::Zero => "writes false or 0 where it wrote nothing, or the reverse, which is seldom a change",
                    _ => "may change the order of a list, or a value that only a plan knows",
                };
                let what = format!("{what}:{all}");
                let finding = wording.finding(Rule::ChangedDefault, at, &what, None, &Err(NO_FIX));
                return Finding { rule: Rule::NeedsPlan, severity: Rule::NeedsPlan.severity(), ..finding };
            }
            Cause::Overrides => {
                let what = format!("changes more if the root's defaults are overridden: it {all}");
                (Rule::ChangedDefault, what, Some(PASS_OVERRIDES.to_owned()))
            }
            Cause::Failure => (Rule::ModuleInterface, all, None),
        };
        let advice = advice.or(effects.may_replace.then(|| "that is likely to replace the resource".to_owned()));
        let finding = wording.finding(rule, at, &what, advice.as_deref(), &Err(NO_FIX));
        if effects.may_replace { finding.into_error() } else { finding }
    }
}
