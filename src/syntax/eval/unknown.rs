//! What can be told of a value that is not known: its alternatives, its elements and its attributes.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use super::{
    blame::{Blame, Cause, Fault},
    marks::Marks,
    place::Place,
    value::{Attribute, Data, Entries, Hint, Object, Type, Value},
};

/// Attributes that no provider leaves null.
const ALWAYS_SET: [&str; 5] = ["id", "arn", "name", "json", "rendered"];

/// The attributes that identify a resource, and the text of a template. They are taken never to be sensitive.
const NEVER_SENSITIVE: [&str; 4] = ["id", "arn", "name", "rendered"];

/// Whether providers usually make such an attribute sensitive. No schema is at hand here, so the names have to tell.
fn is_secret(kind: &str, attribute: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "password",
        "secret",
        "secret_string",
        "secret_data",
        "token",
        "private_key",
        "private_key_pem",
        "private_key_openssh",
        "connection_string",
        "access_key",
        "primary_key",
        "plaintext",
    ];
    let is_store = ["password", "secret", "ssm_parameter"].iter().any(|word| kind.contains(word));
    ENDINGS.iter().any(|ending| attribute.ends_with(ending))
        || (is_store && matches!(attribute, "result" | "value" | "data"))
}

impl Value {
    /// An unknown value that is one of `values`. With none, nothing is known of it.
    pub fn one_of(blame: &Arc<Blame>, values: Vec<Self>) -> Self {
        let mut seen = HashSet::new();
        let mut all: Vec<_> = values.iter().flat_map(Self::alternatives).collect();
        all.retain(|value| seen.insert(value.identity()));
        if all.is_empty() {
            return blame.clone().into();
        }
        let kinds: Vec<_> = all.iter().filter(|value| !value.is_null()).map(Self::kind).collect();
        let kind = if kinds.contains(&Type::Any) { None } else { Type::unify(&kinds) };
        Self::hinted(blame, kind.unwrap_or(Type::Any), all.iter().any(Self::may_be_null), Hint::OneOf(all))
    }

    /// One of `values`, where it is the question and not the code that leaves open which.
    pub fn any_of(place: &Place, values: Vec<Self>) -> Self {
        Self::one_of(&Fault::new(Cause::RunTime, "it differs from one instance to the next").at(place), values)
    }

    /// Any value of a type. An optional attribute may well have its default.
    pub fn of_type(blame: &Arc<Blame>, kind: &Type, may_be_null: bool) -> Self {
        match kind {
            Type::Optional(optional) => {
                let (kind, default) = &**optional;
                Self::one_of(blame, vec![default.clone(), Self::of_type(blame, kind, default.is_null())])
            }
            _ => Self::hinted(blame, kind.clone(), may_be_null, Hint::Nothing),
        }
    }

    /// A collection whose elements are among `elements`.
    pub(super) fn collection(blame: &Arc<Blame>, kind: Type, elements: Vec<Self>) -> Self {
        let hint = if elements.is_empty() { Hint::Nothing } else { Hint::Each(Self::one_of(blame, elements)) };
        Self::hinted(blame, kind, false, hint)
    }

    /// What is left of a partly known value that cannot be converted to `kind` yet.
    pub(super) fn as_collection_of_type(&self, blame: &Arc<Blame>, kind: Type) -> Self {
        Self::collection(blame, kind, self.elements())
    }

    pub fn is_choice(&self) -> bool {
        self.as_unknown().is_some_and(|unknown| matches!(unknown.hint, Hint::OneOf(_)))
    }

    /// What it may be. That is itself, unless it is one of several.
    pub fn alternatives(&self) -> Vec<Self> {
        match self.as_unknown().map(|unknown| &unknown.hint) {
            Some(Hint::OneOf(all)) => all.iter().map(|value| value.clone().marked(self.marks)).collect(),
            _ => vec![self.clone()],
        }
    }

    /// What it may be where it is not null.
    pub(super) fn non_null_alternatives(&self) -> Vec<Self> {
        let non_null = |value: Self| match value.as_unknown() {
            Some(it) if it.may_be_null => {
                Some(Self::hinted(&it.blame, it.kind.clone(), false, it.hint.clone()).marked(value.marks))
            }
            _ => (!value.is_null()).then_some(value),
        };
        self.alternatives().into_iter().filter_map(non_null).collect()
    }

    pub fn as_attribute(&self) -> Option<&Attribute> {
        if let Hint::Attribute(attribute) = &self.as_unknown()?.hint { Some(attribute) } else { None }
    }

    /// Whether it is, holds or may be a whole instance of a resource.
    pub fn has_instance(&self) -> bool {
        let is_instance = self.as_attribute().is_some_and(|attribute| attribute.path.is_empty());
        is_instance || (self.deep_marks().has(Marks::RESOURCE) && self.parts().any(Self::has_instance))
    }

    /// Whether it is an entry that a resource may have replaced, which was merged in later.
    fn may_be_replaced(&self) -> bool {
        let is_replacement = |part: &Self| {
            part.marks.has(Marks::MAYBE_SENSITIVE)
                && part.as_unknown().is_some_and(|it| matches!(it.hint, Hint::Nothing) && it.kind == Type::Any)
        };
        self.is_choice() && self.parts().any(is_replacement) && !self.has_instance()
    }

    fn is_merged(&self) -> bool {
        self.as_attribute().is_some_and(|attribute| attribute.is_merged)
    }

    /// Its alternatives, with a resource in the place of each object that has the attribute `name` from merging that.
    pub fn with_merged_instances(&self, name: &str) -> Vec<Self> {
        let sources = |value: Self| {
            let open = value.as_object().filter(|object| object.entries.get(name).is_none_or(Self::may_be_replaced));
            let own = open.filter(|object| object.entries.contains_key(name)).map(|_| value.clone());
            let others = open.and_then(|object| object.others.as_ref()).map(Self::alternatives);
            let Some(others) = others.filter(|others| others.iter().any(Self::is_merged)) else { return vec![value] };
            others.into_iter().map(|other| if other.is_merged() { other } else { value.clone() }).chain(own).collect()
        };
        self.alternatives().into_iter().flat_map(sources).collect()
    }

    /// What its elements may be, if it is a collection.
    pub fn elements(&self) -> Vec<Self> {
        let elements = match &self.data {
            Data::List(list) => list.items.clone(),
            Data::Object(object) => object.entries.values().cloned().chain(object.other_value()).collect(),
            Data::Unknown(unknown) => match &unknown.hint {
                Hint::OneOf(all) => all.iter().flat_map(Self::elements).collect(),
                Hint::Each(any) => vec![any.clone()],
                // A path has no indexes.
                Hint::Attribute(attribute) if !attribute.path.is_empty() => {
                    vec![Self::hinted(&unknown.blame, Type::Any, true, unknown.hint.clone())]
                }
                Hint::Attribute(_) if unknown.kind == Type::Any => {
                    vec![Self::from(unknown.blame.clone()).marked(self.deep_marks() | Marks::MAYBE_SENSITIVE)]
                }
                _ if unknown.kind == Type::Any => vec![Self::from(unknown.blame.clone()).marked(self.deep_marks())],
                _ => unknown.kind.inner().into_iter().map(|kind| Self::of_type(&unknown.blame, kind, true)).collect(),
            },
            _ => Vec::new(),
        };
        elements.into_iter().map(|element| element.marked(self.marks)).collect()
    }

    /// `None` if it is known to lack `name`. The attribute of an unknown value is unknown, since it may be missing.
    pub fn attribute(&self, name: &str) -> Result<Option<Self>, Fault> {
        let found = match &self.data {
            Data::Object(object) => object.entries.get(name).cloned().or_else(|| {
                let others = object.others.as_ref()?;
                let under_name =
                    |other: Self| if other.is_merged() { other.attribute(name).ok()? } else { Some(other) };
                Some(Self::one_of(
                    others.unknown()?,
                    others.alternatives().into_iter().filter_map(under_name).collect(),
                ))
            }),
            Data::Unknown(unknown) => match (&unknown.hint, &unknown.kind) {
                (Hint::OneOf(all), _) => {
                    let found = all.iter().filter_map(|value| value.attribute(name).ok().flatten());
                    Some(Self::one_of(&unknown.blame, found.collect()).marked(self.marks_of_alternatives()))
                }
                (Hint::Attribute(outer), _) => {
                    let path = [&outer.path[..], &[name.to_owned()]].concat();
                    let may_be_null = !(outer.path.is_empty() && ALWAYS_SET.contains(&name));
                    let hint = Hint::Attribute(Attribute { path, is_merged: false, ..outer.clone() });
                    let marks = match name {
                        _ if is_secret(&outer.resource.kind, name) => Marks::SENSITIVE,
                        _ if NEVER_SENSITIVE.contains(&name) => Marks::NONE,
                        _ => Marks::MAYBE_SENSITIVE,
                    };
                    Some(Self::hinted(&unknown.blame, Type::Any, may_be_null, hint).marked(marks))
                }
                (Hint::Each(any), _) => Some(Self::one_of(&unknown.blame, vec![any.clone()])),
                (_, Type::Object(attributes)) => attributes.get(name).map(|it| Self::of_type(&unknown.blame, it, true)),
                (_, Type::Map(element)) => Some(Self::of_type(&unknown.blame, element, true)),
                _ => Some(unknown.blame.clone().into()),
            },
            _ => return Err(self.is_not("an object")),
        };
        Ok(found.map(|value| value.marked(self.marks)))
    }

    /// With those of an alternative that lacks the attribute.
    fn marks_of_alternatives(&self) -> Marks {
        self.alternatives().iter().fold(Marks::NONE, |marks, value| marks | value.marks)
    }

    /// Calls `visit` with it and with all that it holds or may be.
    pub fn for_each_part(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        self.parts().for_each(|part| part.for_each_part(visit));
    }

    /// What it holds or may be, one level down.
    pub fn parts(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        match (&self.data, self.as_unknown().map(|unknown| &unknown.hint)) {
            (Data::List(list), _) => Box::new(list.items.iter()),
            (Data::Object(object), _) => Box::new(object.entries.values().chain(&object.others)),
            (_, Some(Hint::OneOf(all))) => Box::new(all.iter()),
            (_, Some(Hint::Each(any))) => Box::new([any].into_iter()),
            _ => Box::new([].into_iter()),
        }
    }
}

impl Object {
    /// Any value under a key that is not known.
    pub(super) fn other_value(&self) -> Option<Value> {
        let others = self.others.as_ref()?;
        let blame = others.unknown()?;
        let value = |other: Value| {
            let marks = other.deep_marks() | Marks::MAYBE_SENSITIVE;
            if other.is_merged() { Value::from(blame.clone()).marked(marks) } else { other }
        };
        Some(Value::one_of(blame, others.alternatives().into_iter().map(value).collect()))
    }
}

/// Builds an object in which a later entry wins, also a later one whose key is unknown.
#[derive(Default)]
pub struct ObjectBuilder {
    entries: Entries,
    /// The entries from before the last unknown key, which that may have replaced.
    doubtful: Entries,
    /// The values under unknown keys.
    others: Vec<Value>,
    blame: Option<Arc<Blame>>,
}

impl ObjectBuilder {
    pub fn insert(&mut self, key: String, value: Value) {
        self.entries.insert(key, value);
    }

    /// Adds entries whose keys are unknown, and whose values are among `values`.
    pub fn insert_unknown(&mut self, blame: &Arc<Blame>, values: Vec<Value>) {
        self.doubtful.extend(std::mem::take(&mut self.entries));
        self.others.extend(values);
        self.blame = Some(blame.clone());
    }

    /// Adds the entries of an object. Null has none.
    pub fn extend(&mut self, object: &Value) -> Result<(), Fault> {
        match &object.data {
            Data::Null(_) => {}
            Data::Unknown(unknown) => match &unknown.kind {
                Type::Object(attributes) if !unknown.may_be_null => {
                    for name in attributes.keys() {
                        self.entries.extend(object.attribute(name)?.map(|value| (name.clone(), value)));
                    }
                }
                _ => self.extend_by_any(&unknown.blame, object.alternatives()),
            },
            Data::Object(known) => {
                if let Some((others, blame)) = known.others.as_ref().and_then(|it| Some((it, it.unknown()?))) {
                    self.insert_unknown(blame, vec![others.clone().marked(object.marks)]);
                }
                let entries = known.entries.iter();
                self.entries.extend(entries.map(|(key, value)| (key.clone(), value.clone().marked(object.marks))));
            }
            _ => return Err(object.is_not("an object")),
        }
        Ok(())
    }

    /// Adds the entries of one of `cases`.
    fn extend_by_any(&mut self, blame: &Arc<Blame>, cases: Vec<Value>) {
        let mut by_key = BTreeMap::<String, Vec<Value>>::new();
        let mut others = Vec::new();
        for case in &cases {
            match (case.as_object(), case.as_attribute().filter(|attribute| attribute.path.is_empty())) {
                (Some(object), _) => {
                    for (key, value) in &object.entries {
                        by_key.entry(key.clone()).or_default().push(value.clone().marked(case.marks));
                    }
                    others.extend(object.others.clone().map(|other| other.marked(case.marks)));
                }
                (_, Some(instance)) => {
                    let hint = Hint::Attribute(Attribute { is_merged: true, ..instance.clone() });
                    others.push(Value::hinted(blame, Type::Any, true, hint).marked(case.marks));
                }
                _ if let Type::Object(attributes) = case.kind() => {
                    let entries = attributes.keys().filter_map(|key| Some((key, case.attribute(key).ok()??)));
                    entries.for_each(|(key, value)| by_key.entry(key.clone()).or_default().push(value));
                }
                _ => others.extend(case.elements()),
            }
        }
        let is_open = |case: &Value| {
            case.unknown_keys().is_some() && (case.as_attribute().is_some() || !matches!(case.kind(), Type::Object(_)))
        };
        if cases.iter().any(is_open) {
            self.insert_unknown(blame, others);
        }
        self.blame.get_or_insert_with(|| blame.clone());
        for (key, mut values) in by_key {
            // A case that lacks the key leaves what was there, which may be nothing.
            if values.len() < cases.len() || cases.iter().any(Value::may_be_null) {
                values.extend(self.doubtful.remove(&key));
                values.push(self.entries.remove(&key).unwrap_or_else(|| blame.clone().into()));
            }
            self.entries.insert(key, Value::one_of(blame, values));
        }
    }

    pub fn finish(mut self) -> Result<Value, Fault> {
        let Some(blame) = &self.blame else { return Value::from_entries(self.entries) };
        let others = Value::one_of(blame, self.others);
        // Which of the other values could land under this very key is not known.
        let marks = if others.parts().any(Value::is_merged) { Marks::MAYBE_SENSITIVE } else { Marks::NONE };
        let replaced = Value::from(blame.clone()).marked(others.deep_marks() | marks);
        for (key, value) in self.doubtful {
            self.entries.entry(key).or_insert_with(|| Value::one_of(blame, vec![value, replaced.clone()]));
        }
        Value::mapping(self.entries, None, Some(others))
    }
}
