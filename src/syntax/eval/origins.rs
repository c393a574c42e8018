//! Tells values apart or joins them, with regard to where they are written.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    mem::discriminant,
    sync::Arc,
};

use super::{
    marks::Marks,
    place::Place,
    value::{Data, Hint, Type, Value},
};

/// See `Value::identity`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity(u8, u64, usize, Marks);

impl Value {
    /// One value for several equal ones, with the marks and origins of them all at every depth.
    pub fn joined(equal: &[&Self]) -> Self {
        let first = equal[0];
        let mut distinct = equal.to_vec();
        distinct.sort_by_key(|value| value.identity());
        distinct.dedup_by_key(|value| value.identity());
        if distinct.len() == 1 {
            return first.clone();
        }
        let inner = match &first.data {
            Data::List(list) => {
                let column = |index| distinct.iter().filter_map(move |value| value.as_list()?.items.get(index));
                let items = (0..list.items.len()).map(|index| Self::joined(&Vec::from_iter(column(index))));
                Self::sequence(items.collect(), list.element_type.clone(), list.is_set).ok()
            }
            Data::Object(object) => {
                let column = |key| distinct.iter().filter_map(move |value| value.as_object()?.entries.get(key));
                let entries =
                    object.entries.keys().map(|key| (key.clone(), Self::joined(&Vec::from_iter(column(key)))));
                Self::mapping(entries.collect(), object.element_type.clone(), object.others.clone()).ok()
            }
            _ => None,
        };
        // If one is written nowhere, then changing all the literals would not change them all.
        let origins: Option<Vec<_>> = distinct.iter().map(|value| value.origins.as_deref()).collect();
        Self {
            data: inner.map_or_else(|| first.data.clone(), |inner| inner.data),
            marks: distinct.iter().fold(Marks::NONE, |marks, value| marks | value.marks),
            origins: origins.map(|origins| origins.concat().into()),
        }
    }

    /// Without the origins that `keeps` refuses, at any depth. A value loses all of its origins or none.
    pub fn keeping_origins(&self, keeps: &dyn Fn(&Place) -> bool) -> Self {
        let inner = match &self.data {
            Data::List(list) => {
                let items = list.items.iter().map(|item| item.keeping_origins(keeps));
                Self::sequence(items.collect(), list.element_type.clone(), list.is_set).ok()
            }
            Data::Object(object) => {
                let entries = object.entries.iter().map(|(key, value)| (key.clone(), value.keeping_origins(keeps)));
                let others = object.others.as_ref().map(|others| others.keeping_origins(keeps));
                Self::mapping(entries.collect(), object.element_type.clone(), others).ok()
            }
            Data::Unknown(it) => Some(Self::hinted(&it.blame, it.kind.clone(), it.may_be_null, Hint::Nothing)),
            _ => None,
        };
        Self {
            data: inner.map_or_else(|| self.data.clone(), |inner| inner.data),
            marks: self.marks,
            origins: self.origins.clone().filter(|places| places.iter().all(keeps)),
        }
    }

    /// Equal for the copies of one value while that lives, and for no others but equal scalars of one origin.
    pub fn identity(&self) -> Identity {
        let (kind, content) = match &self.data {
            Data::Null(_) => (0, 0),
            Data::Bool(bool) => (1, u64::from(*bool)),
            Data::Number(number) => (2, number.to_bits()),
            Data::Text(text) => (3, text.address() as u64),
            Data::List(list) => (4, Arc::as_ptr(list).addr() as u64),
            Data::Object(object) => (5, Arc::as_ptr(object).addr() as u64),
            Data::Unknown(unknown) => (6, Arc::as_ptr(unknown).addr() as u64),
        };
        Identity(kind, content, self.origins.as_ref().map_or(0, |origins| Arc::as_ptr(origins).addr()), self.marks)
    }

    /// The same for values that `Value::joined` may join: those that differ only in their origins.
    pub fn digest(&self) -> u64 {
        let content = || {
            let mut hasher = DefaultHasher::new();
            discriminant(&self.data).hash(&mut hasher);
            self.kind().digest(&mut hasher);
            match &self.data {
                Data::Null(_) => {}
                Data::Bool(bool) => bool.hash(&mut hasher),
                Data::Number(number) => number.to_bits().hash(&mut hasher),
                Data::Text(text) => (text.known_parts(), text.known().is_ok(), text.as_path()).hash(&mut hasher),
                Data::List(list) => list.items.iter().for_each(|item| item.digest().hash(&mut hasher)),
                Data::Object(object) => {
                    object.entries.iter().for_each(|(key, value)| (key, value.digest()).hash(&mut hasher));
                    object.others.as_ref().map(Self::digest_with_origins).hash(&mut hasher);
                }
                Data::Unknown(unknown) => {
                    (unknown.may_be_null, unknown.blame.cause, discriminant(&unknown.hint)).hash(&mut hasher);
                    match &unknown.hint {
                        Hint::Nothing => {}
                        Hint::OneOf(all) => all.iter().for_each(|it| it.digest_with_origins().hash(&mut hasher)),
                        Hint::Each(any) => any.digest_with_origins().hash(&mut hasher),
                        Hint::Attribute(it) => (&it.resource, &it.path, it.is_narrowed).hash(&mut hasher),
                        Hint::Call(name, arguments) => (name, arguments.digest()).hash(&mut hasher),
                        Hint::About(number) => number.to_bits().hash(&mut hasher),
                    }
                }
            }
            hasher.finish()
        };
        let mut hasher = DefaultHasher::new();
        self.summary().map_or_else(content, |summary| *summary.digest.get_or_init(content)).hash(&mut hasher);
        self.marks.hash(&mut hasher);
        hasher.finish()
    }

    /// `joined` does not look into hints, so there the origins have to be the same too.
    fn digest_with_origins(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.digest().hash(&mut hasher);
        self.for_each_part(&mut |part| {
            part.origins.iter().flat_map(|it| it.iter()).for_each(|it| (it.path(), it.span.start).hash(&mut hasher));
        });
        hasher.finish()
    }
}

impl Type {
    fn digest(&self, hasher: &mut DefaultHasher) {
        discriminant(self).hash(hasher);
        match self {
            Self::Object(attributes) => attributes.keys().for_each(|name| name.hash(hasher)),
            Self::Optional(optional) => {
                optional.0.digest(hasher);
                optional.1.digest().hash(hasher);
            }
            _ => {}
        }
        let inner = self.inner();
        inner.len().hash(hasher);
        inner.into_iter().for_each(|inner| inner.digest(hasher));
    }
}
