//! What findings say. They name types and arguments, and no value that a recipe does not list itself.

use super::{
    conform::Flaw,
    constant,
    hits::{Hit, Place},
    ledger::{Entry, Wording},
    provider_upgrade::ProviderUpgrade,
};
use crate::{
    model::{edit::Safety, rule::Rule, words::listed},
    syntax::recipe::{Becomes, Only, ValueRule, Verb},
};

fn named(kind: &str, path: &[&str]) -> String {
    format!("`{}`", [&[kind], path].concat().join("."))
}

fn quoted<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    listed(names.into_iter().map(|name| format!("`{name}`")))
}

pub fn of_hit(hit: &Hit, upgrade: &ProviderUpgrade, obstacle: &str) -> Wording {
    let (row, path) = (hit.row, hit.path());
    let it = named(&hit.subject.kind, &path);
    let version = format!("{} {}", upgrade.source, row.major().min(upgrade.to.major()));
    let keeps_name = row.destinations().iter().any(|to| to.is_in_same_block() && Some(&&*to.name) == path.last());
    let message = match (hit.rule, &row.verb) {
        (Rule::DeprecatedUse, _) => format!("{it} is deprecated in {} {}", upgrade.source, upgrade.to),
        (Rule::ChangedDefault, _) if row.is_about_missing => {
            format!("leaving out {it} means something else in {version}")
        }
        (Rule::ChangedDefault, _) => format!("{it} means something else in {version}"),
        _ if row.value_rule.is_some() => format!("{it} has a value that {version} no longer takes"),
        _ if row.is_about_missing => format!("{it} is required in {version}"),
        (_, Some(Verb::Rename(to))) => format!("{it} is `{to}` in {version}"),
        (_, Some(Verb::Retype(retype))) => format!("{it} is `{}` in {version}", retype.to),
        (_, Some(Verb::Becomes(_))) => format!("{it} has another shape in {version}"),
        _ if keeps_name || matches!(row.only, Some(Only::Indexed | Only::Unindexed)) => {
            format!("{it} has another shape in {version}")
        }
        _ if row.only.is_some_and(|only| only != Only::Read) || row.when.is_some() || !row.neighbours.is_empty() => {
            format!("{it} can no longer be written like this in {version}")
        }
        _ => format!("{it} is gone in {version}"),
    };
    let obstacle = (!obstacle.is_empty()).then(|| format!("provup cannot fix it: {obstacle}"));
    let mut advice: Vec<_> = action(hit).into_iter().chain(row.why.clone()).chain(obstacle).collect();
    if advice.is_empty() {
        advice.push("change it as the provider's documentation says".to_owned());
    }
    Wording { message, advice, guide: row.guide.clone() }
}

fn action(hit: &Hit) -> Option<String> {
    let row = hit.row;
    let read = match &hit.place {
        Place::Mention(mention, _) if !mention.is_ignored() => Some(&row.read),
        _ => None,
    };
    Some(match (read, &row.verb, &row.value_rule) {
        (Some(Some(template)), ..) => format!("read `{}` instead", template.text().replace("self.", "…")),
        (Some(_), Some(Verb::Rename(to)), _) => format!("read `{to}` instead"),
        (Some(_), Some(Verb::Becomes(_)), _) => "it is one object now, so read it with no index".to_owned(),
        (Some(_), Some(Verb::Hoist), _) => "read what was in the block from its parent".to_owned(),
        (Some(_), Some(Verb::Delete(_)), _) => "nothing takes its place, so stop reading it".to_owned(),
        (_, None, Some(ValueRule::Accepts(all))) if hit.rejected.iter().any(|it| it.new.is_none()) => {
            format!("use one of {}", quoted(all.iter().map(constant::text)))
        }
        (_, None, Some(ValueRule::Rejects(_))) => {
            format!("stop using {}", quoted(hit.rejected.iter().map(|it| &it.found.value)))
        }
        (_, None, Some(_)) => format!("write {}", quoted(hit.rejected.iter().filter_map(|it| it.new.as_ref()))),
        (_, Some(Verb::Delete(_)), Some(_)) => "leave it out, or make it null".to_owned(),
        (_, Some(Verb::Delete(_)), _) => "remove it".to_owned(),
        (_, Some(Verb::Rename(_) | Verb::Set(_)), _) => {
            format!("write {}{}", quoted(row.destinations()), if row.is_about_missing { "" } else { " instead" })
        }
        (_, Some(Verb::Was(old)), _) => format!("write the old default, `{old}`, to keep what is there"),
        (_, Some(Verb::Becomes(Becomes::List)), _) => "write the blocks as one argument, a list of objects".to_owned(),
        (_, Some(Verb::Becomes(Becomes::Object)), _) => "write the block as an argument, with `=`".to_owned(),
        (_, Some(Verb::Becomes(Becomes::Block)), _) => "write it as blocks, with no `=`".to_owned(),
        (_, Some(Verb::Hoist), _) => "move what is in the block out of it".to_owned(),
        (_, Some(Verb::Retype(retype)), _) if hit.subject.is_managed() => {
            format!("use `{}`, and move or import its state", retype.to)
        }
        (_, Some(Verb::Retype(retype)), _) => format!("use `{}`", retype.to),
        (_, Some(Verb::Split(split)), _) => format!("move it to a resource of the type `{}`", split.to),
        (_, None, None) => return None,
    })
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
            "the engine drops that without a word: write blocks instead, and run this again",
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

/// How to edit the code is of no use there.
pub fn help_in_remote_module(entry: &Entry, rule: Rule) -> String {
    let step = match rule {
        Rule::BreakingChange => {
            "it is in a remote module: with --modules, `provup bump` raises the call to a release that works"
        }
        _ => "it is in a remote module: see whether a newer release or an input settles it, and read the plan",
    };
    [step].into_iter().chain(entry.words.guide.as_deref()).collect::<Vec<_>>().join("\n")
}

pub fn help(entry: &Entry, rule: Rule) -> String {
    let deprecated = if rule == Rule::DeprecatedUse { " --deprecated" } else { "" };
    let fix = entry.safety.map(|safety| match safety {
        Safety::Safe => format!("`provup bump --fix{deprecated}` fixes it"),
        Safety::Unsafe => format!("`provup bump --fix{deprecated} --unsafe-fixes` fixes it; read the plan afterwards"),
    });
    entry.words.advice.iter().cloned().chain(fix).chain(entry.words.guide.clone()).collect::<Vec<_>>().join("\n")
}
