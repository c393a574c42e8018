//! The outdated forms that are arguments and blocks.

use super::{BACKEND_ARGUMENTS, BACKENDS, Form, Found, IDLE_ARGUMENT, PROVISIONERS};
use crate::{
    model::edit::{Edit, Span},
    syntax::hcl::{
        blocks::{Body, Item},
        document,
        expr::{Expr, Kind},
        json_edits::Json,
        layout,
        native_edits::Native,
        parsed::Parsed,
    },
};

/// Their features have been part of the language since 0.13 and 0.15.
const CONCLUDED: [&str; 2] = ["variable_validation", "provider_sensitive_attrs"];

pub fn find(file: &Parsed, block: &Item, found: &mut Vec<Found>) {
    for body in &block.bodies {
        match block.name.as_str() {
            "variable" => found.extend(quoted_type(file, body)),
            "terraform" => {
                found.extend(experiments(file, body));
                body.named("backend").for_each(|item| backend(file, item, found));
            }
            "data" if block.labels.first().is_some_and(|kind| kind == "terraform_remote_state") => {
                found.extend(remote_state(file, body).unwrap_or_default());
            }
            "resource" => {
                found.extend(inside(body, "lifecycle").filter_map(|lifecycle| wildcard(file, lifecycle)));
                provisioners(file, body, found);
            }
            _ => {}
        }
    }
}

fn inside<'a>(body: &'a Body, name: &'a str) -> impl Iterator<Item = &'a Body> {
    body.named(name).flat_map(|item| &item.bodies)
}

/// The label and body of each block that `item` stands for. JSON may write the label as a key.
fn labelled(item: &Item) -> Vec<(&str, &Body)> {
    match item.labels.first() {
        Some(label) => item.bodies.iter().map(|body| (label.as_str(), body)).collect(),
        None => (item.bodies.iter().flat_map(|body| &body.items))
            .flat_map(|inner| inner.bodies.iter().map(|body| (inner.name.as_str(), body)))
            .collect(),
    }
}

/// On 0.12 `"list"` and `"map"` took elements of any type. The `string` that 1.x suggests would change values.
fn quoted_type(file: &Parsed, variable: &Body) -> Option<Found> {
    let span = variable.get("type").filter(|_| !file.is_json())?.node.value;
    let bare = match &file.text[span] {
        b"\"string\"" => "string",
        b"\"list\"" => "list(any)",
        b"\"map\"" => "map(any)",
        _ => return None,
    };
    Some(Found { form: Form::QuotedType, span, edits: vec![Edit::replace(span, bare)] })
}

fn wildcard(file: &Parsed, lifecycle: &Body) -> Option<Found> {
    let span = lifecycle.get("ignore_changes")?.node.value;
    let mut edits = Vec::new();
    if file.is_json() {
        document::constant_strings(&file.text[span], file.dialect).filter(|entries| entries == &["*"])?;
        edits.push(Edit::replace(span, "\"all\""));
    } else {
        let Kind::Tuple(entries) = file.expression(span)?.kind else { return None };
        if !matches!(&entries[..], [only] if file.code(only.bare().span) == "\"*\"") {
            return None;
        }
        let newline = file.style.newline.as_bytes();
        let indent = layout::indent_at(&file.text, span.start).as_bytes();
        let comments: Vec<_> = layout::comments(&file.text, span).into_iter().map(|span| &file.text[span]).collect();
        let comments: Vec<_> = comments.into_iter().map(<[u8]>::trim_ascii_end).collect();
        let gap: &[u8] = if comments.is_empty() { b"" } else { b" " };
        edits.push(Edit::replace(span, [b"all", gap, &comments.join(&[newline, indent].concat()[..])].concat()));
    }
    Some(Found { form: Form::IgnoreWildcard, span, edits })
}

/// A release of 1.x refuses the argument even if it is empty.
fn experiments(file: &Parsed, terraform: &Body) -> Option<Found> {
    let item = terraform.get("experiments")?;
    let Kind::Tuple(names) = file.addresses(item.node.value)?.kind else { return None };
    let is_concluded = |name: &Expr| CONCLUDED.contains(&&*file.code(name.span));

    names.iter().all(is_concluded).then(|| Found {
        form: Form::Experiments,
        span: item.key,
        edits: vec![removal(file, item)],
    })
}

fn removal(file: &Parsed, argument: &Item) -> Edit {
    let text = &*file.text;
    let style = &file.style;
    match file.is_json() {
        true => Json { text, style }.remove(&argument.node),
        false => Native { text, style }.remove_argument(&argument.node),
    }
}

/// Its `config` has the arguments of a backend, as the keys of an object.
fn remote_state(file: &Parsed, body: &Body) -> Option<Vec<Found>> {
    let kind = file.code(body.get("backend")?.node.value);
    let Kind::Object(parts) = file.expression(body.get("config")?.node.value)?.kind else { return None };
    let key =
        |name: &str| parts.iter().step_by(2).map(|key| key.span).find(|&key| file.code(key).trim_matches('"') == name);
    Some(renamed(file, kind.trim_matches('"'), key))
}

/// `key` gives the place of an argument's name.
fn renamed(file: &Parsed, kind: &str, key: impl Fn(&str) -> Option<Span>) -> Vec<Found> {
    let found = |(_, old, new): (&str, &'static str, &'static str)| {
        let span = key(old)?;
        let rename = key(new).is_none().then(|| Edit::replace(span, file.code(span).replace(old, new)));
        Some(Found { form: Form::BackendArgument { old, new }, span, edits: Vec::from_iter(rename) })
    };
    BACKEND_ARGUMENTS.into_iter().filter(|(backend, ..)| *backend == kind).filter_map(found).collect()
}

fn backend(file: &Parsed, item: &Item, found: &mut Vec<Found>) {
    for (kind, body) in labelled(item) {
        if let Some(gone) = BACKENDS.into_iter().find(|gone| *gone == kind) {
            found.push(Found { form: Form::Backend(gone), span: item.key, edits: Vec::new() });
        }
        found.extend(renamed(file, kind, |name| Some(body.get(name)?.key)));
        if let Some(idle) = body.get(IDLE_ARGUMENT).filter(|_| kind == "s3") {
            let form = Form::IdleBackendArgument(IDLE_ARGUMENT);
            found.push(Found { form, span: idle.key, edits: vec![removal(file, idle)] });
        }
    }
}

fn provisioners(file: &Parsed, resource: &Body, found: &mut Vec<Found>) {
    let mut at_destroy = Vec::new();
    for item in resource.named("provisioner") {
        for (kind, body) in labelled(item) {
            if let Some(gone) = PROVISIONERS.into_iter().find(|gone| *gone == kind) {
                found.push(Found { form: Form::Provisioner(gone), span: item.key, edits: Vec::new() });
            }
            if body.get("when").is_some_and(|when| file.code(when.node.value).trim_matches('"') == "destroy") {
                at_destroy.push(body);
            }
        }
    }
    if !at_destroy.is_empty() {
        at_destroy.extend(inside(resource, "connection"));
    }
    let spans = at_destroy.into_iter().flat_map(|body| outside_references(file, body));
    found.extend(spans.map(|span| Found { form: Form::DestroyReference, span, edits: Vec::new() }));
}

/// The name of each argument that refers to something which may be gone by the time that the resource is destroyed.
fn outside_references(file: &Parsed, body: &Body) -> Vec<Span> {
    let reaches_out = |item: &Item| {
        file.snippet(item.node.value).is_some_and(|value| {
            value.free().iter().any(|free| match free.name {
                "self" | "path" | "terraform" | "count" => false,
                "each" => free.steps.first() != Some(&Some("key")),
                _ => true,
            })
        })
    };
    let mut spans = Vec::new();
    for item in body.items.iter().filter(|item| !matches!(item.name.as_str(), "when" | "on_failure")) {
        if item.bodies.is_empty() && reaches_out(item) {
            spans.push(item.key);
        }
        spans.extend(item.bodies.iter().flat_map(|inner| outside_references(file, inner)));
    }
    spans
}
