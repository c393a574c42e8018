//! Which parts of a value a variable's type refuses or drops.

use std::collections::{BTreeMap, BTreeSet};

use super::holder::present;
use crate::syntax::{
    eval::{Budget, Cause, Fault, Type, Value},
    recipe::EACH,
};

/// What a type makes of the parts of a value, by their paths.
#[derive(Default)]
pub struct Fit {
    /// With what the type needs there.
    pub refused: BTreeMap<Vec<String>, String>,
    /// With the keys that the object could have.
    pub dropped: BTreeMap<Vec<String>, Vec<String>>,
    /// Objects whose keys are not known.
    pub unknown: BTreeSet<Vec<String>>,
}

fn family(kind: &Type) -> Option<&'static str> {
    Some(match kind.required() {
        Type::String | Type::Number | Type::Bool => "a single value",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "a list",
        Type::Map(_) | Type::Object(_) => "a map or an object",
        Type::Any | Type::Optional(_) => return None,
    })
}

/// Why no conversion can give `value` that type.
pub fn other_family(kind: &Type, value: &Value) -> Option<String> {
    let (wanted, given) = (family(kind)?, family(&value.kind()).filter(|_| !value.is_null())?);
    (wanted != given).then(|| format!("it needs {wanted}, and is given {given}"))
}

impl Fit {
    pub fn add(&mut self, kind: &Type, value: &Value, path: &[String]) {
        let (kind, at) = (kind.required(), |key: &str| [path, &[key.to_owned()]].concat());
        for value in &present(std::slice::from_ref(value)) {
            match (other_family(kind, value), kind) {
                (_, Type::Any) => {}
                (Some(why), _) => drop(self.refused.insert(path.to_vec(), why)),
                (_, Type::Object(attributes)) => {
                    let (entries, is_all) = entries(value);
                    self.unknown.extend((!is_all && value.as_attribute().is_none()).then(|| path.to_vec()));
                    let free: Vec<_> = attributes.keys().filter(|it| !entries.contains_key(*it)).cloned().collect();
                    for key in free.iter().filter(|key| is_all && !matches!(attributes[*key], Type::Optional(_))) {
                        self.refused.insert(at(key), "it is required".to_owned());
                    }
                    for (key, inner) in &entries {
                        match attributes.get(key) {
                            Some(kind) => self.add(kind, inner, &at(key)),
                            None if inner.is_null() => {}
                            None => drop(self.dropped.insert(at(key), free.clone())),
                        }
                    }
                }
                _ => match kind.under(EACH) {
                    Some(inner) => value.elements().iter().for_each(|element| self.add(inner, element, &at(EACH))),
                    None if matches!(kind.convert(value, &Budget::default()), Err(Fault::Here(Cause::Invalid, _))) => {
                        let wanted = match kind {
                            Type::Number => "a number",
                            Type::Bool => "true or false",
                            _ => "another type",
                        };
                        self.refused.insert(path.to_vec(), format!("it needs {wanted}"));
                    }
                    None => {}
                },
            }
        }
    }
}

/// Those that are known from the value or from its type, and whether they are all.
fn entries(value: &Value) -> (BTreeMap<String, Value>, bool) {
    let Type::Object(attributes) = value.kind() else {
        return (value.as_object().map(|it| it.entries.clone()).unwrap_or_default(), value.entries().is_ok());
    };
    (attributes.keys().filter_map(|name| Some((name.clone(), value.attribute(name).ok()??))).collect(), true)
}
