//! The values of a state that are never written into the code: secrets, marked or not, and ids.

use std::{cell::OnceCell, collections::HashSet, sync::LazyLock};

use regex_lite::Regex;
use serde_json::Value;

use super::evidence::Witness;
use crate::{
    plan::edit::patch::Obstacle,
    syntax::{
        mask::find,
        plan_json::{Module, Plan, SensitiveStrings},
    },
};

pub const SENSITIVE: Obstacle = Obstacle::Borrowed("its value is sensitive");
const MAY_BE_SECRET: Obstacle = Obstacle::Borrowed("its value may be a secret");
const IS_AN_ID: Obstacle = Obstacle::Borrowed("its value is an id, which would not outlast the thing that it names");

/// What all the plans hold. It is gathered when the first value is judged.
pub struct Guard<'e> {
    witnesses: &'e [Witness<'e>],
    known: OnceCell<Known>,
}

#[derive(Default)]
struct Known {
    /// In lower case.
    secrets: Vec<String>,
    ids: HashSet<String>,
}

impl<'e> Guard<'e> {
    pub fn new(witnesses: &'e [Witness<'e>]) -> Self {
        Self { witnesses, known: OnceCell::new() }
    }

    fn known(&self) -> &Known {
        self.known.get_or_init(|| {
            let (mut secrets, mut ids) = (SensitiveStrings::default(), HashSet::new());
            for evidence in self.witnesses.iter().map(|witness| witness.evidence) {
                evidence.old.iter().chain([&evidence.plan]).for_each(|plan| gather(plan, &mut secrets, &mut ids));
            }
            Known { secrets: secrets.0.iter().map(|secret| secret.to_lowercase()).collect(), ids }
        })
    }

    /// Whether it is a sensitive value of any plan, holds one, or is a part of one.
    pub fn shows_secret(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        // A plain word may be in a long secret by chance.
        let is_telling = text.len() >= 12 || (text.len() >= 6 && text.contains(|c: char| c.is_ascii_digit()));
        let shows = |secret: &String| {
            *secret == text || (secret.len() >= 4 && text.contains(secret)) || (is_telling && secret.contains(&text))
        };
        self.known().secrets.iter().any(shows)
    }

    /// Why `value` is not written for the argument or key `name`.
    pub fn obstacle(&self, name: &str, value: &Value) -> Option<Obstacle> {
        let text = match value {
            Value::Null | Value::Bool(_) => return None,
            Value::Array(items) => return items.iter().find_map(|item| self.obstacle(name, item)),
            Value::Object(entries) => {
                let of_entry = |(key, inner): (&String, &Value)| {
                    let of_key = self.shows_secret(key).then_some(SENSITIVE);
                    of_key.or_else(|| self.obstacle(name, inner)).or_else(|| self.obstacle(key, inner))
                };
                return entries.iter().find_map(of_entry);
            }
            Value::String(text) if text.is_empty() => return None,
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
        };
        if self.shows_secret(&text) {
            Some(SENSITIVE)
        } else if find::is_secret_name(name) || (value.is_string() && may_hold_secret(name)) {
            Some(MAY_BE_SECRET)
        } else if is_id_name(name) || self.known().ids.contains(&text) || ID.is_match(&text) {
            Some(IS_AN_ID)
        } else {
            looks_secret(&text).then_some(MAY_BE_SECRET)
        }
    }
}

fn gather(plan: &Plan, secrets: &mut SensitiveStrings, ids: &mut HashSet<String>) {
    secrets.0.extend(plan.sensitive_in_state.0.iter().cloned());
    for resource in &plan.resource_changes {
        let change = &resource.change;
        secrets.add(&change.before, &change.before_sensitive);
        secrets.add(&change.after, &change.after_sensitive);
        add_by_name(&change.before, secrets);
        // An id that is just the name which the code gave is as stable as that.
        let given =
            |id: &&str| change.before.as_object().into_iter().flatten().any(|(key, it)| key != "id" && it == id);
        ids.extend(change.before["id"].as_str().filter(|id| !given(id)).map(String::from));
    }
    let root = &plan.configuration.root_module;
    for (name, given) in &plan.variables {
        let is_sensitive = root.variables.get(name).is_some_and(|it| it.sensitive) || find::is_secret_name(name);
        secrets.add(&given.value, &is_sensitive.into());
        add_by_name(&given.value, secrets);
    }
    add_sensitive_inputs(root, secrets);
}

fn add_by_name(value: &Value, secrets: &mut SensitiveStrings) {
    for (name, inner) in value.as_object().into_iter().flatten() {
        secrets.add(inner, &(inner.is_string() && find::is_secret_name(name)).into());
        add_by_name(inner, secrets);
    }
    value.as_array().into_iter().flatten().for_each(|inner| add_by_name(inner, secrets));
}

fn add_sensitive_inputs(module: &Module, secrets: &mut SensitiveStrings) {
    for call in module.module_calls.values() {
        for (name, variable) in &call.module.variables {
            let given = call.expressions.get(name).map(|expression| &expression["constant_value"]);
            let is_secret = variable.sensitive || find::is_secret_name(name);
            given.into_iter().chain([&variable.default]).for_each(|value| secrets.add(value, &is_secret.into()));
        }
        add_sensitive_inputs(&call.module, secrets);
    }
}

/// Scripts and settings that often have credentials in them, and that few providers mark.
fn may_hold_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(['_', '-', '.']).collect();
    ["user_data", "custom_data", "startup_script", "startup-script"].iter().any(|part| name.contains(part))
        || matches!(words.last(), Some(&("pass" | "pwd" | "psk" | "pin" | "credential" | "secrets" | "passwords")))
        || words.ends_with(&["shared", "key"])
        || words.ends_with(&["secret", "value"])
}

fn is_id_name(name: &str) -> bool {
    let last = name.rsplit('_').next().unwrap_or(name);
    matches!(last, "id" | "ids" | "arn" | "arns" | "uuid" | "guid" | "etag") || name.ends_with("self_link")
}

/// An ARN, an Azure or Google path, a UUID, the likes of `subnet-0a1b2c3d`, or a name with a time stamp.
static ID: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"(?i)\barn:[a-z-]+:|/subscriptions/|(^|/)projects/[^/]+/|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|^[a-z-]+-([0-9a-f]{8}|[0-9a-f]{17})$|[0-9]{18}";
    Regex::new(forms).expect("the pattern is valid")
});

/// A key, a login in a URL, a setting with a secret's name, or a long run of letters and digits.
fn looks_secret(text: &str) -> bool {
    let is_random = |word: &str| {
        let has = |is_kind: fn(&u8) -> bool| word.bytes().any(|byte| is_kind(&byte));
        word.len() >= 20 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
    };
    let sets_secret = |(at, _): (usize, &str)| {
        let name = text[..at].trim_end_matches([' ', '"', '\'']);
        find::is_secret_name(name) || name.to_lowercase().ends_with("accountkey") || name.ends_with("&sig")
    };
    text.contains("-----BEGIN")
        || find::url_passwords(text).next().is_some()
        || text.match_indices(['=', ':']).any(sets_secret)
        || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}
