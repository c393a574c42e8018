//! What a template takes from the other resources of its module: `sibling()`, `argument()` and `data.TYPE`.

use super::{
    expression::{NO_FIX, UNREADABLE, arguments_of, calls, parse},
    look_up::look_up,
};
use crate::{
    meaning::index::{Index, Subject},
    model::edit::Span,
    plan::{breaking::site::Site, edit::patch::Obstacle},
    syntax::{
        hcl::{
            expr::{Expr, Kind, StepKind},
            snippet::Snippet,
        },
        recipe::Row,
    },
};

pub const SIBLING: &str = "sibling";
const ARGUMENT: &str = "argument";

/// How many locals may lie between a value and its resource.
const MOST_LOCALS: usize = 16;

/// Whether a template reads what is written in another resource.
pub fn are_read_in(template: &Snippet) -> bool {
    calls(template, ARGUMENT)
}

pub fn are_read_by(row: &Row) -> bool {
    row.templates().into_iter().any(are_read_in)
}

/// One instance of a resource or data source.
struct Instance {
    /// The expression for it.
    code: String,
    kind: String,
    name: String,
}

fn has_calls(snippet: &Snippet) -> bool {
    calls(snippet, SIBLING) || calls(snippet, ARGUMENT)
}

/// Replaces each call of `sibling` and `argument` in `filled`, which is `template` with the code put into it.
pub fn resolve_calls(template: &Snippet, filled: Snippet, site: &Site) -> Result<Snippet, Obstacle> {
    if has_calls(template) { resolved(&filled, site) } else { Ok(filled) }
}

/// Of a `try` around such calls, only the first alternative is kept in which they all find their resource.
fn resolved(snippet: &Snippet, site: &Site) -> Result<Snippet, Obstacle> {
    let arguments = |function| arguments_of(function, snippet, &snippet.tree);
    let inner = |expr: &Expr| resolved(&snippet.part(expr), site);
    if !has_calls(snippet) {
        return Ok(snippet.clone());
    } else if let Some(alternatives) = arguments("try") {
        return alternatives.iter().find_map(|alternative| inner(alternative).ok()).ok_or(NO_FIX);
    }
    let Some(called) = arguments(SIBLING).or(arguments(ARGUMENT)) else {
        let is_call =
            |expr: &Expr| [SIBLING, ARGUMENT, "try"].iter().any(|it| arguments_of(it, snippet, expr).is_some());
        let changing = snippet.tree.children().into_iter().filter(|child| has_calls(&snippet.part(child)));
        let spelled = |child: &Expr| {
            let new = inner(child)?;
            Ok((child.span, if is_call(child) { new.operand() } else { new.text().to_owned() }))
        };
        return snippet.with(changing.map(spelled).collect::<Result<_, Obstacle>>()?).ok_or(UNREADABLE);
    };
    let [value, expected, other] = called else { return Err(UNREADABLE) };
    let (expected, other) = expected.string().zip(other.string()).ok_or(UNREADABLE)?;
    let (kind, attribute) = expected.rsplit_once('.').ok_or(UNREADABLE)?;
    let instance = instance_behind(&inner(value)?, kind, attribute, site).ok_or(NO_FIX)?;
    match arguments(SIBLING) {
        Some(_) => parse(&format!("{}.{other}", instance.code)),
        None => written_in(&instance, &other, site).ok_or(NO_FIX),
    }
}

/// The instance of a `kind` whose `attribute` is `value`.
fn instance_behind(value: &Snippet, kind: &str, attribute: &str, site: &Site) -> Option<Instance> {
    let mut value = value.bare();
    for _ in 0..MOST_LOCALS {
        if let Some(instance) = read_by(&value, kind, attribute, site) {
            return Some(instance);
        }
        let index = site.values.index()?;
        if let Some(instance) = named_alike(&value, kind, attribute, site, index) {
            return Some(instance);
        }
        let ["local", name] = names(&value)?[..] else { return None };
        value = index.local(name).filter(|_| value.text() == format!("local.{name}"))?.bare();
    }
    None
}

/// The names in a reference, without its indexes. `None` for anything else, and with a splat.
fn names(value: &Snippet) -> Option<Vec<&str>> {
    let Kind::Reference(first, steps) = &value.tree.kind else { return None };
    let mut names = vec![value.at(*first)];
    for step in steps {
        match step.kind {
            StepKind::Attribute(name) => names.push(value.at(name)),
            StepKind::Index(_) | StepKind::DotIndex => {}
            StepKind::Splat | StepKind::DotSplat => return None,
        }
    }
    Some(names)
}

/// For `TYPE.NAME.ATTRIBUTE`, and for `each.value.ATTRIBUTE` under `for_each = TYPE.NAME`.
fn read_by(value: &Snippet, kind: &str, attribute: &str, site: &Site) -> Option<Instance> {
    let Kind::Reference(_, steps) = &value.tree.kind else { return None };
    let last =
        steps.last().filter(|step| matches!(step.kind, StepKind::Attribute(name) if value.at(name) == attribute))?;
    let for_each = site.subject.value("for_each").map(|all| all.bare());
    let mut resource = names(value)?;
    resource.pop();
    if resource == ["each", "value"] {
        resource = names(for_each.as_ref()?)?;
    }
    let (full_kind, name) = match resource[..] {
        [found, name] if found == kind => (kind.to_owned(), name),
        ["data", found, name] if found == kind => (format!("data.{kind}"), name),
        _ => return None,
    };
    let code = value.at(Span::new(value.tree.span.start, last.span.start)).to_owned();
    Some(Instance { code, kind: full_kind, name: name.to_owned() })
}

/// Whether an expression means the same in every block of its module.
fn is_global(value: &Snippet) -> bool {
    value.free().iter().all(|free| matches!(free.name, "var" | "local" | "data" | "module" | "terraform" | "path"))
}

/// The only resource of a `kind` that is given the very same expression for its `attribute`. A name may be taken twice
/// elsewhere, so the arguments that say where it is have to agree too.
fn named_alike(value: &Snippet, kind: &str, attribute: &str, site: &Site, index: &Index) -> Option<Instance> {
    const PLACE: [&str; 4] = ["provider", "resource_group_name", "project", "region"];
    let text = |subject: &Subject, name: &str| subject.value(name).map(|it| it.bare().text().to_owned());
    let is_in_same_place = |other: &Subject| {
        PLACE.into_iter().all(|name| match (text(site.subject, name), text(other, name)) {
            (own, other) if name == "provider" => own == other,
            (Some(own), Some(other)) => own == other,
            _ => true,
        })
    };
    let is_alike =
        |other: &&Subject| text(other, attribute).as_deref() == Some(value.text()) && is_in_same_place(other);
    let [only] = index.of_kind(kind).filter(is_alike).collect::<Vec<_>>()[..] else { return None };
    let own_address = site.subject.address();
    let would_loop = only.parts.iter().any(|part| part.file.code(part.body.braces).contains(&own_address));
    (is_global(value) && !only.is_repeated() && !would_loop).then(|| Instance {
        code: only.address(),
        kind: only.kind.clone(),
        name: only.name.clone(),
    })
}

/// What is written for `path` in a resource, or null. A data source does not show what its object has.
fn written_in(instance: &Instance, path: &str, site: &Site) -> Option<Snippet> {
    let index = site.values.index()?;
    let subject = &index.subjects[index.find(&instance.kind, &instance.name)?];
    let ([part], true) = (&subject.parts[..], subject.is_managed()) else { return None };
    let steps: Vec<_> = path.split('.').map(Some).collect();
    Some(look_up(part.file, part.body, &steps, None).ok()?.code)
        .filter(|code| !code.uses("each") && !code.uses("count"))
}

/// A data source that takes no arguments, such as the one that tells the account.
pub struct DataSource {
    pub address: String,
    /// Its text, if the module does not have it yet.
    pub missing_block: Option<String>,
}

impl DataSource {
    /// The one of a `kind` that has the same provider as `subject`.
    pub fn for_subject(index: &Index, subject: &Subject, kind: &str) -> Self {
        let provider_of = |subject: &Subject| subject.value("provider").map(|it| it.text().to_owned());
        let (provider, full_kind) = (provider_of(subject), format!("data.{kind}"));
        let is_plain = |other: &&Subject| {
            let mut items = other.parts.iter().flat_map(|part| &part.body.items);
            provider_of(other) == provider && items.all(|item| item.name == "provider")
        };
        if let Some(found) = index.of_kind(&full_kind).find(is_plain) {
            return Self { address: found.address(), missing_block: None };
        }
        let alias = provider.as_ref().and_then(|provider| provider.trim_matches('"').split(['.', '[']).nth(1));
        let mut name = alias.unwrap_or("current").to_owned();
        while index.find(&full_kind, &name).is_some() {
            name += "_2";
        }
        let body = provider.map(|provider| format!("\nprovider = {provider}\n")).unwrap_or_default();
        Self {
            address: format!("{full_kind}.{name}"),
            missing_block: Some(format!("data \"{kind}\" \"{name}\" {{{body}}}")),
        }
    }
}
