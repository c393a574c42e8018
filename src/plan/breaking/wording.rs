//! What findings say. They name types and arguments, and no value that a recipe does not list itself. Even such a value
//! is left out if it is sensitive, or comes from a variable file or the environment.

use serde_json::Value;

use super::{
    conform::Flaw,
    hit::{Doubt, Hit, Objects, Target},
    ledger::{Entry, Wording},
    provider_upgrade::ProviderUpgrade,
    rejected::Rejected,
};
use crate::{
    model::{
        edit::Safety,
        rule::Rule,
        schema::{Schema, Shape, Written},
        words::listed,
    },
    syntax::recipe::{Becomes, Only, Row, ValueRule, Verb, as_text},
};

fn named(kind: &str, path: &[&str]) -> String {
    format!("`{}`", [&[kind], path].concat().join("."))
}

fn quoted<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    listed(names.into_iter().map(|name| format!("`{name}`")))
}

pub fn of_hit(hit: &Hit, upgrade: &ProviderUpgrade, obstacle: &str) -> Wording {
    if let Some(Objects { wording, .. }) = &hit.objects {
        let advice = wording.advice.iter().cloned().chain(cannot_fix(obstacle)).collect();
        return Wording { advice, ..wording.clone() };
    }
    let it = named(hit.kind(), &hit.path());
    if let Some(Doubt::GaveUp(why)) = &hit.doubt {
        let message = format!("the value of {it} was not checked: {why}");
        let advice = format!("see that {} {} takes it, or simplify the way to it", upgrade.source, upgrade.to);
        return Wording { message, advice: vec![advice], guide: hit.row.guide.clone() };
    }
    let mut advice = Vec::from_iter(action(hit));
    advice.extend(
        hit.rejected.iter().filter_map(|it| Some(format!("the value is written at {}", it.written_at.as_ref()?))),
    );
    let (mut message, mut why) = (message(hit, &it, upgrade), hit.row.why.as_deref());
    if let Some(text) = why.filter(|_| is_told_by_why(hit)) {
        let (change, rest) = text.split_once(". ").map_or((text, None), |(change, rest)| (change, Some(rest)));
        (message, why) = (format!("{message}: {}", as_clause(change)), rest);
    }
    advice.extend(why.map(String::from));
    advice.extend(cannot_fix(obstacle));
    if advice.is_empty() {
        advice.push(match hit.row.rule {
            Rule::ChangedDefault if hit.row.is_about_missing => "write down the value that the resource has".to_owned(),
            _ => "change it as the provider's documentation says".to_owned(),
        });
    }
    Wording { message, advice, guide: hit.row.guide.clone() }
}

fn cannot_fix(obstacle: &str) -> Option<String> {
    (!obstacle.is_empty()).then(|| format!("provup cannot fix it: {obstacle}"))
}

/// Whether nothing but the row's own words say from what to what it changes.
fn is_told_by_why(hit: &Hit) -> bool {
    let row = hit.row;
    match hit.rule {
        Rule::ChangedDefault | Rule::NeedsPlan => row.now.is_none() && !matches!(row.verb, Some(Verb::Was(_))),
        Rule::BreakingChange => row.has_condition() && row.verb.is_none(),
        _ => false,
    }
}

/// A sentence as it goes on after a colon. A name such as `TLS` or `Azure` keeps its capital.
fn as_clause(sentence: &str) -> String {
    const PLAIN_WORDS: &str =
        "A All An Any By Each Every If In It Its Left No On Only The There These This With Without";
    match sentence.split_once(' ') {
        Some((first, rest)) if PLAIN_WORDS.split(' ').any(|word| word == first) => {
            format!("{} {rest}", first.to_lowercase())
        }
        _ => sentence.to_owned(),
    }
}

/// A value of a recipe, as a message quotes it.
fn shown(value: &Value) -> String {
    if value.as_str().is_some_and(|text| !text.is_empty()) {
        format!("`{}`", as_text(value))
    } else {
        format!("`{value}`")
    }
}

fn new_default(row: &Row, it: &str, version: &str) -> String {
    let old = match &row.verb {
        Some(Verb::Was(old)) => Some(shown(old)),
        _ => row.was_computed.then(|| "whatever the cloud had".to_owned()),
    };
    match (row.now.as_ref().map(shown), old) {
        (Some(now), Some(old)) => format!("{it} has a new default in {version}: {now}, was {old}"),
        (Some(now), None) => format!("{it} has a new default in {version}: {now}"),
        (None, Some(_)) if row.was_computed => format!("{it} no longer keeps the cloud's value in {version}"),
        (None, Some(old)) => format!("{it} has a new default in {version}; it was {old}"),
        (None, None) => format!("{it} has a new default in {version}"),
    }
}

fn new_shape(hit: &Hit, it: &str, version: &str, upgrade: &ProviderUpgrade) -> String {
    let described = |schema: Option<&Schema>| {
        let field = schema?.field(hit.kind(), &hit.path())?;
        Some(match (field.written, field.shape) {
            (Written::AsBlock, Shape::Set) => "a set of blocks",
            (Written::AsBlock, _) if field.most != Some(1) => "a list of blocks",
            (Written::AsBlock, _) => "a block",
            (_, shape) => shape.described(),
        })
    };
    match (described(upgrade.new), described(upgrade.old)) {
        (Some(new), Some(old)) if new != old => format!("{it} is {new} in {version}, was {old}"),
        _ => format!("{it} has another shape in {version}"),
    }
}

fn message(hit: &Hit, it: &str, upgrade: &ProviderUpgrade) -> String {
    let row = hit.row;
    let version = format!("{} {}", upgrade.source, row.major().min(upgrade.to.major()));
    let keeps_name = hit.path().last().is_some_and(|name| row.keeps_name(name));
    match (hit.rule, &row.verb) {
        (Rule::DeprecatedUse, _) => format!("{it} is deprecated in {} {}", upgrade.source, upgrade.to),
        (Rule::ChangedDefault | Rule::NeedsPlan, _) if row.is_about_missing => new_default(row, it, &version),
        (Rule::ChangedDefault, _) => format!("{it} has a new meaning in {version}"),
        _ if row.only == Some(Only::Shown) => format!("{it} has become sensitive in {version}, which is refused here"),
        _ if row.value_rule.is_some() => format!("{it} has a value that {version} no longer takes"),
        _ if row.is_about_missing => format!("{it} is required in {version}"),
        (_, Some(Verb::Rename(to))) => format!("{it} is `{to}` in {version}"),
        (_, Some(Verb::Retype(retype))) => format!("{it} is `{}` in {version}", retype.to),
        (_, Some(Verb::Becomes(_))) => new_shape(hit, it, &version, upgrade),
        _ if keeps_name || matches!(row.only, Some(Only::Indexed | Only::Unindexed)) => {
            new_shape(hit, it, &version, upgrade)
        }
        _ if row.only.is_some_and(|only| only != Only::Read) || row.when.is_some() || !row.neighbours.is_empty() => {
            format!("{it} can no longer be written like this in {version}")
        }
        (_, Some(Verb::Set(_))) => format!("{it} gives way to {} in {version}", quoted(row.destinations())),
        (_, Some(Verb::Split(split))) => format!("{it} gives way to the resource `{}` in {version}", split.to),
        _ => format!("{it} is gone in {version}"),
    }
}

/// What has to be done, by provup or by a person.
fn action(hit: &Hit) -> Option<String> {
    let row = hit.row;
    if row.only == Some(Only::Shown) {
        return Some(
            "give an output `sensitive = true`. Where the value is no secret, wrap it in `nonsensitive()`".to_owned(),
        );
    }
    if matches!(hit.target, Target::Reference { mention, .. } if !mention.is_ignored())
        && let Some(action) = action_for_reference(row)
    {
        return Some(action);
    }
    let Some(verb) = &row.verb else {
        return Some(action_for_values(row.value_rule.as_ref()?, hit.rejected.as_ref()?));
    };
    Some(match verb {
        Verb::Delete(_) if row.value_rule.is_some() => "leave it out, or make it null".to_owned(),
        Verb::Delete(_) => "remove it".to_owned(),
        Verb::Rename(_) | Verb::Set(_) if row.is_about_missing => format!("write {}", quoted(row.destinations())),
        Verb::Rename(_) | Verb::Set(_) => format!("write {} instead", quoted(row.destinations())),
        Verb::Was(_) if hit.missing_name().is_empty() => {
            "its value may be null: write the old default for that case, to keep what is there".to_owned()
        }
        Verb::Was(old) => format!("write the old default, `{old}`, to keep what is there"),
        Verb::Becomes(Becomes::List) => "write the blocks as one argument, a list of objects".to_owned(),
        Verb::Becomes(Becomes::Object) => "write the block as an argument, with `=`".to_owned(),
        Verb::Becomes(Becomes::Block) => "write it as blocks, with no `=`".to_owned(),
        Verb::Hoist => "move what is in the block out of it".to_owned(),
        Verb::Fold(into) => format!("write its keys into each element of `{into}`"),
        Verb::Retype(retype) if hit.site().is_some_and(|site| site.subject.is_managed()) => {
            format!("use `{}`, and move or import its state", retype.to)
        }
        Verb::Retype(retype) => format!("use `{}`", retype.to),
        Verb::Split(split) => format!("move it to a resource of the type `{}`", split.to),
    })
}

fn action_for_reference(row: &Row) -> Option<String> {
    Some(match (&row.read, &row.verb) {
        (Some(template), _) => format!("read `{}` instead", template.text().replace("self.", "…")),
        (_, Some(Verb::Rename(to))) => format!("read `{to}` instead"),
        (_, Some(Verb::Becomes(_))) => "it is one object now, so read it with no index".to_owned(),
        (_, Some(Verb::Hoist)) => "read what was in the block from its parent".to_owned(),
        (_, Some(Verb::Delete(_))) => "nothing takes its place, so stop reading it".to_owned(),
        _ => return None,
    })
}

/// The new spelling of a private value would give it away too.
fn action_for_values(rule: &ValueRule, Rejected { values, .. }: &Rejected) -> String {
    let is_private = values.iter().any(|it| it.is_private);
    match rule {
        ValueRule::Accepts(all) if values.iter().any(|it| it.new.is_none()) => {
            format!("use one of {}", quoted(all.iter().map(as_text)))
        }
        ValueRule::Rejects(_) if is_private => "use another value, or none".to_owned(),
        ValueRule::Rejects(_) => format!("stop using {}", quoted(values.iter().map(|it| &it.value))),
        _ if is_private => "write the value as the new version spells it".to_owned(),
        _ => format!("write {}", quoted(values.iter().filter_map(|it| it.new.as_ref()))),
    }
}

pub fn of_unread_expression() -> Wording {
    Wording {
        message: "this expression is past a limit of depth or size, so its references were not checked".to_owned(),
        advice: vec!["see for yourself which attributes it reads, or simplify it".to_owned()],
        guide: None,
    }
}

/// For what only a schema shows. `partner` is a required name that is missing beside it.
pub fn of_flaw(upgrade: &ProviderUpgrade, kind: &str, path: &[&str], flaw: Flaw, partner: Option<&str>) -> Wording {
    let (it, version) = (named(kind, path), format!("{} {}", upgrade.source, upgrade.to));
    let (message, advice) = match (flaw, partner) {
        (Flaw::Gone, Some(partner)) => (
            format!("{version} has no {it}, and requires `{partner}`"),
            "see in the provider's changelog whether that is its new name",
        ),
        (Flaw::Gone, None) => {
            (format!("{version} has no {it}"), "see in the provider's changelog what takes its place")
        }
        (Flaw::ReadOnly, _) => {
            (format!("{it} is read-only in {version}"), "see in the provider's changelog where it is set now")
        }
        (Flaw::Missing, _) => {
            (format!("{it} is required in {version}"), "add it, with the value that the resource has today")
        }
        (Flaw::NotABlock, _) => (
            format!("{it} is an argument in {version}, and no block"),
            "see in the provider's documentation what the argument means and takes",
        ),
        (Flaw::NotAnArgument, _) => {
            (format!("{it} is a block in {version}, and no argument"), "write it as a block, or as a `dynamic` one")
        }
        (Flaw::TooMany(most), _) => {
            (format!("{version} takes no more than {most} of {it}"), "merge the blocks, or remove some")
        }
        (Flaw::Stray, _) => (
            format!("an object in {it} sets an attribute that {version} no longer has"),
            "the engine drops that without a word: see in the provider's changelog what takes its place",
        ),
        (Flaw::Incomplete, _) => (
            format!("an object in {it} lacks an attribute that {version} has"),
            "give each attribute, if only as null, or write blocks instead",
        ),
        (Flaw::Shape(shape), _) => (format!("{it} is {} in {version}", shape.described()), "write and read it as such"),
    };
    Wording { message, advice: vec![advice.to_owned()], guide: guide(upgrade) }
}

pub fn of_deprecation(upgrade: &ProviderUpgrade, kind: &str, path: &[&str], advice: &str) -> Wording {
    let message = format!("{} is deprecated in {} {}", named(kind, path), upgrade.source, upgrade.to);
    let advice = if advice.is_empty() { "see in the provider's documentation what takes its place" } else { advice };
    Wording { message, advice: vec![advice.split_whitespace().collect::<Vec<_>>().join(" ")], guide: None }
}

/// The guide to the target's major version, if any row knows one.
fn guide(upgrade: &ProviderUpgrade) -> Option<String> {
    let page =
        upgrade.rows.iter().filter(|row| row.major() == upgrade.to.major()).find_map(|row| row.guide.as_ref())?;
    page.split('#').next().map(String::from)
}

/// Advice on how to edit the code would be of no use there.
pub fn help_in_remote_module(entry: &Entry, rule: Rule) -> String {
    let step = match rule {
        Rule::BreakingChange => {
            "it is in a remote module: with --modules, `provup bump` raises the call to a release that works"
        }
        _ => "it is in a remote module: see whether a newer release or an input settles it, and read the plan",
    };
    [step].into_iter().chain(entry.wording.guide.as_deref()).collect::<Vec<_>>().join("\n")
}

pub fn help(entry: &Entry, rule: Rule) -> String {
    let deprecated = if rule == Rule::DeprecatedUse { " --deprecated" } else { "" };
    let fix = entry.safety.map(|safety| match safety {
        Safety::Safe => format!("`provup bump --fix{deprecated}` fixes it"),
        Safety::Unsafe => format!("`provup bump --fix{deprecated} --unsafe-fixes` fixes it; read the plan afterwards"),
    });
    let mut advice = entry.wording.advice.clone();
    for (_, consequence) in &entry.consequences {
        let line = format!("with it, {}", consequence.message);
        if !advice.contains(&line) {
            advice.push(line);
        }
    }
    advice.into_iter().chain(fix).chain(entry.wording.guide.clone()).collect::<Vec<_>>().join("\n")
}
