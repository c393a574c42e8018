//! Functions of lists, sets and objects. An unknown element spoils the result only where it could change it.

use unicode_segmentation::UnicodeSegmentation;

use super::arguments::{Arguments, Outcome};
use crate::syntax::{
    eval::{
        blame::{Cause, Fault},
        marks::Marks,
        numbers,
        unknown::ObjectBuilder,
        value::{Data, Type, Value},
    },
    hcl::expr::Operator,
};

/// The engine's own limit.
const MAX_RANGE: usize = 1024;

/// The elements of all the lists, one after another.
fn joined(lists: &[Value]) -> Result<Vec<Value>, Fault> {
    lists.iter().try_for_each(|list| list.items().map(drop))?;
    Ok(lists.iter().flat_map(Value::elements).collect())
}

/// `None` for a tuple or an object.
fn element_type(collection: &Value) -> Option<Type> {
    match &collection.data {
        Data::List(list) => list.element_type.clone(),
        Data::Object(object) => object.element_type.clone(),
        _ => None,
    }
}

/// A list if `source` has one type of element, and else a tuple.
fn like(source: &Value, items: Vec<Value>) -> Outcome {
    Ok(Value::sequence(items, element_type(source), false)?.marked(source.marks))
}

/// The first argument, as a parameter of that type takes it.
fn first_as(arguments: &Arguments, kind: Type) -> Outcome {
    kind.convert(arguments.get(0)?, arguments.budget)
}

fn string_list() -> Type {
    Type::List(Type::String.into())
}

fn without_sets(lists: &[Value]) -> Result<(), Fault> {
    if lists.iter().any(Value::is_set) { Err(Fault::invalid("it has a set where a list is needed")) } else { Ok(()) }
}

pub fn concat(arguments: &Arguments) -> Outcome {
    without_sets(arguments.all())?;
    let items = joined(arguments.all())?;
    let element_types: Option<Vec<_>> = arguments.all().iter().map(element_type).collect();
    let list = match element_types.and_then(|kinds| Type::unify(&kinds)) {
        Some(element) => Value::list_of(element, items, arguments.budget),
        None => Value::from_list(items),
    };
    Ok(list?.marked(arguments.own_marks()))
}

pub fn keys(arguments: &Arguments) -> Outcome {
    let object = arguments.get(0)?;
    let keys = object.entries()?.keys().map(|key| key.as_str().into()).collect();
    Value::sequence(keys, element_type(object).map(|_| Type::String), false)
}

pub fn values(arguments: &Arguments) -> Outcome {
    like(arguments.get(0)?, arguments.get(0)?.entries()?.values().cloned().collect())
}

pub fn reverse(arguments: &Arguments) -> Outcome {
    like(arguments.get(0)?, arguments.items(0)?.iter().rev().cloned().collect())
}

pub fn length(arguments: &Arguments) -> Outcome {
    let value = arguments.get(0)?;
    Ok(Value::from(match &value.data {
        Data::Text(text) => text.known()?.graphemes(true).count(),
        Data::Object(_) => value.entries()?.len(),
        _ => value.items()?.len(),
    }))
}

pub fn lookup(arguments: &Arguments) -> Outcome {
    let (object, key) = (arguments.get(0)?, arguments.get(1)?);
    let name = key.string()?;
    let default = arguments.all().get(2).map(|default| {
        element_type(object).map_or(Ok(default.clone()), |element| element.convert(default, arguments.budget))
    });
    let is_certain = match object.as_unknown() {
        Some(unknown) => matches!(unknown.kind, Type::Object(_)),
        None => {
            object.entries().is_ok() || object.get(&name).is_ok_and(|found| found.is_some_and(|it| !it.is_choice()))
        }
    };
    let value = match (object.attribute(&name)?, default.transpose()?, object.unknown()) {
        (Some(found), Some(default), Some(blame)) if !is_certain => Value::one_of(blame, vec![found, default]),
        (Some(value), ..) | (None, Some(value), _) => value,
        (None, None, _) => return Err(Fault::invalid("`lookup()` finds no such key")),
    };
    Ok(value.marked(object.marks | key.marks))
}

pub fn merge(arguments: &Arguments) -> Outcome {
    if let Some(other) =
        arguments.all().iter().find(|it| it.is_null() && it.kind() != Type::Any && !it.kind().is_mapping())
    {
        return Err(other.is_not("an object"));
    }
    let mut merged = ObjectBuilder::default();
    arguments.all().iter().try_for_each(|object| merged.extend(object))?;
    let merged = merged.finish()?;
    // Maps of one type give a map.
    let mut kinds = arguments.all().iter().map(Value::kind);
    let merged = match kinds.next() {
        Some(kind @ Type::Map(_)) if merged.entries().is_ok() && kinds.all(|other| other == kind) => {
            kind.convert(&merged, arguments.budget)?
        }
        _ => merged,
    };
    Ok(merged.marked(arguments.own_marks()))
}

pub fn zipmap(arguments: &Arguments) -> Outcome {
    let (keys, values) = (arguments.items(0)?, arguments.items(1)?);
    without_sets(&arguments.all()[1..])?;
    if keys.len() != values.len() {
        return Err(Fault::invalid("the lists differ in length"));
    }
    let entry = |(key, value): (&Value, &Value)| Ok((key.string()?, value.clone()));
    let entries = keys.iter().zip(values).map(entry).collect::<Result<_, Fault>>()?;
    Value::mapping(entries, element_type(arguments.get(1)?), None)
}

pub fn element(arguments: &Arguments) -> Outcome {
    without_sets(arguments.all())?;
    let items = arguments.items(0)?;
    let index = arguments.integer(1)?.checked_rem_euclid(items.len() as i64);
    Ok(items[index.ok_or_else(|| Fault::invalid("the list is empty"))? as usize].clone())
}

pub fn slice(arguments: &Arguments) -> Outcome {
    without_sets(arguments.all())?;
    let items = arguments.items(0)?.get(arguments.count(1)?..arguments.count(2)?);
    like(arguments.get(0)?, items.ok_or_else(|| Fault::invalid("the range lies outside the list"))?.to_vec())
}

pub fn one(arguments: &Arguments) -> Outcome {
    match arguments.items(0)? {
        [] => Ok(Value::new(Data::Null(element_type(arguments.get(0)?).unwrap_or(Type::Any)))),
        [only] => Ok(only.clone()),
        _ => Err(Fault::invalid("the list has more than one element")),
    }
}

pub fn index(arguments: &Arguments) -> Outcome {
    without_sets(&arguments.all()[..1])?;
    let wanted = arguments.not_null(1)?.known()?;
    for (index, item) in arguments.items(0)?.iter().enumerate() {
        if item.known()?.equals(wanted) {
            return Ok(index.into());
        }
    }
    Err(Fault::invalid("the list has no such element"))
}

pub fn contains(arguments: &Arguments) -> Outcome {
    let wanted = arguments.not_null(1)?.known()?;
    any(arguments.items(0)?, |item| Ok(item.known()?.equals(wanted))).map(Value::from)
}

/// Null counts as false.
pub fn any_is(arguments: &Arguments, wanted: bool) -> Result<bool, Fault> {
    let list = first_as(arguments, Type::List(Type::Bool.into()))?;
    any(list.items()?, |item| Ok((!item.is_null() && item.bool()?) == wanted))
}

/// One element that passes decides it, even after one that is unknown.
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
    match &value.data {
        Data::Unknown(unknown) => Err((&unknown.blame).into()),
        Data::Text(text) => Ok(text.known_parts().is_empty() && text.known()?.is_empty()),
        _ => Ok(value.is_null()),
    }
}

pub fn coalesce(arguments: &Arguments) -> Outcome {
    let typed = arguments.all().iter().filter(|value| !value.is_null() || value.kind() != Type::Any);
    for value in Value::list_of(Type::Any, typed.cloned().collect(), arguments.budget)?.items()? {
        if !is_blank(value)? {
            return Ok(value.clone());
        }
    }
    Err(Fault::invalid("every argument is null or empty"))
}

pub fn coalescelist(arguments: &Arguments) -> Outcome {
    without_sets(arguments.all())?;
    let is_other = |value: &&Value| value.known().is_ok() && !value.kind().is_sequence() && value.kind() != Type::Any;
    if let Some(other) = arguments.all().iter().find(is_other) {
        return Err(other.is_not("a list"));
    }
    for list in arguments.all().iter().filter(|list| !list.is_null()) {
        if !list.items()?.is_empty() {
            return Ok(list.clone());
        }
    }
    Err(Fault::invalid("every list is empty"))
}

pub fn compact(arguments: &Arguments) -> Outcome {
    let list = first_as(arguments, string_list())?;
    let mut kept = Vec::new();
    for item in list.items()? {
        if !is_blank(item)? {
            kept.push(item.clone());
        }
    }
    like(&list, kept)
}

pub fn distinct(arguments: &Arguments) -> Outcome {
    let list = first_as(arguments, Type::any_list())?;
    let mut numbered: Vec<_> = list.known()?.items()?.iter().enumerate().collect();
    numbered.sort_by(|a, b| a.1.compare(b.1));
    let join = |equal: &[(usize, &Value)]| (equal[0].0, Value::joined(&Vec::from_iter(equal.iter().map(|it| it.1))));
    let mut kept: Vec<_> = numbered.chunk_by(|a, b| a.1.compare(b.1).is_eq()).map(join).collect();
    kept.sort_by_key(|(index, _)| *index);
    like(&list, kept.into_iter().map(|(_, item)| item).collect())
}

pub fn sort(arguments: &Arguments) -> Outcome {
    let list = first_as(arguments, string_list())?;
    let mut items = list.items()?.to_vec();
    items.iter().try_for_each(|item| item.string().map(drop))?;
    items.sort_by(Value::compare);
    like(&list, items)
}

pub fn flatten(arguments: &Arguments) -> Outcome {
    let mut flat = Vec::new();
    let mut pending: Vec<_> = arguments.items(0)?.iter().rev().collect();
    while let Some(item) = pending.pop() {
        match &item.data {
            Data::Unknown(unknown) if unknown.kind == Type::Any || unknown.kind.is_sequence() => {
                return Err((&unknown.blame).into());
            }
            Data::List(list) => pending.extend(list.items.iter().rev()),
            _ => flat.push(item.clone()),
        }
    }
    Value::from_list(flat)
}

pub fn chunklist(arguments: &Arguments) -> Outcome {
    let list = first_as(arguments, Type::any_list())?;
    let size = Some(arguments.count(1)?).filter(|&size| size > 0).unwrap_or(usize::MAX);
    let chunks = list.items()?.chunks(size).map(|chunk| like(&list, chunk.to_vec()));
    Value::sequence(chunks.collect::<Result<_, _>>()?, Some(list.kind()), false)
}

/// Arithmetic inside a function, where an estimate is of no use.
fn add(left: f64, right: f64) -> Result<f64, Fault> {
    numbers::calculate(Operator::Add, left, right)?.map_err(|_| Fault::new(Cause::Unsupported, numbers::INEXACT))
}

pub fn sum(arguments: &Arguments) -> Outcome {
    let (first, rest) = arguments.items(0)?.split_first().ok_or_else(|| Fault::invalid("the list is empty"))?;
    Value::from_number(rest.iter().try_fold(first.number()?, |sum, item| add(sum, item.number()?))?)
}

pub fn range(arguments: &Arguments) -> Outcome {
    let numbers: Vec<_> = arguments.all().iter().map(Value::number).collect::<Result<_, _>>()?;
    let (mut next, end) = if let [start, end, ..] = numbers[..] { (start, end) } else { (0.0, numbers[0]) };
    let step = numbers.get(2).copied().unwrap_or(if end < next { -1.0 } else { 1.0 });
    let count = (end - next) / step;
    if !(0.0..=MAX_RANGE as f64).contains(&count) {
        return Err(Fault::invalid("the range never ends, or has more than 1024 elements"));
    }
    arguments.budget.spend_steps(count as usize)?;
    let mut items = Vec::new();
    while if step < 0.0 { next > end } else { next < end } {
        items.push(Value::from_number(next)?);
        next = add(next, step)?;
    }
    Value::sequence(items, Some(Type::Number), false)
}

/// The arguments as sets of one type.
fn sets(arguments: &Arguments) -> Result<Vec<Value>, Fault> {
    let sets = Value::list_of(Type::any_set(), arguments.all().to_vec(), arguments.budget)?;
    Ok(sets.known()?.items()?.to_vec())
}

pub fn setunion(arguments: &Arguments) -> Outcome {
    let sets = sets(arguments)?;
    sets[0].kind().convert(&Value::from_list(joined(&sets)?)?, arguments.budget)
}

/// The elements of the first set that each of the others has, or that none has.
pub fn keep(arguments: &Arguments, if_present: bool) -> Outcome {
    let sets = sets(arguments)?;
    let mut kept = sets[0].items()?.to_vec();
    for other in &sets[1..] {
        let mut other = other.items()?.to_vec();
        other.sort_by(Value::compare);
        kept.retain(|item| other.binary_search_by(|candidate| candidate.compare(item)).is_ok() == if_present);
    }
    Value::sequence(kept, element_type(&sets[0]), true)
}

pub fn setproduct(arguments: &Arguments) -> Outcome {
    let mut rows = vec![Vec::new()];
    let mut columns = Vec::new();
    for list in arguments.all() {
        let list = Type::any_list().convert(list, arguments.budget)?;
        let items = list.items()?;
        columns.extend(element_type(&list));
        arguments.budget.spend_steps(rows.len().saturating_mul(items.len()).saturating_mul(columns.len()))?;
        let extended = |row: &Vec<Value>, item: &Value| [&row[..], std::slice::from_ref(item)].concat();
        rows = rows.iter().flat_map(|row| items.iter().map(move |item| extended(row, item))).collect();
    }
    let rows = rows.into_iter().map(Value::from_list).collect::<Result<_, _>>()?;
    let make = if arguments.all().iter().any(Value::is_set) { Value::set_of } else { Value::list_of };
    make(Type::Tuple(columns.into()), rows, arguments.budget)
}

impl Arguments<'_> {
    /// The marks of the arguments themselves, which an empty one could not pass on through its elements.
    fn own_marks(&self) -> Marks {
        self.all().iter().fold(Marks::NONE, |marks, value| marks | value.marks)
    }
}
