//! Paths into values and types.

use crate::syntax::{
    eval::{Input, Inputs, ModuleCode, Type, Value},
    recipe::EACH,
};

/// `path` begins with the name of a variable.
pub fn type_at<'p>(code: &ModuleCode, mut path: impl Iterator<Item = &'p String>) -> Option<Type> {
    let top = code.variable_type(path.next()?)?;
    path.try_fold(&top, |kind, key| kind.under(key)).map(Type::required).cloned()
}

/// A value with each element replaced by what `change` makes of it and its key, and without those that come to `None`.
pub fn with_elements(value: &Value, change: &dyn Fn(&str, &Value) -> Option<Value>) -> Value {
    let changed = match (value.entries(), value.items()) {
        (Ok(entries), _) => {
            Value::from_entries(entries.iter().filter_map(|(key, it)| Some((key.clone(), change(key, it)?))).collect())
        }
        (_, Ok(items)) => Value::from_list(items.iter().filter_map(|it| change(EACH, it)).collect()),
        _ => return value.clone(),
    };
    changed.map_or_else(|_| value.clone(), |it| it.marked(value.marks))
}

/// `change` is also given a value on the way whose inside is not known.
fn changed_at(value: &Value, path: &[String], change: &dyn Fn(&Value) -> Value) -> Value {
    match path.split_first() {
        Some((step, rest)) if value.as_unknown().is_none() => with_elements(value, &|key, inner| {
            Some(if step == EACH || step == key { changed_at(inner, rest, change) } else { inner.clone() })
        }),
        _ => change(value),
    }
}

pub fn change_input(inputs: &mut Inputs, path: &[String], change: &dyn Fn(&Value) -> Value) {
    if let Some(Input::Value(value)) = inputs.values.get_mut(&path[0]) {
        *value = changed_at(value, &path[1..], change);
    }
}

/// With each nested key `name`, at any depth, replaced by what `change` makes of its value.
pub fn with_key_changed(inputs: &Inputs, name: &str, change: &dyn Fn(&Value) -> Option<Value>) -> Inputs {
    fn inside(value: &Value, name: &str, change: &dyn Fn(&Value) -> Option<Value>) -> Value {
        with_elements(value, &|key, inner| if key == name { change(inner) } else { Some(inside(inner, name, change)) })
    }
    let mut inputs = inputs.clone();
    for input in inputs.values.values_mut() {
        if let Input::Value(value) = input {
            *value = inside(value, name, change);
        }
    }
    inputs
}
