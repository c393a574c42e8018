//! Values, any part of which may be unknown, and the conversions that HCL makes without being asked.

use std::{cmp::Ordering, collections::BTreeMap, sync::Arc};

use super::{
    blame::{Blame, Cause, Fault},
    budget::STEP,
    text::Text,
};

/// Collections share their elements, so a small one in memory can take any time to walk.
const MAX_SIZE: usize = 32 << 20;
const MAX_DEPTH: usize = 64;

/// Whole numbers up to this are exact.
const MAX_NUMBER: f64 = (1_u64 << 53) as f64;

pub type Entries = BTreeMap<String, Value>;

/// Tuples and lists are one kind here, and so are objects and maps.
#[derive(Clone)]
pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(Text),
    List(Arc<List>),
    Object(Arc<Object>),
    Unknown(Arc<Blame>),
}

pub struct List {
    pub items: Vec<Value>,
    pub is_set: bool,
    summary: Summary,
}

pub struct Object {
    pub entries: Entries,
    /// Why it may have more entries than these.
    pub others: Option<Arc<Blame>>,
    summary: Summary,
}

/// What a walk over a collection would find.
struct Summary {
    size: usize,
    depth: usize,
    unknown: Option<Arc<Blame>>,
}

impl Summary {
    fn of<'a>(values: impl Iterator<Item = &'a Value>, key_bytes: usize) -> Result<Self, Fault> {
        let mut summary = Self { size: key_bytes, depth: 1, unknown: None };
        for value in values {
            summary.size = summary.size.saturating_add(value.size());
            summary.depth = summary.depth.max(value.summary().map_or(0, |inner| inner.depth) + 1);
            summary.unknown = summary.unknown.or_else(|| value.unknown().cloned());
        }
        match summary.size > MAX_SIZE || summary.depth > MAX_DEPTH {
            true => Err(Fault::new(Cause::Limit, "its value is larger than 32 MiB or nests more than 64 levels deep")),
            false => Ok(summary),
        }
    }
}

impl Value {
    pub fn from_number(number: f64) -> Result<Self, Fault> {
        match number.abs() < MAX_NUMBER {
            // Adding zero turns -0 into 0.
            true => Ok(Self::Number(number + 0.0)),
            false => Err(Fault::new(Cause::Unsupported, "the number is too large to be exact")),
        }
    }

    pub fn from_list(items: Vec<Self>) -> Result<Self, Fault> {
        let summary = Summary::of(items.iter(), 0)?;
        Ok(Self::List(Arc::new(List { items, is_set: false, summary })))
    }

    pub fn from_set(mut items: Vec<Self>) -> Result<Self, Fault> {
        let summary = Summary::of(items.iter(), 0)?;
        if let Some(blame) = summary.unknown {
            return Err(blame.into());
        }
        items.sort_by(Self::compare);
        items.dedup_by(|a, b| a.compare(b).is_eq());
        Ok(Self::List(Arc::new(List { items, is_set: true, summary })))
    }

    pub fn from_entries(entries: Entries) -> Result<Self, Fault> {
        Self::from_some_entries(entries, None)
    }

    pub fn from_some_entries(entries: Entries, others: Option<Arc<Blame>>) -> Result<Self, Fault> {
        let mut summary = Summary::of(entries.values(), entries.keys().map(String::len).sum())?;
        summary.unknown = others.clone().or(summary.unknown);
        Ok(Self::Object(Arc::new(Object { entries, others, summary })))
    }

    fn summary(&self) -> Option<&Summary> {
        match self {
            Self::List(list) => Some(&list.summary),
            Self::Object(object) => Some(&object.summary),
            _ => None,
        }
    }

    /// The work that a walk over it takes.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => STEP + text.size(),
            other => STEP + other.summary().map_or(0, |summary| summary.size),
        }
    }

    /// The blame for the first unknown part, at any depth.
    pub fn unknown(&self) -> Option<&Arc<Blame>> {
        match self {
            Self::Unknown(blame) => Some(blame),
            Self::Text(text) => text.known().err(),
            other => other.summary()?.unknown.as_ref(),
        }
    }

    pub fn known(&self) -> Result<&Self, Fault> {
        self.unknown().map_or(Ok(self), |blame| Err(blame.into()))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(super) fn is_not(&self, wanted: &str) -> Fault {
        let found = match self {
            Self::Unknown(blame) => return blame.into(),
            Self::Null => "null",
            Self::Bool(_) => "a bool",
            Self::Number(_) => "a number",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        };
        Fault::invalid(format!("it has {found} where {wanted} is needed"))
    }

    /// As a string that may have unknown parts.
    pub fn text(&self) -> Result<Text, Fault> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Bool(bool) => Ok(bool.to_string().into()),
            Self::Number(number) => Ok(number.to_string().into()),
            other => Err(other.is_not("a string")),
        }
    }

    pub fn string(&self) -> Result<String, Fault> {
        Ok(self.text()?.known()?.to_owned())
    }

    pub fn bool(&self) -> Result<bool, Fault> {
        match self {
            Self::Bool(bool) => Ok(*bool),
            Self::Text(text) => match text.known()? {
                "true" | "1" => Ok(true),
                "false" | "0" => Ok(false),
                _ => Err(self.is_not("a bool")),
            },
            other => Err(other.is_not("a bool")),
        }
    }

    pub fn number(&self) -> Result<f64, Fault> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Text(text) => {
                let parsed = text.known()?.parse().ok().filter(|number: &f64| !number.is_nan());
                Self::from_number(parsed.ok_or_else(|| self.is_not("a number"))?)?.number()
            }
            other => Err(other.is_not("a number")),
        }
    }

    pub fn integer(&self) -> Result<i64, Fault> {
        let number = self.number()?;
        if number.fract() == 0.0 { Ok(number as i64) } else { Err(Fault::invalid("a whole number is needed")) }
    }

    pub fn items(&self) -> Result<&[Self], Fault> {
        match self {
            Self::List(list) => Ok(&list.items),
            other => Err(other.is_not("a list")),
        }
    }

    /// The entries, if all the keys are known.
    pub fn entries(&self) -> Result<&Entries, Fault> {
        match self {
            Self::Object(object) => object.others.as_ref().map_or(Ok(&object.entries), |blame| Err(blame.into())),
            other => Err(other.is_not("an object")),
        }
    }

    /// `None` if it is an object that is known to lack `key`.
    pub fn get(&self, key: &str) -> Result<Option<&Self>, Fault> {
        match self {
            Self::Object(object) if object.entries.contains_key(key) => Ok(object.entries.get(key)),
            other => other.entries().map(|_| None),
        }
    }

    /// The order of a set. It means something only for values that are known.
    pub fn compare(&self, other: &Self) -> Ordering {
        let rank = |value: &Self| match value {
            Self::Bool(_) => 0,
            Self::Number(_) => 1,
            Self::Text(_) => 2,
            Self::List(list) => 3 + u8::from(list.is_set),
            Self::Object(_) => 5,
            Self::Null => 6,
            Self::Unknown(_) => 7,
        };
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
            (Self::Text(a), Self::Text(b)) => a.known_parts().cmp(b.known_parts()),
            (Self::List(a), Self::List(b)) if a.is_set == b.is_set => {
                let mut orders = a.items.iter().zip(&b.items).map(|(a, b)| a.compare(b));
                orders.find(|order| order.is_ne()).unwrap_or(a.items.len().cmp(&b.items.len()))
            }
            (Self::Object(a), Self::Object(b)) => {
                let mut orders =
                    a.entries.iter().zip(&b.entries).map(|(a, b)| a.0.cmp(b.0).then_with(|| a.1.compare(b.1)));
                orders.find(|order| order.is_ne()).unwrap_or(a.entries.len().cmp(&b.entries.len()))
            }
            _ => rank(self).cmp(&rank(other)),
        }
    }
}

impl From<String> for Value {
    fn from(string: String) -> Self {
        Self::Text(string.into())
    }
}

impl From<&str> for Value {
    fn from(string: &str) -> Self {
        string.to_owned().into()
    }
}

/// Builds an object in which a later entry wins, also a later one whose key is unknown.
#[derive(Default)]
pub struct ObjectBuilder {
    entries: Entries,
    /// The keys from before the last unknown one, which it may have replaced.
    doubtful: Vec<String>,
    others: Option<Arc<Blame>>,
}

impl ObjectBuilder {
    pub fn insert(&mut self, key: String, value: Value) {
        self.entries.insert(key, value);
    }

    pub fn insert_unknown(&mut self, blame: &Arc<Blame>) {
        self.doubtful.extend(std::mem::take(&mut self.entries).into_keys());
        self.others = Some(blame.clone());
    }

    /// Adds the entries of an object. Null has none.
    pub fn extend(&mut self, object: &Value) -> Result<(), Fault> {
        match object {
            Value::Null => {}
            Value::Unknown(blame) => self.insert_unknown(blame),
            Value::Object(object) => {
                if let Some(blame) = &object.others {
                    self.insert_unknown(blame);
                }
                self.entries.extend(object.entries.iter().map(|(key, value)| (key.clone(), value.clone())));
            }
            other => return Err(other.is_not("an object")),
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Value, Fault> {
        if let Some(blame) = &self.others {
            for key in self.doubtful {
                self.entries.entry(key).or_insert_with(|| Value::Unknown(blame.clone()));
            }
        }
        Value::from_some_entries(self.entries, self.others)
    }
}
