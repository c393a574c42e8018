//! As much of a value as can be held against the same argument in another release.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value as Json;

use crate::{
    meaning::known::to_json,
    syntax::eval::{Attribute, Blame, Cause, Data, Marks, Place, Type, Value},
};

#[derive(Clone, Default)]
pub enum Sketch {
    /// Null, or empty. Providers seldom tell these apart.
    #[default]
    Nothing,
    /// With the place where it is written, unless it is computed or may not be printed.
    Scalar(Json, Option<Place>),
    /// The known parts of a string that has unknown ones, and why those are unknown.
    Text(String, Vec<Arc<Blame>>),
    Attribute(Attribute, Arc<Blame>),
    /// A string that is not known, as the function that gives it and its arguments.
    Call(Arc<str>, Vec<Sketch>),
    Unknown,
    /// The engine would report an error.
    Failed(Arc<Blame>),
    List(Vec<Sketch>, Order),
    /// With whether it may have other keys too.
    Map(BTreeMap<String, Sketch>, bool),
    OneOf(Vec<Sketch>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Fixed,
    /// That of a set.
    None,
    Unknown,
}

impl Sketch {
    pub(super) fn of(value: &Value) -> Self {
        let inner = |part: &Value| Self::of(&part.clone().marked(value.marks));
        if let Some((name, arguments)) = value.as_call() {
            return Self::Call(name.clone(), arguments.iter().map(inner).collect());
        }
        match &value.data {
            Data::Null(_) => Self::Nothing,
            Data::Text(text) if let Some(blame) = text.unknown_parts().find(|it| it.cause == Cause::Invalid) => {
                Self::Failed(blame.clone())
            }
            Data::Text(text) if text.known().is_err() => {
                Self::Text(text.known_parts().to_owned(), text.unknown_parts().cloned().collect())
            }
            Data::Bool(_) | Data::Number(_) | Data::Text(_) => {
                let is_public = !value.marks.has(Marks::PRIVATE | Marks::SENSITIVE);
                let place = value.origins.as_ref().filter(|_| is_public).and_then(|places| places.first().cloned());
                Self::of_json(to_json(value).unwrap_or_default(), &place)
            }
            Data::List(list) => {
                Self::list(list.items.iter().map(inner), if list.is_set { Order::None } else { Order::Fixed })
            }
            Data::Object(object) => {
                Self::map(object.entries.iter().map(|(key, it)| (key.clone(), inner(it))), object.others.is_some())
            }
            Data::Unknown(unknown) => match (value.as_attribute(), value.parts().next()) {
                _ if value.is_choice() => Self::one_of(value.parts().map(inner)),
                _ if unknown.blame.cause == Cause::Invalid => Self::Failed(unknown.blame.clone()),
                (Some(attribute), _) => Self::Attribute(attribute.clone(), unknown.blame.clone()),
                (_, Some(encoded)) if unknown.kind == Type::String => inner(encoded),
                (_, Some(element)) if unknown.kind.is_sequence() => {
                    Self::list(element.alternatives().iter().map(inner), Order::Unknown)
                }
                _ => Self::Unknown,
            },
        }
    }

    /// A string that holds JSON counts as what it holds.
    pub(super) fn of_json(json: Json, place: &Option<Place>) -> Self {
        match json {
            Json::Null => Self::Nothing,
            Json::String(text) if text.is_empty() => Self::Nothing,
            Json::String(text) => {
                match text.starts_with(['{', '[']).then(|| serde_json::from_str(&text).ok()).flatten() {
                    Some(decoded) => Self::of_json(decoded, &None),
                    None => Self::Scalar(text.into(), place.clone()),
                }
            }
            Json::Array(items) => Self::list(items.into_iter().map(|item| Self::of_json(item, place)), Order::Fixed),
            Json::Object(entries) => {
                Self::map(entries.into_iter().map(|(key, it)| (key, Self::of_json(it, place))), false)
            }
            scalar => Self::Scalar(scalar, place.clone()),
        }
    }

    pub(super) fn list(items: impl Iterator<Item = Self>, order: Order) -> Self {
        let items: Vec<_> = items.filter(|item| !item.is_nothing()).collect();
        if items.is_empty() { Self::Nothing } else { Self::List(items, order) }
    }

    pub(super) fn map(entries: impl Iterator<Item = (String, Self)>, is_open: bool) -> Self {
        let entries: BTreeMap<_, _> = entries.filter(|(_, value)| !value.is_nothing()).collect();
        match (entries.is_empty(), is_open) {
            (true, true) => Self::Unknown,
            (true, false) => Self::Nothing,
            (false, _) => Self::Map(entries, is_open),
        }
    }

    fn one_of(cases: impl Iterator<Item = Self>) -> Self {
        let mut cases: Vec<_> = cases.filter(|case| !case.is_nothing()).collect();
        if cases.iter().any(|case| !matches!(case, Self::Failed(_))) {
            cases.retain(|case| !matches!(case, Self::Failed(_)));
        }
        if cases.len() > 1 { Self::OneOf(cases) } else { cases.pop().unwrap_or_default() }
    }

    /// Whether it is, or is made of, something that is unknown for the same reason as `blame`.
    pub(super) fn uses(&self, blame: &Blame) -> bool {
        match self {
            Self::Attribute(_, own) => own.description == blame.description,
            Self::Text(_, all) => all.iter().any(|own| own.description == blame.description),
            Self::Call(_, all) | Self::List(all, _) | Self::OneOf(all) => all.iter().any(|it| it.uses(blame)),
            Self::Map(entries, _) => entries.values().any(|it| it.uses(blame)),
            _ => false,
        }
    }

    /// One that is sure, at any depth.
    pub(super) fn failure(&self) -> Option<&Arc<Blame>> {
        match self {
            Self::Failed(blame) => Some(blame),
            Self::List(items, Order::Fixed) => items.iter().find_map(Self::failure),
            Self::Map(entries, _) => entries.values().find_map(Self::failure),
            _ => None,
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Nothing)
    }

    /// Whether only a plan can tell what the argument at `names` is.
    pub fn is_open_at(&self, names: &[String]) -> bool {
        match (self, names.split_first()) {
            (Self::Unknown | Self::Text(..) | Self::Attribute(..) | Self::Call(..) | Self::OneOf(_), _) => true,
            (Self::Map(entries, _), Some((name, rest))) => entries.get(name).is_some_and(|it| it.is_open_at(rest)),
            (Self::List(blocks, _), Some(_)) => blocks.iter().any(|block| block.is_open_at(names)),
            _ => false,
        }
    }

    /// What stands under a name, if it is a known string, number or bool.
    pub fn scalar(&self, name: &str) -> Option<&Json> {
        let Self::Map(entries, _) = self else { return None };
        if let Self::Scalar(json, _) = entries.get(name)? { Some(json) } else { None }
    }
}
