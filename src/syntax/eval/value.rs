//! Values, any part of which may be unknown, with their types, marks and origins.

use std::{
    cmp::Ordering,
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use super::{
    blame::{Blame, Cause, Fault},
    budget::STEP,
    marks::Marks,
    place::{File, Place},
    text::Text,
};
use crate::model::edit::Span;

/// Collections share their elements, so a small one in memory can take any time to walk.
const MAX_SIZE: usize = 32 << 20;
const MAX_DEPTH: usize = 64;

/// Whole numbers up to this are exact.
const MAX_NUMBER: f64 = (1_u64 << 53) as f64;

pub type Entries = BTreeMap<String, Value>;

#[derive(Clone)]
pub struct Value {
    pub data: Data,
    /// They also hold for all that is inside it.
    pub marks: Marks,
    /// The literal that is this very value. There are several where equal values were joined.
    pub origins: Option<Arc<[Place]>>,
}

#[derive(Clone)]
pub enum Data {
    Null(Type),
    Bool(bool),
    Number(f64),
    Text(Text),
    List(Arc<List>),
    Object(Arc<Object>),
    Unknown(Arc<Unknown>),
}

#[derive(Clone)]
pub enum Type {
    Any,
    String,
    Number,
    Bool,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<BTreeMap<String, Type>>),
    /// An attribute that may be left out, with its default.
    Optional(Arc<(Type, Value)>),
}

/// A tuple, list or set.
pub struct List {
    pub items: Vec<Value>,
    /// `None` for a tuple.
    pub element_type: Option<Type>,
    pub is_set: bool,
    summary: Summary,
}

/// An object or map.
pub struct Object {
    pub entries: Entries,
    /// `None` for an object.
    pub element_type: Option<Type>,
    /// If it may have more entries than these, an unknown value that stands for any of them.
    pub others: Option<Value>,
    summary: Summary,
}

pub struct Unknown {
    pub blame: Arc<Blame>,
    pub kind: Type,
    pub may_be_null: bool,
    pub hint: Hint,
    summary: Summary,
}

/// What is known of an unknown value, besides its type.
#[derive(Clone)]
pub enum Hint {
    Nothing,
    /// It is one of these, unless it fails. None of them is a `OneOf` itself.
    OneOf(Vec<Value>),
    /// It is a collection, and this stands for any of its elements.
    Each(Value),
    Attribute(Attribute),
    /// It is a number with more digits than are kept, and very close to this.
    About(f64),
    /// It is the string that this function gives for the tuple of its arguments.
    Call(Arc<str>, Value),
}

/// One instance of a resource, or something inside it.
#[derive(Clone)]
pub struct Attribute {
    pub resource: Arc<ResourceName>,
    /// The names that lead to it, without indexes. Empty for the instance itself.
    pub path: Vec<String>,
    /// Whether a variable's type has kept only the attributes that it names.
    pub is_narrowed: bool,
    /// Whether it stands for its attributes, as the `others` of an object that it was merged into.
    pub is_merged: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub struct ResourceName {
    /// The `ModuleCode::id` of the module that declares it.
    pub module: usize,
    /// `aws_vpc` or `data.aws_vpc`. A call whose module is not read is of the kind `module`.
    pub kind: String,
    pub name: String,
}

/// What a walk over a value would find, so that a large one is walked once however often it is used.
#[derive(Default)]
pub(super) struct Summary {
    size: usize,
    depth: usize,
    marks: Marks,
    unknown: Option<Arc<Blame>>,
    pub kind: OnceLock<Type>,
    /// The first conversion of it, with the type that was asked for.
    pub converted: OnceLock<(Type, Data)>,
    pub digest: OnceLock<u64>,
}

impl Summary {
    fn of<'a>(values: impl IntoIterator<Item = &'a Value>, key_bytes: usize) -> Result<Self, Fault> {
        let mut summary = Self { size: key_bytes, depth: 1, ..Self::default() };
        for value in values {
            summary.size = summary.size.saturating_add(value.size());
            summary.depth = summary.depth.max(value.summary().map_or(0, |inner| inner.depth) + 1);
            summary.marks = summary.marks | value.deep_marks();
            summary.unknown = summary.unknown.or_else(|| value.unknown().cloned());
        }
        match summary.size > MAX_SIZE || summary.depth > MAX_DEPTH {
            true => Err(Fault::new(Cause::Limit, "its value is larger than 32 MiB or nests more than 64 levels deep")),
            false => Ok(summary),
        }
    }
}

impl Value {
    pub const NULL: Self = Self::new(Data::Null(Type::Any));

    pub const fn new(data: Data) -> Self {
        Self { data, marks: Marks::NONE, origins: None }
    }

    pub fn from_number(number: f64) -> Result<Self, Fault> {
        match number.abs() < MAX_NUMBER {
            // Adding zero turns -0 into 0.
            true => Ok(Self::new(Data::Number(number + 0.0))),
            false => Err(Fault::new(Cause::Unsupported, "the number is too large to be exact")),
        }
    }

    /// A tuple.
    pub fn from_list(items: Vec<Self>) -> Result<Self, Fault> {
        Self::sequence(items, None, false)
    }

    /// The items have `element_type` already, and those of a set are in order.
    pub(super) fn sequence(items: Vec<Self>, element_type: Option<Type>, is_set: bool) -> Result<Self, Fault> {
        let summary = Summary::of(&items, 0)?;
        Ok(Self::new(Data::List(Arc::new(List { items, element_type, is_set, summary }))))
    }

    /// An object.
    pub fn from_entries(entries: Entries) -> Result<Self, Fault> {
        Self::mapping(entries, None, None)
    }

    /// An object that has other entries too, if there is something to blame for them.
    pub fn from_some_entries(entries: Entries, others: Option<Arc<Blame>>) -> Result<Self, Fault> {
        Self::mapping(entries, None, others.map(Self::from))
    }

    pub(super) fn mapping(entries: Entries, element_type: Option<Type>, others: Option<Self>) -> Result<Self, Fault> {
        let summary = Summary::of(others.iter().chain(entries.values()), entries.keys().map(String::len).sum())?;
        Ok(Self::new(Data::Object(Arc::new(Object { entries, element_type, others, summary }))))
    }

    /// A hint that is too large is dropped, and the limit takes the blame.
    pub(super) fn hinted(blame: &Arc<Blame>, kind: Type, may_be_null: bool, hint: Hint) -> Self {
        let summary = match &hint {
            Hint::OneOf(alternatives) => Summary::of(alternatives, 0),
            Hint::Each(element) | Hint::Call(_, element) => Summary::of([element], 0),
            Hint::Attribute(_) => Ok(Summary { marks: Marks::RESOURCE, ..Summary::default() }),
            Hint::Nothing | Hint::About(_) => Ok(Summary::default()),
        };
        let (blame, hint, summary) = match summary {
            Ok(summary) => (blame.clone(), hint, summary),
            Err(limit) => (limit.at(&blame.place), Hint::Nothing, Summary::default()),
        };
        Self::new(Data::Unknown(Arc::new(Unknown { blame, kind, may_be_null, hint, summary })))
    }

    /// The value of the literal at `span`. Part of a JSON string has no place that could be edited.
    pub(super) fn written_at(self, file: &Arc<File>, span: Span) -> Self {
        Self { origins: (!file.is_decoded()).then(|| Arc::from([file.place(span)])), ..self }
    }

    pub fn marked(self, marks: Marks) -> Self {
        Self { marks: self.marks | marks, ..self }
    }

    /// Its own, and those of anything inside it.
    pub fn deep_marks(&self) -> Marks {
        self.summary().map_or(self.marks, |summary| self.marks | summary.marks)
    }

    pub(super) fn summary(&self) -> Option<&Summary> {
        match &self.data {
            Data::List(list) => Some(&list.summary),
            Data::Object(object) => Some(&object.summary),
            Data::Unknown(unknown) => Some(&unknown.summary),
            _ => None,
        }
    }

    /// The work that a walk over it takes.
    pub fn size(&self) -> usize {
        match &self.data {
            Data::Text(text) => STEP + text.size(),
            _ => STEP + self.summary().map_or(0, |summary| summary.size),
        }
    }

    /// The blame for the first unknown part, at any depth.
    pub fn unknown(&self) -> Option<&Arc<Blame>> {
        match &self.data {
            Data::Unknown(unknown) => Some(&unknown.blame),
            Data::Text(text) => text.known().err(),
            _ => self.summary()?.unknown.as_ref(),
        }
    }

    pub fn known(&self) -> Result<&Self, Fault> {
        self.unknown().map_or(Ok(self), |blame| Err(blame.into()))
    }

    /// If it is unknown itself, and not only in part.
    pub fn as_unknown(&self) -> Option<&Unknown> {
        if let Data::Unknown(unknown) = &self.data { Some(unknown) } else { None }
    }

    /// The function and the arguments of an unknown string, where the scope is optimistic.
    pub fn as_call(&self) -> Option<(&Arc<str>, &[Self])> {
        let Hint::Call(name, arguments) = &self.as_unknown()?.hint else { return None };
        Some((name, arguments.items().ok()?))
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Data::List(list) = &self.data { Some(list) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Data::Object(object) = &self.data { Some(object) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    pub fn may_be_null(&self) -> bool {
        self.as_unknown().map_or(self.is_null(), |unknown| unknown.may_be_null)
    }

    pub fn is_set(&self) -> bool {
        self.as_list().is_some_and(|list| list.is_set)
    }

    pub(super) fn is_not(&self, wanted: &str) -> Fault {
        let found = match &self.data {
            Data::Unknown(unknown) => return (&unknown.blame).into(),
            Data::Null(_) => "null",
            Data::Bool(_) => "a bool",
            Data::Number(_) => "a number",
            Data::Text(_) => "a string",
            Data::List(_) => "a list",
            Data::Object(_) => "an object",
        };
        Fault::invalid(format!("it has {found} where {wanted} is needed"))
    }

    /// As a string that may have unknown parts.
    pub fn text(&self) -> Result<Text, Fault> {
        match &self.data {
            Data::Text(text) => Ok(text.clone()),
            Data::Bool(bool) => Ok(bool.to_string().into()),
            Data::Number(number) => Ok(number.to_string().into()),
            _ => Err(self.is_not("a string")),
        }
    }

    pub fn string(&self) -> Result<String, Fault> {
        Ok(self.text()?.known()?.to_owned())
    }

    pub fn bool(&self) -> Result<bool, Fault> {
        match &self.data {
            Data::Bool(bool) => Ok(*bool),
            Data::Text(text) => match text.known()? {
                "true" | "1" => Ok(true),
                "false" | "0" => Ok(false),
                _ => Err(self.is_not("a bool")),
            },
            _ => Err(self.is_not("a bool")),
        }
    }

    pub fn number(&self) -> Result<f64, Fault> {
        match &self.data {
            Data::Number(number) => Ok(*number),
            Data::Text(text) => Self::parse_number(text.known()?)?.number(),
            _ => Err(self.is_not("a number")),
        }
    }

    /// A number is kept only if it prints as it is written.
    pub(super) fn parse_number(text: &str) -> Result<Self, Fault> {
        let number = text.parse().ok().filter(|number: &f64| !number.is_nan());
        let number = number.ok_or_else(|| Fault::invalid("it has a string where a number is needed"))?;
        let digits = |text: &str| {
            let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
            mantissa.replace(['-', '+', '.'], "").trim_matches('0').to_owned()
        };
        match digits(text) == digits(&number.to_string()) {
            true => Self::from_number(number),
            false => Err(Fault::new(Cause::Unsupported, "the number has too many digits to be exact")),
        }
    }

    pub fn integer(&self) -> Result<i64, Fault> {
        let number = self.number()?;
        if number.fract() == 0.0 { Ok(number as i64) } else { Err(Fault::invalid("a whole number is needed")) }
    }

    pub fn items(&self) -> Result<&[Self], Fault> {
        self.as_list().map(|list| &list.items[..]).ok_or_else(|| self.is_not("a list"))
    }

    /// The entries, if all the keys are known.
    pub fn entries(&self) -> Result<&Entries, Fault> {
        let object = self.as_object().ok_or_else(|| self.is_not("an object"))?;
        object.others.as_ref().map_or(Ok(&object.entries), |others| Err(others.is_not("an object")))
    }

    /// `None` if it is an object that is known to lack `key`.
    pub fn get(&self, key: &str) -> Result<Option<&Self>, Fault> {
        match self.as_object().and_then(|object| object.entries.get(key)) {
            None => self.entries().map(|_| None),
            found => Ok(found),
        }
    }

    /// The order of a set. It means something only for values that are known.
    pub fn compare(&self, other: &Self) -> Ordering {
        let rank = |value: &Self| match &value.data {
            Data::Bool(_) => 0,
            Data::Number(_) => 1,
            Data::Text(_) => 2,
            Data::List(list) => 3 + u8::from(list.is_set),
            Data::Object(_) => 5,
            Data::Null(_) => 6,
            Data::Unknown(_) => 7,
        };
        match (&self.data, &other.data) {
            (Data::Bool(a), Data::Bool(b)) => a.cmp(b),
            (Data::Number(a), Data::Number(b)) => a.total_cmp(b),
            (Data::Text(a), Data::Text(b)) => a.known_parts().cmp(b.known_parts()),
            (Data::List(a), Data::List(b)) if a.is_set == b.is_set => {
                let mut orders = a.items.iter().zip(&b.items).map(|(a, b)| a.compare(b));
                orders.find(|order| order.is_ne()).unwrap_or(a.items.len().cmp(&b.items.len()))
            }
            (Data::Object(a), Data::Object(b)) => {
                let mut orders =
                    a.entries.iter().zip(&b.entries).map(|(a, b)| a.0.cmp(b.0).then_with(|| a.1.compare(b.1)));
                orders.find(|order| order.is_ne()).unwrap_or(a.entries.len().cmp(&b.entries.len()))
            }
            _ => rank(self).cmp(&rank(other)),
        }
    }
}

impl From<bool> for Value {
    fn from(bool: bool) -> Self {
        Self::new(Data::Bool(bool))
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::new(Data::Number(count as f64))
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::new(Data::Text(text))
    }
}

impl From<String> for Value {
    fn from(string: String) -> Self {
        Text::from(string).into()
    }
}

impl From<&str> for Value {
    fn from(string: &str) -> Self {
        string.to_owned().into()
    }
}

/// A value of which nothing is known.
impl From<Arc<Blame>> for Value {
    fn from(blame: Arc<Blame>) -> Self {
        Self::hinted(&blame, Type::Any, true, Hint::Nothing)
    }
}
