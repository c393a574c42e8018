//! The type of a value, the type that several have in common, and conversion.

use std::{collections::BTreeMap, mem::discriminant, sync::Arc};

use super::{
    blame::{Cause, Fault},
    budget::Budget,
    value::{Attribute, Data, Entries, Hint, Type, Unknown, Value},
};

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) | (Self::Set(a), Self::Set(b)) | (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Optional(a), Self::Optional(b)) => Arc::ptr_eq(a, b),
            _ => discriminant(self) == discriminant(other),
        }
    }
}

impl Type {
    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self, Self::List(_) | Self::Set(_) | Self::Tuple(_))
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Object(_))
    }

    /// Whether both are primitive, both sequences or both mappings, as far as that is known.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let sort = |kind: &Self| (kind.is_primitive(), kind.is_sequence(), kind.is_mapping());
        [self, other].iter().any(|kind| matches!(kind, Self::Any | Self::Optional(_))) || sort(self) == sort(other)
    }

    pub(super) fn has_any(&self) -> bool {
        *self == Self::Any || self.inner().into_iter().any(Self::has_any)
    }

    pub fn any_list() -> Self {
        Self::List(Arc::new(Self::Any))
    }

    pub fn any_set() -> Self {
        Self::Set(Arc::new(Self::Any))
    }

    pub fn any_map() -> Self {
        Self::Map(Arc::new(Self::Any))
    }

    /// Without `optional()` around it.
    pub fn required(&self) -> &Self {
        if let Self::Optional(optional) = self { &optional.0 } else { self }
    }

    /// What it takes under a key. `None` if it does not say.
    pub fn under(&self, key: &str) -> Option<&Self> {
        match self.required() {
            Self::List(inner) | Self::Set(inner) | Self::Map(inner) => Some(inner),
            Self::Object(attributes) => attributes.get(key),
            _ => None,
        }
    }

    /// The types of what a value of this type holds.
    pub(super) fn inner(&self) -> Vec<&Self> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => vec![element],
            Self::Tuple(elements) => elements.iter().collect(),
            Self::Object(attributes) => attributes.values().collect(),
            _ => Vec::new(),
        }
    }

    /// The type of a value that has been converted to this one.
    fn without_optional(&self) -> Self {
        match self {
            Self::Optional(optional) => optional.0.without_optional(),
            Self::List(element) => Self::List(element.without_optional().into()),
            Self::Set(element) => Self::Set(element.without_optional().into()),
            Self::Map(element) => Self::Map(element.without_optional().into()),
            Self::Tuple(elements) => Self::Tuple(elements.iter().map(Self::without_optional).collect()),
            Self::Object(attributes) => Self::Object(Arc::new(
                attributes.iter().map(|(name, kind)| (name.clone(), kind.without_optional())).collect(),
            )),
            other => other.clone(),
        }
    }

    /// The type that the engine converts values of all these types to. `None` if there is none.
    pub fn unify(types: &[Self]) -> Option<Self> {
        Self::common(types.iter().collect())
    }

    fn common(types: Vec<&Self>) -> Option<Self> {
        let mut types: Vec<_> = types.into_iter().map(Self::required).filter(|kind| **kind != Self::Any).collect();
        types.dedup();
        let all = |is_it: fn(&Self) -> bool| types.iter().all(|kind| is_it(kind));
        let any = |is_it: fn(&Self) -> bool| types.iter().any(|kind| is_it(kind));
        let element = || Self::common(types.iter().flat_map(|kind| kind.inner()).collect()).map(Arc::new);
        let columns = || {
            let rows: Vec<_> = types.iter().map(|kind| kind.inner()).collect();
            let column = |index: usize| Self::common(rows.iter().map(|row| row[index]).collect());
            (0..rows[0].len()).map(column).collect::<Option<Vec<_>>>()
        };
        match types[..] {
            [] => Some(Self::Any),
            [only] => Some(only.clone()),
            _ if all(Self::is_primitive) => any(|kind| *kind == Self::String).then_some(Self::String),
            [Self::Tuple(first), ..]
                if types.iter().all(|it| matches!(it, Self::Tuple(it) if it.len() == first.len())) =>
            {
                Some(Self::Tuple(columns()?.into()))
            }
            [Self::Object(first), ..]
                if types.iter().all(|it| matches!(it, Self::Object(it) if it.keys().eq(first.keys()))) =>
            {
                Some(Self::Object(Arc::new(first.keys().cloned().zip(columns()?).collect())))
            }
            _ if all(Self::is_mapping) => Some(Self::Map(element()?)),
            _ if !all(Self::is_sequence) => None,
            _ if any(|kind| matches!(kind, Self::Set(_))) && !any(|kind| matches!(kind, Self::List(_))) => {
                Some(Self::Set(element()?))
            }
            _ => Some(Self::List(element()?)),
        }
    }

    /// An unknown part stays unknown, and the rest is converted. Marks and origins are kept.
    pub fn convert(&self, value: &Value, budget: &Budget) -> Result<Value, Fault> {
        budget.spend_steps(1)?;
        let earlier = value.summary().map(|summary| &summary.converted);
        let data = match (self, earlier.and_then(|earlier| earlier.get())) {
            (Self::Optional(optional), _) => return convert_optional(&optional.0, &optional.1, value, budget),
            (Self::Any, _) => return Ok(value.clone()),
            (_, Some((kind, data))) if kind == self => data.clone(),
            _ if value.as_unknown().is_none() && value.kind() == *self => return Ok(value.clone()),
            _ => {
                let converted = match self.convert_data(value, budget) {
                    Err(Fault::Earlier(blame)) => value.as_collection_of_type(&blame, self.clone()),
                    other => other?,
                };
                if let Some(earlier) = earlier {
                    earlier.get_or_init(|| (self.clone(), converted.data.clone()));
                }
                converted.data
            }
        };
        Ok(Value { data, ..value.clone() })
    }

    fn convert_data(&self, value: &Value, budget: &Budget) -> Result<Value, Fault> {
        match (self, &value.data) {
            (_, Data::Unknown(unknown)) => self.convert_unknown(unknown, budget),
            (_, Data::Null(kind)) if !kind.is_like(self) => Err(Fault::invalid("it has a null of another type")),
            (_, Data::Null(_)) => Ok(Value::new(Data::Null(self.without_optional()))),
            (Self::Any | Self::Optional(_), _) => self.convert(value, budget),
            (Self::String, _) => value.text().map(Value::from),
            (Self::Number, _) => budget.spend(value.size()).and_then(|()| Value::from_number(value.number()?)),
            (Self::Bool, _) => value.bool().map(Value::from),
            (Self::List(element), _) => {
                let (items, kind) = element.convert_all(value, value.items()?, budget)?;
                Value::sequence(items, Some(kind), false)
            }
            (Self::Set(element), _) => {
                budget.spend(value.size())?;
                let (mut items, kind) = element.convert_all(value, value.items()?, budget)?;
                if let Some(blame) = items.iter().find_map(Value::unknown) {
                    let any = Value::one_of(blame, items.clone());
                    return Ok(Value::hinted(blame, Self::Set(kind.into()), false, Hint::Each(any)));
                }
                match kind.is_primitive() {
                    true => items.sort_by(Value::compare),
                    false => items.sort_by_cached_key(Value::hash_text),
                }
                let equal = items.chunk_by(|a, b| a.compare(b).is_eq());
                Value::sequence(equal.map(|equal| Value::joined(&Vec::from_iter(equal))).collect(), Some(kind), true)
            }
            (Self::Map(element), _) => {
                let entries = value.entries()?;
                budget.spend(entries.keys().map(String::len).sum())?;
                let (values, kind) = element.convert_all(value, entries.values(), budget)?;
                Value::mapping(entries.keys().cloned().zip(values).collect(), Some(kind), None)
            }
            (Self::Tuple(types), _) if types.len() != value.items()?.len() => {
                Err(Fault::invalid("the tuple has the wrong number of elements"))
            }
            (Self::Tuple(types), _) => {
                let items = types.iter().zip(value.items()?).map(|(wanted, item)| wanted.convert(item, budget));
                Value::from_list(items.collect::<Result<_, _>>()?)
            }
            (Self::Object(types), _) => {
                let mut entries = Entries::new();
                for (name, wanted) in types.iter() {
                    budget.spend(name.len())?;
                    let given = match (value.attribute(name)?, wanted) {
                        (Some(given), _) => given,
                        (None, Self::Optional(_)) => Value::NULL,
                        (None, _) => return Err(Fault::invalid(format!("the object lacks `{name}`"))),
                    };
                    entries.insert(name.clone(), wanted.convert(&given, budget)?);
                }
                Value::from_entries(entries)
            }
        }
    }

    /// The elements of a collection, and the one type that they then have.
    fn convert_all<'a>(
        &self,
        collection: &Value,
        values: impl IntoIterator<Item = &'a Value>,
        budget: &Budget,
    ) -> Result<(Vec<Value>, Self), Fault> {
        let values: Vec<_> = values.into_iter().map(|value| self.convert(value, budget)).collect::<Result<_, _>>()?;
        let mut kinds: Vec<_> = values.iter().map(Value::kind).chain([self.without_optional()]).collect();
        if values.is_empty() {
            // An empty list or map still has a type of element.
            match collection.kind().inner()[..] {
                [own] if !own.is_like(self) => return Err(Fault::invalid("its elements are of another type")),
                [own] if *self == Self::Any => kinds.push(own.clone()),
                _ => {}
            }
        }
        if kinds.iter().any(Self::is_primitive)
            && kinds.iter().any(|it| it.is_sequence() || it.is_mapping())
            && values.iter().all(|it| it.kind() != Self::Any)
        {
            return Err(Fault::invalid("some elements are single values, and some are collections"));
        }
        let has_bare_null = values.iter().any(|value| value.is_null() && value.kind() == Self::Any);
        // The engine differs at the edges, so this is not taken for its error.
        let kind = Self::unify(&kinds).filter(|kind| !has_bare_null || kind.is_primitive() || *kind == Self::Any);
        let kind = kind.ok_or_else(|| Fault::new(Cause::Unsupported, "the elements differ in type"))?;
        let values = values.iter().map(|value| kind.convert(value, budget)).collect::<Result<_, _>>()?;
        Ok((values, kind))
    }

    fn convert_unknown(&self, unknown: &Unknown, budget: &Budget) -> Result<Value, Fault> {
        let hint = match (&unknown.hint, self) {
            (Hint::OneOf(alternatives), _) => {
                let converted = alternatives.iter().map(|alternative| self.convert(alternative, budget));
                let converted = converted.map(|result| result.unwrap_or_else(|it| it.at(&unknown.blame.place).into()));
                return Ok(Value::one_of(&unknown.blame, converted.collect()));
            }
            (Hint::Each(any), Self::List(element) | Self::Set(element) | Self::Map(element)) => {
                element.convert(any, budget).map_or(Hint::Nothing, Hint::Each)
            }
            (Hint::Attribute(attribute), _) => {
                let is_narrowed = attribute.is_narrowed || matches!(self, Self::Object(_));
                Hint::Attribute(Attribute { is_narrowed, ..attribute.clone() })
            }
            (Hint::Each(_) | Hint::Call(..), Self::String) if unknown.kind == Self::String => unknown.hint.clone(),
            _ => Hint::Nothing,
        };
        // `tolist` of a `set(object(…))` is still a list of those objects.
        let kind = match (self, &unknown.kind) {
            (Self::List(any), Self::List(known) | Self::Set(known)) if **any == Self::Any => Self::List(known.clone()),
            (Self::Set(any), Self::List(known) | Self::Set(known)) if **any == Self::Any => Self::Set(known.clone()),
            (Self::Map(any), Self::Map(known)) if **any == Self::Any => Self::Map(known.clone()),
            _ => self.clone(),
        };
        Ok(Value::hinted(&unknown.blame, kind, unknown.may_be_null, hint))
    }
}

/// The default takes the place of null.
fn convert_optional(kind: &Type, default: &Value, value: &Value, budget: &Budget) -> Result<Value, Fault> {
    let filled = match value.as_unknown() {
        _ if default.is_null() => value.clone(),
        Some(unknown) if unknown.may_be_null => {
            Value::one_of(&unknown.blame, [value.non_null_alternatives(), vec![default.clone()]].concat())
        }
        _ if value.is_null() => default.clone(),
        _ => value.clone(),
    };
    kind.convert(&filled.marked(value.marks), budget)
}

impl Value {
    pub fn kind(&self) -> Type {
        let of_collection =
            |make: &dyn Fn() -> Type| self.summary().map_or_else(make, |it| it.kind.get_or_init(make).clone());
        match &self.data {
            Data::Null(kind) => kind.clone(),
            Data::Bool(_) => Type::Bool,
            Data::Number(_) => Type::Number,
            Data::Text(_) => Type::String,
            Data::Unknown(unknown) => unknown.kind.clone(),
            Data::List(list) => of_collection(&|| match &list.element_type {
                Some(element) if list.is_set => Type::Set(element.clone().into()),
                Some(element) => Type::List(element.clone().into()),
                None => Type::Tuple(list.items.iter().map(Self::kind).collect()),
            }),
            Data::Object(object) => of_collection(&|| match &object.element_type {
                Some(element) => Type::Map(element.clone().into()),
                None if object.others.is_some() => Type::any_map(),
                None => {
                    let attributes = object.entries.iter().map(|(name, value)| (name.clone(), value.kind()));
                    Type::Object(Arc::new(attributes.collect::<BTreeMap<_, _>>()))
                }
            }),
        }
    }

    /// A list, whose items are brought to one type.
    pub(super) fn list_of(element: Type, items: Vec<Self>, budget: &Budget) -> Result<Self, Fault> {
        Type::List(element.into()).convert(&Self::from_list(items)?, budget)
    }

    pub(super) fn set_of(element: Type, items: Vec<Self>, budget: &Budget) -> Result<Self, Fault> {
        Type::Set(element.into()).convert(&Self::from_list(items)?, budget)
    }

    /// The engine orders a set of collections by this text, and one of strings, numbers or bools by their values.
    fn hash_text(&self) -> String {
        let enclosed = |brackets: &str, inner: Vec<String>| {
            format!(
                "{}{}{}",
                &brackets[..1],
                inner.iter().map(|part| format!("{part};")).collect::<String>(),
                &brackets[1..]
            )
        };
        match &self.data {
            Data::Null(_) | Data::Unknown(_) => "~".to_owned(),
            Data::Bool(bool) => if *bool { "T" } else { "F" }.to_owned(),
            Data::Number(number) => number.to_string(),
            Data::Text(text) => format!("{:?}", text.known_parts()),
            Data::List(list) => enclosed(
                if list.element_type.is_some() { "[]" } else { "<>" },
                list.items.iter().map(Self::hash_text).collect(),
            ),
            Data::Object(object) if object.element_type.is_none() => {
                enclosed("<>", object.entries.values().map(Self::hash_text).collect())
            }
            Data::Object(object) => enclosed(
                "{}",
                object.entries.iter().map(|(key, value)| format!("{key:?}:{}", value.hash_text())).collect(),
            ),
        }
    }

    /// As `==` has it, for two values that are known.
    pub(super) fn equals(&self, other: &Self) -> bool {
        self.compare(other).is_eq() && (self.is_null() || self.kind() == other.kind())
    }
}
