//! Why a plan updates, replaces or deletes each resource, and the usual remedy. Arguments are named, never their values.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::{
    difference,
    difference::Difference,
    pending::{OldPlan, Pending},
};
use crate::{
    model::words::listed,
    syntax::plan_json::{Change, Module, Plan, Resource, ResourceChange, has_mark},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Replace,
    #[value(alias = "destroy")]
    Delete,
    Create,
    Update,
    Move,
    Import,
    Forget,
    Output,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Replace => "replace",
            Self::Delete => "delete",
            Self::Create => "create",
            Self::Update => "update",
            Self::Move => "move",
            Self::Import => "import",
            Self::Forget => "forget",
            Self::Output => "output",
        }
    }

    /// `None` if nothing is done to it.
    pub fn of(resource: &ResourceChange) -> Option<Self> {
        Some(match resource.change.actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            _ if !resource.is_managed() => return None,
            ["no-op" | "read"] if resource.change.importing.is_some() => Self::Import,
            ["no-op" | "read"] if resource.previous_address.is_some() => Self::Move,
            ["no-op" | "read"] => return None,
            ["create"] => Self::Create,
            ["update"] => Self::Update,
            ["delete"] => Self::Delete,
            ["forget"] => Self::Forget,
            _ => Self::Replace,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Reason {
    /// A stable word such as `drift` or `count-index`.
    pub cause: &'static str,
    pub arguments: Vec<String>,
    pub text: String,
    pub remedy: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct PlannedChange {
    pub address: String,
    pub action: Action,
    pub reasons: Vec<Reason>,
    /// Whether the code from before the bump plans all of it too.
    pub pending: bool,
    /// Whether `--allow` covers it, or a fix has asked for it.
    pub allowed: bool,
}

impl PlannedChange {
    pub fn new(address: &str, action: Action) -> Self {
        Self { address: address.to_owned(), action, reasons: Vec::new(), pending: false, allowed: false }
    }

    fn marked(mut self, pending: Pending) -> Self {
        match pending {
            Pending::No => {}
            Pending::Wholly => self.pending = true,
            Pending::Partly { before, added } => {
                let mut parts = Vec::new();
                if !before.is_empty() {
                    parts.push(format!("{} {} pending before the bump", quoted(&before), verb(&before, "was", "were")));
                }
                if !added.is_empty() {
                    parts.push(format!("the bump changes {}", quoted(&added)));
                }
                self.reasons.push(Reason { arguments: before, ..reason("pending", &parts.join("; "), "") });
            }
        }
        self
    }
}

fn quoted(arguments: &[String]) -> String {
    listed(arguments.iter().map(|name| format!("`{name}`")))
}

fn verb<'w>(subjects: &[String], one: &'w str, several: &'w str) -> &'w str {
    if subjects.len() == 1 { one } else { several }
}

fn reason(cause: &'static str, text: &str, remedy: &str) -> Reason {
    Reason {
        cause,
        arguments: Vec::new(),
        text: text.to_owned(),
        remedy: (!remedy.is_empty()).then(|| remedy.to_owned()),
    }
}

/// Whether the engine has something to apply that it does not name. A plan with a `check` block always has its data
/// source to read again, and OpenTofu an ephemeral resource to open. Neither is a change.
pub fn has_unlisted_changes(plan: &Plan) -> bool {
    let is_only_read = |resource: &ResourceChange| !resource.is_managed() && resource.change.actions != ["no-op"];
    plan.applyable == Some(true) && !plan.resource_changes.iter().any(is_only_read) && changes(plan, None).is_empty()
}

/// `old` is the plan of the code from before the bump.
pub fn changes(plan: &Plan, old: Option<&Plan>) -> Vec<PlannedChange> {
    let old = old.map(OldPlan::new);
    let drift: HashMap<_, _> = plan.resource_drift.iter().map(|drift| (&drift.address, &drift.change)).collect();
    let resources = plan.resource_changes.iter().filter_map(|resource| {
        let action = Action::of(resource)?;
        let drift = drift.get(&resource.address).copied();
        let reasons = match action {
            Action::Replace => why_replaced(plan, resource, drift),
            Action::Update => why_updated(plan, resource, drift),
            Action::Delete => vec![why_deleted(resource)],
            _ => Vec::new(),
        };
        let change = PlannedChange { reasons, ..PlannedChange::new(&resource.address, action) };
        Some(change.marked(old.as_ref().map_or(Pending::No, |old| old.of_resource(resource))))
    });
    let outputs = plan.output_changes.iter().filter(|(_, change)| change.actions != ["no-op"]);
    let outputs = outputs.map(|(name, change)| PlannedChange {
        pending: old.as_ref().is_some_and(|old| old.has_output(name, change)),
        ..PlannedChange::new(&format!("output.{name}"), Action::Output)
    });
    let mut all: Vec<_> = resources.chain(outputs).collect();
    all.sort_by_key(|change| change.action);
    all
}

fn code_of<'p>(plan: &'p Plan, resource: &ResourceChange) -> Option<&'p Resource> {
    let address = resource.block_address();
    plan.module(&resource.module_address)?.resources.iter().find(|code| code.address == address)
}

fn why_updated(plan: &Plan, resource: &ResourceChange, drift: Option<&Change>) -> Vec<Reason> {
    if resource.change.before.is_null() {
        return Vec::new();
    }
    let mut differences = difference::of(&resource.change);
    if !differences.iter().all(Difference::is_between_blanks) {
        differences.retain(|difference| !difference.is_between_blanks());
    }
    let (known, mut unknown): (Vec<_>, Vec<_>) = differences.into_iter().partition(|it| it.after.is_some());
    // What the code does not set is mostly computed anew, and only follows the rest.
    let code = code_of(plan, resource);
    let is_set = |it: &Difference| code.is_some_and(|code| code.expressions.contains_key(it.keys[0]));
    if !known.is_empty() || unknown.iter().any(is_set) {
        unknown.retain(is_set);
    }
    let is_all_unknown = known.is_empty();
    let drift = drift.map(difference::real).unwrap_or_default();
    let (drifted, changed): (Vec<_>, Vec<_>) =
        known.into_iter().partition(|it| drift.iter().any(|drifted| drifted.overlaps(&it.keys)));
    let describe = |(cause, differences): (&'static str, Vec<Difference>)| {
        let arguments = Some(difference::arguments(&differences)).filter(|names| !names.is_empty())?;
        let (names, is) = (quoted(&arguments), verb(&arguments, "is", "are"));
        let text = match cause {
            "changed" => format!("{names} {}", verb(&arguments, "changes", "change")),
            "drift" => format!("{names} drifted outside Terraform"),
            _ if is_all_unknown => format!("no known value changes: {names} {is} only unknown until apply"),
            _ => format!("{names} {is} unknown until apply"),
        };
        Some(Reason { arguments, ..reason(cause, &text, "") })
    };
    let reasons: Vec<_> =
        [("changed", changed), ("drift", drifted), ("unknown", unknown)].into_iter().filter_map(describe).collect();
    if reasons.is_empty() {
        return vec![reason("unstated", "no value changes, so at most what is marked as sensitive does", "")];
    }
    reasons
}

fn why_deleted(resource: &ResourceChange) -> Reason {
    const MOVED: &str = "if it was renamed, add a `moved` block";
    match resource.action_reason.as_str() {
        _ if resource.deposed.is_some() => {
            reason("deposed", "it is left over from a replacement that failed half-way", "")
        }
        "delete_because_count_index" => reason(
            "count-index",
            "its index fell off the end of `count`",
            "use `for_each` with `moved` blocks, so that removing one item leaves the others alone",
        ),
        "delete_because_each_key" => {
            reason("each-key", "its key is gone from `for_each`", "if the key was renamed, add a `moved` block")
        }
        "delete_because_wrong_repetition" => reason(
            "repetition",
            "the resource changed between `count`, `for_each` and neither",
            "add a `moved` block for each instance",
        ),
        "delete_because_no_module" => reason(
            "no-module",
            "its module, or that instance of it (a `count` index or `for_each` key), is gone from the code",
            MOVED,
        ),
        "delete_because_no_move_target" => reason(
            "no-move-target",
            "a `moved` block sends it to an address that the code lacks",
            "correct the block's `to`",
        ),
        "delete_because_no_resource_config" => reason("removed", "its block is gone from the code", MOVED),
        _ => reason("removed", "the code no longer has this instance", MOVED),
    }
}

fn value_at<'v>(value: &'v Value, path: &[Value]) -> &'v Value {
    let step = |value: &'v Value, step: &Value| match (value, step) {
        // A whole collection that is unknown is just `true`.
        (Value::Bool(true), _) => value,
        (_, Value::String(key)) => &value[key],
        (_, index) => index.as_u64().map_or(value, |index| &value[index as usize]),
    };
    path.iter().fold(value, step)
}

/// `disk.size` for `["disk", 0, "size"]`. A string after a string may be a map's key or a set's value, and is left out.
fn argument_name(path: &[Value]) -> String {
    let nested = path.windows(2).filter(|pair| pair[0].is_number()).map(|pair| &pair[1]);
    path.first().into_iter().chain(nested).filter_map(Value::as_str).collect::<Vec<_>>().join(".")
}

pub(super) fn references<'v>(expression: &'v Value, found: &mut BTreeSet<&'v str>) {
    match expression {
        Value::Array(blocks) => blocks.iter().for_each(|block| references(block, found)),
        Value::Object(keys) if keys.contains_key("constant_value") => {}
        Value::Object(keys) => match keys.get("references") {
            Some(Value::Array(list)) => found.extend(list.iter().filter_map(Value::as_str)),
            _ => keys.values().for_each(|inner| references(inner, found)),
        },
        _ => {}
    }
}

fn why_replaced(plan: &Plan, resource: &ResourceChange, drift: Option<&Change>) -> Vec<Reason> {
    let change = &resource.change;
    match resource.action_reason.as_str() {
        "replace_because_tainted" => {
            return vec![reason("tainted", "it is tainted", "if it is healthy, run `untaint` on it")];
        }
        "replace_by_triggers" => {
            return vec![reason(
                "triggered",
                "something in its `replace_triggered_by` changes",
                "narrow the trigger to one attribute, or use `create_before_destroy`",
            )];
        }
        "replace_by_request" => return vec![reason("requested", "a `-replace` option asks for it", "")],
        _ => {}
    }
    if change.before.is_null() {
        return vec![reason(
            "unstated",
            "the plan could not be saved, and only a saved one says what forces it",
            "`plan` in the root shows that",
        )];
    }
    if change.replace_paths.is_empty() {
        let differs =
            |(key, old): &(&String, &Value)| change.after[*key] != **old && !has_mark(&change.after_unknown[*key]);
        let arguments: Vec<_> =
            change.before.as_object().into_iter().flatten().filter(differs).map(|(key, _)| key.clone()).collect();
        let text = format!("this engine does not say what forces it; known values change in: {}", listed(&arguments));
        return vec![Reason { arguments, ..reason("unstated", &text, "") }];
    }
    let module = plan.module(&resource.module_address);
    let code = code_of(plan, resource);
    let mut causes = BTreeMap::<_, (BTreeSet<String>, BTreeSet<&str>)>::new();
    for path in &change.replace_paths {
        let expression = code.and_then(|code| code.expressions.get(path.first()?.as_str()?));
        let cause = match drift.filter(|drift| value_at(&drift.before, path) != value_at(&drift.after, path)) {
            _ if has_mark(value_at(&change.after_unknown, path)) => "unknown",
            Some(_) => "drift",
            None if code.is_some() && expression.is_none() && !value_at(&change.after, path).is_null() => "default",
            None => "code",
        };
        let (arguments, sources) = causes.entry(cause).or_default();
        arguments.insert(argument_name(path));
        expression.inspect(|expression| references(expression, sources));
    }
    let deletes_first = change.actions.first().is_some_and(|first| first == "delete");
    causes
        .into_iter()
        .map(|(cause, (arguments, sources))| {
            forced_by(cause, arguments.into_iter().collect(), &sources, module, deletes_first)
        })
        .collect()
}

fn forced_by(
    cause: &'static str,
    arguments: Vec<String>,
    references: &BTreeSet<&str>,
    module: Option<&Module>,
    deletes_first: bool,
) -> Reason {
    // A reference is listed with each of its prefixes, and only the shortest has no key in it.
    let is_shortest = |reference: &&&str| {
        !references.iter().any(|other| {
            other != *reference && reference.strip_prefix(other).is_some_and(|rest| rest.starts_with(['.', '[']))
        })
    };
    let sources: Vec<&str> = references
        .iter()
        .filter(is_shortest)
        .filter(|source| !source.starts_with("each.") && !source.starts_with("count."))
        .copied()
        .collect();
    let from = if sources.is_empty() { String::new() } else { format!(" (it comes from {})", listed(&sources)) };
    let is_taken_whole = |source: &&&str| {
        let has_for_each = module.is_some_and(|module| {
            module.resources.iter().any(|code| code.address == **source && code.for_each_expression.is_some())
        });
        has_for_each && !references.iter().any(|other| other.starts_with(&format!("{source}[")))
    };
    let tops: BTreeSet<_> = arguments.iter().filter_map(|name| name.split('.').next()).collect();
    let ignore = format!("`lifecycle {{ ignore_changes = [{}] }}`", listed(tops));
    let (what, remedy) = match (cause, sources.iter().find(is_taken_whole)) {
        ("unknown", Some(whole)) => (
            format!("is unknown until apply{from}"),
            format!(
                "use a direct reference such as {whole}[key].id; `lookup` on the whole resource is unknown while any instance of it changes"
            ),
        ),
        ("unknown", None) => (
            format!("is unknown until apply{from}"),
            "deal with the change that it comes from, or use a direct reference to a value that is known".to_owned(),
        ),
        ("drift", _) => ("drifted outside Terraform".to_owned(), format!("add {ignore}, or bring the code in line")),
        ("default", _) => (
            "is not set in the code, and the provider's default for it changed".to_owned(),
            "set it to its old value, or pin the provider to the version in use".to_owned(),
        ),
        _ => {
            let gap = if deletes_first { "; if it is meant, `create_before_destroy` avoids the gap" } else { "" };
            (format!("changed in the code{from}"), format!("undo the change, or add {ignore}{gap}"))
        }
    };
    let names = quoted(&arguments);
    Reason { cause, text: format!("{names} forces it, and {what}"), remedy: Some(remedy), arguments }
}
