//! Why a plan replaces or deletes each resource, and the usual remedy. Arguments are named, never their values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    model::words::listed,
    syntax::plan_json::{Module, Plan, ResourceChange},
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

    /// Outputs follow the resources that they are made of.
    pub fn is_covered_by(self, allowed: &[Self]) -> bool {
        allowed.contains(&self)
            || (self == Self::Output && (allowed.contains(&Self::Create) || allowed.contains(&Self::Update)))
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
    let is_only_read = |resource: &ResourceChange| !is_managed(&resource) && resource.change.actions != ["no-op"];
    plan.applyable == Some(true) && !plan.resource_changes.iter().any(is_only_read) && changes(plan).is_empty()
}

fn is_managed(resource: &&ResourceChange) -> bool {
    !["data", "ephemeral"].contains(&resource.mode.as_str())
}

pub fn changes(plan: &Plan) -> Vec<PlannedChange> {
    let resources = plan.resource_changes.iter().filter(is_managed).filter_map(|resource| {
        let action = match resource.change.actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["no-op" | "read"] if resource.change.importing.is_some() => Action::Import,
            ["no-op" | "read"] if resource.previous_address.is_some() => Action::Move,
            ["no-op" | "read"] => return None,
            ["create"] => Action::Create,
            ["update"] => Action::Update,
            ["delete"] => Action::Delete,
            ["forget"] => Action::Forget,
            _ => Action::Replace,
        };
        let reasons = match action {
            Action::Replace => why_replaced(plan, resource),
            Action::Delete => vec![why_deleted(resource)],
            _ => Vec::new(),
        };
        Some(PlannedChange { address: resource.address.clone(), action, reasons })
    });
    let outputs = plan.output_changes.iter().filter(|(_, change)| change.actions != ["no-op"]);
    let mut all: Vec<_> = resources
        .chain(outputs.map(|(name, _)| PlannedChange {
            address: format!("output.{name}"),
            action: Action::Output,
            reasons: Vec::new(),
        }))
        .collect();
    all.sort_by_key(|change| change.action);
    all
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

fn contains_true(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(contains_true),
        Value::Object(items) => items.values().any(contains_true),
        other => *other == Value::Bool(true),
    }
}

/// `disk.size` for `["disk", 0, "size"]`. A string after a string may be a map's key or a set's value, and is left out.
fn argument_name(path: &[Value]) -> String {
    let nested = path.windows(2).filter(|pair| pair[0].is_number()).map(|pair| &pair[1]);
    path.first().into_iter().chain(nested).filter_map(Value::as_str).collect::<Vec<_>>().join(".")
}

fn references<'v>(expression: &'v Value, found: &mut BTreeSet<&'v str>) {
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

fn why_replaced(plan: &Plan, resource: &ResourceChange) -> Vec<Reason> {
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
            |(key, old): &(&String, &Value)| change.after[*key] != **old && !contains_true(&change.after_unknown[*key]);
        let arguments: Vec<_> =
            change.before.as_object().into_iter().flatten().filter(differs).map(|(key, _)| key.clone()).collect();
        let text = format!("this engine does not say what forces it; known values change in: {}", listed(&arguments));
        return vec![Reason { arguments, ..reason("unstated", &text, "") }];
    }
    let module = plan.module(&resource.module_address);
    let code = module.and_then(|module| {
        module.resources.iter().find(|code| code.address == format!("{}.{}", resource.kind, resource.name))
    });
    let drift = plan.resource_drift.iter().find(|drift| drift.address == resource.address).map(|drift| &drift.change);
    let mut causes = BTreeMap::<_, (BTreeSet<String>, BTreeSet<&str>)>::new();
    for path in &change.replace_paths {
        let expression = code.and_then(|code| code.expressions.get(path.first()?.as_str()?));
        let cause = match drift.filter(|drift| value_at(&drift.before, path) != value_at(&drift.after, path)) {
            _ if contains_true(value_at(&change.after_unknown, path)) => "unknown",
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
    let names = listed(arguments.iter().map(|name| format!("`{name}`")));
    Reason { cause, text: format!("{names} forces it, and {what}"), remedy: Some(remedy), arguments }
}
