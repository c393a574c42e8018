//! Functions of lists, sets and objects. An unknown element spoils the result only where it could change it.

use super::arguments::{Arguments, Outcome};
use crate::syntax::eval::{
    blame::Fault,
    value::{ObjectBuilder, Value},
};

/// The engine's own limit.
const MAX_RANGE: usize = 1024;

/// The elements of all the lists, one after another.
pub fn joined(lists: &[Value]) -> Result<Vec<Value>, Fault> {
    Ok(lists.iter().map(Value::items).collect::<Result<Vec<_>, _>>()?.concat())
}

/// Elements take one type, so numbers and bools become strings beside a string.
pub fn unified(items: &[Value]) -> Vec<Value> {
    let has_text = items.iter().any(|item| matches!(item, Value::Text(_)));
    let convert = |item: &Value| item.text().ok().filter(|_| has_text).map_or_else(|| item.clone(), Value::Text);
    items.iter().map(convert).collect()
}

pub fn to_map(object: &Value) -> Outcome {
    let entries = object.entries()?;
    let values = unified(&entries.values().cloned().collect::<Vec<_>>());
    Value::from_entries(entries.keys().cloned().zip(values).collect())
}

pub fn length(arguments: &Arguments) -> Outcome {
    let length = match arguments.get(0)? {
        Value::Text(text) => text.known()?.chars().count(),
        object @ Value::Object(_) => object.entries()?.len(),
        other => other.items()?.len(),
    };
    Ok(Value::Number(length as f64))
}

pub fn merge(arguments: &Arguments) -> Outcome {
    let mut merged = ObjectBuilder::default();
    arguments.all().iter().try_for_each(|object| merged.extend(object))?;
    merged.finish()
}

pub fn zipmap(arguments: &Arguments) -> Outcome {
    let (keys, values) = (arguments.items(0)?, arguments.items(1)?);
    if keys.len() != values.len() {
        return Err(Fault::invalid("the lists differ in length"));
    }
    let entry = |(key, value): (&Value, &Value)| Ok((key.string()?, value.clone()));
    Value::from_entries(keys.iter().zip(values).map(entry).collect::<Result<_, Fault>>()?)
}

pub fn element(arguments: &Arguments) -> Outcome {
    let items = arguments.items(0)?;
    let index = arguments.integer(1)?.checked_rem_euclid(items.len() as i64);
    Ok(items[index.ok_or_else(|| Fault::invalid("the list is empty"))? as usize].clone())
}

pub fn slice(arguments: &Arguments) -> Outcome {
    let items = arguments.items(0)?.get(arguments.count(1)?..arguments.count(2)?);
    Value::from_list(items.ok_or_else(|| Fault::invalid("the range lies outside the list"))?.to_vec())
}

pub fn one(arguments: &Arguments) -> Outcome {
    match arguments.items(0)? {
        [] => Ok(Value::Null),
        [only] => Ok(only.clone()),
        _ => Err(Fault::invalid("the list has more than one element")),
    }
}

pub fn index(arguments: &Arguments) -> Outcome {
    let wanted = arguments.get(1)?.known()?;
    for (index, item) in arguments.items(0)?.iter().enumerate() {
        if item.known()?.compare(wanted).is_eq() {
            return Ok(Value::Number(index as f64));
        }
    }
    Err(Fault::invalid("the list has no such element"))
}

pub fn contains(arguments: &Arguments) -> Outcome {
    let wanted = arguments.get(1)?.known()?;
    any(arguments.items(0)?, |item| Ok(item.known()?.compare(wanted).is_eq())).map(Value::Bool)
}

/// Null counts as false.
pub fn any_is(arguments: &Arguments, wanted: bool) -> Result<bool, Fault> {
    any(arguments.items(0)?, |item| Ok((!item.is_null() && item.bool()?) == wanted))
}

/// One element that passes settles it, even after one that is unknown.
fn any(items: &[Value], passes: impl Fn(&Value) -> Result<bool, Fault>) -> Result<bool, Fault> {
    let mut result = Ok(false);
    for item in items {
        match passes(item) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(unknown @ Fault::Earlier(_)) => result = result.and(Err(unknown)),
            Err(fault) => return Err(fault),
        }
    }
    result
}

/// Whether it is null or the empty string.
fn is_blank(value: &Value) -> Result<bool, Fault> {
    match value {
        Value::Unknown(blame) => Err(blame.into()),
        Value::Text(text) => Ok(text.known_parts().is_empty() && text.known()?.is_empty()),
        other => Ok(other.is_null()),
    }
}

pub fn coalesce(arguments: &Arguments) -> Outcome {
    for value in unified(arguments.all()) {
        if !is_blank(&value)? {
            return Ok(value);
        }
    }
    Err(Fault::invalid("every argument is null or empty"))
}

pub fn coalescelist(arguments: &Arguments) -> Outcome {
    for list in arguments.all().iter().filter(|list| !list.is_null()) {
        if !list.items()?.is_empty() {
            return Ok(list.clone());
        }
    }
    Err(Fault::invalid("every list is empty"))
}

pub fn compact(arguments: &Arguments) -> Outcome {
    let mut kept = Vec::new();
    for item in arguments.items(0)? {
        if !is_blank(item)? {
            kept.push(Value::Text(item.text()?));
        }
    }
    Value::from_list(kept)
}

pub fn distinct(arguments: &Arguments) -> Outcome {
    let mut numbered: Vec<_> = unified(arguments.get(0)?.known()?.items()?).into_iter().enumerate().collect();
    numbered.sort_by(|a, b| a.1.compare(&b.1));
    numbered.dedup_by(|a, b| a.1.compare(&b.1).is_eq());
    numbered.sort_by_key(|(index, _)| *index);
    Value::from_list(numbered.into_iter().map(|(_, item)| item).collect())
}

pub fn sort(arguments: &Arguments) -> Outcome {
    let mut strings: Vec<_> = arguments.items(0)?.iter().map(Value::string).collect::<Result<_, _>>()?;
    strings.sort();
    Value::from_list(strings.into_iter().map(Value::from).collect())
}

pub fn flatten(arguments: &Arguments) -> Outcome {
    let mut flat = Vec::new();
    let mut pending: Vec<_> = arguments.items(0)?.iter().rev().collect();
    while let Some(item) = pending.pop() {
        match item {
            Value::Unknown(blame) => return Err(blame.into()),
            Value::List(list) => pending.extend(list.items.iter().rev()),
            other => flat.push(other.clone()),
        }
    }
    Value::from_list(flat)
}

pub fn chunklist(arguments: &Arguments) -> Outcome {
    let size = Some(arguments.count(1)?).filter(|&size| size > 0).unwrap_or(usize::MAX);
    let chunks = arguments.items(0)?.chunks(size).map(|chunk| Value::from_list(chunk.to_vec()));
    Value::from_list(chunks.collect::<Result<_, _>>()?)
}

pub fn range(arguments: &Arguments) -> Outcome {
    let numbers: Vec<_> = arguments.all().iter().map(Value::number).collect::<Result<_, _>>()?;
    let (start, end) = if let [start, end, ..] = numbers[..] { (start, end) } else { (0.0, numbers[0]) };
    let step = numbers.get(2).copied().unwrap_or(if end < start { -1.0 } else { 1.0 });
    let count = ((end - start) / step).ceil();
    if !(0.0..=MAX_RANGE as f64).contains(&count) {
        return Err(Fault::invalid("the range never ends, or has more than 1024 elements"));
    }
    arguments.budget.spend_steps(count as usize)?;
    Value::from_list((0..count as usize).map(|index| Value::Number(start + step * index as f64)).collect())
}

/// The elements of the first set that each of the others has, or that none has.
pub fn keep(arguments: &Arguments, if_present: bool) -> Outcome {
    let mut kept = arguments.get(0)?.known()?.items()?.to_vec();
    for other in &arguments.all()[1..] {
        let other = Value::from_set(other.items()?.to_vec())?;
        let other = other.items()?;
        kept.retain(|item| other.binary_search_by(|candidate| candidate.compare(item)).is_ok() == if_present);
    }
    Value::from_set(kept)
}

pub fn setproduct(arguments: &Arguments) -> Outcome {
    let mut rows = vec![Vec::new()];
    for (column, list) in arguments.all().iter().enumerate() {
        let items = list.items()?;
        arguments.budget.spend_steps(rows.len().saturating_mul(items.len()).saturating_mul(column + 1))?;
        let extended = |row: &Vec<Value>, item: &Value| [&row[..], std::slice::from_ref(item)].concat();
        rows = rows.iter().flat_map(|row| items.iter().map(move |item| extended(row, item))).collect();
    }
    let rows = rows.into_iter().map(Value::from_list).collect::<Result<_, _>>()?;
    let has_set = arguments.all().iter().any(|list| matches!(list, Value::List(list) if list.is_set));
    if has_set { Value::from_set(rows) } else { Value::from_list(rows) }
}
