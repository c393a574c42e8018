//! The old defaults that a call may be relying on. Running the new release with each shows whether it does.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::holder::present;
use crate::{
    meaning::{
        release::{Case, Release, Sketch},
        to_json,
    },
    syntax::{
        eval::{Budget, ModuleCode, Type, Value},
        recipe::EACH,
    },
};

/// How far into a value of no type its keys are looked at.
const MAX_UNTYPED_DEPTH: usize = 4;

#[derive(Clone, PartialEq)]
pub struct OldDefault {
    pub path: Vec<String>,
    pub old: Json,
    /// `None` if the input is now required.
    pub new: Option<Json>,
    /// Whether a variable states it. Otherwise the code falls back on it for a key of this name, somewhere.
    pub is_declared: bool,
    /// Whether it took the place of null too.
    pub fills_null: bool,
}

pub struct Defaults<'d> {
    pub old: &'d Release,
    pub new: &'d Release,
    /// The old name of each input that has another, or `None` if its name meant something else.
    pub earlier: &'d BTreeMap<String, Option<String>>,
}

/// As it is written, and with the defaults of its optional attributes.
fn default_of(code: &ModuleCode, name: &str) -> Option<(Json, Json)> {
    let written = code.variable_default(name)?;
    let filled = code.variable_type(name).and_then(|kind| kind.convert(&written, &Budget::default()).ok());
    Some((to_json(&written)?, to_json(filled.as_ref().unwrap_or(&written))?))
}

fn optional_default(kind: &Type) -> Option<Json> {
    if let Type::Optional(optional) = kind { to_json(&optional.1) } else { None }
}

impl Defaults<'_> {
    pub fn earlier_name<'n>(&'n self, name: &'n str) -> Option<&'n str> {
        self.earlier.get(name).map_or(Some(name), Option::as_deref).filter(|it| self.old.code().has_variable(it))
    }

    pub fn find<'c>(&self, cases: impl Iterator<Item = &'c Case>) -> Vec<OldDefault> {
        let (old, new, mut found) = (self.old.code(), self.new.code(), Vec::new());
        let names: Vec<_> = new.variable_names().filter_map(|name| Some((name, self.earlier_name(name)?))).collect();
        let changed: BTreeMap<_, _> =
            names.iter().filter_map(|&(name, earlier)| Some((name, self.of_input(name, earlier)?))).collect();
        for case in cases {
            for &(name, earlier) in &names {
                let mut add = |default: OldDefault| found.extend((!found.contains(&default)).then_some(default));
                match case.inputs.values.get(name) {
                    None => changed.get(name).cloned().into_iter().for_each(add),
                    Some(input) => {
                        let may_be_null = input.value().is_some_and(Value::may_be_null);
                        self.of_null(name, earlier).filter(|_| may_be_null).into_iter().for_each(&mut add);
                        let kinds = [old.variable_type(earlier), new.variable_type(name)];
                        for value in input.value().into_iter() {
                            self.inside(value, kinds.each_ref().map(Option::as_ref), &[name.to_owned()], &mut add);
                        }
                    }
                }
            }
        }
        found
    }

    fn of_input(&self, name: &str, earlier: &str) -> Option<OldDefault> {
        let (mut old, filled) = default_of(self.old.code(), earlier)?;
        let new = default_of(self.new.code(), name).map(|(_, filled)| filled);
        if let (Json::Object(written), Json::Object(all), Some(new)) = (&mut old, &filled, &new) {
            let changed =
                all.iter().filter(|(key, value)| !value.is_null() && new.get(key).is_some_and(|it| it != *value));
            written.extend(changed.map(|(key, value)| (key.clone(), value.clone())));
        }
        let has_changed = new.as_ref().map_or(self.new.code().requires(name), |new| *new != filled);
        let fills_null = is_non_nullable(self.old.code(), earlier);
        has_changed.then(|| OldDefault { path: vec![name.to_owned()], old, new, is_declared: true, fills_null })
    }

    /// For an input that is given null.
    fn of_null(&self, name: &str, earlier: &str) -> Option<OldDefault> {
        if !is_non_nullable(self.old.code(), earlier) {
            return None;
        }
        self.of_input(name, earlier).or_else(|| {
            let (old, _) = default_of(self.old.code(), earlier).filter(|_| !is_non_nullable(self.new.code(), name))?;
            Some(OldDefault {
                path: vec![name.to_owned()],
                old,
                new: Some(Json::Null),
                is_declared: true,
                fills_null: true,
            })
        })
    }

    fn inside(&self, value: &Value, [old, new]: [Option<&Type>; 2], path: &[String], add: &mut dyn FnMut(OldDefault)) {
        let at = |key: &str| [path, &[key.to_owned()]].concat();
        let inner = |key: &str| [old, new].map(|kind| kind?.under(key));
        for value in present(std::slice::from_ref(value)).iter().filter(|value| !value.kind().is_primitive()) {
            let entries = value.as_object().map(|object| &object.entries);
            let lacks = |key: &str| entries.is_none_or(|all| !all.contains_key(key));
            let is_collection = match new.map_or(&Type::Any, Type::required) {
                Type::Object(attributes) => {
                    let was_filled = |key: &str| {
                        inner(key)[0].and_then(optional_default).is_some_and(|old| !old.is_null())
                            && entries.and_then(|all| all.get(key)).is_some_and(Value::may_be_null)
                    };
                    for (key, kind) in attributes.iter().filter(|(key, _)| lacks(key) || was_filled(key)) {
                        self.of_key(at(key), inner(key)[0], optional_default(kind), add);
                    }
                    false
                }
                Type::Any if path.len() > MAX_UNTYPED_DEPTH || value.as_unknown().is_some() => continue,
                Type::Any
                    if entries.is_none_or(|all| !all.is_empty() && all.values().all(|it| it.as_object().is_some())) =>
                {
                    true
                }
                Type::Any => {
                    let mut keys: Vec<_> = self.new.fallbacks().keys().filter(|key| lacks(key)).collect();
                    keys.sort();
                    keys.into_iter().for_each(|key| self.of_key(at(key), inner(key)[0], Some(Json::Null), add));
                    false
                }
                _ => true,
            };
            match entries.filter(|_| !is_collection) {
                Some(entries) => entries.iter().for_each(|(key, it)| self.inside(it, inner(key), &at(key), add)),
                None if is_collection => {
                    value.elements().iter().for_each(|it| self.inside(it, inner(EACH), &at(EACH), add))
                }
                None => {}
            }
        }
    }

    /// For a key that the call leaves out.
    fn of_key(&self, path: Vec<String>, old_type: Option<&Type>, new: Option<Json>, add: &mut dyn FnMut(OldDefault)) {
        if let Some(old) = old_type.and_then(optional_default).filter(|old| !old.is_null()) {
            return (new.as_ref() != Some(&old))
                .then_some(OldDefault { path, old, new, is_declared: true, fills_null: true })
                .into_iter()
                .for_each(add);
        }
        let fallbacks =
            |release: &'_ Release| release.fallbacks().get(&path[path.len() - 1]).cloned().unwrap_or_default();
        let now = new.clone().filter(|it| !it.is_null()).map_or_else(|| fallbacks(self.new), |only| vec![only]);
        let is_lost =
            |old: &Json| !Sketch::are_alike(old, &Json::Null) && !now.iter().any(|it| Sketch::are_alike(old, it));
        for old in fallbacks(self.old).into_iter().filter(is_lost) {
            add(OldDefault { path: path.clone(), old, new: new.clone(), is_declared: false, fills_null: false });
        }
    }
}

impl OldDefault {
    /// It completes "the module …". A string may be a secret, even in a module.
    pub fn what(&self) -> String {
        let (path, is_plain) = (self.path.join("."), |value: &Json| value.is_boolean() || value.is_number());
        match &self.new {
            None => format!("requires the input `{path}`, which had a default"),
            Some(new) if is_plain(&self.old) && is_plain(new) => {
                format!("changes the default of `{path}` from {} to {new}", self.old)
            }
            Some(_) => format!("changes the default of `{path}`"),
        }
    }
}

/// Such a variable has its default in the place of null.
fn is_non_nullable(code: &ModuleCode, variable: &str) -> bool {
    code.variable_flag(variable, "nullable") == Some(false)
}
