//! Inputs with made-up values in the place of those that only a run knows. Where two releases differ on these, they
//! differ on what the unknown values may be.

use std::collections::BTreeMap;

use crate::syntax::eval::{Budget, Cause, Data, Input, Inputs, Marks, ModuleCode, Origin, Text, Type, Value};

/// Functions that change the case of letters or replace a hyphen make something else of it.
const WORD: &str = "Sample-1";
const NUMBER: usize = 3;

/// The variables of `code` say what a value of no known type is. One that may not be given gets its default.
pub fn sampled(inputs: &Inputs, code: &ModuleCode) -> Inputs {
    let input = |(name, input): (&String, &Input)| {
        let sample = input.value().map(|value| sample(value, &code.variable_type(name).unwrap_or(Type::Any)));
        (name.clone(), sample.map_or_else(|| input.clone(), Input::Value))
    };
    Inputs { values: inputs.values.iter().map(input).collect(), others: None }
}

fn sample(value: &Value, wanted: &Type) -> Value {
    let sample = value.unknown().filter(|blame| blame.cause != Cause::Invalid).and_then(|_| made_up(value, wanted));
    sample.map_or_else(|| value.clone(), |it| it.marked(value.marks | Marks::PRIVATE))
}

fn made_up(value: &Value, wanted: &Type) -> Option<Value> {
    let inner = |key: &str, part: &Value| sample(part, wanted.under(key).unwrap_or(&Type::Any));
    let unknown = match &value.data {
        Data::Text(text) => return Some(filled(text).into()),
        Data::List(list) => return Value::from_list(list.items.iter().map(|it| inner("", it)).collect()).ok(),
        Data::Object(object) => {
            let entries = object.entries.iter().map(|(key, it)| (key.clone(), inner(key, it))).collect();
            return Value::from_some_entries(entries, object.others.as_ref().and_then(Value::unknown).cloned()).ok();
        }
        _ => value.as_unknown()?,
    };
    if value.is_choice() {
        return Some(Value::one_of(&unknown.blame, value.parts().map(|it| sample(it, wanted)).collect()));
    }
    let element = || value.elements().first().map(|it| inner("", it));
    match if unknown.kind == Type::Any { wanted.required() } else { &unknown.kind } {
        Type::String if value.parts().next().is_none() => Some(WORD.into()),
        Type::Number => Some(NUMBER.into()),
        Type::List(_) => Value::from_list(vec![element()?]).ok(),
        Type::Set(_) => Type::any_set().convert(&Value::from_list(vec![element()?]).ok()?, &Budget::default()).ok(),
        Type::Map(_) => Value::from_entries([(WORD.to_owned(), element()?)].into()).ok(),
        Type::Object(attributes) if unknown.kind != Type::Any => {
            let entry = |name: &String| Some((name.clone(), inner(name, &value.attribute(name).ok()??)));
            Value::from_entries(attributes.keys().map(entry).collect::<Option<BTreeMap<_, _>>>()?).ok()
        }
        // The other release's type may have it made up, and then the two are not to differ.
        _ => value.as_attribute().map(|_| unknown.blame.clone().into()),
    }
}

fn filled(text: &Text) -> String {
    let mut string = text.known_parts().to_owned();
    for part in text.parts().iter().rev().filter(|part| matches!(part.origin, Origin::Unknown(_))) {
        string.insert_str(part.range.start, WORD);
    }
    string
}
